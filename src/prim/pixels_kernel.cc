#include "prim/pixels_kernel.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/thread_pool.h"
#include "prim/simd_targets.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "prim/pixels_kernel.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "prim/lines-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace sennit::HWY_NAMESPACE {
namespace {

// Pixels of kChannels words each.
template <class Word, int64_t kChannels>
void MirrorWords(std::byte* out, const std::byte* in, int64_t width, int64_t /*pixel_bytes*/) {
  const hn::ScalableTag<Word> d;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  const auto* from = reinterpret_cast<const Word*>(in);
  auto* to = reinterpret_cast<Word*>(out);
  if (width < lanes) {
    for (int64_t x = 0; x < width; ++x)
      std::copy_n(from + (width - 1 - x) * kChannels, kChannels, to + x * kChannels);
    return;
  }
  for (int64_t next = 0; next < width; next += lanes) {
    const int64_t x = std::min(next, width - lanes);  // The last vector overlaps the one before.
    const Word* source = from + (width - lanes - x) * kChannels;
    if constexpr (kChannels == 1) {
      hn::StoreU(hn::Reverse(d, hn::LoadU(d, source)), d, to + x);
    } else {
      hn::Vec<decltype(d)> a, b, c;
      hn::LoadInterleaved3(d, source, a, b, c);
      hn::StoreInterleaved3(hn::Reverse(d, a), hn::Reverse(d, b), hn::Reverse(d, c), d, to + x * 3);
    }
  }
}

void MirrorBytes(std::byte* out, const std::byte* in, int64_t width, int64_t pixel_bytes) {
  for (int64_t x = 0; x < width; ++x)
    std::memcpy(out + x * pixel_bytes, in + (width - 1 - x) * pixel_bytes, pixel_bytes);
}

auto MirrorFor(int64_t pixel_bytes) {
  switch (pixel_bytes) {
    case 1: return &MirrorWords<uint8_t, 1>;
    case 3: return &MirrorWords<uint8_t, 3>;
    case 4: return &MirrorWords<uint32_t, 1>;
    case 12: return &MirrorWords<uint32_t, 3>;
    default: return &MirrorBytes;
  }
}

using Bytes = hn::Rebind<uint8_t, Floats>;
using Integers = hn::RebindToSigned<Floats>;

// A vector of pixels.
struct Pixels {
  HWY_INLINE explicit Pixels(const uint8_t* from) {
    hn::Vec<Bytes> bytes[3];
    hn::LoadInterleaved3(Bytes(), from, bytes[0], bytes[1], bytes[2]);
    for (int i = 0; i < 3; ++i) c[i] = hn::ConvertTo(kFloats, hn::PromoteTo(Integers(), bytes[i]));
  }

  HWY_INLINE void Store(uint8_t* to) const {
    const auto narrow = [](Vector v) HWY_ATTR {
      return hn::DemoteTo(Bytes(), hn::ConvertTo(Integers(), v));  // Both saturate.
    };
    hn::StoreInterleaved3(narrow(c[0]), narrow(c[1]), narrow(c[2]), Bytes(), to);
  }

  HWY_INLINE Vector Gray() const {
    Vector gray = All(0);
    for (int i = 0; i < 3; ++i)
      gray = hn::MulAdd(c[i], All(static_cast<float>(kLuminance[i])), gray);
    return gray;
  }

  // The phases are counted in units of the chroma, so nothing is divided and a turn of 0 is exact.
  // `turns` lies in [0, 1].
  HWY_INLINE void Turn(float turns) {
    const Vector top = hn::Max(hn::Max(c[0], c[1]), c[2]);
    const Vector chroma = hn::Sub(top, hn::Min(hn::Min(c[0], c[1]), c[2]));
    const auto near = [&](int i) HWY_ATTR {
      return hn::MulAdd(chroma, All(2.0F * static_cast<float>(i)),
                        hn::Sub(c[(i + 1) % 3], c[(i + 2) % 3]));
    };
    const Vector hue = hn::IfThenElse(hn::Eq(c[0], top), near(0),
                                      hn::IfThenElse(hn::Eq(c[1], top), near(1), near(2)));
    const Vector wheel = hn::Mul(chroma, All(6));
    const auto wrapped = [&](Vector phase) HWY_ATTR {
      return hn::MaskedSubOr(phase, hn::Ge(phase, wheel), phase, wheel);
    };
    const Vector turned = wrapped(hn::MulAdd(wheel, All(turns), hue));
    for (int i = 0; i < 3; ++i) {
      const Vector phase = wrapped(hn::MulAdd(chroma, All(static_cast<float>(kPhases[i])), turned));
      const Vector fading = hn::Min(phase, hn::MulSub(chroma, All(4), phase));
      c[i] = hn::Sub(top, hn::Clamp(fading, All(0), chroma));
    }
  }

  Vector c[3];
};

// Calls body(pixels, first, how many) for each vector of them. Spare lanes are black.
// The turns are input number `turns_input`, if there is one.
template <class Body>
HWY_INLINE void ForTurnedPixels(const KernelArgs& args, size_t turns_input, int64_t begin,
                                int64_t end, Body body) {
  const bool is_turned = turns_input < args.inputs.size();
  float turns = is_turned ? *args.In<float>(turns_input) : 0;
  turns -= std::floor(turns);
  const auto* image = args.In<uint8_t>(0);
  uint8_t last[3 * kLanes] = {};
  for (int64_t i = begin; i < end; i += kLanes) {
    const int64_t count = std::min(kLanes, end - i);
    if (HWY_UNLIKELY(count < kLanes)) std::copy_n(image + 3 * i, 3 * count, last);
    Pixels pixels(count < kLanes ? last : image + 3 * i);
    if (is_turned) pixels.Turn(turns);
    body(pixels, i, count);
  }
}

HWY_FLATTEN void RecolorPixels(const KernelArgs& args, bool offsets_differ, int64_t begin,
                               int64_t end) {
  const Vector own = All(*args.In<float>(1));
  const Vector of_gray = All(*args.In<float>(2));
  Vector offsets[3];
  for (int i = 0; i < 3; ++i) offsets[i] = All(args.In<float>(3)[offsets_differ ? i : 0]);
  auto* out = args.Out<uint8_t>(0);
  ForTurnedPixels(args, 4, begin, end, [&](Pixels pixels, int64_t first, int64_t count) HWY_ATTR {
    const Vector gray = pixels.Gray();
    for (int i = 0; i < 3; ++i)
      pixels.c[i] = hn::MulAdd(pixels.c[i], own, hn::MulAdd(gray, of_gray, offsets[i]));
    uint8_t last[3 * kLanes];
    pixels.Store(count < kLanes ? last : out + 3 * first);
    if (HWY_UNLIKELY(count < kLanes)) std::copy_n(last, 3 * count, out + 3 * first);
  });
}

HWY_FLATTEN float MeanGrayOf(const KernelArgs& args, int64_t begin, int64_t end) {
  Vector sum = All(0);
  ForTurnedPixels(args, 1, begin, end,
                  [&](const Pixels& pixels, int64_t /*first*/, int64_t /*count*/)
                      HWY_ATTR { sum = hn::Add(sum, pixels.Gray()); });
  return hn::ReduceSum(kFloats, sum) / static_cast<float>(end - begin);
}

}  // namespace

Kernel MakeFlip(const ArraySpec& image, size_t axis) {
  const int64_t height = image.shape[0];
  const int64_t width = image.shape[1];
  const int64_t pixel_bytes = image.shape[2] * static_cast<int64_t>(SizeOf(image.dtype));
  const int64_t row_bytes = width * pixel_bytes;
  return {[=, mirror = MirrorFor(pixel_bytes)](const KernelArgs& args) {
    const bool flips = *args.In<float>(1) != 0;
    ParallelFor(height, GrainFor(row_bytes / 4), [&](int64_t begin, int64_t end) {
      for (int64_t y = begin; y < end; ++y) {
        const std::byte* from =
            args.inputs[0] + (flips && axis == 0 ? height - 1 - y : y) * row_bytes;
        std::byte* to = args.outputs[0] + y * row_bytes;
        if (flips && axis == 1) {
          mirror(to, from, width, pixel_bytes);
        } else {
          std::memcpy(to, from, row_bytes);
        }
      }
    });
  }};
}

Kernel MakeRecolor(const Signature& signature) {
  const int64_t pixels = signature.inputs[0].size() / 3;
  const bool offsets_differ = signature.inputs[3].size() == 3;
  return {[=](const KernelArgs& args) {
    ParallelFor(pixels, GrainFor(1), [&](int64_t begin, int64_t end) {
      RecolorPixels(args, offsets_differ, begin, end);
    });
  }};
}

Kernel MakeRowGrays(const Signature& signature) {
  const int64_t height = signature.inputs[0].shape[0];
  const int64_t width = signature.inputs[0].shape[1];
  return {[=](const KernelArgs& args) {
    ParallelFor(height, GrainFor(width), [&](int64_t begin, int64_t end) {
      for (int64_t y = begin; y < end; ++y)
        args.Out<float>(0)[y] = MeanGrayOf(args, y * width, (y + 1) * width);
    });
  }};
}

}  // namespace sennit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sennit {

HWY_EXPORT(MakeFlip);
HWY_EXPORT(MakeRecolor);
HWY_EXPORT(MakeRowGrays);

Kernel FlipKernel(const ArraySpec& image, size_t axis) {
  return HWY_DYNAMIC_DISPATCH(MakeFlip)(image, axis);
}
Kernel RecolorKernel(const Signature& signature) {
  return HWY_DYNAMIC_DISPATCH(MakeRecolor)(signature);
}
Kernel RowGraysKernel(const Signature& signature) {
  return HWY_DYNAMIC_DISPATCH(MakeRowGrays)(signature);
}

}  // namespace sennit
#endif
