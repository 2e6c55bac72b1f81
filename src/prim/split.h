// Cutting an array into consecutive parts.
#pragma once

#include "prim/primitive.h"

namespace sennit {

// The lengths add up to the size of the axis. The gradient is one concatenation, where separate
// slices would each fill an array of the whole size.
std::vector<Value> Split(Value x, size_t axis, const Dims& lengths);

}  // namespace sennit
