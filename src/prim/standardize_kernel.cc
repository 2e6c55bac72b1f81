#include "prim/standardize_kernel.h"

#include <algorithm>
#include <array>

#include "base/address_space.h"
#include "base/thread_pool.h"
#include "device/device.h"
#include "prim/simd_targets.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "prim/standardize_kernel.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "prim/lines-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace sennit::HWY_NAMESPACE {
namespace {

struct Pair {
  Vector first, second;
};

// The mean, and the sum of the squared distances from it.
template <class Block>
HWY_INLINE Pair MeanAndSquares(const Block& block, const float* x) {
  const Vector sum = SumOver(block, [&](auto at) HWY_ATTR { return at.Load(x); });
  const Vector mean = hn::Div(sum, All(static_cast<float>(block.size())));
  return {mean, SumOver(block, [&](auto at) HWY_ATTR {
            at.Prefetch(x, block.ahead());
            const Vector distance = hn::Sub(at.Load(x), mean);
            return hn::Mul(distance, distance);
          })};
}

// Cuts what is reduced into parts that fit the cache. Each has its results for each channel.
struct Parts : Grouping {
  explicit Parts(const Grouping& grouping) : Grouping(grouping) {
    constexpr int64_t kElements = 4096;
    // Few enough for the hardware to prefetch each, where they lie pages apart.
    constexpr int64_t kDistantRows = 32;
    constexpr int64_t kMaxRows = 128;
    cuts = CeilDiv(run, kElements);
    part_rows = run > 1 ? std::clamp<int64_t>(kElements / run, 1, kDistantRows)
                        : std::clamp(2 * kElements / channels, kDistantRows, kMaxRows);
    count = CeilDiv(rows, part_rows) * cuts;
    strips = run > 1 ? channels : CeilDiv(channels, kLanes);
  }

  int64_t RowsIn(int64_t part) const { return std::min(part_rows, rows - part / cuts * part_rows); }
  int64_t RunStart(int64_t cut) const { return run * cut / cuts; }
  int64_t RunIn(int64_t part) const { return RunStart(part % cuts + 1) - RunStart(part % cuts); }
  int64_t results() const { return outer * count * channels; }

  int64_t part_rows;
  int64_t cuts;    // Of one run.
  int64_t count;   // For one channel.
  int64_t strips;  // The blocks of one part: channels, or vectors of them.
};

// Gives a block's mean, its squares, and what rounding took from the mean times the block's size.
struct MomentsPass {
  static constexpr bool kCentersParts = true;
  static constexpr int64_t kResults = 3;

  template <class Block>
  HWY_INLINE std::array<Vector, kResults> operator()(const Block& block, Partial /*group*/) const {
    const auto* x = args.In<float>(0);
    const Pair pair = MeanAndSquares(block, x);
    const Vector lost =
        SumOver(block, [&](auto at) HWY_ATTR { return hn::Sub(at.Load(x), pair.first); });
    return {pair.first, pair.second, hn::IfThenElseZero(hn::IsFinite(lost), lost)};
  }

  const KernelArgs& args;
};

struct CenteredSumsPass {
  static constexpr bool kCentersParts = false;
  static constexpr int64_t kResults = 2;

  template <class Block>
  HWY_INLINE std::array<Vector, kResults> operator()(const Block& block, Partial group) const {
    const auto* dy = args.In<float>(0);
    const auto* x = args.In<float>(1);
    const Vector mean = std::is_same_v<Block, Runs> ? All(args.In<float>(2)[group.offset])
                                                    : group.Load(args.In<float>(2));
    const Vector products = SumOver(block, [&](auto at) HWY_ATTR {
      at.Prefetch(x, block.ahead());
      return hn::Mul(at.Load(dy), hn::Sub(at.Load(x), mean));
    });
    const Vector sum = SumOver(block, [&](auto at) HWY_ATTR {
      at.Prefetch(dy, block.ahead());
      return at.Load(dy);
    });
    return {sum, products};
  }

  const KernelArgs& args;
};

template <class Pass>
HWY_FLATTEN void MeasureBlocks(const Parts& p, const KernelArgs& args, int64_t begin, int64_t end) {
  auto* results = reinterpret_cast<float*>(args.scratch);
  const int64_t pitch = p.channels * p.run;
  const int64_t step = p.run > 1 ? 1 : kLanes;
  for (int64_t slab = begin / p.strips; slab * p.strips < end; ++slab) {
    const int64_t outer = slab / p.count;
    const int64_t part = slab % p.count;
    const int64_t start =
        (outer * p.rows + part / p.cuts * p.part_rows) * pitch + p.RunStart(part % p.cuts);
    const int64_t rows = p.RowsIn(part);
    const int64_t run = p.RunIn(part);
    const int64_t last = std::min(end - slab * p.strips, p.strips) * step;
    for (int64_t c = std::max<int64_t>(begin - slab * p.strips, 0) * step; c < last; c += step) {
      const auto width = static_cast<size_t>(std::min(step, p.channels - c));
      const auto measure = [&](const auto& block) HWY_ATTR {
        const auto measures = Pass{args}(block, {outer * p.channels + c, width});
        const Partial place{slab * p.channels + c, width};
        for (int64_t i = 0; i < Pass::kResults; ++i)
          place.Store(measures[i], results + i * p.results());
      };
      if (p.run > 1) {
        measure(Runs{start + c * p.run, run, rows, pitch});
      } else {
        WithColumns(start + c, p.channels - c, rows, pitch, measure);
      }
    }
  }
}

constexpr int64_t kMergedChannels = 64;

// In float64, for up to kMergedChannels channels.
template <class Pass>
void MergeParts(const Parts& p, const KernelArgs& args, int64_t outer, int64_t channel) {
  const int64_t width = std::min(kMergedChannels, p.channels - channel);
  const float* results =
      reinterpret_cast<const float*>(args.scratch) + outer * p.count * p.channels + channel;
  const double each = 1 / static_cast<double>(p.rows * p.run);
  const auto share = [&](int64_t part) {
    return static_cast<double>(p.RowsIn(part) * p.RunIn(part)) * each;
  };
  std::array<double, kMergedChannels> first{};
  std::array<double, kMergedChannels> second{};
  for (int64_t part = 0; part < p.count; ++part) {
    const float* own = results + part * p.channels;
    const double weight = Pass::kCentersParts ? share(part) : 1;
    for (int64_t i = 0; i < width; ++i) {
      first[i] += own[i] * weight;
      second[i] += own[p.results() + i];
      if constexpr (Pass::kCentersParts) first[i] += own[2 * p.results() + i] * each;
    }
  }
  if constexpr (Pass::kCentersParts) {
    // Moves each part's squares from its own mean to that of the whole.
    for (int64_t i = 0; i < width; ++i) second[i] *= each;
    for (int64_t part = 0; part < p.count; ++part) {
      const float* own = results + part * p.channels;
      const double weight = share(part);
      for (int64_t i = 0; i < width; ++i) {
        const double distance = own[i] - first[i];
        second[i] += distance * (distance * weight + 2 * each * own[2 * p.results() + i]);
      }
    }
  }
  for (int64_t i = 0; i < width; ++i) {
    args.Out<float>(0)[outer * p.channels + channel + i] = static_cast<float>(first[i]);
    args.Out<float>(1)[outer * p.channels + channel + i] = static_cast<float>(second[i]);
  }
}

template <class Pass>
Kernel KernelOf(const Parts& p) {
  const auto run = [p](const KernelArgs& args) {
    ParallelFor(p.outer * p.count * p.strips,
                GrainFor(p.RowsIn(0) * (p.run > 1 ? p.RunIn(0) : kLanes)),
                [&](int64_t begin, int64_t end) { MeasureBlocks<Pass>(p, args, begin, end); });
    const int64_t strips = CeilDiv(p.channels, kMergedChannels);
    ParallelFor(p.outer * strips, GrainFor(p.count * kMergedChannels),
                [&](int64_t begin, int64_t end) {
                  for (int64_t i = begin; i < end; ++i)
                    MergeParts<Pass>(p, args, i / strips, i % strips * kMergedChannels);
                });
  };
  return {run, CheckedSize(Pass::kResults * p.results() * sizeof(float))};
}

struct Rows {
  // The mean and the inverse deviation.
  HWY_INLINE Pair StatisticsOf(const float* x) const {
    const auto [mean, squares] = MeanAndSquares(Runs{0, length}, x);
    const Vector variance = hn::Div(squares, All(static_cast<float>(length)));
    return {mean, hn::Div(All(1), hn::Sqrt(hn::Add(variance, All(eps))))};
  }

  int64_t count, length;
  float eps;
};

HWY_FLATTEN void StandardizeRows(Rows rows, const KernelArgs& args, int64_t begin, int64_t end) {
  const auto* gamma = args.In<float>(1);
  const auto* beta = args.In<float>(2);
  const Runs line{0, rows.length};
  for (int64_t row = begin; row < end; ++row) {
    const float* x = args.In<float>(0) + row * rows.length;
    float* y = args.Out<float>(0) + row * rows.length;
    const Pair statistics = rows.StatisticsOf(x);
    line.ForEach([&](auto at) HWY_ATTR {
      const Vector standard = hn::Mul(hn::Sub(at.Load(x), statistics.first), statistics.second);
      at.Prefetch(y, line.ahead());
      at.Store(hn::MulAdd(standard, at.Load(gamma), at.Load(beta)), y);
    });
  }
}

// Measuring a row again costs little once it is in the cache, so no statistics are kept.
// `sums` gets these rows' share of the cotangents of gamma and beta.
HWY_FLATTEN void DifferentiateRows(Rows rows, const KernelArgs& args, int64_t begin, int64_t end,
                                   float* sums) {
  const auto* gamma = args.In<float>(1);
  const Runs line{0, rows.length};
  const Vector share = All(1 / static_cast<float>(rows.length));
  std::fill_n(sums, 2 * rows.length, 0.0F);
  for (int64_t row = begin; row < end; ++row) {
    const float* x = args.In<float>(0) + row * rows.length;
    const float* dy = args.In<float>(2) + row * rows.length;
    float* dx = args.Out<float>(0) + row * rows.length;
    const Pair statistics = rows.StatisticsOf(x);
    const auto standard = [&](auto at) HWY_ATTR {
      return hn::Mul(hn::Sub(at.Load(x), statistics.first), statistics.second);
    };
    const auto scaled = [&](auto at) HWY_ATTR { return hn::Mul(at.Load(dy), at.Load(gamma)); };
    const Vector level = hn::Mul(share, SumOver(line, scaled));
    const Vector slope = hn::Mul(share, SumOver(line, [&](auto at) HWY_ATTR {
                                   at.Prefetch(dy, line.ahead());
                                   return hn::Mul(scaled(at), standard(at));
                                 }));
    line.ForEach([&](auto at) HWY_ATTR {
      at.Prefetch(dx, line.ahead());
      const Vector z = standard(at);
      const Vector own = at.Load(dy);
      const Vector rest = hn::NegMulAdd(z, slope, hn::Sub(scaled(at), level));
      at.Store(hn::MulAdd(own, z, at.Load(sums)), sums);
      at.Store(hn::Add(own, at.Load(sums + rows.length)), sums + rows.length);
      at.Store(hn::Mul(rest, statistics.second), dx);
    });
  }
}

Kernel ForwardKernelOf(Rows rows) {
  const auto run = [rows](const KernelArgs& args) {
    ParallelFor(rows.count, GrainFor(rows.length),
                [&](int64_t begin, int64_t end) { StandardizeRows(rows, args, begin, end); });
  };
  return {.run = run, .overwritable = {0}};
}

Kernel BackwardKernelOf(Rows rows) {
  const int64_t part_rows = std::clamp<int64_t>(GrainFor(rows.length), 32, 256);
  const int64_t parts = CeilDiv(rows.count, part_rows);
  const auto run = [=](const KernelArgs& args) {
    auto* sums = reinterpret_cast<float*>(args.scratch);
    ParallelFor(parts, GrainFor(part_rows * rows.length), [&](int64_t begin, int64_t end) {
      for (int64_t part = begin; part < end; ++part) {
        DifferentiateRows(rows, args, part * part_rows,
                          std::min(rows.count, (part + 1) * part_rows),
                          sums + part * 2 * rows.length);
      }
    });
    const int64_t width = 2 * rows.length;
    for (int64_t left = parts; left > 1; left -= left / 2) {
      const float* upper = sums + (left - left / 2) * width;
      for (int64_t i = 0; i < left / 2 * width; ++i) sums[i] += upper[i];
    }
    std::copy_n(sums, rows.length, args.Out<float>(1));
    std::copy_n(sums + rows.length, rows.length, args.Out<float>(2));
  };
  return {.run = run,
          .scratch_bytes = CheckedSize(parts * 2 * rows.length * sizeof(float)),
          .overwritable = {2}};
}

}  // namespace

Kernel MakeReductionPair(const Grouping& grouping, bool moments) {
  const Parts parts(grouping);
  return moments ? KernelOf<MomentsPass>(parts) : KernelOf<CenteredSumsPass>(parts);
}

Kernel MakeRowPass(const ArraySpec& x, double eps, bool forward) {
  const Rows rows{x.size() / x.shape.back(), x.shape.back(), static_cast<float>(eps)};
  return forward ? ForwardKernelOf(rows) : BackwardKernelOf(rows);
}

}  // namespace sennit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sennit {

HWY_EXPORT(MakeReductionPair);
HWY_EXPORT(MakeRowPass);

Kernel MomentsKernel(const Grouping& grouping) {
  return HWY_DYNAMIC_DISPATCH(MakeReductionPair)(grouping, true);
}
Kernel CenteredSumsKernel(const Grouping& grouping) {
  return HWY_DYNAMIC_DISPATCH(MakeReductionPair)(grouping, false);
}
Kernel RowStandardizationKernel(const ArraySpec& x, double eps) {
  return HWY_DYNAMIC_DISPATCH(MakeRowPass)(x, eps, true);
}
Kernel RowGradientKernel(const ArraySpec& x, double eps) {
  return HWY_DYNAMIC_DISPATCH(MakeRowPass)(x, eps, false);
}

}  // namespace sennit
#endif
