#include <map>

#include "compile/passes.h"
#include "compile/rewrite.h"
#include "prim/movement.h"
#include "prim/reduced_map.h"

namespace sennit {

Graph FuseReductions(const Graph& graph) {
  struct Reader {
    const Graph::Node* node;
    bool is_alone;
  };
  const std::vector<int> uses = graph.CountUses();
  std::map<ValueId, Reader> readers;  // By a Map's result: the first reduction of it.
  for (const Graph::Node& node : graph.nodes) {
    const auto* reduction = node.As<Reduction>();
    if (reduction == nullptr) continue;
    ValueId source = node.inputs[0];
    if (!ReducedMap::PaysFor(*reduction, ToShape(graph.types[source].shape))) continue;
    bool is_alone = uses[source] == 1;
    const Graph::Node* producer = graph.Producer(source);
    for (; producer != nullptr && producer->As<Reshaping>(); producer = graph.Producer(source)) {
      source = producer->inputs[0];
      is_alone &= uses[source] == 1;
    }
    if (producer != nullptr && producer->As<Map>() && !producer->inputs.empty())
      readers.try_emplace(source, Reader{&node, is_alone});
  }
  if (readers.empty()) return graph;

  std::map<const Graph::Node*, Value> reduced;
  return RewriteWidely(graph, [&](Builder& b, const Graph::Node& node, Values copies) {
    if (reduced.contains(&node)) return std::vector{reduced.at(&node)};
    if (!readers.contains(node.outputs[0])) return std::vector<Value>();
    const auto [reader, is_alone] = readers.at(node.outputs[0]);
    std::vector<Value> outputs = b.ApplyAll(
        std::make_shared<ReducedMap>(*node.As<Map>(), *reader->As<Reduction>(),
                                     ToShape(graph.types[reader->inputs[0]].shape), !is_alone),
        InputsOf(node, copies));
    reduced[reader] = outputs.back();
    outputs.pop_back();  // If nothing is left, the Map is copied and then dropped as unused.
    return outputs;
  });
}

}  // namespace sennit
