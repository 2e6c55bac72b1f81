#include "compile/passes.h"
#include "compile/rewrite.h"
#include "device/device.h"
#include "prim/composite.h"

namespace sennit {
namespace {

// None for a node that the device takes as it is.
std::vector<Value> SimplerOutputs(Builder& b, const Graph::Node& node, Values inputs,
                                  Device& device) {
  const std::vector<Type> types = TypesOf(inputs);
  if (TakesWhole(*node.primitive, types, device)) return {};
  if (const auto* composite = node.As<Composite>()) {
    if (device.is_host() && composite->HasPortableKernel(types)) return {};
    return composite->Composed(inputs);
  }
  const Value simpler = node.primitive->Decompose(b, inputs);
  return simpler ? std::vector{simpler} : std::vector<Value>();
}

}  // namespace

Graph Decompose(const Graph& graph, Device& device) {
  bool changed = false;
  Graph result = RewriteWidely(graph, [&](Builder& b, const Graph::Node& node, Values copies) {
    std::vector<Value> simpler = SimplerOutputs(b, node, InputsOf(node, copies), device);
    changed |= !simpler.empty();
    return simpler;
  });
  return changed ? Decompose(result, device) : std::move(result);
}

}  // namespace sennit
