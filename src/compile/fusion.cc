#include <algorithm>
#include <map>

#include "compile/passes.h"
#include "compile/rewrite.h"
#include "prim/map_group.h"

namespace sennit {
namespace {

using Instruction = Map::Instruction;

// Longer programs would not keep their tiles in the cache.
constexpr size_t kMaxInstructions = 48;

class MergedMap {
 public:
  size_t size() const { return program_.size(); }

  // These return the position of the instruction that gives the value.
  size_t Load(Value input) {
    const auto index =
        static_cast<size_t>(std::ranges::find(inputs_, input.id(), &Value::id) - inputs_.begin());
    if (index == inputs_.size()) {
      inputs_.push_back(input);
      loads_.push_back(program_.size());
      program_.push_back(
          {.kind = Instruction::Kind::kLoad, .dtype = input.dtype(), .index = index});
    }
    return loads_[index];
  }

  size_t Append(const Map& map, std::span<const size_t> inputs) {
    extent_ = BroadcastShapes(extent_, map.extent());
    std::vector<size_t> positions;
    for (Instruction instruction : map.program()) {
      if (instruction.kind == Instruction::Kind::kLoad) {
        positions.push_back(inputs[instruction.index]);
        continue;
      }
      for (size_t& operand : instruction.operands) operand = positions[operand];
      positions.push_back(program_.size());
      program_.push_back(std::move(instruction));
    }
    return positions.back();
  }

  Value Finish(Builder& b) && {
    return b.Apply(std::make_shared<Map>(std::move(program_), extent_), inputs_);
  }

  std::vector<Value> Finish(Builder& b, Dims shape, std::vector<size_t> results) && {
    return b.ApplyAll(
        std::make_shared<MapGroup>(Map(std::move(program_), std::move(shape)), std::move(results)),
        inputs_);
  }

 private:
  std::vector<Instruction> program_;
  Dims extent_;
  std::vector<Value> inputs_;
  std::vector<size_t> loads_;
};

// Copies a graph, holding Maps back for as long as later ones may join them.
class Grouping {
 public:
  explicit Grouping(const Graph& graph)
      : graph_(graph), copies_(graph.types.size()), uses_(graph.CountUses()) {
    for (const ValueId input : graph.inputs) copies_[input] = b_.Input(graph.types[input]);
  }

  Graph Run() {
    for (const Graph::Node& node : graph_.nodes) {
      const bool is_map = node.As<Map>() != nullptr;
      if (!held_.empty() && !(is_map && CanJoin(node))) {
        // Small nodes, such as those for an optimizer's coefficients, may overtake the group.
        if (SizeOf(node.outputs[0]) < SizeOf(held_[0]->outputs[0]) && !NeedsHeld(node) &&
            std::ranges::all_of(node.inputs, [&](ValueId input) { return SizeOf(input) == 1; })) {
          AppendCopy(b_, node, copies_);
          continue;
        }
        Release();
      }
      is_map ? held_.push_back(&node) : AppendCopy(b_, node, copies_);
    }
    Release();
    return FinishCopy(graph_, b_, [&](ValueId value) { return copies_[value]; });
  }

 private:
  int64_t SizeOf(ValueId value) const { return Product(graph_.types[value].shape).value(); }

  bool NeedsHeld(const Graph::Node& node) const {
    return std::ranges::any_of(node.inputs, [&](ValueId input) { return !copies_[input]; });
  }

  bool CanJoin(const Graph::Node& node) const {
    const Dims& shape = graph_.types[node.outputs[0]].shape;
    size_t instructions = node.As<Map>()->program().size();
    bool shares = NeedsHeld(node);
    for (const Graph::Node* other : held_) {
      instructions += other->As<Map>()->program().size();
      for (const ValueId input : other->inputs)
        shares |= graph_.types[input].shape == shape && std::ranges::count(node.inputs, input) > 0;
    }
    return shares && instructions <= 2 * kMaxInstructions &&
           shape == graph_.types[held_[0]->outputs[0]].shape;
  }

  void Release() {
    const std::vector<const Graph::Node*> nodes = std::exchange(held_, {});
    if (nodes.size() == 1) AppendCopy(b_, *nodes[0], copies_);
    if (nodes.size() <= 1) return;
    MergedMap merged;
    std::map<ValueId, size_t> made;
    for (const Graph::Node* node : nodes) {
      std::vector<size_t> positions;
      for (const ValueId input : node->inputs) {
        positions.push_back(made.contains(input) ? made[input] : merged.Load(copies_[input]));
        --uses_[input];
      }
      made[node->outputs[0]] = merged.Append(*node->As<Map>(), positions);
    }
    std::erase_if(made, [&](const auto& item) { return uses_[item.first] == 0; });
    std::vector<size_t> results;
    for (const auto& [value, position] : made) results.push_back(position);
    b_.SetLabel(nodes.back()->label);
    const std::vector<Value> outputs =
        std::move(merged).Finish(b_, graph_.types[nodes[0]->outputs[0]].shape, std::move(results));
    auto output = outputs.begin();
    for (const auto& [value, position] : made) copies_[value] = *output++;
  }

  const Graph& graph_;
  Builder b_;
  std::vector<Value> copies_;  // By value. Those of the held nodes are empty.
  std::vector<int> uses_;      // By value, less those within the groups so far.
  std::vector<const Graph::Node*> held_;
};

}  // namespace

Graph GroupMaps(const Graph& graph) { return Grouping(graph).Run(); }

Graph FuseMaps(const Graph& graph) {
  const std::vector<int> uses = graph.CountUses();
  return Rewrite(graph, [&](Builder& b, const Graph::Node& node, Values inputs) -> Value {
    const Map* map = node.As<Map>();
    if (map == nullptr) return {};
    const Dim size = Product(graph.types[node.outputs[0]].shape);
    MergedMap merged;
    std::vector<size_t> positions;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const auto earlier =
          static_cast<size_t>(std::ranges::find(node.inputs, node.inputs[i]) - node.inputs.begin());
      const Graph::Node* producer = b.Producer(inputs[i]);
      const Map* source = producer != nullptr ? producer->As<Map>() : nullptr;
      // Constants and broadcasts cost nothing to repeat. Other work must not be done twice.
      const auto is_worth_merging = [&] {
        if (merged.size() + source->program().size() > kMaxInstructions) return false;
        return producer->inputs.empty() || source->program().size() == 1 ||
               (uses[node.inputs[i]] == std::ranges::count(node.inputs, node.inputs[i]) &&
                Product(inputs[i].shape()) == size);
      };
      if (earlier < i) {
        positions.push_back(positions[earlier]);
      } else if (source != nullptr && is_worth_merging()) {
        std::vector<size_t> loads;
        for (const ValueId input : producer->inputs) loads.push_back(merged.Load(Value(b, input)));
        positions.push_back(merged.Append(*source, loads));
      } else {
        positions.push_back(merged.Load(inputs[i]));
      }
    }
    merged.Append(*map, positions);
    return std::move(merged).Finish(b);
  });
}

}  // namespace sennit
