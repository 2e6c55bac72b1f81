// Primitives that read and write at computed positions.
#pragma once

#include "prim/primitive.h"

namespace sennit {

// 0, 1, ..., count - 1, as int64.
Value Iota(Builder& b, const Dim& count);

// y[o, m, i] = x[o, indices[o, m, i], i]. The indices are int64, and are broadcast along their
// first and last axes. One that is out of range fails the run with an index error.
Value Gather(Value x, Value indices);

// The transpose of Gather: adds each update to its place in zeros of shape (outer, length, inner).
Value ScatterAdd(Value updates, Value indices, const Dim& length);

}  // namespace sennit
