// What the profiler records.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "device/context.h"

namespace sennit::profiler {

using Clock = std::chrono::steady_clock;

struct Event {
  enum class Kind : uint8_t {
    kCall,  // Nests properly among the calls of its thread.
    kSpan,  // May overlap others, and end on another thread than it began.
    kCounter,
    kMemory,
    kMarker,
  };

  Kind kind;
  std::string category;
  std::string name;
  std::string detail;  // The node of a call, if it has one, or the scope of a marker.
  std::optional<Context> device;
  Clock::time_point start;
  // The nanoseconds that a call or span took, the value of a counter, or the bytes in use.
  int64_t amount = 0;
  int thread = 0;
};

// As "cpu/0" or "gpu/1".
std::string DeviceName(Context device);

// `text` in quotes. Bytes that are not UTF-8 are replaced.
std::string JsonString(std::string_view text);

}  // namespace sennit::profiler
