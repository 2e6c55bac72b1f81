// Concrete shapes: what arrays have and kernels see.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdint>
#include <span>
#include <string>

#include "base/dtype.h"
#include "base/small_vector.h"

namespace sennit {

inline constexpr size_t kMaxRank = 32;

using Shape = SmallVector<int64_t, 5>;
using Axes = SmallVector<size_t, 5>;

// Arithmetic on sizes that come from outside. These throw on overflow.
int64_t CheckedAdd(int64_t a, int64_t b);
int64_t CheckedMul(int64_t a, int64_t b);

// The product of sizes that ByteSize has accepted.
inline int64_t NumElements(std::span<const int64_t> shape) {
  int64_t count = 1;
  for (const int64_t size : shape) count *= size;
  return count;
}

// Throws if a size is negative, or the rank or the product is beyond what an array can have.
size_t ByteSize(const Shape& shape, DType dtype);

// The row-major strides, in elements.
Shape StridesOf(const Shape& shape);

// Accepts -rank <= axis < rank, counting a negative axis from the end.
size_t NormalizeAxis(int64_t axis, size_t rank);

inline int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }

// Prints a sequence as Python prints a tuple.
template <class Range>
std::string TupleText(const Range& items) {
  std::string text = "(";
  for (const auto& item : items) text += fmt::format("{}{}", text.size() > 1 ? ", " : "", item);
  return text + (items.size() == 1 ? ",)" : ")");
}

}  // namespace sennit

template <class T, size_t N>
struct fmt::formatter<sennit::SmallVector<T, N>> : fmt::formatter<std::string> {
  auto format(const sennit::SmallVector<T, N>& items, fmt::format_context& context) const {
    return fmt::formatter<std::string>::format(sennit::TupleText(items), context);
  }
};

// Keeps <fmt/ranges.h> from offering a second formatter.
template <class T, size_t N>
struct fmt::is_range<sennit::SmallVector<T, N>, char> : std::false_type {};
