// Linear interpolation along one axis of an image, as taps for Interpolate.
#pragma once

#include "prim/interpolate.h"
#include "prim/map.h"
#include "prim/markers.h"
#include "prim/movement.h"

namespace sennit {

// Samples, and the two pixels between which each lies, as floats of one shape.
struct Samples {
  Value position;
  Value below;
  Value above;
  Value counts;  // A sample for which this is 0 has no taps.
};

// The taps of all pixels below and then of all those above, along the first axis. Pixel i is at the
// offset first + i * step; one outside [0, size) takes no part.
inline AxisTaps LinearTaps(const Samples& samples, const Dim& size, const Dim& step,
                           Operand first) {
  Builder& b = samples.position.builder();
  const Value counts = Cast(samples.counts, DType::kInt64);
  const auto offsets = [&](Value place) {
    const Value pixel = Cast(place, DType::kInt64);
    const Value exists = Call<fn::LessEqual>(0, pixel) *
                         Call<fn::Less>(pixel, SizeValue(b, DType::kInt64, size)) * counts;
    return Call<fn::Select>(exists, first + pixel * SizeValue(b, DType::kInt64, step), -1);
  };
  const Value fraction =
      Call<fn::Select>(samples.counts, samples.position - StopGradient(samples.below), 0);
  return {Concatenate(std::vector{offsets(samples.below), offsets(samples.above)}, 0),
          Concatenate(std::vector{1 - fraction, fraction}, 0)};
}

inline AxisTaps Reshape(const AxisTaps& taps, const Dims& shape) {
  return {Reshape(taps.offsets, shape), Reshape(taps.weights, shape)};
}

}  // namespace sennit
