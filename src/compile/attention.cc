// Replaces each attention, with the reshapes and transposes around it, by one node.
#include <algorithm>
#include <map>

#include "base/thread_pool.h"
#include "compile/attention_pattern.h"
#include "compile/passes.h"
#include "compile/patterns.h"
#include "compile/rewrite.h"
#include "device/device.h"
#include "prim/movement.h"

namespace sennit {
namespace {

using Form = AttentionForm;

// A view with its first axis cut into samples and heads, and one run on each axis.
struct Grid {
  Shape sizes, strides;
};

std::optional<Grid> GridOf(const View& view, int64_t heads) {
  View::Axis runs = view.axes[0];
  if (runs.empty()) runs.push_back({1, 0});
  if (runs.size() == 1)
    runs = {{runs[0].size / heads, runs[0].stride * heads}, {heads, runs[0].stride}};
  if (runs.size() > 2 || runs[1].size != heads) return std::nullopt;
  for (const View::Axis& axis : std::span(view.axes).subspan(1)) {
    if (axis.size() > 1) return std::nullopt;
    runs.push_back(axis.empty() ? View::Run{1, 0} : axis[0]);
  }
  Grid grid;
  for (const View::Run& run : runs) {
    grid.sizes.push_back(run.size);
    grid.strides.push_back(run.stride);
  }
  return grid;
}

std::optional<HeadLayout> LayoutOf(const Graph& graph, const View& view, int64_t heads) {
  const std::optional<Grid> grid = GridOf(view, heads);
  if (!grid || (grid->sizes[3] > 1 && grid->strides[3] != 1)) return std::nullopt;
  const int64_t total = Product(graph.types[view.value].shape).value();
  const auto stride = [&](size_t axis) {
    return grid->sizes[axis] > 1 ? grid->strides[axis] : total;
  };
  Axes outwards{HeadLayout::kStep, HeadLayout::kHead, HeadLayout::kBatch};
  std::ranges::stable_sort(outwards, {}, stride);

  HeadLayout layout{.order = {}};
  int64_t covered = grid->sizes[3];
  int64_t part_stride = total;
  // One gap is allowed, which the other parts fill.
  const auto reach = [&](int64_t next) {
    if (next == covered) return true;
    if (layout.parts > 1 || next < covered || next % covered != 0) return false;
    layout.order.insert_at(0, HeadLayout::kPart);
    layout.parts = next / covered;
    part_stride = covered;
    return true;
  };
  for (const size_t axis : outwards) {
    if (!reach(stride(axis))) return std::nullopt;
    layout.order.insert_at(0, axis);
    covered = stride(axis) * grid->sizes[axis];
  }
  if (!reach(total)) return std::nullopt;
  if (layout.parts == 1) layout.order.insert_at(0, HeadLayout::kPart);
  layout.part = view.offset / part_stride;
  if (view.offset % part_stride != 0 || layout.part >= layout.parts) return std::nullopt;
  return layout;
}

// One of the values in which an operand can be found, less a factor.
struct Place {
  View view;
  double factor = 1;
};

std::vector<Place> PlacesBehind(const Graph& graph, const View& view, bool may_scale) {
  const auto dtype_of = [&](const Place& place) { return graph.types[place.view.value].dtype; };
  std::vector<Place> places{{view}};
  while (true) {
    Place next = places.back();
    const Graph::Node* node = graph.Producer(next.view.value);
    const auto scaled = may_scale ? AsScaled(graph, next.view.value) : std::nullopt;
    if (auto source = ViewOfSource(graph, next.view)) {
      next.view = *std::move(source);
    } else if (scaled) {
      next.view.value = scaled->source;
      next.factor *= scaled->factor;
    } else if (node != nullptr && IsCast(*node) && IsFloat(graph.types[node->inputs[0]].dtype) &&
               ComputeType(graph.types[node->inputs[0]].dtype) == ComputeType(dtype_of(next))) {
      next.view.value = node->inputs[0];
    } else {
      break;
    }
    places.push_back(std::move(next));
  }
  // A rounding is passed only on the way to the same type, as around a scale in mixed precision.
  const auto rounded = std::ranges::find_if(
      places, [&](const Place& place) { return ComputeType(dtype_of(place)) != dtype_of(place); });
  if (rounded == places.end()) return places;
  const DType narrow = dtype_of(*rounded);
  places.erase(std::ranges::find_if(rounded, places.end(),
                                    [&](const Place& place) {
                                      return dtype_of(place) != narrow &&
                                             dtype_of(place) != ComputeType(narrow);
                                    }),
               places.end());
  while (dtype_of(places.back()) != narrow) places.pop_back();
  return places;
}

// Rebuilds a bias or a mask with four axes, leaving out the broadcasts that made it large.
class Compaction {
 public:
  Compaction(const Graph& graph, Builder& b, Values copies, int64_t heads)
      : graph_(graph), b_(b), copies_(copies), heads_(heads) {}

  // Nothing if its axes do not fit the heads.
  Value Of(const View& view) {
    const Value here = AsStored(view);
    if (steps_left_-- <= 0) return here;
    const std::optional<View> source = ViewOfSource(graph_, view);
    const Value earlier = source ? Of(*source) : Remapped(view);
    if (!here || !earlier) return here ? here : earlier;
    const int64_t saved = Product(here.shape()).value() - Product(earlier.shape()).value();
    return saved > 0 || (saved == 0 && source) ? earlier : here;
  }

 private:
  Value AsStored(const View& view) const {
    std::optional<Grid> grid = GridOf(view, heads_);
    if (!grid || view.offset != 0) return {};
    int64_t covered = 1;
    for (size_t axis = grid->sizes.size(); axis-- > 0;) {
      if (grid->strides[axis] == 0) grid->sizes[axis] = 1;
      if (grid->sizes[axis] > 1 && grid->strides[axis] != covered) return {};
      covered *= grid->sizes[axis];
    }
    const Value stored = copies_[view.value];
    return Product(stored.shape()) == covered ? Reshape(stored, ToDims(grid->sizes)) : Value();
  }

  Value Remapped(const View& view) {
    const Graph::Node* node = graph_.Producer(view.value);
    const Map* map = node == nullptr ? nullptr : node->As<Map>();
    if (map == nullptr) return {};
    std::vector<Value> operands;
    for (const ValueId input : node->inputs) {
      const std::optional<View> operand = ViewOfOperand(graph_, view, input);
      operands.push_back(operand ? Of(*operand) : Value());
      if (!operands.back()) return {};
    }
    if (operands.empty()) return b_.Make<Map>({}, map->program(), Dims(4, 1));
    return b_.Apply(std::make_shared<Map>(map->program()), operands);
  }

  const Graph& graph_;
  Builder& b_;
  Values copies_;
  int64_t heads_;
  int steps_left_ = 64;
};

// With few queries there is nothing to keep in the cache, and with few heads the threads would
// idle.
bool SuitsHost(const Form& form) {
  return form.queries >= 4 && 4 * form.batch * form.heads >= NumThreads();
}

class Fusion {
 public:
  Fusion(const Graph& graph, AttentionPattern pattern, const std::vector<const Graph::Node*>& users)
      : graph_(graph), pattern_(std::move(pattern)) {
    for (const Form::Operand x : {Form::kQueries, Form::kKeys, Form::kValues})
      places_[x] = PlacesBehind(graph, pattern_.operands[x], x != Form::kValues);
    std::vector<Place>& results = places_[Form::kResult];
    results.push_back({pattern_.operands[Form::kResult]});
    while (const Graph::Node* user = users[results.back().view.value]) {
      std::optional<View> next = ViewOfResult(graph, results.back().view, *user);
      if (IsCast(*user) && IsFloat(graph.types[user->outputs[0]].dtype) &&
          graph.types[user->inputs[0]].dtype == graph.types[results[0].view.value].dtype)
        next = View{user->outputs[0], 0, results.back().view.axes};
      if (!next) break;
      results.push_back({*std::move(next)});
    }
    Form& form = pattern_.form;
    form.heads = CountHeads();
    form.batch /= form.heads;
    for (std::vector<Place>& places : places_) {
      while (!places.empty() && !LayoutOf(graph, places.back().view, form.heads)) places.pop_back();
    }
  }

  // The value that the node stands for.
  ValueId result() const { return places_[Form::kResult].back().view.value; }

  // Nothing if the device is better off without it.
  Value Build(Builder& b, Values copies, Device& device) const {
    Form form = pattern_.form;
    if (device.is_host() && !SuitsHost(form)) return {};
    std::vector<Value> inputs = Arrays(form, copies);
    const DType wide = ComputeType(graph_.types[pattern_.operands[Form::kResult].value].dtype);
    const DType given = inputs[0].dtype();
    const bool are_alike = std::ranges::all_of(inputs, [&](Value x) { return x.dtype() == given; });
    const std::vector<Value> sides = Sides(b, copies, wide);
    if (!std::ranges::all_of(sides, &Value::operator bool)) return {};
    inputs.insert(inputs.end(), sides.begin(), sides.end());
    form.layouts[Form::kResult] =
        LayoutOf(graph_, places_[Form::kResult].back().view, form.heads).value_or(HeadLayout{});
    form.result_shape = graph_.types[result()].shape;

    const auto attention = std::make_shared<Attention>(form);
    if (!are_alike || !TakesWhole(*attention, TypesOf(inputs), device)) {
      for (Value& array : std::span(inputs).first(form.num_arrays())) array = Cast(array, wide);
      const std::vector<Type> types = TypesOf(inputs);
      if (!(device.is_host() ? attention->HasPortableKernel(types)
                             : TakesWhole(*attention, types, device)))
        return {};
    }
    return Cast(b.Apply(attention, inputs), graph_.types[result()].dtype);
  }

 private:
  // A transpose or a broadcast shows where samples end and heads begin.
  int64_t CountHeads() const {
    std::vector<Place> all;
    for (const std::vector<Place>& places : places_)
      all.insert(all.end(), places.rbegin(), places.rend());
    std::vector<View> sides = pattern_.biases;
    if (pattern_.mask) sides.push_back(*pattern_.mask);
    for (const View& side : sides)
      std::ranges::move(PlacesBehind(graph_, side, true), std::back_inserter(all));
    for (const Place& place : all) {
      if (place.view.axes[0].size() == 2) return place.view.axes[0][1].size;
    }
    return 1;
  }

  // Operands that are different parts of one array share an input, and so its cotangent.
  std::vector<Value> Arrays(Form& form, Values copies) const {
    std::vector<Value> arrays;
    for (const Form::Operand x : {Form::kQueries, Form::kKeys, Form::kValues}) {
      HeadLayout& layout = form.layouts[x];
      if (places_[x].empty()) {  // It is stored transposed.
        layout = {.input = arrays.size()};
        arrays.push_back(Transpose(copies[pattern_.operands[x].value], {0, 2, 1}));
        continue;
      }
      const Place& place = places_[x].back();
      const Value array = copies[place.view.value];
      layout = LayoutOf(graph_, place.view, form.heads).value_or(HeadLayout{});
      form.scale *= place.factor;
      layout.input = std::ranges::find(arrays, array.id(), &Value::id) - arrays.begin();
      for (const Form::Operand y : {Form::kQueries, Form::kKeys}) {
        const HeadLayout& other = form.layouts[y];
        if (y < x && other.input == layout.input &&
            (other.order != layout.order || other.parts != layout.parts ||
             other.part == layout.part || form.steps(x) != form.steps(y) ||
             form.size(x) != form.size(y)))
          layout.input = arrays.size();
      }
      if (layout.input == arrays.size()) arrays.push_back(array);
    }
    return arrays;
  }

  // The bias, the mask and `kept`. One is empty if it cannot be had.
  std::vector<Value> Sides(Builder& b, Values copies, DType wide) const {
    const auto compact = [&](const View& view) {
      return Compaction(graph_, b, copies, pattern_.form.heads).Of(view);
    };
    std::vector<Value> sides;
    for (const View& view : pattern_.biases) {
      const Value bias = compact(view);
      if (!bias) return {bias};
      sides = {sides.empty() ? Cast(bias, wide) : sides[0] + Cast(bias, wide)};
    }
    if (pattern_.mask) {
      Value mask = compact(*pattern_.mask);
      if (mask && pattern_.form.masking != Form::Masking::kLengths) mask = Cast(mask, wide);
      sides.push_back(mask && pattern_.mask_is_inverted ? Call<fn::Equal>(mask, 0) : mask);
    }
    if (pattern_.kept) sides.push_back(compact(*pattern_.kept));
    return sides;
  }

  const Graph& graph_;
  AttentionPattern pattern_;
  std::array<std::vector<Place>, 4> places_;  // By operand. The last is the one to use.
};

}  // namespace

Graph FuseAttention(const Graph& graph, Device& device) {
  const std::vector<int> uses = graph.CountUses();
  std::vector<const Graph::Node*> only_users(graph.types.size());
  for (const Graph::Node& node : graph.nodes) {
    for (const ValueId input : node.inputs) only_users[input] = uses[input] == 1 ? &node : nullptr;
  }
  std::map<ValueId, Fusion> fusions;
  for (const Graph::Node& node : graph.nodes) {
    if (auto pattern = MatchAttention(graph, uses, node)) {
      const Fusion fusion(graph, *std::move(pattern), only_users);
      fusions.emplace(fusion.result(), fusion);
    }
  }
  if (fusions.empty()) return graph;
  return RewriteWidely(graph, [&](Builder& b, const Graph::Node& node, Values copies) {
    const auto fusion = fusions.find(node.outputs[0]);
    if (fusion == fusions.end()) return std::vector<Value>();
    b.SetLabel("attention before " + (node.label ? *node.label : "a graph"));
    const Value fused = fusion->second.Build(b, copies, device);
    b.SetLabel(node.label);
    return fused ? std::vector{fused} : std::vector<Value>();
  });
}

}  // namespace sennit
