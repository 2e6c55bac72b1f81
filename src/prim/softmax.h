// Softmax along an axis. Each line is read from memory once.
#pragma once

#include "prim/builder.h"

namespace sennit {

Value SoftmaxAlong(Value x, size_t axis);
// The softmax of -x.
Value SoftminAlong(Value x, size_t axis);
Value LogSoftmaxAlong(Value x, size_t axis);

}  // namespace sennit
