// What the box operators share. A box is four numbers along the last axis, in one of two formats:
// corners (left, top, right, bottom), or center (x, y, width, height).
#pragma once

#include <limits>
#include <string_view>

#include "ops/define.h"

namespace sennit {

inline constexpr double kWorstScore = -std::numeric_limits<double>::infinity();

// Refuses x unless it may have the shape. `layout` is that shape in words.
void RequireShape(std::string_view name, Value x, const Dims& shape, std::string_view layout);

// A part of the last axis, and the reverse.
Value Fields(Value x, int64_t first, int64_t count = 1);
Value JoinFields(std::initializer_list<Value> parts);
Value ConstantFields(Builder& b, DType dtype, std::span<const double> numbers);

Value ToCorners(Value centers);
Value ToCenters(Value corners);

// The intersection over union of boxes in corners, which broadcast. The last axis has a size of 1.
Value Overlaps(Value a, Value b);

// Offsets lead from an anchor to a box: the shift of the center as a share of the anchor's size,
// and the logarithms of the ratios of the sizes. Anchors are centers here, and boxes are corners.
Value OffsetsTo(Value boxes, Value anchors);
Value BoxesAt(Value offsets, Value anchors);

}  // namespace sennit
