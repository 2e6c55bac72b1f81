#include "data/record_set.h"

#include <algorithm>
#include <numeric>

#include "data/dice.h"

namespace sennit {
namespace {

constexpr uint64_t kMiB = 1 << 20;
// Without an index, a shuffle takes chunks in a random order and mixes their records in a pool.
// The pool holds only positions, and few enough that the system's cache can keep those records.
constexpr uint64_t kLeastChunkBytes = kMiB / 4;
constexpr uint64_t kMostChunks = 16384;
constexpr uint64_t kPoolRecords = 16384;
constexpr uint64_t kPoolBytes = 256 * kMiB;

uint64_t Quotient(uint64_t a, uint64_t b) { return (a + b - 1) / b; }

}  // namespace

class RecordSet::ScanCursor final : public Cursor {
 public:
  ScanCursor(const RecordSet& records, Span span, uint64_t chunk_bytes, std::optional<Dice> dice)
      : records_(records), span_(span), chunk_bytes_(chunk_bytes), dice_(dice) {
    if (!dice_) return;
    order_.resize(num_chunks_);
    std::iota(order_.begin(), order_.end(), 0);
    dice_->Shuffle(order_);
  }

  bool Next(Item& item) override {
    if (next_ == pool_.size()) FillPool();
    if (next_ == pool_.size()) return false;
    item.position = pool_[next_++];
    return true;
  }

 private:
  void FillPool() {
    pool_.clear();
    next_ = 0;
    for (uint64_t bytes = 0; chunks_read_ < num_chunks_; bytes += chunk_bytes_, ++chunks_read_) {
      if (!pool_.empty() && (!dice_ || pool_.size() >= kPoolRecords || bytes >= kPoolBytes)) break;
      const uint64_t begin =
          span_.begin + (dice_ ? order_[chunks_read_] : chunks_read_) * chunk_bytes_;
      records_.Scan({begin, std::min(span_.end, begin + chunk_bytes_)}, pool_);
    }
    if (dice_) dice_->Shuffle(pool_);
  }

  const RecordSet& records_;
  Span span_;
  uint64_t chunk_bytes_;
  uint64_t num_chunks_ = Quotient(span_.end - span_.begin, chunk_bytes_);
  std::optional<Dice> dice_;
  std::vector<uint64_t> order_;
  uint64_t chunks_read_ = 0;
  std::vector<uint64_t> pool_;
  size_t next_ = 0;
};

RecordSet::RecordSet(const RecordSettings& settings) : settings_(settings), starts_{0} {
  settings.CheckShards();
  Require(!settings.path_imgrec.empty(), "path_imgrec must name a record file");
  for (std::string& path : ExpandPaths(settings.path_imgrec))
    starts_.push_back(starts_.back() + files_.emplace_back(std::move(path)).size());
  const auto shard_of = [&](uint64_t total) {
    const uint64_t step = Quotient(total, settings.num_parts);
    const uint64_t begin = step * settings.part_index;
    return Span{std::min(total, begin), std::min(total, begin + step)};
  };
  shard_ = shard_of(starts_.back());
  if (settings.path_imgidx.empty()) return;

  Require(files_.size() == 1, "an index serves one record file, not {}", files_.size());
  std::vector<uint64_t> offsets;
  ReadRecordIndex(settings.path_imgidx, [&](std::string_view /*key*/, uint64_t offset) {
    if (offset >= starts_.back()) {
      Fail("{} is past its end; the file is truncated, or this is not its index",
           files_[0].Describe(offset));
    }
    offsets.push_back(offset);
  });
  std::ranges::sort(offsets);
  const Span part = shard_of(offsets.size());
  indexed_.emplace(offsets.data() + part.begin, offsets.data() + part.end);
}

std::unique_ptr<Cursor> RecordSet::Start(uint64_t pass) const {
  Dice dice{static_cast<uint64_t>(settings_.seed),
            static_cast<uint64_t>(settings_.shuffle_chunk_seed), pass};
  if (indexed_) {
    std::vector<uint64_t> positions = *indexed_;
    if (settings_.shuffle) dice.Shuffle(positions);
    return std::make_unique<ListCursor>(std::move(positions));
  }
  if (!settings_.shuffle) return std::make_unique<ScanCursor>(*this, shard_, kMiB, std::nullopt);
  const uint64_t chunk_bytes =
      settings_.shuffle_chunk_size > 0
          ? settings_.shuffle_chunk_size * kMiB
          : std::max(kLeastChunkBytes, (shard_.end - shard_.begin) / kMostChunks);
  return std::make_unique<ScanCursor>(*this, shard_, chunk_bytes, dice);
}

std::unique_ptr<Cursor> RecordSet::StartAll() const {
  return std::make_unique<ScanCursor>(*this, Span{0, starts_.back()}, kMiB, std::nullopt);
}

size_t RecordSet::FileAt(uint64_t position) const {
  return std::ranges::upper_bound(starts_, position) - starts_.begin() - 1;
}

void RecordSet::Scan(Span span, std::vector<uint64_t>& positions) const {
  for (size_t i = FileAt(span.begin); i < files_.size() && starts_[i] < span.end; ++i) {
    const RecordReader& file = files_[i];
    const uint64_t end = std::min(span.end, starts_[i + 1]) - starts_[i];
    uint64_t at = span.begin > starts_[i] ? file.FindRecord(span.begin - starts_[i], end) : 0;
    while (at < end) {
      positions.push_back(starts_[i] + at);
      try {
        at = file.Skip(at);
        // The next span would pass over a damaged first record unawares, so this one lists it.
        if (at >= end && at < file.size() && file.FindRecord(at, at + 1) != at)
          positions.push_back(starts_[i] + at);
      } catch (const Error&) {  // The error comes again when the record is loaded, in its turn.
        at = file.FindRecord(at + 1, end);
      }
    }
  }
}

std::string RecordSet::Read(uint64_t position) const {
  const size_t i = FileAt(position);
  std::string record;
  files_[i].Read(position - starts_[i], record);
  return record;
}

std::string RecordSet::Describe(uint64_t position) const {
  const size_t i = FileAt(position);
  return files_[i].Describe(position - starts_[i]);
}

}  // namespace sennit
