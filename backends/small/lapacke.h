// Stands in for LAPACK's header in the small build, where every factorization is refused.
#pragma once

#include "base/error.h"

using lapack_int = int;
inline constexpr int LAPACK_ROW_MAJOR = 101;
inline constexpr int LAPACK_WORK_MEMORY_ERROR = -1010;
inline constexpr int LAPACK_TRANSPOSE_MEMORY_ERROR = -1011;

namespace sennit {

[[noreturn]] inline void FailWithoutLapack() {
  Fail("the small build cannot factorize or invert matrices");
}

lapack_int scipy_LAPACKE_dgesdd(auto... /*arguments*/) { FailWithoutLapack(); }
lapack_int scipy_LAPACKE_dgeev(auto... /*arguments*/) { FailWithoutLapack(); }

}  // namespace sennit
