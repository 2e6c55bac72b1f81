// Changes to images of shape (height, width, channels), each in one pass.
#pragma once

#include "prim/primitive.h"

namespace sennit {

// The image, reversed along axis 0 or 1 if the float32 number `condition` is not 0.
Value FlipIf(Value image, size_t axis, Value condition);

// First turns each pixel p about the color wheel, keeping its greatest and its least component.
// Then makes it p * own + gray(p) * of_gray + offset. A part that is empty is left out.
// All have the type that ColorType gives, and one element; the offset may have one for each
// channel.
struct Recoloring {
  Value turns;  // A share of the whole wheel.
  Value own, of_gray, offset;
};

// A vector of these numbers.
Value PerChannel(Builder& b, DType dtype, std::span<const double> numbers);

// The floating-point type in which the colors of an image are changed.
DType ColorType(Value image);

// The image has 1 or 3 channels. A uint8 result is clamped.
Value Recolor(Value image, const Recoloring& change);
// The mean gray of the image after the turn, if there is one.
Value MeanGray(Value image, Value turns);

class Flip final : public Primitive {
 public:
  explicit Flip(size_t axis) : axis_(axis) {}

  size_t axis() const { return axis_; }

  std::string Describe() const override;
  std::vector<Type> Infer(std::span<const Type> inputs) const override { return {inputs[0]}; }
  Value Gradient(Builder& b, const GradientArgs& args, size_t input) const override;
  Kernel PortableKernel(const Signature& signature) const override;

 private:
  size_t axis_;
};

// Of a uint8 image with three channels. It takes the turns last, if there are any.
class ColorPass : public FlatPrimitive {
 public:
  double Cost(const Signature& signature) const override;
};

class ColorChange final : public ColorPass {
 public:
  std::string Describe() const override;
  std::vector<Type> Infer(std::span<const Type> inputs) const override { return {inputs[0]}; }
  Kernel PortableKernel(const Signature& signature) const override;
};

class RowGrays final : public ColorPass {
 public:
  std::string Describe() const override;
  std::vector<Type> Infer(std::span<const Type> inputs) const override;
  Kernel PortableKernel(const Signature& signature) const override;
};

}  // namespace sennit
