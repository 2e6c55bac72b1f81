// Non-maximum suppression that stops as soon as it has enough boxes.
#pragma once

#include "prim/primitive.h"

namespace sennit {

// Takes float32 or float64 `corners` of shape (batch, boxes, 4), best first, which include their
// last pixel. Gives, as (batch, count, 1), the int64 positions of the first boxes that no earlier
// survivor overlaps by more than the threshold. Too few are repeated in turn. There must be a box.
Value FirstSurvivors(Value corners, double threshold, int64_t count);

}  // namespace sennit
