// The discrete Fourier transform.
#pragma once

#include "prim/primitive.h"

namespace sennit {

// Transforms each row of a float32 or float64 array of shape (rows, length, 2), whose last axis
// holds real and imaginary parts. Neither direction divides by the length.
Value Fourier(Value x, bool is_inverse);

}  // namespace sennit
