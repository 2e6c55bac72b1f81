#include "prim/graph.h"

#include <algorithm>
#include <ranges>

#include "prim/primitive.h"

namespace sennit {

std::vector<ValueId> Graph::Results() const {
  std::vector<ValueId> results = outputs;
  for (const Update& update : updates) results.push_back(update.value);
  return results;
}

std::vector<int> Graph::CountUses() const {
  std::vector<int> uses(types.size());
  for (const ValueId result : Results()) ++uses[result];
  for (const Node& node : std::views::reverse(nodes)) {
    if (std::ranges::none_of(node.outputs, [&](ValueId value) { return uses[value] > 0; }))
      continue;
    for (const ValueId input : node.inputs) ++uses[input];
  }
  return uses;
}

std::string format_as(const Graph& graph) {
  std::string text;
  for (const ValueId input : graph.inputs) {
    text += fmt::format("%{} = input : {}\n", input, graph.types[input]);
  }
  for (const Graph::Node& node : graph.nodes) {
    text += fmt::format("%{} = {}{}{} : {}\n", fmt::join(node.outputs, ", %"),
                        node.primitive->Describe(), node.inputs.empty() ? "" : " %",
                        fmt::join(node.inputs, " %"), graph.types[node.outputs[0]]);
  }
  for (const Graph::Update& update : graph.updates) {
    text += fmt::format("update %{} to %{}\n", graph.inputs[update.input], update.value);
  }
  return text + fmt::format("return %{}\n", fmt::join(graph.outputs, " %"));
}

}  // namespace sennit
