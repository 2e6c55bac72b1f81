#include <algorithm>
#include <map>

#include "compile/passes.h"
#include "compile/rewrite.h"
#include "prim/map_batch.h"
#include "prim/movement_primitives.h"

namespace sennit {
namespace {

// What like Maps have in common: their instructions, but not their numbers or shapes.
std::string OutlineOf(const Map& map) {
  std::string outline;
  for (const Map::Instruction& step : map.program()) {
    outline += fmt::format("{} {} {} {};", static_cast<int>(step.kind), step.dtype,
                           static_cast<int>(step.function), fmt::join(step.operands, ","));
  }
  return outline;
}

// Copies a graph. Within each stretch of element-wise nodes, it takes those of one depth together.
class Batching {
 public:
  Batching(const Graph& graph, const std::vector<bool>& parameters)
      : graph_(graph), constancy_(parameters), copies_(graph.types.size()) {
    for (const ValueId input : graph.inputs) copies_[input] = b_.Input(graph.types[input]);
  }

  Graph Run() {
    for (const Graph::Node& node : graph_.nodes) {
      if (MapOf(node) != nullptr || node.As<Reshaping>() != nullptr || IsOneItem(node)) {
        stretch_.push_back(&node);
      } else {
        EndStretch();
        Copy({&node});
      }
    }
    EndStretch();
    return FinishCopy(graph_, b_, [&](ValueId value) { return copies_[value]; });
  }

 private:
  using Nodes = std::vector<const Graph::Node*>;

  // Null also for one without elements, which needs no launch.
  const Map* MapOf(const Graph::Node& node) const {
    if (Product(graph_.types[node.outputs[0]].shape).Is(0)) return nullptr;
    return node.As<MapGroup>() != nullptr ? &node.As<MapGroup>()->map() : node.As<Map>();
  }

  // Such as one weight's learning rate.
  bool IsOneItem(const Graph::Node& node) const {
    return node.As<Slicing>() != nullptr && Product(graph_.types[node.outputs[0]].shape).Is(1);
  }

  void EndStretch() {
    const Nodes nodes = std::exchange(stretch_, {});
    std::map<ValueId, size_t> depth_after;
    std::map<std::pair<size_t, std::string>, Nodes> batches;
    for (const Graph::Node* node : nodes) {
      size_t depth = 0;
      for (const ValueId input : node->inputs) depth = std::max(depth, depth_after[input]);
      for (const ValueId output : node->outputs) depth_after[output] = depth + 1;
      // What can be cached must stay apart from what cannot.
      const bool is_constant = constancy_.IsConstant(graph_, node->outputs[0]);
      const Map* map = MapOf(*node);
      batches[{depth,
               map != nullptr && !is_constant ? OutlineOf(*map) : std::to_string(node->outputs[0])}]
          .push_back(node);
    }
    if (batches.size() == nodes.size()) {
      for (const Graph::Node* node : nodes) Copy({node});
    } else {
      for (const auto& [key, batch] : batches) Copy(batch);
    }
  }

  void Copy(const Nodes& nodes) {
    std::vector<Value> inputs;
    std::vector<MapBatch::Part> parts;
    for (const Graph::Node* node : nodes) {
      for (const ValueId input : node->inputs) inputs.push_back(copies_[input]);
      parts.push_back({node->primitive, node->inputs.size(), node->outputs.size()});
    }
    b_.SetLabel(nodes[0]->label);
    const std::vector<Value> outputs = b_.ApplyAll(
        nodes.size() == 1 ? nodes[0]->primitive : std::make_shared<MapBatch>(std::move(parts)),
        inputs);
    auto next = outputs.begin();
    for (const Graph::Node* node : nodes) {
      for (const ValueId output : node->outputs) copies_[output] = *next++;
    }
  }

  const Graph& graph_;
  Constancy constancy_;
  Builder b_;
  std::vector<Value> copies_;  // By value.
  Nodes stretch_;
};

}  // namespace

Graph BatchMaps(const Graph& graph, const std::vector<bool>& parameters) {
  return Batching(graph, parameters).Run();
}

}  // namespace sennit
