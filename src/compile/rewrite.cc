#include "compile/rewrite.h"

#include <algorithm>

#include "prim/random.h"

namespace sennit {

std::vector<Value> InputsOf(const Graph::Node& node, Values copies) {
  std::vector<Value> inputs;
  inputs.reserve(node.inputs.size());
  for (const ValueId input : node.inputs) inputs.push_back(copies[input]);
  return inputs;
}

void AppendCopy(Builder& b, const Graph::Node& node, std::span<Value> copies) {
  b.SetLabel(node.label);
  const std::vector<Value> outputs = b.ApplyAll(node.primitive, InputsOf(node, copies));
  for (size_t i = 0; i < outputs.size(); ++i) copies[node.outputs[i]] = outputs[i];
}

Graph RewriteWidely(const Graph& graph, WideReplacement replace) {
  Builder b;
  std::vector<Value> copies(graph.types.size());
  for (const ValueId input : graph.inputs) copies[input] = b.Input(graph.types[input]);
  for (const Graph::Node& node : graph.nodes) {
    b.SetLabel(node.label);
    std::vector<Value> outputs = replace(b, node, copies);
    if (outputs.empty()) outputs = b.ApplyAll(node.primitive, InputsOf(node, copies));
    for (size_t i = 0; i < outputs.size(); ++i) copies[node.outputs[i]] = outputs[i];
  }
  return FinishCopy(graph, b, [&](ValueId value) { return copies[value]; });
}

Graph Rewrite(const Graph& graph,
              FunctionRef<Value(Builder&, const Graph::Node&, Values)> replace) {
  return RewriteWidely(graph, [&](Builder& b, const Graph::Node& node, Values copies) {
    const Value replacement = replace(b, node, InputsOf(node, copies));
    return replacement ? std::vector{replacement} : std::vector<Value>();
  });
}

Graph FinishCopy(const Graph& graph, Builder& b, FunctionRef<Value(ValueId)> copy_of) {
  std::vector<Value> results;
  for (const ValueId result : graph.Results()) results.push_back(copy_of(result));
  Graph copy = b.Finish(results);
  for (size_t i = 0; i < graph.updates.size(); ++i) {
    copy.updates.push_back({graph.updates[i].input, copy.outputs[graph.outputs.size() + i]});
  }
  copy.outputs.resize(graph.outputs.size());
  return copy;
}

bool Constancy::IsConstant(const Graph& graph, ValueId value) {
  return IsConstant(value, [&](ValueId id) { return graph.Producer(id); });
}

bool Constancy::IsConstant(Value value) {
  Builder& b = value.builder();
  return IsConstant(value.id(), [&](ValueId id) { return b.Producer(Value(b, id)); });
}

bool Constancy::IsConstant(ValueId value, FunctionRef<const Graph::Node*(ValueId)> producer_of) {
  while (constant_.size() <= value) {
    const Graph::Node* node = producer_of(static_cast<ValueId>(constant_.size()));
    constant_.push_back(
        node->As<RandomDraw>() == nullptr &&
        std::ranges::all_of(node->inputs, [&](ValueId input) { return constant_[input]; }));
  }
  return constant_[value];
}

}  // namespace sennit
