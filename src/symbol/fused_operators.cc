// The _sg_mkldnn operators: a layer with what follows it, held as a body, in floats or in int8.
//
// The body is a chain. A node's inputs are those of the first link, then the further inputs of the
// other links in turn, and then the ranges of those that are quantized.
#include <algorithm>

#include "ops/quantized.h"
#include "prim/map.h"
#include "prim/markers.h"
#include "prim/movement.h"
#include "prim/reduce.h"
#include "symbol/symbol.h"

namespace sennit {
namespace {

using Kind = IntegerActivation::Kind;

struct Link {
  const std::string& name() const { return node->operation->op().name; }
  std::string Setting(std::string_view key) const { return node->Attribute(key).value_or(""); }

  IntegerActivation AsActivation() const {
    if (name() == "relu" || (name() == "Activation" && Setting("act_type") == "relu"))
      return {Kind::kRelu};
    if (name() == "LeakyReLU" && Setting("act_type") == "gelu") return {Kind::kGelu};
    if (name() != "clip") return {};
    const double low = ParseNumber(Setting("a_min"));
    const double high = ParseNumber(Setting("a_max"));
    return low <= high ? IntegerActivation{Kind::kClip, low, high} : IntegerActivation();
  }

  bool IsNeverNegative() const {
    constexpr std::string_view kNames[] = {"relu", "sigmoid", "softrelu", "exp",
                                           "sqrt", "square",  "abs"};
    if (name() == "clip") return ParseNumber(Setting("a_min")) >= 0;
    return std::ranges::count(kNames, name() == "Activation" ? Setting("act_type") : name()) > 0;
  }

  std::shared_ptr<const Symbol::Node> node;
  // For each of its inputs: which of the fused node's it is, or nothing for the link before.
  std::vector<std::optional<size_t>> sources;
};

struct FusedAttrs : Calibration {
  bool quantized, enable_float_output = false, channel_wise_quantize = false, dedup_sum = false;
  bool described = false;  // Receives the flags that only repeat what the body shows.
  int64_t heads = 0;

  std::vector<Link> chain;
  std::vector<InputSpec> inputs;
  size_t num_arrays = 0;            // The inputs that are not ranges.
  std::vector<size_t> with_ranges;  // In the order of their ranges.

  void DeclareQuantization(Schema& s) {
    s.Optional("quantized", quantized, "False", "Whether it computes in 8 bits.");
    Calibration::Declare(s);
  }
  void DeclareFloatOutput(Schema& s) {
    s.Optional("enable_float_output", enable_float_output, "False",
               "Whether a quantized node gives float32, without a range.");
  }
  void DeclareFlags(Schema& s, std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names)
      s.Optional(name, described, "False", "Describes the body, which decides.");
  }

  bool GivesFloats() const { return !quantized || enable_float_output; }
  DType QuantizedType() const {
    if (enable_float_output) return DType::kFloat32;
    if (!IsCalibrated()) return DType::kInt32;
    return chain.back().IsNeverNegative() ? DType::kUInt8 : DType::kInt8;
  }
  bool HasRange(size_t input) const { return std::ranges::count(with_ranges, input) > 0; }
  Quantized Operand(Values in, size_t input) const {
    const size_t range =
        num_arrays + 2 * (std::ranges::find(with_ranges, input) - with_ranges.begin());
    return {in[input], in[range], in[range + 1]};
  }
  Value Floats(Values in, size_t input) const {
    if (!quantized) return in[input];
    return HasRange(input) ? Operand(in, input).ToFloats() : StopGradient(in[input]);
  }
};

struct ConvolutionAttrs : FusedAttrs {
  void Declare(Schema& s) {
    DeclareQuantization(s);
    s.Optional("dedup_sum", dedup_sum, "False", "Whether the term to add is the data.");
    DeclareFlags(s, {"with_bn", "with_act", "with_relu", "with_sum", "with_postsum_act",
                     "with_postsum_relu"});
  }
};

struct DenseAttrs : FusedAttrs {
  void Declare(Schema& s) {
    DeclareQuantization(s);
    DeclareFloatOutput(s);
    s.Optional("channel_wise_quantize", channel_wise_quantize, "False",
               "Whether the weight is given as floats, to get a scale for each row.");
    DeclareFlags(s, {"with_eltwise", "with_relu"});
  }
};

struct AttentionAttrs : FusedAttrs {
  void Declare(Schema& s) {
    s.Required("heads", heads, "Describes the body, which decides.");
    DeclareQuantization(s);
    DeclareFloatOutput(s);
  }
};

void ReadChain(FusedAttrs& a, const Symbol& body, std::string_view first) {
  const NumberedSymbol numbered(body);
  for (const auto& node : numbered.nodes()) {
    if (node->is_variable()) continue;
    Link link{node};
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      const auto& input = node->inputs[i].node;
      if (!input->is_variable()) {
        Require(input == a.chain.back().node, "the subgraph is not a chain");
        link.sources.emplace_back();
      } else if (a.dedup_sum && link.name() == "elemwise_add") {
        link.sources.emplace_back(0);
      } else {
        link.sources.emplace_back(a.inputs.size());
        a.inputs.push_back(node->operation->inputs()[i]);
        if (link.name() == "elemwise_add") a.inputs.back().name = "sum";
      }
    }
    Require(
        node->num_outputs() == 1 && node->operation->op().lower != nullptr &&
            std::ranges::count(link.sources, std::optional<size_t>()) == (a.chain.empty() ? 0 : 1),
        "{} cannot be fused", node->Subject());
    a.chain.push_back(std::move(link));
  }
  Require(!a.chain.empty() && a.chain[0].name() == first && body.outputs().size() == 1,
          "the subgraph must begin with {} and have one output", first);
  a.num_arrays = a.inputs.size();
}

void AddRange(FusedAttrs& a, size_t input) {
  if (!a.quantized || a.HasRange(input)) return;
  a.with_ranges.push_back(input);
  for (const char* end : {"min", "max"}) {
    InputSpec range(fmt::format("{}_{}", end, a.inputs[input].name));
    range.is_parameter = a.inputs[input].is_parameter;
    a.inputs.push_back(range);
  }
}

// Which of the node's inputs a link adds to the chain, if that is what it does.
std::optional<size_t> TermOf(const Link& link) {
  if (link.name() != "elemwise_add") return std::nullopt;
  return link.sources[0] ? link.sources[0] : link.sources[1];
}

// Applies the links' rules forwards, backwards, and forwards again.
template <class T>
void InferChain(const FusedAttrs& a, Facts<T>& facts) {
  std::vector<T> results(a.chain.size());
  results.back() = facts.output();
  const auto apply = [&](size_t position) {
    const Link& link = a.chain[position];
    std::vector<T> inputs;
    for (const auto& source : link.sources)
      inputs.push_back(source ? facts.input(*source) : results[position - 1]);
    Facts<T> own(*link.node->operation, std::move(inputs), std::vector<T>(1, results[position]));
    link.node->operation->Infer(own);
    for (size_t i = 0; i < link.sources.size(); ++i) {
      if (const std::optional<size_t> source = link.sources[i]) {
        facts.SetInput(*source, own.input(i));
      } else {
        results[position - 1] = own.input(i);
      }
    }
    results[position] = own.output();
  };
  for (size_t position = 0; position < results.size(); ++position) apply(position);
  for (size_t position = results.size() - 1; position-- > 0;) apply(position);
  for (size_t position = 1; position < results.size(); ++position) apply(position);
  facts.SetOutput(0, results.back());
}

void InferTypes(const FusedAttrs& a, TypeFacts& types) {
  if (!a.quantized) return InferChain(a, types);
  for (size_t i = 0; i < a.num_arrays; ++i) {
    if (!a.HasRange(i)) {
      types.SetInput(i, DType::kFloat32);
    } else if (a.inputs[i].is_parameter) {
      types.SetInput(i, DType::kInt8);
    } else {
      InferBytes(types, i);
    }
  }
  types.SetOutput(0, a.QuantizedType());
  InferRanges(types, a.num_arrays);
}

class Lowering {
 public:
  Lowering(OpBuilder& b, const FusedAttrs& a, Values in)
      : b_(b), a_(a), in_(in), was_training_(b.training) {
    b.training &= !a.quantized;
  }
  Lowering(const Lowering&) = delete;
  Lowering& operator=(const Lowering&) = delete;
  ~Lowering() { b_.training = was_training_; }

  // The links that are left, in floats.
  std::vector<Value> Finish(Value y) {
    for (; next_ < a_.chain.size(); ++next_) y = Apply(InputsOf(a_.chain[next_], y));
    if (a_.GivesFloats()) return {y};
    return a_.Apply(y, a_.QuantizedType()).Outputs();
  }

  std::vector<Value> InIntegers() {
    const Link& layer = a_.chain[next_++];
    const Quantized data = a_.Operand(in_, 0);
    const Dim channels = in_[1].dim(0);
    const auto [weights, weight_step] = Weights();
    tail_.scale = Broadcast(weight_step, {channels});
    tail_.bias = layer.sources.size() > 2 ? a_.Floats(in_, 2) : Full(b_, tail_.scale.type(), 0);
    const bool is_convolution = layer.name() == "Convolution";
    if (is_convolution) FoldBatchNorm(layer);
    tail_.scale = tail_.scale * data.Step();
    tail_.step = RangeEnd(b_, 1);
    if (is_convolution) TakeResidual();
    TakeActivation();

    const bool is_final = next_ == a_.chain.size() && !a_.GivesFloats() && a_.IsCalibrated();
    const Value min = RangeEnd(b_, a_.min_calib_range.value_or(0));
    const Value max = RangeEnd(b_, a_.max_calib_range.value_or(0));
    tail_.result = is_final ? a_.QuantizedType() : DType::kFloat32;
    if (is_final) tail_.step = tail_.step * OrOne(StepOf(min, max, tail_.result));
    tail_.may_round_weights = true;
    const Operation& operation = *layer.node->operation;
    const Value y =
        is_convolution ? ConvolveIntegers(operation, data.data, weights, tail_)
                       : MultiplyRowsOfIntegers(data.data, weights, FlattensData(operation), tail_);
    return is_final ? std::vector{y, min, max} : Finish(y);
  }

 private:
  std::vector<Value> InputsOf(const Link& link, Value previous) const {
    std::vector<Value> inputs;
    for (const auto& source : link.sources)
      inputs.push_back(source ? a_.Floats(in_, *source) : previous);
    return inputs;
  }
  Value Apply(Values inputs) const { return a_.chain[next_].node->operation->Lower(b_, inputs)[0]; }
  const Link* Next() const { return next_ < a_.chain.size() ? &a_.chain[next_] : nullptr; }

  // As int8, with their step: one for all, or else one for each channel of the result.
  std::pair<Value, Value> Weights() const {
    if (a_.HasRange(1)) return {in_[1], a_.Operand(in_, 1).Step()};
    const Value w = a_.Floats(in_, 1);
    const Value rows = Reshape(w, {w.dim(0), Product(std::span(w.shape()).subspan(1))});
    const Value step = Reshape(ReduceMax(Call<fn::Abs>(rows), {1}), {w.dim(0)}) / 127;
    return {Saturate(w / AlongAxis(OrOne(step), 0, w.rank()), DType::kInt8), step};
  }

  // The layer normalizes the bias as it would any output, and the scale without its shifts.
  void FoldBatchNorm(const Link& layer) {
    const Link* link = Next();
    if (link == nullptr || link->name() != "BatchNorm" || link->sources[0] ||
        layer.Setting("layout").ends_with('C') ||
        ParseInteger(link->node->Attribute("axis").value_or("1")) != 1)
      return;
    const Dims vector = tail_.bias.shape();
    std::vector<Value> inputs = InputsOf(*link, Reshape(tail_.bias, {1, vector[0]}));
    tail_.bias = Reshape(Apply(inputs), vector);
    inputs[0] = Reshape(tail_.scale, {1, vector[0]});
    inputs[2] = inputs[3] = Full(b_, tail_.bias.type(), 0);
    tail_.scale = Reshape(Apply(inputs), vector);
    ++next_;
  }

  // The sum is formed in the residual's own steps.
  void TakeResidual() {
    const std::optional<size_t> term = Next() != nullptr ? TermOf(*Next()) : std::nullopt;
    if (!term) return;
    const Quantized residual = a_.Operand(in_, *term);
    tail_.residual = residual.data;
    tail_.step = 1 / OrOne(residual.Step());
    tail_.scale = tail_.scale * tail_.step;
    tail_.bias = tail_.bias * tail_.step;
    ++next_;
  }

  // Only a ReLU is the same in any unit.
  void TakeActivation() {
    const IntegerActivation activation = Next() ? Next()->AsActivation() : IntegerActivation();
    if (activation.kind == Kind::kNone || (tail_.residual && activation.kind != Kind::kRelu))
      return;
    tail_.activation = activation;
    ++next_;
  }

  OpBuilder& b_;
  const FusedAttrs& a_;
  Values in_;
  bool was_training_;
  size_t next_ = 0;
  IntegerTail tail_;
};

template <class A>
void DefineFused(const char* name, const char* doc, void (*prepare)(A&, const Bodies&)) {
  std::vector<std::string> outputs = QuantizedOutputs();
  // MXNet names these otherwise, and programs pick a graph's values by name.
  if (std::is_same_v<A, ConvolutionAttrs>) outputs = {"output", "output_min", "output_max"};
  Define<A>(name, doc)
      .Prepare(prepare, 1)
      .Variadic(
          "data", [](const A& a) { return a.inputs.size(); },
          [](const A& a, size_t i) { return a.inputs[i]; })
      .Outputs(outputs, [](const A& a) -> size_t { return a.GivesFloats() ? 1 : 3; })
      .Shapes([](const A& a, ShapeFacts& shapes) {
        InferChain(a, shapes);
        InferRanges(shapes, a.num_arrays);
      })
      .Types([](const A& a, TypeFacts& types) { InferTypes(a, types); })
      .Lower([](OpBuilder& b, const A& a, Values in) {
        Lowering lowering(b, a, in);
        const bool is_integer = a.quantized && !std::is_same_v<A, AttentionAttrs>;
        return is_integer ? lowering.InIntegers() : lowering.Finish({});
      });
}

void PrepareAttention(AttentionAttrs& a, const Symbol& body, std::string_view first) {
  ReadChain(a, body, first);
  for (size_t i = 0; i < a.num_arrays; ++i) AddRange(a, i);
}

const OperatorFamily kFamily([] {
  DefineFused<ConvolutionAttrs>(
      "_sg_mkldnn_conv",
      "A convolution with the BatchNorm, sum and activation that follow it. Quantized, it still "
      "takes its parameters as floats.",
      [](ConvolutionAttrs& a, const Bodies& bodies) {
        ReadChain(a, *bodies[0], "Convolution");
        AddRange(a, 0);
        for (const Link& link : a.chain) {
          if (const std::optional<size_t> term = TermOf(link)) AddRange(a, *term);
        }
      });
  DefineFused<DenseAttrs>(
      "_sg_mkldnn_fully_connected", "A dense layer with the activation that follows it.",
      [](DenseAttrs& a, const Bodies& bodies) {
        ReadChain(a, *bodies[0], "FullyConnected");
        for (size_t i = 0; i < (a.channel_wise_quantize ? 1 : a.chain[0].sources.size()); ++i)
          AddRange(a, i);
      });
  DefineFused<AttentionAttrs>(
      "_sg_mkldnn_selfatt_qk", "interleaved_matmul_selfatt_qk, also of quantized data.",
      [](AttentionAttrs& a, const Bodies& bodies) {
        PrepareAttention(a, *bodies[0], "_contrib_interleaved_matmul_selfatt_qk");
      });
  DefineFused<AttentionAttrs>(
      "_sg_mkldnn_selfatt_valatt", "interleaved_matmul_selfatt_valatt, also of quantized data.",
      [](AttentionAttrs& a, const Bodies& bodies) {
        PrepareAttention(a, *bodies[0], "_contrib_interleaved_matmul_selfatt_valatt");
      });
});

}  // namespace
}  // namespace sennit
