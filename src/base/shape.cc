#include "base/shape.h"

#include "base/error.h"

namespace sennit {

int64_t CheckedAdd(int64_t a, int64_t b) {
  int64_t sum = 0;
  Require(!__builtin_add_overflow(a, b, &sum), "the size {} + {} is too large", a, b);
  return sum;
}

int64_t CheckedMul(int64_t a, int64_t b) {
  int64_t product = 0;
  Require(!__builtin_mul_overflow(a, b, &product), "the size {} x {} is too large", a, b);
  return product;
}

size_t ByteSize(const Shape& shape, DType dtype) {
  constexpr int64_t kMaxBytes = int64_t{1} << 56;  // Sums of a few sizes cannot overflow.
  Require(shape.size() <= kMaxRank, "an array has at most {} axes, not {}", kMaxRank, shape.size());
  auto bytes = static_cast<int64_t>(SizeOf(dtype));
  bool empty = false;
  for (const int64_t size : shape) {
    Require(size >= 0, "the shape {} has a negative size", shape);
    empty |= size == 0;
    Require(!__builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes) && bytes < kMaxBytes,
            "the shape {} is too large for an array", shape);
  }
  Require(bytes <= PTRDIFF_MAX, "the shape {} is too large for 32-bit addresses", shape);
  return empty ? 0 : static_cast<size_t>(bytes);
}

Shape StridesOf(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t i = shape.size(); i > 1; --i) strides[i - 2] = strides[i - 1] * shape[i - 1];
  return strides;
}

size_t NormalizeAxis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  Require(axis >= -count && axis < count, "axis {} is out of range for {} axes", axis, rank);
  return static_cast<size_t>(axis < 0 ? axis + count : axis);
}

}  // namespace sennit
