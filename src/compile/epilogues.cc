#include "compile/passes.h"
#include "compile/patterns.h"
#include "compile/rewrite.h"
#include "device/device.h"
#include "prim/map.h"
#include "prim/movement.h"
#include "prim/product.h"

namespace sennit {
namespace {

// A product node of the new graph, taken apart so that more can be added to it.
class GrowingProduct {
 public:
  GrowingProduct(Builder& b, const Graph::Node& node)
      : primitive_(std::static_pointer_cast<const LinearProduct>(node.primitive)),
        label_(node.label),
        epilogue_(primitive_->epilogue()),
        result_(b, node.outputs[0]) {
    for (const ValueId input : node.inputs) inputs_.emplace_back(b, input);
  }

  // Each returns the product with one more operation merged in, or nothing if that cannot be.
  Value ThenRelu(float ceiling) {
    epilogue_.relu = true;
    epilogue_.ceiling = std::min(epilogue_.ceiling, ceiling);
    return Finish();
  }

  Value ThenAdd(Value term, Constancy& constancy) {
    if (epilogue_.relu || epilogue_.residual) return {};
    if (IsPerChannel(term) && !epilogue_.bias) {
      epilogue_.bias = true;
      inputs_.push_back(AsVector(term));
    } else if (IsPerChannel(term) && constancy.IsConstant(term) &&
               constancy.IsConstant(inputs_[2])) {
      inputs_[2] = inputs_[2] + AsVector(term);
    } else if (term.shape() == result_.shape()) {
      epilogue_.residual = true;
      inputs_.push_back(term);
    } else {
      return {};
    }
    return Finish();
  }

  Value ThenMultiply(Value factor, Constancy& constancy) {
    if (epilogue_.relu || epilogue_.residual || !IsPerChannel(factor) ||
        !constancy.IsConstant(factor) || !constancy.IsConstant(inputs_[1]) ||
        (epilogue_.bias && !constancy.IsConstant(inputs_[2]))) {
      return {};
    }
    inputs_[1] = inputs_[1] * AlongAxis(factor, primitive_->WeightOutputAxis(), inputs_[1].rank());
    if (epilogue_.bias) inputs_[2] = inputs_[2] * AsVector(factor);
    return Finish();
  }

 private:
  bool IsPerChannel(Value x) const {
    return x.rank() > 0 && x.rank() <= result_.rank() && x.dim(-1) == result_.dim(-1) &&
           Product(x.shape()) == x.dim(-1);
  }
  static Value AsVector(Value x) { return Reshape(x, {x.dim(-1)}); }

  Value Finish() const {
    const auto merged = primitive_->WithEpilogue(epilogue_);
    if (!merged) return {};
    result_.builder().SetLabel(label_);
    return result_.builder().Apply(merged, inputs_);
  }

  std::shared_ptr<const LinearProduct> primitive_;
  Label label_;
  Epilogue epilogue_;
  Value result_;
  std::vector<Value> inputs_;
};

bool TakesEpilogue(const Graph::Node* node) {
  const auto* product = node == nullptr ? nullptr : node->As<LinearProduct>();
  return product != nullptr && product->WithEpilogue(product->epilogue()) != nullptr;
}

bool IsReshape(const Graph::Node* node) {
  return node != nullptr && node->As<Reshaping>() != nullptr;
}

// An operand that meets a product's result in `shape`, as it would meet the result itself.
Value Beside(Value result, Value operand, const Dims& shape) {
  if (result.shape() == shape) return operand;
  if (operand.shape() == shape) return Reshape(operand, result.shape());
  const Dim& width = result.dim(-1);
  const bool is_row = operand.rank() > 0 && operand.dim(-1) == width && shape.back() == width &&
                      Product(operand.shape()) == width;
  return is_row ? Reshape(operand, {width}) : Value();
}

struct CappedRelu {
  ValueId source;
  float ceiling;
};

// Recognizes what clip(x, 0, ceiling) lowers to, which reads x twice.
std::optional<CappedRelu> AsCappedRelu(const Graph& graph, const std::vector<int>& uses,
                                       const Graph::Node& node) {
  if (graph.types[node.outputs[0]].dtype != DType::kFloat32 ||
      CallOf<fn::Select>(graph, node.outputs[0]) == nullptr)
    return std::nullopt;
  const Graph::Node* above = CallOf<fn::Less>(graph, node.inputs[0]);
  const Graph::Node* raised = CallOf<fn::Maximum>(graph, node.inputs[2]);
  if (above == nullptr || raised == nullptr || uses[node.inputs[0]] != 1 ||
      uses[node.inputs[2]] != 1 || above->inputs[1] != raised->inputs[0])
    return std::nullopt;
  const std::optional<double> ceiling = NumberIn(graph, node.inputs[1]);
  if (!(ceiling > 0) || NumberIn(graph, above->inputs[0]) != ceiling ||
      NumberIn(graph, raised->inputs[1]) != 0)
    return std::nullopt;
  return CappedRelu{raised->inputs[0], static_cast<float>(*ceiling)};
}

}  // namespace

Graph AttachEpilogues(const Graph& graph, const std::vector<bool>& parameters, Device& device) {
  const std::vector<int> uses = graph.CountUses();
  Constancy constancy(parameters);
  return RewriteWidely(graph, [&](Builder& b, const Graph::Node& node, Values copies) {
    const Map* map = node.As<Map>();
    if (map == nullptr) return std::vector<Value>();
    const auto capped = device.is_host() ? AsCappedRelu(graph, uses, node) : std::nullopt;
    const ValueIds operands = capped ? ValueIds{capped->source} : node.inputs;
    const Dims& shape = graph.types[node.outputs[0]].shape;
    for (size_t i = 0; i < operands.size(); ++i) {
      ValueId old = operands[i];
      bool is_alone = uses[old] == (capped ? 2 : 1);
      // A dense layer's rows are reshaped into the axes that they came from.
      while (is_alone && IsReshape(graph.Producer(old))) {
        old = graph.Producer(old)->inputs[0];
        is_alone = uses[old] == 1;
      }
      Value rows = copies[operands[i]];
      while (IsReshape(b.Producer(rows))) rows = Value(b, b.Producer(rows)->inputs[0]);
      const Graph::Node* producer = b.Producer(rows);
      if (!TakesEpilogue(producer) || !is_alone || copies[operands[i]].shape() != shape) continue;
      GrowingProduct product(b, *producer);
      Value merged;
      if (capped) merged = product.ThenRelu(capped->ceiling);
      if (map->Is<fn::Relu>()) merged = product.ThenRelu(kNoCeiling);
      const Value other =
          operands.size() == 2 ? Beside(rows, copies[operands[1 - i]], shape) : Value();
      if (other && map->Is<fn::Add>()) merged = product.ThenAdd(other, constancy);
      if (other && map->Is<fn::Multiply>()) merged = product.ThenMultiply(other, constancy);
      if (merged) return std::vector{Reshape(merged, shape)};
    }
    return std::vector<Value>();
  });
}

}  // namespace sennit
