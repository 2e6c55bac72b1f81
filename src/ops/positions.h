// How operators return positions in a type that their caller, or their input, has chosen.
#pragma once

#include "prim/builder.h"

namespace sennit {

// Whether the type holds each of 0, 1, ..., count - 1. It may, if the count is symbolic.
bool MayNumber(DType dtype, const Dim& count);

// int64 positions among `count`, in the type. The run fails for one that the type would change.
Value PositionsAs(DType dtype, Value positions, const Dim& count);

}  // namespace sennit
