#include <algorithm>
#include <numeric>

#include "compile/passes.h"
#include "compile/rewrite.h"
#include "prim/convolution_tiles.h"
#include "prim/map.h"
#include "prim/movement.h"

namespace sennit {
namespace {

// Stands for Transpose(stored, order), which is computed only if a node needs it.
struct Lazy {
  Value stored;
  Axes order;

  static Lazy Plain(Value value) {
    Axes order(value.rank());
    std::iota(order.begin(), order.end(), 0);
    return {value, order};
  }

  bool is_plain() const { return std::ranges::is_sorted(order); }
  Value Materialize() const { return Transpose(stored, order); }

  // A value v such that this, broadcast to the rank of `wanted`, is Transpose(v, wanted).
  Value StoredAs(const Axes& wanted) const {
    if (order.size() == wanted.size()) return Transpose(stored, Permute(order, Inverse(wanted)));
    if (order.empty()) return stored;
    const Value plain = Materialize();
    return Transpose(Reshape(plain, BroadcastShapes(plain.shape(), Dims(wanted.size(), 1))),
                     Inverse(wanted));
  }
};

// The order in which most of the inputs' elements are stored, unless that is the plain one.
std::optional<Axes> PreferredOrder(const std::vector<Lazy>& inputs, size_t rank) {
  const auto elements = [](const Lazy& input) { return Product(input.stored.shape()).value(); };
  std::optional<Axes> best;
  int64_t best_margin = -1;
  for (const Lazy& candidate : inputs) {
    if (candidate.is_plain() || candidate.order.size() != rank || candidate.order == best) continue;
    int64_t margin = 0;
    for (const Lazy& input : inputs)
      margin += input.order == candidate.order ? elements(input) : -elements(input);
    // Small operands, such as a bias, do not tip a tie.
    margin += elements(candidate) / 2;
    if (margin > best_margin) {
      best = candidate.order;
      best_margin = margin;
    }
  }
  return best;
}

}  // namespace

Graph PropagateLayouts(const Graph& graph) {
  Builder b;
  std::vector<Lazy> values(graph.types.size());
  for (const ValueId input : graph.inputs) values[input] = Lazy::Plain(b.Input(graph.types[input]));
  for (const Graph::Node& node : graph.nodes) {
    b.SetLabel(node.label);
    std::vector<Lazy> inputs;
    for (const ValueId input : node.inputs) inputs.push_back(values[input]);
    if (const auto* transposition = node.As<Transposition>()) {
      values[node.outputs[0]] = {inputs[0].stored,
                                 Permute(inputs[0].order, transposition->order())};
      continue;
    }
    const std::optional<Axes> order =
        PreferredOrder(inputs, graph.types[node.outputs[0]].shape.size());
    const auto permuted = order ? node.primitive->Permuted(Inverse(*order)) : nullptr;
    std::vector<Value> operands;
    for (const Lazy& input : inputs)
      operands.push_back(permuted ? input.StoredAs(*order) : input.Materialize());
    const std::vector<Value> outputs = b.ApplyAll(permuted ? permuted : node.primitive, operands);
    for (size_t i = 0; i < outputs.size(); ++i) {
      values[node.outputs[i]] = permuted ? Lazy{outputs[i], *order} : Lazy::Plain(outputs[i]);
    }
  }
  return FinishCopy(graph, b, [&](ValueId value) { return values[value].Materialize(); });
}

Graph TileConvolutions(const Graph& graph) {
  if (std::ranges::none_of(graph.nodes, &Graph::Node::As<Convolution>)) return graph;
  const std::vector<int> uses = graph.CountUses();
  const auto only_source = [&](const Graph::Node& node) {
    return uses[node.inputs[0]] == 1 ? graph.Producer(node.inputs[0]) : nullptr;
  };
  return Rewrite(graph, [&](Builder& b, const Graph::Node& node, Values inputs) -> Value {
    const auto* last = node.As<Transposition>();
    if (last == nullptr || last->order().size() < 3) return {};
    const Axes to_last = ChannelsToLast(last->order().size());
    if (last->order() != Inverse(to_last)) return {};
    // The old graph knows the uses, and the new one has the values.
    const Graph::Node* source = only_source(node);
    Value result = inputs[0];
    const auto operand = [&](Value value, size_t i) {
      return Value(b, b.Producer(value)->inputs[i]);
    };
    Value bias;
    if (source != nullptr && source->As<Map>() != nullptr && source->As<Map>()->Is<fn::Add>() &&
        source->inputs.size() == 2) {
      bias = operand(result, 1);
      result = operand(result, 0);
      if (bias.shape() != Dims{result.dim(-1)}) return {};
      source = only_source(*source);
    }
    if (source == nullptr || source->As<Convolution>() == nullptr) return {};
    const Graph::Node* producer = b.Producer(operand(result, 0));
    const auto* first = producer == nullptr ? nullptr : producer->As<Transposition>();
    if (first == nullptr || first->order() != to_last || only_source(*source) == nullptr) return {};
    b.SetLabel(source->label);
    const Value tiled = ConvolveInTiles(*source->As<Convolution>(), operand(operand(result, 0), 0),
                                        operand(result, 1), bias);
    b.SetLabel(node.label);
    return tiled;
  });
}

}  // namespace sennit
