#include "prim/pull_back.h"

#include <algorithm>
#include <ranges>

#include "prim/map.h"

namespace sennit {
namespace {

Graph Trace(FunctionRef<std::vector<Value>(Values)> function, Values inputs) {
  Builder b;
  std::vector<Value> arguments;
  for (const Value input : inputs) arguments.push_back(b.Input(input.type()));
  return b.Finish(function(arguments));
}

std::vector<Value> Pick(Values values, std::span<const ValueId> ids) {
  std::vector<Value> picked;
  for (const ValueId id : ids) picked.push_back(values[id]);
  return picked;
}

}  // namespace

std::vector<Value> PullBack(FunctionRef<std::vector<Value>(Values)> function, Values inputs,
                            Values cotangents) {
  const Graph graph = Trace(function, inputs);
  Builder& b = inputs[0].builder();
  std::vector<Value> values(graph.types.size());
  for (size_t i = 0; i < inputs.size(); ++i) values[graph.inputs[i]] = inputs[i];
  for (const Graph::Node& node : graph.nodes) {
    const std::vector<Value> outputs = b.ApplyAll(node.primitive, Pick(values, node.inputs));
    for (size_t i = 0; i < outputs.size(); ++i) values[node.outputs[i]] = outputs[i];
  }

  std::vector<Value> sums(values.size());
  const auto add = [&](ValueId id, Value term) {
    if (term) sums[id] = sums[id] ? sums[id] + term : term;
  };
  for (size_t i = 0; i < cotangents.size(); ++i) add(graph.outputs[i], cotangents[i]);
  for (const Graph::Node& node : std::views::reverse(graph.nodes)) {
    const std::vector<Value> incoming = Pick(sums, node.outputs);
    if (std::ranges::none_of(incoming, &Value::operator bool)) continue;
    const std::vector<Value> in = Pick(values, node.inputs);
    const std::vector<Value> out = Pick(values, node.outputs);
    for (size_t i = 0; i < in.size(); ++i) {
      if (!IsFloat(in[i].dtype())) continue;
      add(node.inputs[i], node.primitive->Gradient(b, {in, out[0], incoming[0], out, incoming}, i));
    }
  }
  return Pick(sums, graph.inputs);
}

}  // namespace sennit
