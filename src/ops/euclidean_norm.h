// What the norms of mx.nd and mx.np share.
#pragma once

#include "prim/builder.h"

namespace sennit {

// The root of the sum of squares, none of which overflows or vanishes. The reduced axes stay.
// Integers give float64.
Value EuclideanNorm(Value x, const Axes& axes);

}  // namespace sennit
