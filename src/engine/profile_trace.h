// The profiler's trace, in the JSON of Chrome's Trace Event Format.
#pragma once

#include <cstdint>
#include <deque>
#include <set>
#include <string>

#include "engine/profile_event.h"

namespace sennit::profiler {

// A file that grows, and is complete JSON after each addition. Not thread-safe.
class TraceFile {
 public:
  explicit TraceFile(std::string path) : path_(std::move(path)) {}

  const std::string& path() const { return path_; }

  // Starts the file anew unless it is as the last call left it. After an error, the same events
  // may be offered again.
  void Append(const std::deque<Event>& events);

 private:
  std::string path_;
  uint64_t size_ = 0;     // As the last call left it.
  uint64_t spans_ = 0;    // Each needs a number of its own.
  std::set<int> tracks_;  // Those that have been named.
};

}  // namespace sennit::profiler
