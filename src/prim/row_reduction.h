// Reduces each row of a float32 matrix in registers, which pays where rows are short.
#pragma once

#include "prim/functors.h"

namespace sennit {

using RowReduction = void (*)(int64_t rows, int64_t length, float* out, const float* in);

// Null unless the function is Add, Maximum or Minimum.
RowReduction RowReductionFor(fn::Id function);

}  // namespace sennit
