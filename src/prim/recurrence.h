// First-order linear recurrences.
#pragma once

#include "prim/primitive.h"

namespace sennit {

// y[0] = terms[0] and y[t + 1] = factors[t] * y[t] + terms[t + 1], along the middle one of three
// axes, in float32 or float64. `factors` is one step shorter than `terms`.
Value LinearRecurrence(Value factors, Value terms);

}  // namespace sennit
