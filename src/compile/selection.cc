// Where only some rows of a value are used, as when a classifier takes the first token of a
// sequence, the layers before it that work row by row compute only those.
#include <algorithm>

#include "compile/passes.h"
#include "compile/rewrite.h"
#include "prim/map.h"
#include "prim/matmul.h"
#include "prim/movement_primitives.h"
#include "prim/softmax_primitives.h"
#include "prim/standardize_primitives.h"

namespace sennit {
namespace {

// Some elements of a row-major array: with the array seen as (any, length, inner), those from
// `start` on along the middle axis. So a reshape does not change it.
struct Choice {
  int64_t length, inner, start, count;

  friend bool operator==(const Choice&, const Choice&) = default;

  // The axis within which the choice is made, if there is just one.
  std::optional<size_t> AxisIn(const Shape& shape) const {
    const Shape strides = StridesOf(shape);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (inner % strides[axis] == 0 && strides[axis] * shape[axis] % (inner * length) == 0)
        return axis;
    }
    return std::nullopt;
  }

  // The same positions on the axis of another array.
  Choice Moved(const Shape& from, size_t axis, const Shape& to, size_t to_axis) const {
    return {length, inner / StridesOf(from)[axis] * StridesOf(to)[to_axis], start, count};
  }
};

class Selector {
 public:
  explicit Selector(const Graph& graph)
      : graph_(graph), wanted_(graph.types.size()), is_used_(graph.types.size()) {
    for (const ValueId result : graph.Results()) Want(result, std::nullopt);
    for (size_t i = graph.nodes.size(); i-- > 0;) {
      const Graph::Node& node = graph.nodes[i];
      if (!CanNarrow(node)) {
        for (const ValueId output : node.outputs) wanted_[output].reset();
      }
      for (size_t input = 0; input < node.inputs.size(); ++input)
        Want(node.inputs[input], ChoiceOfInput(node, input));
    }
    for (const ValueId input : graph.inputs) wanted_[input].reset();
  }

  Graph Run() const {
    if (std::ranges::none_of(wanted_, [](const auto& choice) { return choice.has_value(); }))
      return graph_;
    return Rewrite(graph_, [&](Builder& b, const Graph::Node& node, Values given) -> Value {
      const ValueId output = node.outputs[0];
      if (!wanted_[output] && !(node.As<Slicing>() != nullptr && wanted_[node.inputs[0]]))
        return {};
      std::vector<Value> inputs(given.begin(), given.end());
      for (size_t i = 0; i < inputs.size(); ++i) {
        const std::optional<Choice> choice = ChoiceOfInput(node, i);
        if (choice && !wanted_[node.inputs[i]]) inputs[i] = Chosen(inputs[i], *choice);
      }
      if (!wanted_[output]) return inputs[0];
      if (node.As<Reshaping>() == nullptr) return b.Apply(node.primitive, inputs);
      return Reshape(inputs[0], Narrowed(ShapeOf(output), wanted_[output].value()));
    });
  }

 private:
  Shape ShapeOf(ValueId value) const { return ToShape(graph_.types[value].shape); }

  static Dims Narrowed(Shape shape, const Choice& choice) {
    int64_t& size = shape[choice.AxisIn(shape).value()];
    size = size / choice.length * choice.count;
    return ToDims(shape);
  }

  static Value Chosen(Value x, const Choice& choice) {
    const int64_t outer = Product(x.shape()).value() / (choice.length * choice.inner);
    const Value part = Slice(Reshape(x, {outer, choice.length, choice.inner}),
                             {{0, outer}, {choice.start, choice.count}, {0, choice.inner}});
    return Reshape(part, Narrowed(ToShape(x.shape()), choice));
  }

  // Users that differ in what they want get the whole.
  void Want(ValueId value, std::optional<Choice> choice) {
    wanted_[value] = !is_used_[value] || wanted_[value] == choice ? choice : std::nullopt;
    is_used_[value] = true;
  }

  // Whether the node can compute just what is wanted of it.
  bool CanNarrow(const Graph::Node& node) const {
    const std::optional<Choice>& choice = wanted_[node.outputs[0]];
    if (!choice) return false;
    const Shape shape = ShapeOf(node.outputs[0]);
    if (node.As<Reshaping>() != nullptr) return choice->AxisIn(ShapeOf(node.inputs[0])).has_value();
    if (const Map* map = node.As<Map>()) return map->extent().empty();
    const size_t axis = choice->AxisIn(shape).value();
    if (const auto* product = node.As<MatrixProduct>())
      return shape.size() == 2 && axis == 0 && !product->transposed().a &&
             ShapeOf(node.inputs[0])[1] > 0;
    if (const auto* softmax = node.As<Softmax>()) return axis != softmax->axis();
    return node.As<RowStandardization>() != nullptr && axis + 1 < shape.size();
  }

  std::optional<Choice> ChoiceOfInput(const Graph::Node& node, size_t input) const {
    const std::optional<Choice>& choice = wanted_[node.outputs[0]];
    if (const auto* slicing = node.As<Slicing>())
      return ChoiceOf(*slicing, ShapeOf(node.inputs[0]));
    if (!choice || node.As<Reshaping>() != nullptr) return choice;
    if (input > 0 && node.As<Map>() == nullptr) return std::nullopt;
    const Shape result = ShapeOf(node.outputs[0]);
    const Shape operand = ShapeOf(node.inputs[input]);
    const size_t axis = choice->AxisIn(result).value();
    if (axis + operand.size() < result.size()) return std::nullopt;
    const size_t own_axis = axis + operand.size() - result.size();
    if (operand[own_axis] == 1) return std::nullopt;
    return choice->Moved(result, axis, operand, own_axis);
  }

  // A slice must drop at least half: several operands may have to be cut in its place.
  static std::optional<Choice> ChoiceOf(const Slicing& slicing, const Shape& shape) {
    std::optional<Choice> choice;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const Range& range = slicing.ranges()[axis];
      const int64_t count = range.count.value();
      if (count == 0 || (range.step != 1 && count > 1)) return std::nullopt;
      if (count == shape[axis]) continue;
      if (choice || 2 * count > shape[axis]) return std::nullopt;
      choice = {shape[axis], StridesOf(shape)[axis], range.start.value(), count};
    }
    return choice;
  }

  const Graph& graph_;
  std::vector<std::optional<Choice>> wanted_;  // By value. Nothing stands for all of it.
  std::vector<bool> is_used_;                  // By value, so far.
};

}  // namespace

Graph SelectEarly(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, &Graph::Node::As<Slicing>) ? Selector(graph).Run()
                                                                     : graph;
}

}  // namespace sennit
