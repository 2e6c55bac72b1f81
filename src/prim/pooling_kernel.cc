// Pooling on the host, with the channels across the lanes of a vector.
#include <cstring>
#include <limits>
#include <numeric>

#include "base/address_space.h"
#include "base/thread_pool.h"
#include "device/device.h"
#include "prim/loops.h"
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

// Part of one window: as many of its channels as a vector of type D holds.
template <class D>
struct Lanes {
  using T = hn::TFromD<D>;
  using Vector = hn::Vec<D>;
  static constexpr D kTag = {};

  std::span<const WindowWalk::Run> taps;
  int64_t origin;  // In elements.
  int64_t channels;
  T divisor;
  bool is_alone;  // Whether each pixel lies in exactly one window.

  HWY_INLINE int64_t At(const WindowWalk::Run& tap) const { return origin + tap.pixel * channels; }
  static HWY_INLINE Vector Load(const T* from) { return hn::LoadU(kTag, from); }
  HWY_INLINE void AddTo(T* sum, Vector term) const {
    hn::StoreU(hn::Add(is_alone ? hn::Zero(kTag) : Load(sum), term), kTag, sum);
  }

  HWY_INLINE Vector Divided(Vector x) const {
    return divisor == 1 ? x : hn::Div(x, hn::Set(kTag, divisor));
  }

  HWY_INLINE Vector Max(const T* image) const {
    if (taps.empty()) return hn::Set(kTag, std::numeric_limits<T>::lowest());
    Vector best = Load(image + At(taps[0]));
    for (const auto& tap : taps.subspan(1)) {
      const Vector x = Load(image + At(tap));
      best = hn::IfThenElse(hn::Or(hn::Gt(x, best), hn::IsNaN(x)), x, best);
    }
    return best;
  }

  // `first` and `last` are the inputs; `pooled` is the window's place in arrays of the pooled
  // shape.
  template <Mode kMode>
  HWY_INLINE void Run(const T* first, const T* last, T* out, int64_t pooled) const {
    Vector result = hn::Zero(kTag);
    if constexpr (kMode == Mode::kMax) {
      result = Max(first);
    } else if constexpr (kMode == Mode::kSum) {
      for (const auto& tap : taps) result = hn::Add(result, Load(first + At(tap)));
      result = Divided(result);
    } else if constexpr (kMode == Mode::kSpread) {
      const Vector term = Divided(Load(first + pooled));
      for (const auto& tap : taps) AddTo(out + At(tap), term);
    } else {
      const Vector best = Max(first);
      const Vector term = kMode == Mode::kToWinners ? Load(last + pooled) : result;
      auto found = hn::MaskFalse(kTag);
      for (const auto& tap : taps) {
        const Vector candidate = Load(first + At(tap));
        const auto wins = hn::AndNot(found, hn::Or(hn::Eq(candidate, best), hn::IsNaN(candidate)));
        found = hn::Or(found, wins);
        if constexpr (kMode == Mode::kToWinners) {
          AddTo(out + At(tap), hn::IfThenElseZero(wins, term));
        } else {
          result = hn::IfThenElse(wins, Load(last + At(tap)), result);
        }
      }
    }
    if constexpr (kMode != Mode::kSpread && kMode != Mode::kToWinners)
      hn::StoreU(result, kTag, out + pooled);
  }
};

// Covers the channels from `c` on with ever narrower vectors: masked stores are slow on AVX2.
template <Mode kMode, class D, class T>
HWY_INLINE void PoolChannels(const WindowWalk& walk, int64_t window, int64_t channels, int64_t c,
                             T divisor, bool is_alone, const T* first, const T* last, T* out) {
  constexpr auto kWidth = static_cast<int64_t>(hn::MaxLanes(D()));
  for (Lanes<D> lanes{walk.runs(), walk.origin() * channels + c, channels, divisor, is_alone};
       c + kWidth <= channels; c += kWidth, lanes.origin += kWidth) {
    lanes.template Run<kMode>(first, last, out, window * channels + c);
  }
  if constexpr (kWidth > 1) {
    if (c < channels)
      PoolChannels<kMode, hn::CappedTag<T, kWidth / 2>>(walk, window, channels, c, divisor,
                                                        is_alone, first, last, out);
  }
}

// `ahead` is memory that is wanted next. Fetching it bit by bit hides its latency.
template <class T, Mode kMode>
void PoolWindows(WindowWalk walk, int64_t channels, int64_t divisor, bool is_alone,
                 const KernelArgs& args, int64_t begin, int64_t end,
                 std::span<const std::span<const std::byte>> ahead) {
  const T* first = args.In<T>(0);
  const T* last = args.In<T>(args.inputs.size() - 1);
  T* out = args.Out<T>(0);
  const int64_t image_size = walk.input_pixels() * channels;
  constexpr int64_t kLine = 64;
  SmallVector<int64_t, 3> shares;
  for (const auto& part : ahead)
    shares.push_back(CeilDiv(std::ssize(part), (end - begin) * kLine) * kLine);
  walk.MoveTo(begin);
  for (int64_t window = begin, next_image = begin; window < end; ++window, walk.Advance()) {
    if ((kMode == Mode::kSpread || kMode == Mode::kToWinners) && !is_alone &&
        window == next_image) {
      std::memset(out + window / walk.output_pixels() * image_size, 0, image_size * sizeof(T));
      next_image += walk.output_pixels();
    }
    for (size_t i = 0; i < ahead.size(); ++i) {
      const int64_t stop =
          std::min<int64_t>((window - begin + 1) * shares[i], std::ssize(ahead[i]));
      for (int64_t at = (window - begin) * shares[i]; at < stop; at += kLine)
        __builtin_prefetch(&ahead[i][at], 0, 2);
    }
    PoolChannels<kMode, hn::ScalableTag<T>>(walk, window, channels, 0, static_cast<T>(divisor),
                                            is_alone, first, last, out);
  }
}

}  // namespace

using PoolLoop = void (*)(WindowWalk, int64_t, int64_t, bool, const KernelArgs&, int64_t, int64_t,
                          std::span<const std::span<const std::byte>>);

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

namespace {

bool HasEachPixelOnce(const Window& w) {
  for (size_t i = 0; i < w.input.size(); ++i) {
    if (!w.kernel[i].Is(w.stride[i]) || w.dilation[i] != 1 ||
        w.output[i].value() * w.stride[i] - w.padding[i] < w.input[i].value())
      return false;
  }
  return true;
}

// Takes a few planes of channels-first images at a time, and transposes them within the cache.
template <class PoolLoop>
Kernel PlaneKernel(PoolLoop loop, const WindowWalk& walk, int64_t divisor, bool is_alone,
                   int64_t planes, const Signature& signature) {
  constexpr int64_t kMostLanes = 16;
  constexpr size_t kMostPrefetched = 512 << 10;
  const size_t element_size = SizeOf(signature.outputs[0].dtype);
  const TransposeLoop transpose = TransposeLoopFor(element_size);
  SmallVector<int64_t, 3> pixels;  // Of each input, and then of the output.
  for (const ArraySpec& input : signature.inputs) pixels.push_back(input.size() / planes);
  pixels.push_back(signature.outputs[0].size() / planes);
  const int64_t all_pixels = std::accumulate(pixels.begin(), pixels.end(), int64_t{0});
  const int64_t lanes = std::min(kMostLanes, planes);
  return {[=](const KernelArgs& args) {
    ParallelFor(
        CeilDiv(planes, lanes), GrainFor(all_pixels * lanes), [&](int64_t begin, int64_t end) {
          const Block memory =
              HostDevice().pool().Allocate(CheckedSize(all_pixels * lanes * element_size));
          SmallVector<std::byte*, 3> tiles{memory.data()};
          for (size_t i = 0; i < args.inputs.size(); ++i)
            tiles.push_back(tiles[i] + pixels[i] * lanes * element_size);
          const KernelArgs tile_args{
              {tiles.begin(), args.inputs.size()}, {&tiles.back(), 1}, nullptr, args.settings};
          for (int64_t first = begin * lanes; first < std::min(end * lanes, planes);
               first += lanes) {
            const int64_t count = std::min(lanes, planes - first);
            for (size_t i = 0; i < args.inputs.size(); ++i) {
              transpose(count, pixels[i], tiles[i], count,
                        args.inputs[i] + first * pixels[i] * element_size, pixels[i]);
            }
            SmallVector<std::span<const std::byte>, 3> ahead;
            if (all_pixels * lanes * element_size <= kMostPrefetched) {
              const auto part = [&](const std::byte* array, size_t i, int64_t from,
                                    int64_t length) {
                ahead.push_back({array + from * pixels[i] * element_size,
                                 CheckedSize(length * pixels[i] * element_size)});
              };
              for (size_t i = 0; i < args.inputs.size(); ++i)
                part(args.inputs[i], i, first + count, std::min(lanes, planes - first - count));
              part(args.outputs[0], args.inputs.size(), first, count);
            }
            loop(walk, count, divisor, is_alone, tile_args, 0, walk.output_pixels(),
                 {ahead.begin(), ahead.size()});
            transpose(pixels.back(), count, args.outputs[0] + first * pixels.back() * element_size,
                      pixels.back(), tiles.back(), count);
          }
        });
  }};
}

}  // namespace

Kernel Pooling::PortableKernel(const Signature& signature) const {
  const ArraySpec& output = signature.outputs[0];
  const auto loop = HWY_DYNAMIC_DISPATCH(FindPoolLoop)(mode_, output.dtype);
  const WindowWalk walk(window_, /*merge_taps=*/false);
  const bool is_alone = HasEachPixelOnce(window_);
  const int64_t channels = channels_first_ ? output.shape[1] : output.shape.back();
  if (channels_first_ || (channels == 1 && output.shape[0] > 1))
    return PlaneKernel(loop, walk, divisor_, is_alone, output.shape[0] * channels, signature);
  // Windows may overlap, so an image that is added to belongs to one thread.
  const int64_t unit = AddsToImage() ? walk.output_pixels() : 1;
  const int64_t units = output.shape[0] * walk.output_pixels() / unit;
  const int64_t grain = GrainFor(unit * std::min(walk.taps(), walk.input_pixels()) * channels);
  return {[=, divisor = divisor_](const KernelArgs& args) {
    ParallelFor(units, grain, [&](int64_t begin, int64_t end) {
      loop(walk, channels, divisor, is_alone, args, begin * unit, end * unit, {});
    });
  }};
}

}  // namespace sennit
#endif
