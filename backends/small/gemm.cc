// Matrix products for the small build, which has no BLAS.
#include "prim/gemm.h"

#include <algorithm>

#include "prim/simd_targets.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "small/gemm.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace sennit::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// The sums of a tile fill the registers, and a panel of b stays in the first cache.
constexpr int64_t kTileRows = 6;
constexpr int64_t kTileVectors = HWY_ARCH_ARM_A64 ? 4 : 2;
constexpr int64_t kPanelDepth = 192;

template <class T>
struct Product {
  using Tag = hn::ScalableTag<T>;
  static constexpr int64_t kLanes = hn::MaxLanes(Tag());
  static constexpr int64_t kWidth = kTileVectors * kLanes;

  static const T& At(const MatrixView<T>& m, int64_t row, int64_t column) {
    return m.data[m.transposed ? column * m.pitch + row : row * m.pitch + column];
  }

  // Adds to the tile of c at (row, column) what `steps` rows of b, from `first` on, give it.
  void AddTile(const T* panel, int64_t row, int64_t column, int64_t first, int64_t steps) const {
    const T* a_rows[kTileRows];  // Those past the end repeat the last.
    for (int64_t r = 0; r < kTileRows; ++r) a_rows[r] = &At(a, std::min(row + r, rows - 1), first);
    const int64_t step = a.transposed ? a.pitch : 1;
    hn::Vec<Tag> sums[kTileRows * kTileVectors];
    HWY_UNROLL(24)
    for (auto& sum : sums) sum = hn::Zero(Tag());
    for (int64_t k = 0; k < steps; ++k) {
      HWY_UNROLL(24)
      for (int64_t i = 0; i < kTileRows * kTileVectors; ++i) {
        sums[i] =
            hn::MulAdd(hn::Set(Tag(), a_rows[i / kTileVectors][k * step]),
                       hn::Load(Tag(), panel + k * kWidth + i % kTileVectors * kLanes), sums[i]);
      }
    }
    HWY_ALIGN T tile[kTileRows * kWidth];
    HWY_UNROLL(24)
    for (int64_t i = 0; i < kTileRows * kTileVectors; ++i)
      hn::Store(sums[i], Tag(), tile + i * kLanes);
    const int64_t width = std::min(kWidth, columns - column);
    for (int64_t r = 0; r < std::min(kTileRows, rows - row); ++r) {
      for (int64_t j = 0; j < width; ++j)
        c[(row + r) * c_pitch + column + j] += tile[r * kWidth + j];
    }
  }

  void AddByPanels() const {
    HWY_ALIGN T panel[kPanelDepth * kWidth];
    for (int64_t first = 0; first < depth; first += kPanelDepth) {
      const int64_t steps = std::min(kPanelDepth, depth - first);
      for (int64_t column = 0; column < columns; column += kWidth) {
        const int64_t width = std::min(kWidth, columns - column);
        if (width < kWidth) std::fill_n(panel, steps * kWidth, 0);
        for (int64_t k = 0; k < steps; ++k) {
          for (int64_t j = 0; j < width; ++j) panel[k * kWidth + j] = At(b, first + k, column + j);
        }
        for (int64_t row = 0; row < rows; row += kTileRows)
          AddTile(panel, row, column, first, steps);
      }
    }
  }

  // For a dense layer on a few samples, where copying the weights would cost more than using them.
  void AddByDots() const {
    for (int64_t column = 0; column < columns; ++column) {
      for (int64_t row = 0; row < rows; ++row) {
        const T* x = a.data + row * a.pitch;
        const T* y = b.data + column * b.pitch;
        hn::Vec<Tag> even = hn::Zero(Tag());
        hn::Vec<Tag> odd = even;
        int64_t k = 0;
        for (; k + 2 * kLanes <= depth; k += 2 * kLanes) {
          even = hn::MulAdd(hn::LoadU(Tag(), x + k), hn::LoadU(Tag(), y + k), even);
          odd = hn::MulAdd(hn::LoadU(Tag(), x + k + kLanes), hn::LoadU(Tag(), y + k + kLanes), odd);
        }
        T sum = hn::ReduceSum(Tag(), hn::Add(even, odd));
        for (; k < depth; ++k) sum += x[k] * y[k];
        c[row * c_pitch + column] += sum;
      }
    }
  }

  int64_t rows, columns, depth;
  MatrixView<T> a, b;
  T* c;
  int64_t c_pitch;
};

template <class T>
void AddProduct(int64_t rows, int64_t columns, int64_t depth, MatrixView<T> a, MatrixView<T> b,
                T* c, int64_t c_pitch) {
  const Product<T> product{rows, columns, depth, a, b, c, c_pitch};
  const bool has_few_dots = b.transposed && !a.transposed && rows < kTileRows;
  has_few_dots ? product.AddByDots() : product.AddByPanels();
}

}  // namespace
}  // namespace sennit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sennit {

void ReserveBlasBuffer() {}  // These products need none.

template <class T>
void Gemm(int64_t rows, int64_t columns, int64_t depth, MatrixView<T> a, MatrixView<T> b, T* c,
          int64_t c_pitch, bool accumulate) {
  for (int64_t row = 0; row < rows && !accumulate; ++row)
    std::fill_n(c + row * c_pitch, columns, 0);
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(AddProduct<T>)(rows, columns, depth, a, b, c, c_pitch);
}

template void Gemm(int64_t, int64_t, int64_t, MatrixView<float>, MatrixView<float>, float*, int64_t,
                   bool);
template void Gemm(int64_t, int64_t, int64_t, MatrixView<double>, MatrixView<double>, double*,
                   int64_t, bool);

}  // namespace sennit
#endif
