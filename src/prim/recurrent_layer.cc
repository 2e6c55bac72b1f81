#include "prim/recurrent_layer.h"

#include "base/limits.h"
#include "prim/map.h"
#include "prim/matmul.h"
#include "prim/movement.h"
#include "prim/pull_back.h"
#include "prim/recurrent_kernel.h"
#include "prim/reduce.h"
#include "prim/split.h"

namespace sennit {
namespace {

using namespace recurrence;  // NOLINT(google-build-using-namespace): the positions of operands

std::vector<Value> EqualParts(Value x, size_t axis, int64_t count) {
  return Split(x, axis, Dims(static_cast<size_t>(count), x.shape()[axis].value() / count));
}

// Replaces the states with those of the next step.
void Advance(const RecurrenceSettings& s, Value from_input, Value from_state, Value& hidden,
             Value& memory) {
  if (s.kind == CellKind::kGru) {
    const std::vector<Value> x = EqualParts(from_input, 1, 3);
    const std::vector<Value> h = EqualParts(from_state, 1, 3);
    const Value candidate = Call<fn::Tanh>(x[2] + Call<fn::Sigmoid>(x[0] + h[0]) * h[2]);
    const Value update = Call<fn::Sigmoid>(x[1] + h[1]);
    hidden = (1 - update) * candidate + update * hidden;
  } else if (s.kind == CellKind::kLstm) {
    const std::vector<Value> gates = EqualParts(from_input + from_state, 1, 4);
    memory = Call<fn::Sigmoid>(gates[1]) * memory +
             Call<fn::Sigmoid>(gates[0]) * Call<fn::Tanh>(gates[2]);
    if (s.clipping) {
      if (s.clipping->nan_to_low)
        memory = Call<fn::Select>(Call<fn::Equal>(memory, memory), memory, s.clipping->low);
      memory = Clamp(memory, s.clipping->low, s.clipping->high);
    }
    hidden = Call<fn::Sigmoid>(gates[3]) * Call<fn::Tanh>(memory);
  } else {
    const Value sum = from_input + from_state;
    hidden = s.kind == CellKind::kRelu ? Call<fn::Relu>(sum) : Call<fn::Tanh>(sum);
  }
}

// The recurrence in other primitives. Here the bias may also be a sequence.
RecurrenceResults Unroll(const RecurrenceSettings& s, const RecurrenceOperands& in) {
  Require(s.steps <= kMaxUnrolledSteps,
          "the data have {} steps, but a projection or a second derivative allows at most {}",
          s.steps, kMaxUnrolledSteps);
  std::vector<Value> sequence = EqualParts(in.from_input, 0, s.steps);
  const std::vector<Value> biases =
      in.bias.rank() == 2 ? EqualParts(in.bias, 0, s.steps) : std::vector(sequence.size(), in.bias);
  Value hidden = in.hidden;
  Value memory = in.memory;
  for (int64_t i = 0; i < s.steps; ++i) {
    const int64_t t = s.backwards ? s.steps - 1 - i : i;
    const Value old_hidden = hidden;
    const Value old_memory = memory;
    Advance(s, sequence[t], MatMul(hidden, in.weight, {.b = true}) + biases[t], hidden, memory);
    if (in.projection) hidden = MatMul(hidden, in.projection, {.b = true});
    if (in.lengths) {
      const Value inside = Cast(Call<fn::Less>(static_cast<double>(t), in.lengths), hidden.dtype());
      hidden = Call<fn::Select>(inside, hidden, old_hidden);
      if (s.kind == CellKind::kLstm) memory = Call<fn::Select>(inside, memory, old_memory);
    }
    sequence[t] = hidden;
  }
  return {Concatenate(sequence, 0), memory};
}

Value OrZeros(Value x, Value like) { return x ? x : Full(like.builder(), like.type(), 0); }

// What RecurrenceGradient computes, in other primitives and without the slopes.
std::vector<Value> UnrollGradient(const RecurrenceSettings& s, Values in) {
  std::vector<Value> operands(in.begin(), in.begin() + kHiddensCotangent);
  operands[kBias] = Broadcast(in[kBias], in[kFromInput].shape());
  const auto forward = [&](Values x) -> std::vector<Value> {
    const auto [hiddens, memory] =
        Unroll(s, {x[kFromInput], x[kWeight], x[kBias], x[kHidden], x[kMemory], x[kLengths]});
    return {hiddens, memory};
  };
  const std::vector<Value> of = PullBack(forward, operands, in.subspan(kHiddensCotangent, 2));
  return {of[kFromInput], of[kHidden], of[kMemory], of[kBias]};
}

}  // namespace

std::optional<size_t> RecurrencePass::WeightInput() const { return kWeight; }

double RecurrencePass::Cost(const Signature& signature) const {
  constexpr double kProductsPerElementMoved = 8;
  const auto rows = static_cast<double>(signature.inputs[kFromInput].shape[0]);
  const auto weights = static_cast<double>(signature.inputs[kWeight].size());
  return 4 * Primitive::Cost(signature) + rows * weights / kProductsPerElementMoved;
}

std::string RecurrencePass::DescribeAs(std::string_view name) const {
  const auto& [kind, steps, backwards, clipping] = settings_;
  std::string text = fmt::format("{} {} {} {}", name, static_cast<int>(kind), steps, backwards);
  if (clipping)
    text += fmt::format(" {} {} {}", clipping->low, clipping->high, clipping->nan_to_low);
  return text;
}

std::string RecurrenceGradient::Describe() const { return DescribeAs("recurrence gradient"); }

std::vector<Type> RecurrenceGradient::Infer(std::span<const Type> inputs) const {
  std::vector<Type> types{inputs[kFromInput], inputs[kHidden], inputs[kMemory]};
  if (settings().kind == CellKind::kGru) types.push_back(inputs[kFromInput]);
  return types;
}

Value RecurrenceGradient::Gradient(Builder& /*b*/, const GradientArgs& args, size_t input) const {
  if (input == kKeptSlopes || input == kLengths) return {};
  return PullBack([&](Values in) { return UnrollGradient(settings(), in); },
                  args.inputs.first(kKeptSlopes), args.cotangents)[input];
}

Kernel RecurrenceGradient::PortableKernel(const Signature& signature) const {
  return GradientKernel(settings(), signature);
}

std::string Recurrence::Describe() const {
  return DescribeAs(keeps_slopes_ ? "recurrence with slopes" : "recurrence");
}

std::vector<Type> Recurrence::Infer(std::span<const Type> inputs) const {
  const DType dtype = inputs[kFromInput].dtype;
  const Dim& rows = inputs[kFromInput].shape[0];
  const Dim& units = inputs[kHidden].shape[1];
  std::vector<Type> types{{dtype, {rows, units}}, inputs[kMemory]};
  if (keeps_slopes_) types.push_back({dtype, {rows, units * SlopesOf(settings().kind)}});
  return types;
}

Value Recurrence::Gradient(Builder& b, const GradientArgs& args, size_t input) const {
  if (input == kLengths) return {};
  std::vector<Value> in(args.inputs.begin(), args.inputs.end());
  for (const size_t i : {kHiddens, kLastMemory})
    in.push_back(OrZeros(args.cotangents[i], args.outputs[i]));
  in.push_back(keeps_slopes_ ? args.outputs[kSlopes]
                             : b.ApplyAll(std::make_shared<Recurrence>(settings(), true),
                                          args.inputs)[kSlopes]);
  const std::vector<Value> of = b.ApplyAll(std::make_shared<RecurrenceGradient>(settings()), in);
  const Value of_from_state = of[settings().kind == CellKind::kGru ? kOfFromState : kOfFromInput];
  switch (input) {
    case kFromInput: return of[kOfFromInput];
    case kWeight: return MatMul(of_from_state, Earlier(args.output, in[kHidden]), {.a = true});
    case kBias: return SumTo(of_from_state, in[kBias].shape());
    case kHidden: return of[kOfHidden];
    default: return of[kOfMemory];
  }
}

Kernel Recurrence::PortableKernel(const Signature& signature) const {
  return ForwardKernel(settings(), signature);
}

Value Recurrence::Earlier(Value hiddens, Value first) const {
  if (settings().steps == 1) return first;
  Ranges ranges = WholeOf(hiddens.shape());
  ranges[0] = {settings().backwards ? first.dim(0) : Dim(0), hiddens.dim(0) - first.dim(0)};
  const Value rest = Slice(hiddens, ranges);
  return settings().backwards ? Concatenate({{rest, first}}, 0) : Concatenate({{first, rest}}, 0);
}

RecurrenceResults Recur(const RecurrenceSettings& settings, const RecurrenceOperands& operands,
                        bool for_gradient) {
  if (operands.projection) return Unroll(settings, operands);
  const auto& [from_input, weight, bias, hidden, memory, lengths, projection] = operands;
  Builder& b = hidden.builder();
  const Value any_memory = memory ? memory : Full(b, {hidden.dtype(), {hidden.dim(0), 0}}, 0);
  const Value any_lengths =
      lengths ? lengths
              : Full(b, {DType::kInt64, {hidden.dim(0), 1}}, static_cast<double>(settings.steps));
  const std::vector<Value> results =
      b.ApplyAll(std::make_shared<Recurrence>(settings, for_gradient),
                 {{from_input, weight, bias, hidden, any_memory, any_lengths}});
  return {results[kHiddens], memory ? results[kLastMemory] : Value()};
}

Value StateAt(Value sequence, int64_t t, const Dim& samples) {
  return Slice(sequence, {{samples * t, samples}, {0, sequence.dim(1)}});
}

}  // namespace sennit
