// Recognizes the layer normalization of models that are older than the operator.
#include "compile/passes.h"
#include "compile/patterns.h"
#include "compile/rewrite.h"
#include "prim/movement.h"
#include "prim/reduce_primitives.h"
#include "prim/standardize.h"

namespace sennit {
namespace {

// (x - mean) / sqrt(variance + eps) along the last axis.
struct Normalization {
  ValueId x;
  double eps;
};

class Matcher {
 public:
  Matcher(const Graph& graph, ValueId result) : graph_(graph), type_(graph.types[result]) {}

  std::optional<Normalization> Normalized(ValueId value) const {
    const Graph::Node* quotient = CallOf<fn::Divide>(graph_, value);
    const Graph::Node* node = quotient != nullptr ? quotient : CallOf<fn::Multiply>(graph_, value);
    for (size_t i = 0; node != nullptr && i < (quotient != nullptr ? 1 : 2); ++i) {
      const std::optional<ValueId> x = Uncentered(node->inputs[i]);
      const std::optional<ValueId> factor = OfEachRow(node->inputs[1 - i]);
      if (!x || !factor) continue;
      const std::optional<ValueId> padded = Radicand(*factor, quotient != nullptr ? 0.5 : -0.5);
      const Graph::Node* sum = padded ? CallOf<fn::Add>(graph_, *padded) : nullptr;
      for (size_t j = 0; sum != nullptr && j < 2; ++j) {
        const std::optional<double> eps = NumberIn(graph_, sum->inputs[1 - j]);
        if (eps && *eps >= 0 && Averaged(sum->inputs[j]) &&
            IsSquare(Averaged(sum->inputs[j]).value_or(0), node->inputs[i]))
          return Normalization{*x, *eps};
      }
    }
    return std::nullopt;
  }

  // Which input of a call has the whole shape, if the other is a vector along the last axis.
  std::optional<size_t> BesideVector(const Graph::Node* call) const {
    for (size_t i = 0; call != nullptr && i < 2; ++i) {
      const Dims& other = graph_.types[call->inputs[1 - i]].shape;
      if (graph_.types[call->inputs[i]] == type_ && !other.empty() &&
          other.back() == type_.shape.back() && Product(other) == other.back())
        return i;
    }
    return std::nullopt;
  }

 private:
  ValueId Unshaped(ValueId value) const {
    const Graph::Node* node = graph_.Producer(value);
    return node != nullptr && node->As<Reshaping>() != nullptr ? Unshaped(node->inputs[0]) : value;
  }

  // An operand that has one number for each row.
  std::optional<ValueId> OfEachRow(ValueId value) const {
    const Graph::Node* node = graph_.Producer(value);
    if (node != nullptr && IsBroadcast(*node)) value = node->inputs[0];
    Dims rows = type_.shape;
    rows.back() = 1;
    return graph_.types[value].shape == rows ? std::optional(value) : std::nullopt;
  }

  // What a value is that power of, the exponent being 1/2 or -1/2.
  std::optional<ValueId> Radicand(ValueId value, double exponent) const {
    value = Unshaped(value);
    const Graph::Node* power = CallOf<fn::Power>(graph_, value);
    const Graph::Node* root = CallOf<fn::Sqrt>(graph_, value);
    const Graph::Node* inverse = CallOf<fn::Divide>(graph_, value);
    if (exponent < 0 && inverse != nullptr && NumberIn(graph_, inverse->inputs[0]) == 1)
      return Radicand(inverse->inputs[1], -exponent);
    if (exponent > 0 && root != nullptr) return Unshaped(root->inputs[0]);
    if (power != nullptr && NumberIn(graph_, power->inputs[1]) == exponent)
      return Unshaped(power->inputs[0]);
    return std::nullopt;
  }

  // The array of whose rows these are the means.
  std::optional<ValueId> Averaged(ValueId value) const {
    const std::optional<Scaled> scaled = AsScaled(graph_, Unshaped(value));
    if (!scaled || scaled->factor != 1 / static_cast<double>(type_.shape.back().value()))
      return std::nullopt;
    const ValueId total = Unshaped(scaled->source);
    const Graph::Node* node = graph_.Producer(total);
    const auto* sum = node == nullptr ? nullptr : node->As<Reduction>();
    if (sum == nullptr || sum->function() != fn::kId<fn::Add> || OfEachRow(total) != total ||
        graph_.types[node->inputs[0]] != type_)
      return std::nullopt;
    return node->inputs[0];
  }

  std::optional<ValueId> Uncentered(ValueId value) const {
    const Graph::Node* difference = CallOf<fn::Subtract>(graph_, value);
    const auto mean = difference != nullptr ? OfEachRow(difference->inputs[1]) : std::nullopt;
    return mean && Averaged(*mean) == difference->inputs[0] ? Averaged(*mean) : std::nullopt;
  }

  bool IsSquare(ValueId value, ValueId of) const {
    if (const Graph::Node* power = CallOf<fn::Power>(graph_, value))
      return power->inputs[0] == of && NumberIn(graph_, power->inputs[1]) == 2;
    const Graph::Node* product = CallOf<fn::Multiply>(graph_, value);
    return product != nullptr && product->inputs[0] == of && product->inputs[1] == of;
  }

  const Graph& graph_;
  const Type& type_;
};

// With a gamma, and then a beta, if the value includes them.
struct LayerNorm {
  Normalization normalization;
  std::optional<ValueId> gamma = {}, beta = {};
};

std::optional<LayerNorm> Match(const Graph& graph, ValueId value) {
  const Type& type = graph.types[value];
  if (type.dtype != DType::kFloat32 || type.shape.empty() || type.shape.back().IsBelow(2))
    return std::nullopt;
  const Matcher matcher(graph, value);
  const auto peel = [&](const Graph::Node* call) -> std::optional<ValueId> {
    const std::optional<size_t> whole = matcher.BesideVector(call);
    if (!whole) return std::nullopt;
    value = call->inputs[*whole];
    return call->inputs[1 - *whole];
  };
  const std::optional<ValueId> beta = peel(CallOf<fn::Add>(graph, value));
  const std::optional<ValueId> gamma = peel(CallOf<fn::Multiply>(graph, value));
  const std::optional<Normalization> found = matcher.Normalized(value);
  return found ? std::optional(LayerNorm{*found, gamma, beta}) : std::nullopt;
}

}  // namespace

Graph RecognizeLayerNorms(const Graph& graph) {
  const auto match = [&](const Graph::Node& node) { return Match(graph, node.outputs[0]); };
  if (std::ranges::none_of(graph.nodes, [&](const auto& node) { return match(node).has_value(); }))
    return graph;
  return RewriteWidely(graph, [&](Builder& b, const Graph::Node& node, Values copies) {
    const std::optional<LayerNorm> found = match(node);
    if (!found) return std::vector<Value>();
    const Value x = copies[found->normalization.x];
    const size_t last = x.rank() - 1;
    const auto vector = [&](std::optional<ValueId> given, double otherwise) {
      return AlongAxis(given ? copies[*given] : Full(b, {x.dtype(), {x.dim(-1)}}, otherwise), last,
                       x.rank());
    };
    return std::vector{Standardize(x, {last}, found->normalization.eps, vector(found->gamma, 1),
                                   vector(found->beta, 0))
                           .output};
  });
}

}  // namespace sennit
