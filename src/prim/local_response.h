// Local response normalization.
#pragma once

#include "prim/primitive.h"

namespace sennit {

struct LocalResponse {
  int64_t size;  // Of a window of channels. It is odd.
  double factor, offset, exponent;
};

// x / (offset + factor * s) ** exponent, where s is the sum of the squares in the window around x.
// x is float32 or float64, and (batch, channels, pixels).
Value NormalizeLocally(Value x, const LocalResponse& response);

}  // namespace sennit
