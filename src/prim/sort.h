// Sorting, and searching what is sorted. Positions are int64, and NaN is greater than any number.
#pragma once

#include "prim/primitive.h"

namespace sennit {

// For x of shape (outer, length, inner): the positions of the first `count` elements of each line
// along the middle axis, once it is sorted. Equal elements keep their order in both directions.
Value SortOrder(Value x, const Dim& count, bool ascending);

// For each element of x, how many items of an ascending vector do not exceed it.
Value CountUpTo(Value sorted, Value x);

}  // namespace sennit
