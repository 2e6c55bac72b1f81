// How mx.np's operators pick and move along single axes.
#pragma once

#include <algorithm>

#include "ops/numpy.h"
#include "prim/movement.h"

namespace sennit {

// The order that leaves the other axes as they are, and puts these after them.
inline Axes MovingLast(const Axes& axes, size_t rank) {
  Axes order;
  for (size_t axis = 0; axis < rank; ++axis) {
    if (std::ranges::count(axes, axis) == 0) order.push_back(axis);
  }
  order.append(axes.begin(), axes.end());
  return order;
}

inline Dims Joined(Dims shape, std::span<const Dim> more) {
  shape.append(more.begin(), more.end());
  return shape;
}

// Where insert and delete act: at one position or those of a slice, unless an input lists them.
struct PositionsAttrs {
  std::optional<int64_t> start, stop, step, int_ind, axis;

  void Declare(Schema& s) {
    s.Optional("start", start, "None", "The start of a slice of positions.");
    s.Optional("stop", stop, "None", "Its end.");
    s.Optional("step", step, "None", "Its step. None means that there is no slice.");
    s.Optional("int_ind", int_ind, "None", "A single position.");
    s.Optional("axis", axis, "None", "The axis of the positions. None flattens the array.");
  }

  bool TakesPositions() const { return !step && !int_ind; }

  // As Python reads a slice. `beyond` is 1 if the place after the last element counts as one.
  Range Chosen(int64_t size, int64_t beyond) const {
    if (int_ind) {
      if (*int_ind < -size || *int_ind >= size + beyond)
        FailIndex("the position {} is outside an axis of size {}", *int_ind, size);
      return {*int_ind < 0 ? *int_ind + size : *int_ind, 1};
    }
    const int64_t by = std::clamp(step.value_or(1), -size - 1, size + 1);
    Require(by != 0, "the step of a slice cannot be 0");
    const int64_t low = by > 0 ? 0 : -1;
    const auto end = [&](std::optional<int64_t> given, bool is_high) {
      if (!given) return is_high ? low + size : low;
      return std::clamp(*given < 0 ? *given + size : *given, low, low + size);
    };
    const int64_t first = end(start, by < 0);
    const int64_t distance = (end(stop, by > 0) - first) * (by > 0 ? 1 : -1);
    return {first, CeilDiv(std::max<int64_t>(distance, 0), std::abs(by)), by};
  }
};

}  // namespace sennit
