// LAPACK is column-major, so it sees the transpose of each matrix: our lower triangle is its upper
// one, and our LQ is its QR. The `_work` routines are the ones that let NaN through.
#include "prim/lapack.h"

#include <cblas.h>
#include <lapacke.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/error.h"
#include "prim/gemm.h"

namespace sennit {
namespace {

constexpr int kLayout = LAPACK_COL_MAJOR;
constexpr int64_t kLargestCount = std::numeric_limits<lapack_int>::max();

lapack_int Narrow(int64_t size) {
  Require(size <= kLargestCount, "a matrix side of {} is more than LAPACK takes", size);
  return static_cast<lapack_int>(size);
}

// The routine for T, which this thread may then call.
template <class T>
auto ForType(auto* for_float, auto* for_double) {
  ReserveBlasBuffer();
  if constexpr (std::is_same_v<T, float>) {
    return for_float;
  } else {
    return for_double;
  }
}

// Asks `routine(work, size)` how much room it wants, and then runs it with that.
template <class T>
lapack_int WithWorkspace(const auto& routine) {
  T wanted = 0;
  routine(&wanted, -1);
  // A float may have rounded the number down.
  const auto size = static_cast<int64_t>(std::nextafter(wanted, std::numeric_limits<T>::max())) + 1;
  Require(size <= kLargestCount, "the matrix needs more working memory than LAPACK can address");
  std::vector<T> work(size);
  return routine(work.data(), static_cast<lapack_int>(size));
}

template <class T>
void ClearAboveDiagonal(int64_t side, T* a) {
  for (int64_t row = 0; row < side; ++row)
    std::fill(a + row * side + row + 1, a + (row + 1) * side, T{0});
}

// The LU factorization of a matrix that is not empty. Returns false if it is singular.
template <class T>
bool FactorLu(lapack_int n, T* a, lapack_int* pivots) {
  const auto getrf = ForType<T>(scipy_LAPACKE_sgetrf_work, scipy_LAPACKE_dgetrf_work);
  return getrf(kLayout, n, n, a, n, pivots) == 0;
}

}  // namespace

template <class T>
void Lapack<T>::Cholesky(int64_t side, T* a) {
  const auto potrf = ForType<T>(scipy_LAPACKE_spotrf_work, scipy_LAPACKE_dpotrf_work);
  const lapack_int failed = potrf(kLayout, 'U', Narrow(side), a, Narrow(side));
  Require(failed == 0, "the matrix is not positive definite, as its leading {} x {} block shows",
          failed, failed);
  ClearAboveDiagonal(side, a);
}

template <class T>
void Lapack<T>::SolveLower(int64_t side, int64_t columns, const T* lower, bool transposed, T* b) {
  for (int64_t i = 0; i < side; ++i) {
    Require(lower[i * side + i] != 0,
            "the triangular matrix is singular: element {} of its diagonal is 0", i);
  }
  const auto trsm = ForType<T>(scipy_cblas_strsm, scipy_cblas_dtrsm);
  trsm(CblasRowMajor, CblasLeft, CblasLower, transposed ? CblasTrans : CblasNoTrans, CblasNonUnit,
       Narrow(side), Narrow(columns), T{1}, lower, Narrow(side), b, Narrow(columns));
}

template <class T>
bool Lapack<T>::Invert(int64_t side, T* a) {
  const lapack_int n = Narrow(side);
  std::vector<lapack_int> pivots(n);
  const auto getri = ForType<T>(scipy_LAPACKE_sgetri_work, scipy_LAPACKE_dgetri_work);
  const auto invert = [&](T* work, lapack_int size) {
    return getri(kLayout, n, a, n, pivots.data(), work, size);
  };
  if (FactorLu(n, a, pivots.data()) && WithWorkspace<T>(invert) == 0) return true;
  std::fill_n(a, side * side, T{0});
  return false;
}

template <class T>
Determinant<T> Lapack<T>::DeterminantOf(int64_t side, T* a) {
  std::vector<lapack_int> pivots(side);
  if (side > 0) FactorLu(Narrow(side), a, pivots.data());
  return DeterminantFromLu(side, a, pivots.data());
}

template <class T>
void Lapack<T>::Eigen(int64_t side, T* a, T* values) {
  ClearAboveDiagonal(side, a);
  if (!std::all_of(a, a + side * side, [](T x) { return std::isfinite(x); })) {
    std::fill_n(a, side * side, std::numeric_limits<T>::quiet_NaN());
    std::fill_n(values, side, std::numeric_limits<T>::quiet_NaN());
    return;
  }
  // LAPACK would overflow as it computed this size of its workspace.
  Require(2 * side * side + 6 * side + 1 <= kLargestCount,
          "a matrix side of {} is more than LAPACK's eigensolver takes", side);
  const lapack_int n = Narrow(side);
  const lapack_int integer_count = 5 * n + 3;  // LAPACK's documented need.
  std::vector<lapack_int> integers(integer_count);
  const auto syevd = ForType<T>(scipy_LAPACKE_ssyevd_work, scipy_LAPACKE_dsyevd_work);
  const lapack_int failed = WithWorkspace<T>([&](T* work, lapack_int size) {
    return syevd(kLayout, 'V', 'U', n, a, n, values, work, size, integers.data(), integer_count);
  });
  Require(failed == 0, "the search for eigenvalues did not converge");
  for (T* row = a; row != a + side * side; row += side) {
    const T* largest =
        std::max_element(row, row + side, [](T x, T y) { return std::abs(x) < std::abs(y); });
    if (*largest < 0) std::transform(row, row + side, row, [](T x) { return -x; });
  }
}

template <class T>
void Lapack<T>::Lq(int64_t rows, int64_t columns, T* a, T* lower) {
  const lapack_int m = Narrow(columns);
  const lapack_int n = Narrow(rows);
  std::vector<T> reflectors(rows);
  const auto geqrf = ForType<T>(scipy_LAPACKE_sgeqrf_work, scipy_LAPACKE_dgeqrf_work);
  const auto orgqr = ForType<T>(scipy_LAPACKE_sorgqr_work, scipy_LAPACKE_dorgqr_work);
  WithWorkspace<T>([&](T* work, lapack_int size) {
    return geqrf(kLayout, m, n, a, m, reflectors.data(), work, size);
  });
  for (int64_t row = 0; row < rows; ++row) std::copy_n(a + row * columns, rows, lower + row * rows);
  ClearAboveDiagonal(rows, lower);
  WithWorkspace<T>([&](T* work, lapack_int size) {
    return orgqr(kLayout, m, n, n, a, m, reflectors.data(), work, size);
  });
}

template struct Lapack<float>;
template struct Lapack<double>;

}  // namespace sennit
