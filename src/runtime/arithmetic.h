// The conversions and sums that Sennit itself needs, for arrays of any storage.
#pragma once

#include <span>

#include "runtime/tape.h"

namespace sennit {

// The array itself if it has that type. A sparse one stays sparse, unless this is recorded.
Tensor InType(Tensor tensor, DType dtype);
NDArray InType(const NDArray& array, DType dtype);

// The terms are on one device, and are added in their order. A single one is not copied.
NDArray SumOf(std::span<const NDArray> terms);

NDArray Zeros(Storage storage, const ArraySpec& spec, Context context);

}  // namespace sennit
