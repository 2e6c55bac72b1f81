#include "prim/map.h"

#include <algorithm>

#include "prim/reduce.h"

namespace sennit {
namespace {

using Instruction = Map::Instruction;
using Kind = Instruction::Kind;

// What a functor's Gradient is given.
struct FunctorGradientArgs {
  size_t input;
  Value dy, y, a, b, c;
};

std::string DescribeInstruction(const Instruction& instruction) {
  switch (instruction.kind) {
    case Kind::kLoad: return fmt::format("load {}", instruction.index);
    case Kind::kConstant: return fmt::format("{} {}", instruction.dtype, instruction.constant);
    case Kind::kSize: return fmt::format("{} {}", instruction.dtype, instruction.size);
    case Kind::kArgument:
      return fmt::format("{} argument {}", instruction.dtype, instruction.index);
    case Kind::kCast: return fmt::format("{}{}", instruction.dtype, instruction.operands);
    case Kind::kCall: break;
  }
  std::string name;
  fn::Visit(instruction.function, [&](auto f) { name = f.kName; });
  return fmt::format("{}{}", name, instruction.operands);
}

Instruction Load(Value x, size_t index) {
  return {.kind = Kind::kLoad, .dtype = x.dtype(), .index = index};
}

bool IsFloatOnly(fn::Id function) {
  bool float_only = false;
  fn::Visit(function, [&]<class F>(F /*f*/) { float_only = std::is_base_of_v<fn::FloatOnly, F>; });
  return float_only;
}

}  // namespace

std::string Map::Describe() const {
  std::string text = extent_.empty() ? "map[" : fmt::format("map{}[", extent_);
  for (const Instruction& instruction : program_) {
    text += DescribeInstruction(instruction) + (&instruction == &program_.back() ? "]" : "; ");
  }
  return text;
}

std::vector<Type> Map::Infer(std::span<const Type> inputs) const {
  Dims shape = extent_;
  for (const Type& input : inputs) shape = BroadcastShapes(shape, input.shape);
  return {{program_.back().dtype, shape}};
}

Value Map::Gradient(Builder& /*b*/, const GradientArgs& args, size_t input) const {
  const Instruction& last = program_.back();
  const Value x = args.inputs[input];
  Require(program_.size() <= args.inputs.size() + 1, "a merged map has no gradient");
  if (last.kind != Kind::kCall) return Cast(SumTo(args.cotangent, x.shape()), x.dtype());

  if (last.function == fn::kId<fn::Modulo> && !IsFloat(last.dtype)) return {};  // As in MXNet.

  // A square, say, would overflow a 16-bit float where the slope that is made of it does not.
  const auto wide = [&](Value v) { return IsFloatOnly(last.function) ? Widen(v) : v; };
  const auto operand = [&](size_t i) {
    return i < args.inputs.size() ? wide(args.inputs[i]) : Value();
  };
  const FunctorGradientArgs g{input,      wide(args.cotangent), wide(args.output),
                              operand(0), operand(1),           operand(2)};
  Value gradient;
  fn::Visit(last.function, [&]<class F>(F /*f*/) {
    if constexpr (requires { F::Gradient(g); }) gradient = F::Gradient(g);
  });
  return gradient ? Cast(SumTo(gradient, x.shape()), x.dtype()) : Value();
}

std::shared_ptr<const Primitive> Map::Permuted(const Axes& order) const {
  if (extent_.empty()) return shared_from_this();
  return std::make_shared<Map>(program_,
                               Permute(BroadcastShapes(extent_, Dims(order.size(), 1)), order));
}

double Map::Cost(const Signature& signature) const {
  return static_cast<double>(signature.outputs[0].size()) * static_cast<double>(program_.size());
}

Value Full(Builder& b, const Type& type, Scalar number) {
  const Instruction source =
      number.slot
          ? Instruction{.kind = Kind::kArgument, .dtype = type.dtype, .index = *number.slot}
          : Instruction{.kind = Kind::kConstant, .dtype = type.dtype, .constant = number.value};
  return b.Make<Map>({}, std::vector{source}, type.shape);
}

Value SizeValue(Builder& b, DType dtype, const Dim& size) {
  if (size.is_constant()) return Full(b, {dtype, {}}, static_cast<double>(size.value()));
  return b.Make<Map>({},
                     std::vector{Instruction{.kind = Kind::kSize, .dtype = dtype, .size = size}});
}

Value Cast(Value x, DType dtype) {
  if (x.dtype() == dtype) return x;
  const Instruction cast{.kind = Kind::kCast, .dtype = dtype, .operands = {0}};
  return x.builder().Make<Map>({x}, std::vector{Load(x, 0), cast});
}

Value WideFloats(Value x) {
  Require(IsFloat(x.dtype()), "the data must have a floating-point type, not {}", x.dtype());
  return Widen(x);
}

Value Broadcast(Value x, const Dims& shape) {
  if (x.shape() == shape) return x;
  Require(MayEqual(BroadcastShapes(x.shape(), shape), shape), "cannot broadcast shape {} to {}",
          x.shape(), shape);
  return x.builder().Make<Map>({x}, std::vector{Load(x, 0)}, shape);
}

Value Call(fn::Id function, std::initializer_list<Operand> operands) {
  const Value model =
      std::ranges::find_if(operands, [](const Operand& x) { return bool(x.value); })->value;
  Builder& b = model.builder();
  const DType dtype =
      !IsFloat(model.dtype()) && IsFloatOnly(function) ? DType::kFloat64 : model.dtype();

  std::vector<Value> inputs;
  std::vector<Instruction> program;
  Instruction call{.kind = Kind::kCall, .dtype = dtype, .function = function};
  for (const Operand& operand : operands) {
    const Value x = operand.value ? operand.value : Full(b, {model.dtype(), {}}, operand.number);
    Require(x.dtype() == model.dtype(), "the operands have different types, {} and {}",
            model.dtype(), x.dtype());
    call.operands.push_back(inputs.size());
    inputs.push_back(Cast(x, dtype));
    program.push_back(Load(inputs.back(), program.size()));
  }
  program.push_back(std::move(call));
  return Cast(b.Apply(std::make_shared<Map>(std::move(program)), inputs), model.dtype());
}

}  // namespace sennit
