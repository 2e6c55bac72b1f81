// Runs a Map's program as a series of precompiled loops over tiles that stay in the cache.
#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "base/thread_pool.h"
#include "prim/loops.h"
#include "prim/map.h"

namespace sennit {
namespace {

using Instruction = Map::Instruction;
using Kind = Instruction::Kind;

constexpr int64_t kTileElements = 1024;
constexpr size_t kTileBytes = kTileElements * sizeof(double);

// Reads ranges of an input as if it had been broadcast to the output's shape.
class Expansion {
 public:
  Expansion() = default;
  Expansion(const ArraySpec& input, const Shape& output)
      : element_size_(static_cast<int64_t>(SizeOf(input.dtype))),
        fill_(FillLoop(SizeOf(input.dtype))) {
    int64_t stride = 1;
    for (size_t i = 1; i <= output.size(); ++i) {
      const int64_t size = output[output.size() - i];
      if (size == 1) continue;
      const bool repeats = i > input.shape.size() || input.shape[input.shape.size() - i] == 1;
      if (!axes_.empty() && (axes_.back().stride == 0) == repeats) {
        axes_.back().size *= size;
      } else {
        axes_.push_back({size, repeats ? 0 : stride});
      }
      if (!repeats) stride *= size;
    }
  }

  // After how many elements the values repeat.
  int64_t Period() const {
    int64_t period = 1;
    for (const Axis& axis : axes_) {
      if (axis.stride != 0 || &axis != &axes_.back()) period *= axis.size;
    }
    return period;
  }

  void Read(const std::byte* input, int64_t begin, int64_t count, std::byte* out) const {
    SmallVector<int64_t, 5> index;
    int64_t offset = 0;
    for (const Axis& axis : axes_) {
      index.push_back(begin % axis.size);
      begin /= axis.size;
      offset += index.back() * axis.stride;
    }
    const Axis inner = axes_[0];
    while (count > 0) {
      const int64_t run = std::min(count, inner.size - index[0]);
      if (inner.stride == 0) {
        fill_(run, out, input + offset * element_size_, nullptr, nullptr);
      } else {
        std::memcpy(out, input + offset * element_size_, run * element_size_);
      }
      out += run * element_size_;
      count -= run;
      offset -= std::exchange(index[0], 0) * inner.stride;
      for (size_t i = 1; i < axes_.size(); ++i) {
        offset += axes_[i].stride;
        if (++index[i] < axes_[i].size) break;
        offset -= std::exchange(index[i], 0) * axes_[i].stride;
      }
    }
  }

 private:
  struct Axis {
    int64_t size;
    int64_t stride;
  };

  SmallVector<Axis, 4> axes_;  // Innermost first.
  int64_t element_size_ = 0;
  Loop fill_ = nullptr;
};

// Where a tile of values is.
struct Place {
  enum class Area : uint8_t { kNone, kInput, kTile, kOutput };
  Area area = Area::kNone;
  DType dtype = DType::kFloat32;
  bool invariant = true;  // Whether the values are the same for every tile.
  size_t index = 0;
};

struct Step {
  enum class Action : uint8_t { kLoop, kExpand, kNumber };
  Action action;
  Place result = {};
  Loop loop = nullptr;
  std::array<Place, 3> operands = {};
  Expansion expansion = {};
  Scalar number = {};
};

class MapKernel {
 public:
  MapKernel(const Map& map, const Signature& signature) : size_(signature.outputs[0].size()) {
    ChooseTile(signature);
    std::vector<Place> places;
    for (const Instruction& instruction : map.program())
      places.push_back(Emit(instruction, places, signature));
    const Place last = places.back();
    if (last.area == Place::Area::kInput || (last.invariant && size_ > tile_)) EmitCopy(last);
    steps_.back().result = {Place::Area::kOutput, last.dtype, false};
    first_varying_ = std::ranges::stable_partition(
                         steps_, [](const Step& step) { return step.result.invariant; })
                         .begin() -
                     steps_.begin();
    AssignTiles();
  }

  void operator()(const KernelArgs& args) const {
    if (size_ <= tile_) {
      RunSteps(steps_, args, Tiles(), 0, size_);
      return;
    }
    ParallelFor(CeilDiv(size_, tile_), GrainFor(tile_), [&](int64_t first, int64_t last) {
      std::byte* tiles = Tiles();
      RunSteps(std::span(steps_).first(first_varying_), args, tiles, 0, tile_);
      for (int64_t begin = first * tile_; begin < last * tile_; begin += tile_) {
        RunSteps(std::span(steps_).subspan(first_varying_), args, tiles, begin,
                 std::min(tile_, size_ - begin));
      }
    });
  }

 private:
  // A tile holds whole periods of as many inputs as it can, so that those are read only once.
  void ChooseTile(const Signature& signature) {
    constexpr int64_t kCacheLineElements = 16;
    int64_t period = 1;
    const auto include = [&](int64_t other) {
      if (other <= kTileElements && std::lcm(period, other) <= kTileElements)
        period = std::lcm(period, other);
    };
    for (const ArraySpec& input : signature.inputs)
      include(Expansion(input, signature.outputs[0].shape).Period());
    include(kCacheLineElements);
    tile_ = kTileElements / period * period;
  }

  Place Emit(const Instruction& instruction, const std::vector<Place>& places,
             const Signature& signature) {
    const DType dtype = instruction.dtype;
    if (instruction.kind == Kind::kCast)
      return EmitConversion(places[instruction.operands[0]], dtype);
    if (instruction.kind == Kind::kCall) {
      Step step{.action = Step::Action::kLoop,
                .loop = FunctionLoop(instruction.function, ComputeType(dtype))};
      for (size_t i = 0; i < instruction.operands.size(); ++i) {
        step.operands[i] = EmitConversion(places[instruction.operands[i]], ComputeType(dtype));
      }
      const bool invariant = std::ranges::all_of(step.operands, &Place::invariant);
      return EmitConversion(Add(std::move(step), ComputeType(dtype), invariant), dtype);
    }
    if (instruction.kind == Kind::kLoad) {
      const ArraySpec& input = signature.inputs[instruction.index];
      const Place whole{Place::Area::kInput, dtype, false, instruction.index};
      if (input.size() == size_) return whole;
      const Expansion expansion(input, signature.outputs[0].shape);
      return Add({.action = Step::Action::kExpand, .operands = {whole}, .expansion = expansion},
                 dtype, tile_ % expansion.Period() == 0);
    }
    Scalar number{instruction.constant};
    if (instruction.kind == Kind::kArgument) number.slot = instruction.index;
    if (instruction.kind == Kind::kSize)
      number.value = static_cast<double>(instruction.size.value());
    return Add({.action = Step::Action::kNumber, .loop = FillLoop(SizeOf(dtype)), .number = number},
               dtype, true);
  }

  Place EmitConversion(Place from, DType to) {
    if (from.dtype == to) return from;
    if (ComputeType(from.dtype) != from.dtype && ComputeType(to) != to) {
      from = EmitConversion(from, ComputeType(from.dtype));
    }
    return Add(
        {.action = Step::Action::kLoop, .loop = ConversionLoop(to, from.dtype), .operands = {from}},
        to, from.invariant);
  }

  void EmitCopy(Place from) {
    Add({.action = Step::Action::kLoop,
         .loop = ConversionLoop(from.dtype, from.dtype),
         .operands = {from}},
        from.dtype, false);
  }

  Place Add(Step step, DType dtype, bool invariant) {
    step.result = {Place::Area::kTile, dtype, invariant, steps_.size()};
    steps_.push_back(std::move(step));
    return steps_.back().result;
  }

  // Each step has had a tile of its own so far. Here, those that are done with are used again.
  void AssignTiles() {
    std::vector<int> uses(steps_.size());
    for (const Step& step : steps_) {
      for (const Place& operand : step.operands) {
        if (operand.area == Place::Area::kTile) ++uses[operand.index];
      }
    }
    std::vector<size_t> assigned(steps_.size());
    std::vector<size_t> unused;
    for (Step& step : steps_) {
      if (step.result.area == Place::Area::kTile) {
        if (unused.empty()) unused.push_back(num_tiles_++);
        step.result.index = assigned[step.result.index] = unused.back();
        unused.pop_back();
      }
      for (Place& operand : step.operands) {
        if (operand.area != Place::Area::kTile) continue;
        if (--uses[operand.index] == 0 && !operand.invariant)
          unused.push_back(assigned[operand.index]);
        operand.index = assigned[operand.index];
      }
    }
  }

  std::byte* Tiles() const {
    // The padding keeps the tiles from falling into the same cache sets.
    struct alignas(kAlignment) Tile {
      std::byte bytes[kTilePitch];
    };
    if (num_tiles_ == 0) return nullptr;
    thread_local std::vector<Tile> tiles;
    if (tiles.size() < num_tiles_) tiles.resize(num_tiles_);
    return reinterpret_cast<std::byte*>(tiles.data());
  }

  static void RunSteps(std::span<const Step> steps, const KernelArgs& args, std::byte* tiles,
                       int64_t begin, int64_t count) {
    const auto address = [&](const Place& place) -> std::byte* {
      switch (place.area) {
        case Place::Area::kInput: return args.inputs[place.index] + begin * SizeOf(place.dtype);
        case Place::Area::kOutput: return args.outputs[0] + begin * SizeOf(place.dtype);
        case Place::Area::kTile: return tiles + place.index * kTilePitch;
        default: return nullptr;
      }
    };
    for (const Step& step : steps) {
      std::byte* result = address(step.result);
      if (step.action == Step::Action::kLoop) {
        step.loop(count, result, address(step.operands[0]), address(step.operands[1]),
                  address(step.operands[2]));
      } else if (step.action == Step::Action::kExpand) {
        step.expansion.Read(args.inputs[step.operands[0].index], begin, count, result);
      } else {
        const double number =
            step.number.slot ? args.settings.scalars[*step.number.slot] : step.number.value;
        WithType(step.result.dtype, [&]<class T>(T /*zero*/) {
          const T value = Convert<T>(number);
          step.loop(count, result, &value, nullptr, nullptr);
        });
      }
    }
  }

  static constexpr size_t kTilePitch = kTileBytes + 5 * kAlignment;

  int64_t size_;
  int64_t tile_ = kTileElements;
  std::vector<Step> steps_;  // Those with invariant results come first.
  size_t first_varying_ = 0;
  size_t num_tiles_ = 0;
};

}  // namespace

Kernel Map::PortableKernel(const Signature& signature) const {
  Kernel kernel{MapKernel(*this, signature)};
  for (size_t i = 0; i < signature.inputs.size(); ++i) {
    if (signature.inputs[i].dtype == signature.outputs[0].dtype &&
        signature.inputs[i].size() == signature.outputs[0].size()) {
      kernel.overwritable.push_back(i);
    }
  }
  return kernel;
}

}  // namespace sennit
