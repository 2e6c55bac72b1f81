// Each step multiplies a few rows by the same weights. The BLAS would pack those anew for each
// step, which takes as long as the product, so they are packed once for a product of our own.
#include "prim/recurrent_kernel.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "base/address_space.h"
#include "base/thread_pool.h"
#include "device/device.h"
#include "prim/loops.h"
#include "prim/simd_targets.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "prim/recurrent_kernel.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace sennit::recurrence::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
template <class T>
using Vector = hn::Vec<hn::ScalableTag<T>>;
template <class T>
constexpr hn::ScalableTag<T> kTag;
template <class T>
constexpr int64_t kLanes = hn::MaxLanes(kTag<T>);

// The sums of a tile fill the registers.
constexpr int64_t kTileRows = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 3 : 6;
constexpr int64_t kTileStrips = 4;

struct Span {
  int64_t begin, end;

  int64_t size() const { return end - begin; }
  Span Part(int64_t i, int64_t parts) const {
    return {begin + size() * i / parts, begin + size() * (i + 1) / parts};
  }
};

// c = a * panel, plus c if `adds`. Meanwhile fetches the memory at `ahead`, a strip for each
// step of the depth.
template <class T, int64_t kRows, int64_t kStrips>
void MultiplyTile(int64_t depth, const T* a, int64_t a_pitch, const T* panel, T* c, int64_t c_pitch,
                  bool adds, const T* ahead) {
  constexpr auto d = kTag<T>;
  Vector<T> sums[kRows * kStrips];
  HWY_UNROLL(24)
  for (int64_t i = 0; i < kRows * kStrips; ++i)
    sums[i] = adds ? hn::LoadU(d, c + i % kRows * c_pitch + i / kRows * kLanes<T>) : hn::Zero(d);
  for (int64_t k = 0; k < depth; ++k) {
    __builtin_prefetch(ahead + k * kLanes<T>, 0, 2);
    HWY_UNROLL(24)
    for (int64_t i = 0; i < kRows * kStrips; ++i) {
      sums[i] = hn::MulAdd(hn::Set(d, a[i % kRows * a_pitch + k]),
                           hn::LoadU(d, panel + (k * kStrips + i / kRows) * kLanes<T>), sums[i]);
    }
  }
  HWY_UNROLL(24)
  for (int64_t i = 0; i < kRows * kStrips; ++i)
    hn::StoreU(sums[i], d, c + i % kRows * c_pitch + i / kRows * kLanes<T>);
}

template <class T, size_t... kIndex>
constexpr auto TileFunctions(std::index_sequence<kIndex...> /*indices*/) {
  return std::array{MultiplyTile<T, kIndex / kTileStrips + 1, kIndex % kTileStrips + 1>...};
}

// The layout of a packed matrix. Its columns form strips as wide as a vector, padded with zeros.
// The strips form panels, each of which is row-major. A block is the strips of the same units.
template <class T>
struct Panels {
  Panels(int64_t depth, int64_t units, int64_t block_strips)
      : depth(depth),
        units(units),
        block_strips(block_strips),
        panel_strips(block_strips == 1 ? kTileStrips : block_strips),
        strips(CeilDiv(units, kLanes<T>) * block_strips) {}

  int64_t count() const { return CeilDiv(strips, panel_strips); }
  int64_t columns() const { return strips * kLanes<T>; }
  size_t bytes() const { return CheckedSize(depth * columns() * sizeof(T)); }
  int64_t FirstColumn(int64_t panel) const { return panel * panel_strips * kLanes<T>; }
  int64_t StripsIn(int64_t panel) const {
    return std::min(panel_strips, strips - panel * panel_strips);
  }
  Span UnitsIn(Span panels) const {
    return {FirstColumn(panels.begin) / block_strips,
            std::min(units, FirstColumn(panels.end) / block_strips)};
  }

  // With `transposes`, the plain matrix is (strips of a block, units, depth); else (depth, units).
  void PackPanel(const T* plain, bool transposes, int64_t panel, T* packed) const {
    const int64_t width = StripsIn(panel) * kLanes<T>;
    const Span own = UnitsIn({panel, panel + 1});
    T* to = packed + FirstColumn(panel) * depth;
    if (own.size() * block_strips < width) std::fill_n(to, depth * width, T{});
    if (transposes) {
      for (int64_t gate = 0; gate < block_strips; ++gate) {
        TransposeLoopFor(sizeof(T))(own.size(), depth, to + gate * kLanes<T>, width,
                                    plain + (gate * units + own.begin) * depth, depth);
      }
    } else {
      for (int64_t k = 0; k < depth; ++k)
        std::copy_n(plain + k * units + own.begin, own.size(), to + k * width);
    }
  }

  Kernel::Packing Packing(bool transposes) const {
    return {fmt::format("panels {} {} {} {}", depth, units, block_strips, transposes), bytes(),
            [*this, transposes](const std::byte* plain, std::byte* packed) {
              ParallelFor(count(), GrainFor(depth * FirstColumn(1)), [&](int64_t i, int64_t end) {
                for (; i < end; ++i) {
                  PackPanel(reinterpret_cast<const T*>(plain), transposes, i,
                            reinterpret_cast<T*>(packed));
                }
              });
            }};
  }

  // Computes some rows of c = a * packed, in the columns of one panel.
  void Multiply(const T* a, const T* packed, T* c, Span rows, int64_t panel) const {
    constexpr int64_t kSliceDepth = 112;  // A slice of the panel stays in the first cache.
    static constexpr auto kTiles =
        TileFunctions<T>(std::make_index_sequence<kTileRows * kTileStrips>());
    const int64_t own_strips = StripsIn(panel);
    const int64_t tiles = CeilDiv(rows.size(), kTileRows);
    const int64_t most_depth = tiles == 1 ? depth : CeilDiv(depth, CeilDiv(depth, kSliceDepth));
    const int64_t tile_rows = rows.size() / tiles;
    const int64_t taller_tiles = rows.size() % tiles;
    const T* slice = packed + FirstColumn(panel) * depth;
    const T* last_fetch = packed + depth * columns() - most_depth * kLanes<T>;
    for (int64_t k = 0; k < depth; k += most_depth) {
      const int64_t slice_depth = std::min(most_depth, depth - k);
      const T* next = slice + slice_depth * own_strips * kLanes<T>;
      for (int64_t tile = 0, row = rows.begin; tile < tiles; ++tile) {
        const int64_t height = tile_rows + (tile < taller_tiles ? 1 : 0);
        const int64_t share = std::min(tile, own_strips - 1) * slice_depth * kLanes<T>;
        kTiles[(height - 1) * kTileStrips + own_strips - 1](
            slice_depth, a + row * depth + k, depth, slice,
            c + row * columns() + FirstColumn(panel), columns(), k > 0,
            tiles == 1 ? slice : next + std::min<int64_t>(share, last_fetch - next));
        row += height;
      }
      slice = next;
    }
  }

  int64_t depth, units, block_strips, panel_strips, strips;
};

// Highway's functions are undefined for NaN and for great arguments.
template <class T>
HWY_INLINE Vector<T> Sigmoid(Vector<T> x) {
  const Vector<T> one = hn::Set(kTag<T>, 1);
  const Vector<T> limit = hn::Set(kTag<T>, sizeof(T) == sizeof(float) ? 87 : 700);
  const Vector<T> power = hn::Exp(kTag<T>, hn::Clamp(hn::Neg(x), hn::Neg(limit), limit));
  const Vector<T> y = hn::IfThenZeroElse(hn::Lt(x, hn::Neg(limit)), one / (one + power));
  return hn::IfThenElse(hn::IsNaN(x), x, y);
}

template <class T>
HWY_INLINE Vector<T> Tanh(Vector<T> x) {
  return hn::IfThenElse(hn::IsNaN(x), x, hn::Tanh(kTag<T>, x));
}

// The units that one vector holds, in rows made of several parts with an element for each unit.
template <class T>
struct Block {
  int64_t first, units;

  HWY_INLINE Vector<T> Load(const T* row, int64_t part = 0) const {
    return hn::LoadN(kTag<T>, row + part * units + first, units - first);
  }
  HWY_INLINE void Store(Vector<T> x, T* row, int64_t part = 0) const {
    hn::StoreN(x, kTag<T>, row + part * units + first, units - first);
  }
};

// What the two passes have in common. Each has `Factor(i)`, the rows that its i-th round
// multiplies by the weights, if any, and `Finish(i, sample, units)`, which uses the product.
template <class T>
struct Pass {
  const RecurrenceSettings& settings;
  const Panels<T>& panels;
  const KernelArgs& args;
  int64_t samples;

  int64_t Time(int64_t step) const { return settings.backwards ? settings.steps - 1 - step : step; }
  bool IsInside(int64_t step, int64_t sample) const {
    return Time(step) < args.In<int64_t>(kLengths)[sample];
  }
  // Where a row starts in a sequence that has `parts` elements for each unit.
  int64_t Row(int64_t step, int64_t sample, int64_t parts) const {
    return (Time(step) * samples + sample) * parts * panels.units;
  }
  T* Products(int64_t sample) const {
    return reinterpret_cast<T*>(args.scratch) + sample * panels.columns();
  }
};

template <class T, CellKind kKind>
struct Forward : Pass<T> {
  static constexpr int64_t kGates = GatesOf(kKind);
  static constexpr int64_t kSlopeCount = SlopesOf(kKind);
  using V = Vector<T>;
  using Pass<T>::settings, Pass<T>::panels, Pass<T>::args, Pass<T>::Row;

  int64_t Rounds() const { return settings.steps; }
  const T* Factor(int64_t step) const {
    return step == 0 ? args.template In<T>(kHidden)
                     : args.template Out<T>(kHiddens) + Row(step - 1, 0, 1);
  }

  // The slopes lead from the new hidden state to the gates, to the state's part of the candidate
  // and to the old hidden state.
  static HWY_INLINE V Gru(const V* from_input, const V* from_state, V hidden, V* slopes) {
    const V one = hn::Set(kTag<T>, 1);
    const V reset = Sigmoid<T>(from_input[0] + from_state[0]);
    const V update = Sigmoid<T>(from_input[1] + from_state[1]);
    const V candidate = Tanh<T>(from_input[2] + reset * from_state[2]);
    slopes[2] = (one - update) * (one - candidate * candidate);
    slopes[3] = slopes[2] * reset;
    slopes[0] = slopes[3] * from_state[2] * (one - reset);
    slopes[1] = (hidden - candidate) * update * (one - update);
    slopes[4] = update;
    return (one - update) * candidate + update * hidden;
  }

  // The slopes lead from the new memory to three gates, from the new hidden state to the output
  // gate and to the new memory, and from the new memory to the old.
  HWY_INLINE V Lstm(const V* from_input, const V* from_state, V& memory, V* slopes) const {
    const V one = hn::Set(kTag<T>, 1);
    const V input = Sigmoid<T>(from_input[0] + from_state[0]);
    const V forget = Sigmoid<T>(from_input[1] + from_state[1]);
    const V candidate = Tanh<T>(from_input[2] + from_state[2]);
    const V output = Sigmoid<T>(from_input[3] + from_state[3]);
    slopes[0] = candidate * input * (one - input);
    slopes[1] = memory * forget * (one - forget);
    slopes[2] = input * (one - candidate * candidate);
    slopes[5] = forget;
    memory = forget * memory + input * candidate;
    if (settings.clipping) {
      const V low = hn::Set(kTag<T>, static_cast<T>(settings.clipping->low));
      const V high = hn::Set(kTag<T>, static_cast<T>(settings.clipping->high));
      const auto below =
          settings.clipping->nan_to_low ? hn::Not(hn::Ge(memory, low)) : hn::Lt(memory, low);
      const auto above = hn::Gt(memory, high);
      memory = hn::IfThenElse(below, low, hn::IfThenElse(above, high, memory));
      for (const int i : {0, 1, 2, 5})
        slopes[i] = hn::IfThenZeroElse(hn::Or(below, above), slopes[i]);
    }
    const V squashed = Tanh<T>(memory);
    slopes[3] = squashed * output * (one - output);
    slopes[4] = output * (one - squashed * squashed);
    return output * squashed;
  }

  static HWY_INLINE V Plain(V sum, V* slopes) {
    const V one = hn::Set(kTag<T>, 1);
    if constexpr (kKind == CellKind::kRelu) {
      slopes[0] = hn::IfThenElseZero(hn::Gt(sum, hn::Zero(kTag<T>)), one);
      return hn::IfThenZeroElse(hn::Lt(sum, hn::Zero(kTag<T>)), sum);
    } else {
      const V hidden = Tanh<T>(sum);
      slopes[0] = one - hidden * hidden;
      return hidden;
    }
  }

  void Finish(int64_t step, int64_t sample, Span units) const {
    const int64_t state = sample * panels.units;
    const int64_t memory_state = kKind == CellKind::kLstm ? state : 0;
    const T* inputs = args.template In<T>(kFromInput) + Row(step, sample, kGates);
    const T* bias = args.template In<T>(kBias);
    const T* products = this->Products(sample);
    const T* old_hidden = Factor(step) + state;
    T* new_hidden = args.template Out<T>(kHiddens) + Row(step, sample, 1);
    T* new_memory = args.template Out<T>(kLastMemory) + memory_state;
    const T* old_memory = step == 0 ? args.template In<T>(kMemory) + memory_state : new_memory;
    T* kept = args.outputs.size() > kSlopes
                  ? args.template Out<T>(kSlopes) + Row(step, sample, kSlopeCount)
                  : nullptr;
    const bool inside = this->IsInside(step, sample);
    for (Block<T> at{units.begin, panels.units}; at.first < units.end; at.first += kLanes<T>) {
      V hidden = at.Load(old_hidden);
      V memory = kKind == CellKind::kLstm ? at.Load(old_memory) : hidden;
      V slopes[kSlopeCount];  // `= {}` would leave NEON's vectors undefined.
      for (V& slope : slopes) slope = hn::Zero(kTag<T>);
      if (inside) {
        V from_input[kGates];
        V from_state[kGates];
        for (int64_t gate = 0; gate < kGates; ++gate) {
          from_input[gate] = at.Load(inputs, gate);
          from_state[gate] = at.Load(bias, gate) +
                             hn::LoadU(kTag<T>, products + at.first * kGates + gate * kLanes<T>);
        }
        if constexpr (kKind == CellKind::kLstm) {
          hidden = Lstm(from_input, from_state, memory, slopes);
        } else if constexpr (kKind == CellKind::kGru) {
          hidden = Gru(from_input, from_state, hidden, slopes);
        } else {
          hidden = Plain(from_input[0] + from_state[0], slopes);
        }
      }
      at.Store(hidden, new_hidden);
      if constexpr (kKind == CellKind::kLstm) at.Store(memory, new_memory);
      if (kept == nullptr) continue;
      for (int64_t i = 0; i < kSlopeCount; ++i) at.Store(slopes[i], kept, i);
    }
  }
};

// Takes the steps from last to first, and then a round that reaches the first hidden state.
// Until then, the states' gradients hold what passes to the step before without the weights.
template <class T, CellKind kKind>
struct Backward : Pass<T> {
  static constexpr int64_t kGates = GatesOf(kKind);
  static constexpr size_t kOfProduct = kKind == CellKind::kGru ? kOfFromState : kOfFromInput;
  using V = Vector<T>;
  using Pass<T>::settings, Pass<T>::panels, Pass<T>::args, Pass<T>::Row;

  int64_t Rounds() const { return settings.steps + 1; }
  const T* Factor(int64_t round) const {
    return round == 0 ? nullptr
                      : args.template Out<T>(kOfProduct) + Row(settings.steps - round, 0, kGates);
  }

  void Finish(int64_t round, int64_t sample, Span units) const {
    const int64_t step = settings.steps - 1 - round;
    const int64_t state = sample * panels.units;
    const T* products = this->Products(sample);
    T* of_hidden = args.template Out<T>(kOfHidden) + state;
    if (step < 0) {
      for (int64_t i = units.begin; i < units.end; ++i) of_hidden[i] += products[i];
      return;
    }
    const int64_t memory_state = kKind == CellKind::kLstm ? state : 0;
    T* of_memory = args.template Out<T>(kOfMemory) + memory_state;
    const T* of_later_memory =
        round == 0 ? args.template In<T>(kLastMemoryCotangent) + memory_state : of_memory;
    const T* of_output = args.template In<T>(kHiddensCotangent) + Row(step, sample, 1);
    const T* slopes = args.template In<T>(kKeptSlopes) + Row(step, sample, SlopesOf(kKind));
    T* of_input = args.template Out<T>(kOfFromInput) + Row(step, sample, kGates);
    T* of_product = args.template Out<T>(kOfProduct) + Row(step, sample, kGates);
    const bool inside = this->IsInside(step, sample);  // Outside, the slopes are 0.
    for (Block<T> at{units.begin, panels.units}; at.first < units.end; at.first += kLanes<T>) {
      V hidden = at.Load(of_output);
      if (round > 0) hidden = hidden + at.Load(of_hidden) + at.Load(products);
      V passed = hn::Zero(kTag<T>);
      if constexpr (kKind == CellKind::kLstm) {
        const V memory = at.Load(of_later_memory) + hidden * at.Load(slopes, 4);
        for (int64_t gate = 0; gate < kGates; ++gate)
          at.Store((gate < 3 ? memory : hidden) * at.Load(slopes, gate), of_input, gate);
        at.Store(inside ? memory * at.Load(slopes, 5) : memory, of_memory);
      } else {
        for (int64_t gate = 0; gate < kGates; ++gate)
          at.Store(hidden * at.Load(slopes, gate), of_input, gate);
      }
      if constexpr (kKind == CellKind::kGru) {
        for (int64_t gate = 0; gate < kGates; ++gate)
          at.Store(hidden * at.Load(slopes, gate < 2 ? gate : 3), of_product, gate);
        passed = hidden * at.Load(slopes, 4);
      }
      at.Store(inside ? passed : hidden, of_hidden);
    }
  }
};

// One round, for some samples and the units of some panels.
template <template <class, CellKind> class P, class T, CellKind kKind>
void RunRound(const P<T, kKind>& pass, int64_t round, Span samples, Span panels) {
  constexpr int64_t kMostRows = 64;  // Their products stay in the second cache.
  const T* factor = pass.Factor(round);
  const int64_t groups = CeilDiv(samples.size(), kMostRows);
  for (int64_t group = 0; group < groups; ++group) {
    const Span rows = samples.Part(group, groups);
    for (int64_t i = 0; factor != nullptr && i < panels.size(); ++i) {
      // Going to and fro starts each round with the panels that the cache still holds.
      pass.panels.Multiply(factor, pass.args.template In<T>(kWeight), pass.Products(0), rows,
                           round % 2 == 0 ? panels.begin + i : panels.end - 1 - i);
    }
    for (int64_t row = rows.begin; row < rows.end; ++row)
      pass.Finish(round, row, pass.panels.UnitsIn(panels));
  }
}

// Threads that divide the samples never wait for each other, but each reads all the weights.
// Where that is dear they divide the units, and meet after each round.
template <class P>
void Run(const P& pass) {
  constexpr int64_t kProductsWorthAThread = 1 << 16;
  constexpr size_t kCachedBytes = 1 << 20;
  const auto& panels = pass.panels;
  const Span samples{0, pass.samples};
  const Span all{0, panels.count()};
  const int64_t threads = std::clamp<int64_t>(
      pass.samples * panels.depth * panels.columns() / kProductsWorthAThread, 1, NumThreads());
  if (pass.samples >= threads * (panels.bytes() <= kCachedBytes ? 4 : 32) || threads == 1) {
    ParallelPieces(threads, [&](int64_t piece) {
      for (int64_t round = 0; round < pass.Rounds(); ++round)
        RunRound(pass, round, samples.Part(piece, threads), all);
    });
    return;
  }
  const int64_t across = std::min(threads, all.size());
  const int64_t down = std::min(threads / across, pass.samples);
  for (int64_t round = 0; round < pass.Rounds(); ++round) {
    ParallelPieces(across * down, [&](int64_t piece) {
      RunRound(pass, round, samples.Part(piece / across, down), all.Part(piece % across, across));
    });
  }
}

template <template <class, CellKind> class P, class T>
void RunAs(const Pass<T>& pass) {
  switch (pass.settings.kind) {
    case CellKind::kRelu: return Run(P<T, CellKind::kRelu>{pass});
    case CellKind::kTanh: return Run(P<T, CellKind::kTanh>{pass});
    case CellKind::kGru: return Run(P<T, CellKind::kGru>{pass});
    case CellKind::kLstm: return Run(P<T, CellKind::kLstm>{pass});
  }
}

template <class T>
Kernel KernelOfType(const RecurrenceSettings& settings, const Signature& signature, bool forward) {
  const int64_t samples = signature.inputs[kHidden].shape[0];
  const int64_t units = signature.inputs[kHidden].shape[1];
  const int64_t gates = GatesOf(settings.kind);
  const Panels<T> panels(forward ? units : gates * units, units, forward ? gates : 1);
  const auto run = forward ? RunAs<Forward, T> : RunAs<Backward, T>;
  return {.run = [=](const KernelArgs& args) { run({settings, panels, args, samples}); },
          .scratch_bytes = CheckedSize(samples * panels.columns() * sizeof(T)),
          .packing = panels.Packing(forward)};
}

}  // namespace

Kernel MakePass(const RecurrenceSettings& settings, const Signature& signature, bool forward) {
  return signature.inputs[kHidden].dtype == DType::kFloat32
             ? KernelOfType<float>(settings, signature, forward)
             : KernelOfType<double>(settings, signature, forward);
}

}  // namespace sennit::recurrence::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sennit::recurrence {

HWY_EXPORT(MakePass);

Kernel ForwardKernel(const RecurrenceSettings& settings, const Signature& signature) {
  return HWY_DYNAMIC_DISPATCH(MakePass)(settings, signature, true);
}
Kernel GradientKernel(const RecurrenceSettings& settings, const Signature& signature) {
  return HWY_DYNAMIC_DISPATCH(MakePass)(settings, signature, false);
}

}  // namespace sennit::recurrence
#endif
