// Matrix products on the calling thread, by the BLAS.
#pragma once

#include <cstdint>

namespace sennit {

// A row-major matrix, or its transpose.
template <class T>
struct MatrixView {
  const T* data;
  int64_t pitch;
  bool transposed = false;
};

// c (rows x columns) = a (rows x depth) times b (depth x columns), plus c if `accumulate`.
// T is float or double.
template <class T>
void Gemm(int64_t rows, int64_t columns, int64_t depth, MatrixView<T> a, MatrixView<T> b, T* c,
          int64_t c_pitch, bool accumulate = false);

// To be called before the BLAS or LAPACK, which end the process if they cannot get their buffer.
// This throws `std::bad_alloc` instead.
void ReserveBlasBuffer();

}  // namespace sennit
