#include "prim/gemm.h"

#include <cblas.h>

#include <limits>
#include <new>
#include <type_traits>

#include "base/error.h"
#include "base/os_memory.h"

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

// OpenBLAS maps a buffer of 32 MiB for each thread that is in it at one time, and keeps them all.
void ReserveBlasBuffer() {
  constexpr size_t kRoom = size_t{34} << 20;
  thread_local bool is_reserved = false;
  if (is_reserved) return;
  if (!HasRoomFor(kRoom)) throw std::bad_alloc();
  // A small product may take no buffer, whereas a solve always does.
  const float one = 1;
  float solution = 1;
  scipy_cblas_strsm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, 1, 1, 1, &one,
                    1, &solution, 1);
  is_reserved = true;
}

template <class T>
void Gemm(int64_t rows, int64_t columns, int64_t depth, MatrixView<T> a, MatrixView<T> b, T* c,
          int64_t c_pitch, bool accumulate) {
  ReserveBlasBuffer();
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
