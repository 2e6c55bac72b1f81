#include "compile/memory.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/address_space.h"
#include "base/shape.h"
#include "device/memory_pool.h"
#include "device/poison.h"

namespace sennit {
namespace {

using Cell = Dataflow::Cell;
using Area = Location::Area;

size_t Rounded(size_t bytes) {
  constexpr size_t kPoisonedGap = kCanPoison ? 4 * kAlignment : 0;
  return (std::max<size_t>(bytes, 1) + kPoisonedGap + kAlignment - 1) / kAlignment * kAlignment;
}

// Hands out offsets by best fit.
class Arena {
 public:
  size_t size() const { return size_; }

  std::optional<size_t> TakeFromGap(size_t bytes) {
    bytes = Rounded(bytes);
    const auto best = by_length_.lower_bound({bytes, 0});
    if (best == by_length_.end()) return std::nullopt;
    const auto [length, offset] = *best;
    RemoveGap(offset);
    if (length > bytes) AddGap(offset + bytes, length - bytes);
    return offset;
  }

  size_t Take(size_t bytes) {
    if (const std::optional<size_t> offset = TakeFromGap(bytes)) return *offset;
    const size_t offset = size_ - RemoveGapBefore(size_);
    const int64_t end =
        CheckedAdd(static_cast<int64_t>(offset), static_cast<int64_t>(Rounded(bytes)));
    size_ = CheckedSize(end);
    return offset;
  }

  void Give(size_t offset, size_t bytes) {
    bytes = Rounded(bytes);
    const size_t before = RemoveGapBefore(offset);
    AddGap(offset - before, before + bytes + RemoveGap(offset + bytes));
  }

 private:
  void AddGap(size_t offset, size_t length) {
    gaps_.emplace(offset, length);
    by_length_.emplace(length, offset);
  }

  // These return the length of the gap that began, or ended, there. It is 0 if none did.
  size_t RemoveGap(size_t offset) {
    const auto gap = gaps_.extract(offset);
    if (!gap) return 0;
    by_length_.erase({gap.mapped(), offset});
    return gap.mapped();
  }

  size_t RemoveGapBefore(size_t end) {
    const auto next = gaps_.lower_bound(end);
    if (next == gaps_.begin()) return 0;
    const auto [offset, length] = *std::prev(next);
    return offset + length == end ? RemoveGap(offset) : 0;
  }

  std::map<size_t, size_t> gaps_;                  // Lengths by offset.
  std::set<std::pair<size_t, size_t>> by_length_;  // The same gaps, as lengths and offsets.
  size_t size_ = 0;
};

class Placement {
 public:
  Placement(const Dataflow& flow, bool reuse)
      : flow_(flow),
        reuse_(reuse),
        places_(flow.bytes.size()),
        producer_(flow.bytes.size()),
        last_use_(flow.bytes.size()),
        writers_(flow.num_inputs) {
    for (Cell input = 0; input < flow.num_inputs; ++input) places_[input] = {Area::kInput, input};
    for (size_t step = 0; step < flow.steps.size(); ++step) {
      for (const Cell cell : flow.steps[step].reads) last_use_[cell] = step;
      for (const Cell cell : flow.steps[step].writes) last_use_[cell] = producer_[cell] = step;
    }
    for (const Dataflow::Result& result : flow.results) {
      for (const Cell input : Clobbered(result)) ++writers_[input];
    }
    for (const Slab::Part& part : flow.slab.parts) {
      if (part.input) {
        places_[*part.input] = InSlab(part.offset);
      } else {
        slab_.Give(part.offset, part.bytes);
      }
    }
  }

  MemoryLayout Finish() && {
    std::vector<std::optional<Location>> sources;
    for (const Dataflow::Result& result : flow_.results) sources.push_back(PlaceResult(result));
    for (size_t step = 0; step < flow_.steps.size(); ++step) PlaceStep(step);
    for (const std::optional<Location>& place : places_)
      layout_.cells.push_back(place.value_or(Location{}));
    for (size_t i = 0; i < sources.size(); ++i) {
      const Dataflow::Result& result = flow_.results[i];
      const Location from = sources[i].value_or(layout_.cells[result.cell]);
      if (from != result.target)
        layout_.copies_after.push_back({result.target, from, flow_.bytes[result.cell]});
    }
    layout_.arena_bytes = arena_.size();
    return std::move(layout_);
  }

 private:
  Location InSlab(size_t offset) const { return {Area::kInput, flow_.num_inputs - 1, offset}; }
  bool IsInSlab(const Location& place) const {
    return !flow_.slab.parts.empty() && place == InSlab(place.offset);
  }

  Location Take(size_t bytes) {
    if (const std::optional<size_t> offset = slab_.TakeFromGap(bytes)) return InSlab(*offset);
    return {Area::kArena, arena_.Take(bytes)};
  }

  void Give(const Location& place, size_t bytes) {
    IsInSlab(place) ? slab_.Give(place.offset, bytes) : arena_.Give(place.index, bytes);
  }

  // The inputs that storing a result overwrites.
  SmallVector<Cell, 2> Clobbered(const Dataflow::Result& result) const {
    if (result.target.area == Area::kInput) return {result.target.index};
    SmallVector<Cell, 2> inputs;
    for (const Alias& alias : flow_.aliasing) {
      if (alias.output == result.target.index) inputs.push_back(alias.input);
    }
    return inputs;
  }

  bool MayOverwrite(size_t step, Cell read, Cell written) const {
    const Dataflow::Step& s = flow_.steps[step];
    const Cell* overwriters = s.writes.begin() + s.num_overwriters;
    const Cell* writer = std::find(s.writes.begin(), overwriters, written);
    if (writer == overwriters || flow_.bytes[read] != flow_.bytes[written]) return false;
    for (size_t i = 0; i < s.read_parts.size(); ++i) {
      if (s.reads[i] == read && s.read_parts[i] != s.write_parts[writer - s.writes.begin()])
        return false;
    }
    return std::ranges::count(s.overwritable, read) == std::ranges::count(s.reads, read);
  }

  // Returns where the result's values wait for the end, if that is not in its cell.
  std::optional<Location> PlaceResult(const Dataflow::Result& result) {
    const Cell cell = result.cell;
    if (cell < flow_.num_inputs) {
      if (IsInSlab(*places_[cell])) last_use_[cell] = flow_.steps.size();
      if (writers_[cell] == 0) return std::nullopt;
      const Location kept{Area::kArena, arena_.Take(flow_.bytes[cell])};
      layout_.copies_before.push_back({kept, {Area::kInput, cell}, flow_.bytes[cell]});
      return kept;
    }
    const size_t step = producer_[cell];
    const auto is_spent = [&](Cell input) {
      return writers_[input] == 1 && (last_use_[input] < step || (last_use_[input] == step &&
                                                                  MayOverwrite(step, input, cell)));
    };
    if (!places_[cell] && std::ranges::all_of(Clobbered(result), is_spent))
      places_[cell] = result.target;
    last_use_[cell] = flow_.steps.size();
    return std::nullopt;
  }

  void PlaceStep(size_t step) {
    const Dataflow::Step& s = flow_.steps[step];
    SmallVector<Cell, 6> ending;
    const auto note_if_ending = [&](Cell cell) {
      if (reuse_ && last_use_[cell] == step &&
          (places_[cell]->area == Area::kArena || IsInSlab(*places_[cell])) &&
          std::ranges::count(ending, cell) == 0) {
        ending.push_back(cell);
      }
    };
    std::ranges::for_each(s.reads, note_if_ending);
    for (const Cell cell : s.writes) {
      if (places_[cell]) continue;
      const Cell* donor =
          std::ranges::find_if(ending, [&](Cell read) { return MayOverwrite(step, read, cell); });
      if (donor == ending.end()) {
        places_[cell] = Take(flow_.bytes[cell]);
      } else {
        places_[cell] = places_[*donor];
        ending.erase_at(donor - ending.begin());
      }
    }
    std::ranges::for_each(s.writes, note_if_ending);
    for (const Cell cell : ending) Give(*places_[cell], flow_.bytes[cell]);
  }

  const Dataflow& flow_;
  bool reuse_;
  std::vector<std::optional<Location>> places_;  // These three are by cell.
  std::vector<size_t> producer_;
  std::vector<size_t> last_use_;
  std::vector<int> writers_;  // By input: the results that overwrite it.
  Arena arena_;
  Arena slab_;  // It has only gaps, and does not grow.
  MemoryLayout layout_;
};

}  // namespace

void Slab::Append(size_t part_bytes) {
  parts.push_back({bytes, part_bytes});
  bytes += Rounded(part_bytes);
}

MemoryLayout LayOutMemory(const Dataflow& flow, bool reuse) {
  return Placement(flow, reuse).Finish();
}

}  // namespace sennit
