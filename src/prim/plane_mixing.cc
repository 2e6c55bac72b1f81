// Planes are seldom a whole number of vectors long, so a general product would load them across
// cache lines. Here they are copied to aligned panels, and the weights are read where they lie.
#include "prim/plane_mixing.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/address_space.h"
#include "prim/simd_targets.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "prim/plane_mixing.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace sennit::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::ScalableTag<float> kTag;
constexpr int64_t kLanes = hn::MaxLanes(kTag);
// The sums of a tile fill the registers. A strip is as wide as a vector.
constexpr int64_t kTileRows = 6;
constexpr int64_t kTileStrips = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 2 : 4;

struct Tile {
  const float* weights;
  const float* bias;  // May be null.
  const float* panel;
  float* out;
  int64_t columns;
};

template <int64_t kRows, int64_t kStrips>
void MixTile(const PlaneMixing& m, const Tile& tile) {
  const int64_t row_step = m.inputs;
  hn::Vec<decltype(kTag)> sums[kRows * kStrips];
  HWY_UNROLL(24)
  for (int64_t i = 0; i < kRows * kStrips; ++i) {
    __builtin_prefetch(tile.out + i / kStrips * m.pixels + i % kStrips * kLanes, 1);
    sums[i] = hn::Set(kTag, tile.bias != nullptr ? tile.bias[i / kStrips] : 0);
  }
  const float* weights = tile.weights;
  const float* panel = tile.panel;
  for (int64_t k = m.inputs; k > 0; --k, ++weights, panel += kStrips * kLanes) {
    HWY_UNROLL(24)
    for (int64_t i = 0; i < kRows * kStrips; ++i) {
      sums[i] = hn::MulAdd(hn::Set(kTag, weights[i / kStrips * row_step]),
                           hn::Load(kTag, panel + i % kStrips * kLanes), sums[i]);
    }
  }
  const int64_t rest = tile.columns - (kStrips - 1) * kLanes;
  HWY_UNROLL(24)
  for (int64_t i = 0; i < kRows * kStrips; ++i) {
    float* to = tile.out + i / kStrips * m.pixels + i % kStrips * kLanes;
    i % kStrips + 1 < kStrips || rest == kLanes ? hn::StoreU(sums[i], kTag, to)
                                                : hn::StoreN(sums[i], kTag, to, rest);
  }
}

template <size_t... kIndex>
constexpr auto TileFunctions(std::index_sequence<kIndex...> /*indices*/) {
  return std::array{MixTile<kIndex / kTileStrips + 1, kIndex % kTileStrips + 1>...};
}

// Takes the strips from `first` to `end`, in panels of about equal width.
void MixBlock(const PlaneMixing& m, const KernelArgs& args, int64_t first, int64_t end) {
  static constexpr auto kFunctions =
      TileFunctions(std::make_index_sequence<kTileRows * kTileStrips>());
  const int64_t panels = CeilDiv(end - first, kTileStrips);
  SmallVector<int64_t, 32> edges;
  for (int64_t i = 0; i <= panels; ++i) edges.push_back(first + (end - first) * i / panels);
  const auto panel = [&](int64_t i) {
    return reinterpret_cast<float*>(args.scratch) + (edges[i] - first) * kLanes * m.inputs;
  };
  for (int64_t k = 0; k < m.inputs; ++k) {
    for (int64_t i = 0; i < panels; ++i) {
      float* to = panel(i) + k * (edges[i + 1] - edges[i]) * kLanes;
      for (int64_t p = edges[i] * kLanes; p < edges[i + 1] * kLanes; p += kLanes, to += kLanes)
        hn::Store(
            hn::LoadN(kTag, args.In<float>(1) + k * m.pixels + p, std::min(m.pixels - p, kLanes)),
            kTag, to);
    }
  }
  for (int64_t row = 0; row < m.outputs; row += kTileRows) {
    const int64_t rows = std::min(kTileRows, m.outputs - row);
    for (int64_t i = 0; i < panels; ++i) {
      const int64_t column = edges[i] * kLanes;
      kFunctions[(rows - 1) * kTileStrips + edges[i + 1] - edges[i] - 1](
          m, {args.In<float>(0) + row * m.inputs,
              args.inputs.size() > 2 ? args.In<float>(2) + row : nullptr, panel(i),
              args.Out<float>(0) + row * m.pixels + column,
              std::min(edges[i + 1] * kLanes, m.pixels) - column});
    }
  }
}

}  // namespace

Kernel MakePlaneMixing(const PlaneMixing& m) {
  constexpr int64_t kBlockElements = 64 << 10;  // The panels of a block stay in the cache.
  const int64_t strips = CeilDiv(m.pixels, kLanes);
  const int64_t blocks = CeilDiv(strips, std::max(kBlockElements / m.inputs / kLanes, kTileStrips));
  return {[=](const KernelArgs& args) {
            for (int64_t i = 0; i < blocks; ++i)
              MixBlock(m, args, strips * i / blocks, strips * (i + 1) / blocks);
          },
          CheckedSize(CeilDiv(strips, blocks) * kLanes * m.inputs * sizeof(float))};
}

}  // namespace sennit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sennit {

HWY_EXPORT(MakePlaneMixing);

Kernel PlaneMixingKernel(const PlaneMixing& mixing) {
  return HWY_DYNAMIC_DISPATCH(MakePlaneMixing)(mixing);
}

}  // namespace sennit
#endif
