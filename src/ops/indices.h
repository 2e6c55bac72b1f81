// How operators read the indices, labels and lengths that callers give in arrays of any type.
#pragma once

#include "prim/map.h"

namespace sennit {

// As int64, with fractions truncated. What int64 cannot hold becomes its nearest end, and NaN its
// least value, so that neither can pass for a position within an array.
inline Value AsIndices(Value x) {
  constexpr double kBeyondInt64 = 0x1p64;
  if (IsFloat(x.dtype())) {
    const Value wide = Widen(x);
    return Cast(Call<fn::Select>(Call<fn::Equal>(wide, wide), wide, -kBeyondInt64), DType::kInt64);
  }
  const Value whole = Cast(x, DType::kInt64);
  if (x.dtype() != DType::kUInt64) return whole;
  return Call<fn::Select>(Call<fn::Less>(whole, 0), kBeyondInt64, whole);
}

}  // namespace sennit
