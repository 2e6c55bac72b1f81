// Element-wise computation with broadcasting: the Map primitive, and arithmetic on values.
#pragma once

#include <optional>
#include <vector>

#include "prim/functors.h"
#include "prim/primitive.h"

namespace sennit {

// Evaluates a small program at each element. Lowerings make Maps of one operation, which have
// gradients; the compiler later merges those into longer ones.
class Map final : public Primitive {
 public:
  struct Instruction {
    enum class Kind : uint8_t {
      kLoad,      // Input number `index`.
      kConstant,  // `constant`.
      kSize,      // `size`, which is symbolic.
      kArgument,  // Scalar number `index` of the run.
      kCast,      // The operand, converted.
      kCall,      // `function` of the operands.
    };

    Kind kind;
    DType dtype;
    size_t index = 0;
    double constant = 0;
    Dim size = 0;
    fn::Id function = {};
    SmallVector<size_t, 3> operands = {};  // Positions of earlier instructions.
  };

  // The last instruction gives the result. Its shape is `extent` broadcast with the inputs'.
  explicit Map(std::vector<Instruction> program, Dims extent = {})
      : program_(std::move(program)), extent_(std::move(extent)) {}

  const std::vector<Instruction>& program() const { return program_; }
  const Dims& extent() const { return extent_; }

  // Whether this does nothing but apply F to its inputs, in their order.
  template <class F>
  bool Is() const {
    return program_.size() == F::kArity + 1 && extent_.empty() &&
           program_.back().kind == Instruction::Kind::kCall &&
           program_.back().function == fn::kId<F>;
  }

  std::string Describe() const override;
  std::vector<Type> Infer(std::span<const Type> inputs) const override;
  Value Gradient(Builder& b, const GradientArgs& args, size_t input) const override;
  Kernel PortableKernel(const Signature& signature) const override;
  std::shared_ptr<const Primitive> Permuted(const Axes& order) const override;
  double Cost(const Signature& signature) const override;

 private:
  std::vector<Instruction> program_;
  Dims extent_;
};

// A number that an operator is given. One with a slot is read from the settings of each run, so
// that a changing learning rate, say, needs no new program.
struct Scalar {
  double value = 0;
  std::optional<size_t> slot = std::nullopt;
};

// A value, or a number that takes the type of the values beside it.
struct Operand {
  Operand(Value value) : value(value) {}
  Operand(Scalar number) : number(number) {}
  Operand(double number) : number{number} {}

  Value value;
  Scalar number;
};

Value Full(Builder& b, const Type& type, Scalar number);
inline Value Full(Builder& b, const Type& type, double number) {
  return Full(b, type, Scalar{number});
}
// A size, as a value of rank 0.
Value SizeValue(Builder& b, DType dtype, const Dim& size);

Value Cast(Value x, DType dtype);
inline Value Widen(Value x) { return Cast(x, ComputeType(x.dtype())); }
// Widens x, and refuses it unless it has a floating-point type.
Value WideFloats(Value x);
Value Broadcast(Value x, const Dims& shape);

// At least one operand is a value, and all values have the same dtype.
Value Call(fn::Id function, std::initializer_list<Operand> operands);
template <class F, class... Operands>
Value Call(Operands... operands) {
  static_assert(sizeof...(operands) == F::kArity);
  return Call(fn::kId<F>, {Operand(operands)...});
}

// 1 where x is not 0, and 0 elsewhere.
inline Value IsNonzero(Value x) { return Call<fn::NotEqual>(x, 0); }

inline Value operator-(Value a) { return Call<fn::Negative>(a); }
inline Value operator+(Operand a, Operand b) { return Call<fn::Add>(a, b); }
inline Value operator-(Operand a, Operand b) { return Call<fn::Subtract>(a, b); }
inline Value operator*(Operand a, Operand b) { return Call<fn::Multiply>(a, b); }
inline Value operator/(Operand a, Operand b) { return Call<fn::Divide>(a, b); }

// The gradient reaches `x` wherever it lies within the bounds, or on one.
inline Value Clamp(Value x, Operand low, Operand high) {
  return Call<fn::Maximum>(Call<fn::Minimum>(x, high), low);
}

}  // namespace sennit
