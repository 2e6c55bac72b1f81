#include "ops/positions.h"

#include <algorithm>
#include <limits>

#include "prim/check.h"
#include "prim/map.h"

namespace sennit {
namespace {

// The binary digits of the whole numbers that a type holds without a gap.
int ExactDigits(DType dtype) {
  if (dtype == DType::kFloat16) return 11;
  if (dtype == DType::kBFloat16) return 8;
  return WithType(dtype, []<class T>(T /*zero*/) { return std::numeric_limits<T>::digits; });
}

}  // namespace

bool MayNumber(DType dtype, const Dim& count) {
  // A floating-point type also holds the power of two itself.
  const int64_t most = (int64_t{1} << std::min(ExactDigits(dtype), 62)) + (IsFloat(dtype) ? 1 : 0);
  return !(most - count).IsBelow(0);
}

Value PositionsAs(DType dtype, Value positions, const Dim& count) {
  const Value converted = Cast(positions, dtype);
  if (MayNumber(dtype, count)) return converted;
  return Checked(converted, Call<fn::Equal>(Cast(converted, DType::kInt64), positions),
                 Error(fmt::format("the result has the input's type, {}, which cannot hold the "
                                   "position; convert the input to a wider type",
                                   dtype)));
}

}  // namespace sennit
