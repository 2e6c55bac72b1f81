// Reductions. They keep the reduced axes, with a size of 1.
#pragma once

#include "prim/primitive.h"

namespace sennit {

// The result depends on the shape alone, not on the number of threads.
Value Sum(Value x, const Axes& axes);
Value Mean(Value x, const Axes& axes);
Value ReduceProduct(Value x, const Axes& axes);
// NaN wins. Every element that ties for the result gets its whole gradient.
Value ReduceMax(Value x, const Axes& axes);
Value ReduceMin(Value x, const Axes& axes);

// The position, as an int64, of the first NaN or else the first maximum, or minimum.
Value ArgMax(Value x, size_t axis);
Value ArgMin(Value x, size_t axis);

// Undoes broadcasting from `shape` by adding.
Value SumTo(Value x, const Dims& shape);

}  // namespace sennit
