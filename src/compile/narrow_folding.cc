#include "compile/passes.h"
#include "compile/patterns.h"
#include "compile/rewrite.h"
#include "prim/map.h"
#include "prim/movement.h"
#include "prim/product.h"

namespace sennit {
namespace {

// Walks back from a value of the new graph along first inputs, for as long as the same value of
// the old graph has no other use.
class Trail {
 public:
  Trail(const Graph& old, const std::vector<int>& uses, ValueId old_value, Value value)
      : old_(old), uses_(uses), old_value_(old_value), value_(value) {}

  Value value() const { return value_; }
  // Null if the trail ends here.
  const Graph::Node* Producer() const {
    const Graph::Node* old = old_.Producer(old_value_);
    const Graph::Node* node = value_.builder().Producer(value_);
    const bool is_same = old != nullptr && node != nullptr &&
                         old->primitive->Describe() == node->primitive->Describe();
    return is_same && uses_[old_value_] == 1 ? node : nullptr;
  }

  void Step() {
    value_ = Value(value_.builder(), Producer()->inputs[0]);
    old_value_ = old_.Producer(old_value_)->inputs[0];
  }

  // Steps over F(x, v) for a constant v with one entry for each channel, and returns v.
  template <class F>
  Value StepOver(Constancy& constancy) {
    const Graph::Node* node = Producer();
    if (node == nullptr || node->As<Map>() == nullptr || !node->As<Map>()->template Is<F>() ||
        node->inputs.size() != 2)
      return {};
    const Value x(value_.builder(), node->inputs[0]);
    const Value v(value_.builder(), node->inputs[1]);
    if (x.rank() == 0 || v.rank() == 0 || x.shape() != value_.shape() || v.dim(-1) != x.dim(-1) ||
        Product(v.shape()) != v.dim(-1) || !constancy.IsConstant(v))
      return {};
    Step();
    return Reshape(v, {v.dim(-1)});
  }

 private:
  const Graph& old_;
  const std::vector<int>& uses_;
  ValueId old_value_;
  Value value_;
};

}  // namespace

Graph FoldIntoNarrowProducts(const Graph& graph, const std::vector<bool>& parameters) {
  const auto narrows = [&](const Graph::Node& node) {
    return IsShortFloat(graph.types[node.outputs[0]].dtype) && IsCast(node);
  };
  if (std::ranges::none_of(graph.nodes, narrows)) return graph;
  const std::vector<int> uses = graph.CountUses();
  Constancy constancy(parameters);
  return Rewrite(graph, [&](Builder& b, const Graph::Node& node, Values inputs) -> Value {
    if (!narrows(node) || inputs[0].dtype() != DType::kFloat32) return {};
    const DType dtype = graph.types[node.outputs[0]].dtype;
    Trail trail(graph, uses, node.inputs[0], inputs[0]);
    const Value shift = trail.StepOver<fn::Add>(constancy);
    const Value scale = shift ? trail.StepOver<fn::Multiply>(constancy) : Value();
    if (!scale || trail.Producer() == nullptr || !IsCast(*trail.Producer())) return {};
    trail.Step();
    const Value bias = trail.StepOver<fn::Add>(constancy);
    if (trail.Producer() == nullptr || trail.value().dtype() != dtype) return {};
    const Graph::Node product = *trail.Producer();
    const auto* linear = product.As<LinearProduct>();
    if (linear == nullptr || !linear->WithEpilogue({.bias = true})) return {};
    const Value weights(b, product.inputs[1]);
    if (!constancy.IsConstant(weights)) return {};
    const Value scaled =
        Widen(weights) * AlongAxis(scale, linear->WeightOutputAxis(), weights.rank());
    const Value offset = Cast(bias ? Widen(bias) * scale + shift : shift, dtype);
    b.SetLabel(product.label);
    return b.Apply(product.primitive, {{Value(b, product.inputs[0]), Cast(scaled, dtype)}}) +
           offset;
  });
}

}  // namespace sennit
