#include <algorithm>
#include <map>

#include "base/environment.h"
#include "compile/plan.h"
#include "compile/rewrite.h"
#include "device/poison.h"
#include "prim/map_batch.h"
#include "prim/movement.h"

namespace sennit {
namespace {

using Cell = Dataflow::Cell;

// What a step costs beyond its arithmetic.
constexpr double kStepCost = 500;
// Each cached value is derived from the parameters afresh, so those of one chain would take
// quadratic time. Beyond this much work, runs compute the rest themselves.
constexpr size_t kDerivedNodesPerNode = 16;

ArraySpec SpecOf(const Type& type) { return {type.dtype, ToShape(type.shape)}; }

// The part of a graph that computes one value. `sources` receives the inputs that it reads,
// the largest first.
Graph Cone(const Graph& graph, ValueId value, std::vector<size_t>& sources) {
  std::vector<ValueId> values{value};
  std::map<ValueId, Value> copies{{value, {}}};
  for (size_t i = 0; i < values.size(); ++i) {
    const Graph::Node* node = graph.Producer(values[i]);
    if (node == nullptr) sources.push_back(values[i]);
    for (const ValueId input : node != nullptr ? node->inputs : ValueIds()) {
      if (copies.emplace(input, Value()).second) values.push_back(input);
    }
  }
  std::ranges::stable_sort(sources, std::greater(),
                           [&](size_t input) { return SpecOf(graph.types[input]).bytes(); });
  Builder b;
  for (const size_t source : sources) copies[source] = b.Input(graph.types[source]);
  for (auto& [id, copy] : copies) {
    const Graph::Node* node = graph.Producer(id);
    if (node == nullptr) continue;
    std::vector<Value> inputs;
    for (const ValueId input : node->inputs) inputs.push_back(copies[input]);
    b.SetLabel(node->label);
    copy = b.ApplyAll(node->primitive,
                      inputs)[std::ranges::find(node->outputs, id) - node->outputs.begin()];
  }
  return b.Finish({{copies[value]}});
}

}  // namespace

class Plan::Construction {
 public:
  Construction(Plan& plan, const Graph& graph, const std::vector<bool>& parameters)
      : plan_(plan),
        graph_(graph),
        cacheable_(graph.types.size()),
        needed_(graph.types.size()),
        cells_(graph.types.size()),
        prepared_(graph.nodes.size()) {
    FindCacheable(parameters);
    for (const ValueId input : graph.inputs)
      cells_[input] = NewCell(SpecOf(graph.types[input]).bytes());
    for (const ValueId result : graph.Results()) needed_[result] = true;
    for (size_t node = graph.nodes.size(); node-- > 0;) Prepare(node);
    flow_.num_inputs = flow_.bytes.size();
    for (size_t node = 0; node < graph.nodes.size(); ++node) Emit(node);
  }

  void Finish(const Aliasing& aliasing, const Slab& slab) {
    for (const Graph::Update& update : graph_.updates)
      flow_.results.push_back({cells_[update.value], {Location::Area::kInput, update.input}});
    for (size_t i = 0; i < graph_.outputs.size(); ++i)
      flow_.results.push_back({cells_[graph_.outputs[i]], {Location::Area::kOutput, i}});
    flow_.aliasing = aliasing;
    flow_.slab = slab;
    const MemoryLayout layout = LayOutMemory(flow_, !IsDisabled("memory-reuse"));
    plan_.arena_bytes_ = layout.arena_bytes;

    for (const MemoryLayout::Copy& copy : layout.copies_before) AddCopy(copy);
    for (size_t i = 0; i < steps_.size(); ++i) {
      Step& step = steps_[i];
      for (const Cell cell : flow_.steps[i].reads) step.inputs.push_back(layout.cells[cell]);
      const size_t num_outputs = step.outputs.size();
      for (size_t j = 0; j < flow_.steps[i].writes.size(); ++j) {
        (j < num_outputs ? step.outputs[j] : step.scratch) = layout.cells[flow_.steps[i].writes[j]];
      }
      if (!step.run) continue;
      SmallVector<size_t, 8> bytes;
      for (const Cell cell : flow_.steps[i].reads) bytes.push_back(flow_.bytes[cell]);
      for (const Cell cell : flow_.steps[i].writes) bytes.push_back(flow_.bytes[cell]);
      Append(std::move(step), bytes);
    }
    for (const MemoryLayout::Copy& copy : layout.copies_after) AddCopy(copy);
  }

 private:
  struct Prepared {
    Kernel kernel;
    std::map<size_t, Cell> derived_inputs;
  };

  void FindCacheable(const std::vector<bool>& parameters) {
    Constancy constancy(parameters);
    std::copy(parameters.begin(), parameters.end(), cacheable_.begin());
    for (const Graph::Node& node : graph_.nodes) {
      const bool reads_parameter =
          std::ranges::any_of(node.inputs, [&](ValueId input) { return cacheable_[input]; });
      for (const ValueId output : node.outputs) {
        cacheable_[output] = reads_parameter && constancy.IsConstant(graph_, output);
      }
    }
  }

  // The value whose memory this one has.
  ValueId Root(ValueId value) const {
    while (graph_.Producer(value) != nullptr &&
           graph_.Producer(value)->As<Reshaping>() != nullptr) {
      value = graph_.Producer(value)->inputs[0];
    }
    return value;
  }

  // Makes the node's kernel, if it is needed, and decides which of its inputs come from the cache.
  void Prepare(size_t position) {
    const Graph::Node& node = graph_.nodes[position];
    if (std::ranges::none_of(node.outputs, [&](ValueId output) { return needed_[output]; })) return;
    Prepared& prepared = prepared_[position].emplace();
    Signature signature;
    for (const ValueId input : node.inputs) signature.inputs.push_back(SpecOf(graph_.types[input]));
    for (const ValueId output : node.outputs)
      signature.outputs.push_back(SpecOf(graph_.types[output]));
    const bool may_derive = derived_nodes_ <= kDerivedNodesPerNode * graph_.nodes.size();
    const auto is_cached = [&](size_t input) {
      return may_derive && cacheable_[node.inputs[input]] && !cacheable_[node.outputs[0]];
    };
    const std::optional<size_t> weights = node.primitive->WeightInput();
    if (node.As<Reshaping>() == nullptr &&
        std::ranges::any_of(signature.outputs, &ArraySpec::size)) {
      prepared.kernel = About(node.label ? *node.label : "a graph", [&] {
        return MakeKernel(
            {*node.primitive, signature, plan_.device_, weights && is_cached(*weights)});
      });
      plan_.cost_ += kStepCost + node.primitive->Cost(signature);
    }
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const auto packing = weights == i ? prepared.kernel.packing : std::nullopt;
      if (is_cached(i) && (packing || graph_.Producer(Root(node.inputs[i])) != nullptr)) {
        prepared.derived_inputs[i] = DerivedCell(Root(node.inputs[i]), packing);
      } else {
        needed_[node.inputs[i]] = true;
      }
    }
  }

  Cell DerivedCell(ValueId value, const std::optional<Kernel::Packing>& packing) {
    const std::string format = packing ? packing->format : "";
    const auto [known, is_new] = derived_cells_.try_emplace({value, format}, flow_.bytes.size());
    if (!is_new) return known->second;
    Derivation derivation{.spec = SpecOf(graph_.types[value]), .packing = packing};
    const Graph cone = Cone(graph_, value, derivation.sources);
    derived_nodes_ += cone.nodes.size();
    derivation.recipe = fmt::format("{} {} {}", format, graph_.types[value], cone);
    if (!cone.nodes.empty()) {
      derivation.plan = std::make_shared<Plan>(cone, plan_.device_,
                                               std::vector<bool>(cone.inputs.size()), Aliasing());
    }
    plan_.derivations_.push_back(std::move(derivation));
    return NewCell(0);
  }

  void Emit(size_t position) {
    if (!prepared_[position]) return;
    const Graph::Node& node = graph_.nodes[position];
    auto& [kernel, derived_inputs] = *prepared_[position];
    if (node.As<Reshaping>() != nullptr) {
      cells_[node.outputs[0]] = cells_[node.inputs[0]];
      return;
    }
    Dataflow::Step step;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      Cell cell = derived_inputs.contains(i) ? derived_inputs[i] : cells_[node.inputs[i]];
      if (kernel.packing && node.primitive->WeightInput() == i && !derived_inputs.contains(i)) {
        cell = EmitPacking(*kernel.packing, cell, node.label);
      }
      step.reads.push_back(cell);
    }
    for (const size_t input : kernel.overwritable) step.overwritable.push_back(step.reads[input]);
    if (node.As<MapGroup>() != nullptr) step.num_overwriters = node.outputs.size();
    if (const auto* batch = node.As<MapBatch>()) {
      step.num_overwriters = node.outputs.size();
      for (size_t i = 0; i < batch->parts().size(); ++i) {
        step.read_parts.insert(step.read_parts.end(), batch->parts()[i].inputs, i);
        step.write_parts.insert(step.write_parts.end(), batch->parts()[i].outputs, i);
      }
    }
    for (const ValueId output : node.outputs)
      step.writes.push_back(cells_[output] = NewCell(SpecOf(graph_.types[output]).bytes()));
    if (kernel.scratch_bytes > 0) step.writes.push_back(NewCell(kernel.scratch_bytes));
    AddStep(std::move(step), std::move(kernel.run), node.label, node.outputs.size());
  }

  Cell EmitPacking(const Kernel::Packing& packing, Cell plain, const Label& label) {
    const Cell packed = NewCell(packing.bytes);
    AddStep(
        {{plain}, {packed}},
        [pack = packing.pack](const KernelArgs& args) { pack(args.inputs[0], args.outputs[0]); },
        label, 1);
    return packed;
  }

  void AddStep(Dataflow::Step cells, std::function<void(const KernelArgs&)> run, const Label& label,
               size_t num_outputs) {
    flow_.steps.push_back(std::move(cells));
    steps_.push_back(
        {.run = std::move(run), .label = label, .outputs = SmallVector<Location, 1>(num_outputs)});
  }

  void AddCopy(const MemoryLayout::Copy& copy) {
    const auto run = [&device = plan_.device_, bytes = copy.bytes](const KernelArgs& args) {
      device.CopyWithin(args.outputs[0], args.inputs[0], bytes);
    };
    Append({.run = run, .inputs = {copy.from}, .outputs = {copy.to}}, {copy.bytes, copy.bytes});
    plan_.cost_ += static_cast<double>(copy.bytes) / 2;
  }

  // `bytes` are the sizes of the step's inputs, its outputs and, if it has any, its scratch.
  // Under AddressSanitizer, these are all of the arena that it may touch.
  void Append(Step step, const SmallVector<size_t, 8>& bytes) {
    if (kCanPoison && plan_.device_.is_host()) {
      step.run = [step, bytes](const KernelArgs& args) {
        const auto mark_cells = [&](void (*mark)(const void*, size_t)) {
          size_t cell = 0;
          const auto next = [&](const Location& location, const std::byte* address) {
            if (location.area == Location::Area::kArena) mark(address, bytes[cell]);
            ++cell;
          };
          for (size_t i = 0; i < step.inputs.size(); ++i) next(step.inputs[i], args.inputs[i]);
          for (size_t i = 0; i < step.outputs.size(); ++i) next(step.outputs[i], args.outputs[i]);
          if (cell < bytes.size()) next(step.scratch, args.scratch);
        };
        mark_cells(Unpoison);
        step.run(args);
        mark_cells(Poison);
      };
    }
    plan_.steps_.push_back(std::move(step));
  }

  Cell NewCell(size_t bytes) {
    flow_.bytes.push_back(bytes);
    return flow_.bytes.size() - 1;
  }

  Plan& plan_;
  const Graph& graph_;
  std::vector<bool> cacheable_;  // By value: whether it depends on parameters, and on nothing else.
  std::vector<bool> needed_;     // By value: whether each run computes it.
  std::vector<Cell> cells_;      // By value.
  std::vector<std::optional<Prepared>> prepared_;  // By node.
  std::map<std::pair<ValueId, std::string>, Cell> derived_cells_;
  size_t derived_nodes_ = 0;  // In all derivations so far.
  Dataflow flow_;
  std::vector<Step> steps_;  // Beside those of the flow.
};

Plan::Plan(const Graph& graph, Device& device, const std::vector<bool>& parameters,
           const Aliasing& aliasing, const Slab& slab)
    : device_(device) {
  Construction(*this, graph, parameters).Finish(aliasing, slab);
  constexpr size_t kFewestReplayedSteps = 4;
  if (steps_.size() >= kFewestReplayedSteps) replays_ = device.NewReplays();
}

}  // namespace sennit
