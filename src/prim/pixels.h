// Changes to images of shape (height, width, channels), each in one pass.
#pragma once

#include "prim/builder.h"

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

}  // namespace sennit
