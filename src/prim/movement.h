// Primitives that rearrange elements without looking at them.
#pragma once

#include "prim/primitive.h"

namespace sennit {

// Has no kernel: plans give the result the memory of the input.
class Reshaping final : public Primitive {
 public:
  explicit Reshaping(Dims shape) : shape_(std::move(shape)) {}

  std::string Describe() const override { return fmt::format("reshape{}", shape_); }
  std::vector<Type> Infer(std::span<const Type> inputs) const override;
  Value Gradient(Builder& b, const GradientArgs& args, size_t input) const override;
  Value Decompose(Builder& b, Values inputs) const override;

 private:
  Dims shape_;
};

class Transposition final : public Primitive {
 public:
  explicit Transposition(Axes order) : order_(std::move(order)) {}
  const Axes& order() const { return order_; }

  std::string Describe() const override { return fmt::format("transpose{}", order_); }
  std::vector<Type> Infer(std::span<const Type> inputs) const override;
  Value Gradient(Builder& b, const GradientArgs& args, size_t input) const override;
  Kernel PortableKernel(const Signature& signature) const override;

 private:
  Axes order_;
};

// `count` positions along one axis, all of which must exist.
struct Range {
  Dim start;
  Dim count;
  int64_t step = 1;
};
using Ranges = SmallVector<Range, 5>;

// The ranges that cover a whole shape.
Ranges WholeOf(const Dims& shape);
Dims CountsOf(const Ranges& ranges);

Value Reshape(Value x, const Dims& shape);
// Axis i of the result is axis order[i] of x.
Value Transpose(Value x, const Axes& order);
// The order that exchanges two axes.
Axes Exchange(size_t first, size_t second, size_t rank);
Value Slice(Value x, const Ranges& ranges);
// x with `part` in the place of Slice(x, ranges).
Value ReplaceSlice(Value x, const Ranges& ranges, Value part);
Value Concatenate(Values parts, size_t axis);

// A vector, reshaped to broadcast along `axis` of an array of this rank.
Value AlongAxis(Value vector, size_t axis, size_t rank);
// x as (outer, length, inner) around an axis.
Value AroundAxis(Value x, size_t axis);

}  // namespace sennit
