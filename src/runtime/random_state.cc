#include "runtime/random_state.h"

#include <map>
#include <mutex>
#include <random>

namespace sennit {
namespace {

struct Streams {
  std::mutex mutex;
  uint64_t seed = std::random_device()();
  std::map<uint64_t, RandomKey> next_keys;  // By device number.
};

Streams& TheStreams() {
  static auto* const streams = new Streams;
  return *streams;
}

uint64_t DeviceNumber(Context context) {
  return 2 * static_cast<uint64_t>(context.id) + (context.is_host() ? 0 : 1);
}

}  // namespace

void SeedAllDevices(uint64_t seed) {
  Streams& streams = TheStreams();
  const std::scoped_lock lock(streams.mutex);
  streams.seed = seed;
  streams.next_keys.clear();
}

void SeedDevice(Context context, uint64_t seed) {
  Streams& streams = TheStreams();
  const std::scoped_lock lock(streams.mutex);
  streams.next_keys[DeviceNumber(context)] = {seed, 0};
}

RandomKey NextRandomKey(Context context) {
  constexpr uint64_t kSpread = 0x9E3779B97F4A7C15;
  Streams& streams = TheStreams();
  const uint64_t device = DeviceNumber(context);
  const std::scoped_lock lock(streams.mutex);
  RandomKey& next =
      streams.next_keys.try_emplace(device, RandomKey{streams.seed + device * kSpread, 0})
          .first->second;
  return {next.seed, next.run++};
}

}  // namespace sennit
