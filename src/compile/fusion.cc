#include <algorithm>

#include "compile/passes.h"
#include "prim/map.h"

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

 private:
  std::vector<Instruction> program_;
  Dims extent_;
  std::vector<Value> inputs_;
  std::vector<size_t> loads_;
};

}  // namespace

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
