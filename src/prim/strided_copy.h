// The one loop nest behind transposes, slices and concatenations on the host.
#pragma once

#include <cstddef>

#include "base/shape.h"
#include "prim/loops.h"

namespace sennit {

// Copies a block of elements between two layouts. Strides count elements, and may be 0 or negative.
class StridedCopy {
 public:
  StridedCopy(const Shape& shape, const Shape& to_strides, const Shape& from_strides,
              size_t element_size);

  void operator()(std::byte* to, const std::byte* from) const;

 private:
  struct Axis {
    int64_t size = 1;
    int64_t to = 1;
    int64_t from = 1;
  };

  void CopyBlock(std::byte* to, const std::byte* from, int64_t rows, int64_t columns) const;

  SmallVector<Axis, 5> outer_;
  Axis rows_;     // The innermost axis.
  Axis columns_;  // In a transposition, the axis along which the source is contiguous.
  int64_t element_size_;
  Loop fill_;
  TransposeLoop transpose_ = nullptr;
  bool empty_;
};

}  // namespace sennit
