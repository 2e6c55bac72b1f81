#include "prim/gemm.h"

#include <cblas.h>

#include <limits>
#include <type_traits>

#include "base/error.h"

namespace sennit {
namespace {

blasint Narrow(int64_t size) {
  Require(size <= std::numeric_limits<blasint>::max(),
          "a matrix side of {} is more than the BLAS takes", size);
  return static_cast<blasint>(size);
}

// Sennit's own pool divides the work, so the BLAS must not start threads as well.
[[maybe_unused]] const bool kSingleThreaded = (scipy_openblas_set_num_threads(1), true);

}  // namespace

template <class T>
void Gemm(int64_t rows, int64_t columns, int64_t depth, MatrixView<T> a, MatrixView<T> b, T* c,
          int64_t c_pitch, bool accumulate) {
  const auto call = [&](auto gemm) {
    gemm(CblasRowMajor, a.transposed ? CblasTrans : CblasNoTrans,
         b.transposed ? CblasTrans : CblasNoTrans, Narrow(rows), Narrow(columns), Narrow(depth),
         T{1}, a.data, Narrow(a.pitch), b.data, Narrow(b.pitch), accumulate ? T{1} : T{0}, c,
         Narrow(c_pitch));
  };
  if constexpr (std::is_same_v<T, float>) {
    call(scipy_cblas_sgemm);
  } else {
    call(scipy_cblas_dgemm);
  }
}

template void Gemm(int64_t, int64_t, int64_t, MatrixView<float>, MatrixView<float>, float*, int64_t,
                   bool);
template void Gemm(int64_t, int64_t, int64_t, MatrixView<double>, MatrixView<double>, double*,
                   int64_t, bool);

}  // namespace sennit
