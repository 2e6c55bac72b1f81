// Running sums.
#pragma once

#include "prim/primitive.h"

namespace sennit {

// Each element plus all those before it along an axis, in the compute type of x.
Value CumulativeSum(Value x, size_t axis);

}  // namespace sennit
