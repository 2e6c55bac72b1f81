// Pooling on the host, with the channels across the lanes of a vector.
#include <cstring>
#include <limits>
#include <vector>

#include "base/thread_pool.h"
#include "prim/pooling.h"
#include "prim/simd_targets.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "prim/pooling_kernel.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace sennit::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Mode = Pooling::Mode;

// One window, and up to a vector's worth of its channels.
template <class T>
struct Lanes {
  using Vector = hn::Vec<hn::ScalableTag<T>>;
  static constexpr hn::ScalableTag<T> kTag = {};

  std::span<const int64_t> taps;  // Offsets in the image.
  size_t count;

  HWY_INLINE Vector Load(const T* from) const { return hn::LoadN(kTag, from, count); }
  HWY_INLINE void Store(Vector v, T* to) const { hn::StoreN(v, kTag, to, count); }

  HWY_INLINE Vector Max(const T* image) const {
    if (taps.empty()) return hn::Set(kTag, std::numeric_limits<T>::lowest());
    Vector best = Load(image + taps[0]);
    for (const int64_t tap : taps.subspan(1)) {
      const Vector x = Load(image + tap);
      best = hn::IfThenElse(hn::Or(hn::Gt(x, best), hn::IsNaN(x)), x, best);
    }
    return best;
  }

  // `x` and `u` are shaped like the image, `v` like the pooled array.
  template <Mode kMode>
  HWY_INLINE void Run(const T* x, const T* u, const T* v, T* out) const {
    Vector result = hn::Zero(kTag);
    if constexpr (kMode == Mode::kMax) {
      result = Max(x);
    } else if constexpr (kMode == Mode::kSum) {
      for (const int64_t tap : taps) result = hn::Add(result, Load(x + tap));
    } else if constexpr (kMode == Mode::kSpread) {
      for (const int64_t tap : taps) Store(hn::Add(Load(out + tap), Load(v)), out + tap);
    } else {
      const Vector best = Max(x);
      auto found = hn::MaskFalse(kTag);
      for (const int64_t tap : taps) {
        const Vector candidate = Load(x + tap);
        const auto wins = hn::AndNot(found, hn::Or(hn::Eq(candidate, best), hn::IsNaN(candidate)));
        found = hn::Or(found, wins);
        if constexpr (kMode == Mode::kToWinners) {
          Store(hn::Add(Load(out + tap), hn::IfThenElseZero(wins, Load(v))), out + tap);
        } else {
          result = hn::IfThenElse(wins, Load(u + tap), result);
        }
      }
    }
    if constexpr (kMode != Mode::kSpread && kMode != Mode::kToWinners) Store(result, out);
  }
};

// Handles the windows from `begin` to `end`, counted through the whole batch.
template <class T, Mode kMode>
void PoolWindows(const WindowWalk& walk, int64_t channels, const KernelArgs& args, int64_t begin, int64_t end) {
  constexpr bool kToImage = kMode == Mode::kSpread || kMode == Mode::kToWinners;
  const auto lanes = static_cast<int64_t>(hn::Lanes(Lanes<T>::kTag));
  const int64_t image_size = walk.input_pixels() * channels;
  const T* first = args.In<T>(0);
  const T* last = args.In<T>(args.inputs.size() - 1);
  T* out = args.Out<T>(0);

  std::vector<int64_t> taps(std::min(walk.taps(), walk.input_pixels()));
  int64_t image = begin / walk.output_pixels() * image_size;
  int64_t pixel = begin % walk.output_pixels();
  WindowWalk::Position position = walk.PositionOf(pixel);
  for (int64_t window = begin; window < end; ++window, walk.Advance(position)) {
    if (kToImage && pixel == 0) std::memset(out + image, 0, image_size * sizeof(T));
    size_t count = 0;
    walk.ForEachTap(position, [&](int64_t /*tap*/, int64_t at) { taps[count++] = image + at * channels; });
    for (int64_t c = 0; c < channels; c += lanes) {
      const Lanes<T> part{{taps.data(), count}, static_cast<size_t>(std::min(lanes, channels - c))};
      const int64_t pooled = window * channels + c;
      part.template Run<kMode>(first + c, last + c, kToImage ? last + pooled : nullptr, out + (kToImage ? c : pooled));
    }
    if (++pixel == walk.output_pixels()) {
      pixel = 0;
      image += image_size;
    }
  }
}

}  // namespace

using PoolLoop = void (*)(const WindowWalk&, int64_t, const KernelArgs&, int64_t, int64_t);

PoolLoop FindPoolLoop(Mode mode, DType dtype) {
  return WithFloatType(dtype, [&]<class T>(T /*zero*/) -> PoolLoop {
    switch (mode) {
      case Mode::kSum: return PoolWindows<T, Mode::kSum>;
      case Mode::kSpread: return PoolWindows<T, Mode::kSpread>;
      case Mode::kMax: return PoolWindows<T, Mode::kMax>;
      case Mode::kToWinners: return PoolWindows<T, Mode::kToWinners>;
      default: return PoolWindows<T, Mode::kFromWinners>;
    }
  });
}

}  // namespace sennit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sennit {

HWY_EXPORT(FindPoolLoop);

Kernel Pooling::PortableKernel(const Signature& signature) const {
  const ArraySpec& output = signature.outputs[0];
  const auto loop = HWY_DYNAMIC_DISPATCH(FindPoolLoop)(mode_, output.dtype);
  const WindowWalk walk(window_);
  const int64_t channels = output.shape.back();
  // Windows may overlap, so an image that is added to belongs to one thread.
  const int64_t unit = mode_ == Mode::kSpread || mode_ == Mode::kToWinners ? walk.output_pixels() : 1;
  const int64_t units = output.shape[0] * walk.output_pixels() / unit;
  const int64_t grain = GrainFor(unit * std::min(walk.taps(), walk.input_pixels()) * channels);
  return {[=](const KernelArgs& args) {
    ParallelFor(units, grain, [&](int64_t begin, int64_t end) { loop(walk, channels, args, begin * unit, end * unit); });
  }};
}

}  // namespace sennit
#endif
