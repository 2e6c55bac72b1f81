#include "prim/narrow_access.h"

#include "compile/passes.h"
#include "compile/patterns.h"
#include "compile/rewrite.h"
#include "prim/map.h"
#include "prim/movement.h"

namespace sennit {
namespace {

// The 16-bit floats of which `value` is the widened and perhaps reshaped copy, if there are any.
Value NarrowSource(Builder& b, Value value) {
  const Graph::Node* node = b.Producer(value);
  if (node != nullptr && node->As<Reshaping>() != nullptr) {
    const Value source = NarrowSource(b, Value(b, node->inputs[0]));
    return source ? Reshape(source, value.shape()) : source;
  }
  if (node == nullptr || !IsCast(*node)) return {};
  const Value source(b, node->inputs[0]);
  return IsShortFloat(source.dtype()) && value.dtype() == DType::kFloat32 ? source : Value();
}

}  // namespace

Graph AbsorbCasts(const Graph& graph, Device& device) {
  const std::vector<int> uses = graph.CountUses();
  std::vector<DType> needed;  // By value.
  for (const Type& type : graph.types) needed.push_back(type.dtype);
  for (const Graph::Node& node : graph.nodes) {
    if (IsCast(node) && uses[node.inputs[0]] == 1 && needed[node.inputs[0]] == DType::kFloat32 &&
        IsShortFloat(graph.types[node.outputs[0]].dtype)) {
      needed[node.inputs[0]] = graph.types[node.outputs[0]].dtype;
    }
  }
  return RewriteWidely(
      graph, [&](Builder& b, const Graph::Node& node, Values copies) -> std::vector<Value> {
        std::vector<Value> inputs = InputsOf(node, copies);
        if (IsCast(node)) return {Cast(inputs[0], graph.types[node.outputs[0]].dtype)};
        bool absorbs = false;
        std::vector<DType> dtypes;
        for (const ValueId output : node.outputs) {
          dtypes.push_back(needed[output]);
          absorbs |= needed[output] != graph.types[output].dtype;
        }
        const auto narrow = std::make_shared<NarrowAccess>(node.primitive, std::move(dtypes));
        if (!TakesWhole(*narrow, TypesOf(inputs), device)) return {};
        for (Value& input : inputs) {
          if (const Value source = NarrowSource(b, input)) {
            input = source;
            absorbs = true;
          }
        }
        return absorbs ? b.ApplyAll(narrow, inputs) : std::vector<Value>();
      });
}

}  // namespace sennit
