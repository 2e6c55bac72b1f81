// One shard of some record files, and the order of its records.
#pragma once

#include <deque>

#include "data/dataset.h"
#include "io/recordio.h"

namespace sennit {

struct RecordSettings : ShardSettings {
  std::string path_imgrec, path_imgidx;
  bool shuffle;
  int64_t seed, shuffle_chunk_size, shuffle_chunk_seed;

  void DeclareOrder(Schema& s) {
    DeclareShards(s);
    s.Optional("shuffle", shuffle, "False", "Whether each epoch has a new order.");
    s.Optional("seed", seed, "0", "The seed of the order and of the random changes.");
    s.Optional("shuffle_chunk_size", shuffle_chunk_size, "0",
               "Without an index, the MiB that are read in a row when shuffling; 0 chooses.")
        .Within(0, 1 << 20);
    s.Optional("shuffle_chunk_seed", shuffle_chunk_seed, "0", "A further seed of the order.");
  }
};

// A position is an offset in the files, as if they were one.
class RecordSet {
 public:
  explicit RecordSet(const RecordSettings& settings);

  std::unique_ptr<Cursor> Start(uint64_t pass) const;
  // Every record of every shard, in the files' order.
  std::unique_ptr<Cursor> StartAll() const;

  std::string Read(uint64_t position) const;
  std::string Describe(uint64_t position) const;

 private:
  class ScanCursor;
  struct Span {
    uint64_t begin, end;
  };

  size_t FileAt(uint64_t position) const;
  // Appends the records that start within a span.
  void Scan(Span span, std::vector<uint64_t>& positions) const;

  RecordSettings settings_;
  std::deque<RecordReader> files_;
  std::vector<uint64_t> starts_;  // Of each file, and then the end.
  Span shard_{};
  std::optional<std::vector<uint64_t>> indexed_;  // The shard's records, if there is an index.
};

}  // namespace sennit
