#include "runtime/random_state.h"

#include <map>
#include <mutex>
#include <random>

#include "base/per_thread.h"

namespace sennit {
namespace {

struct RandomStream {
  RandomKey next;
  uint32_t worker_seeds = 0;  // The number of the next.
};

struct Streams {
  std::mutex mutex;
  // As in MXNet, a program that sets no seed draws the same numbers in each run, but its workers,
  // which also use Python's generators, do not.
  uint64_t seed = 0;
  uint32_t first_worker_seed = std::random_device()();
  std::map<uint64_t, RandomStream> by_device;

  RandomStream& Of(Context context) {
    constexpr uint64_t kSpread = 0x9E3779B97F4A7C15;
    const uint64_t device = 2 * static_cast<uint64_t>(context.id) + (context.is_host() ? 0 : 1);
    const RandomStream start{{seed + device * kSpread, 0}, first_worker_seed};
    return by_device.try_emplace(device, start).first->second;
  }
};

thread_local Streams* own_streams = nullptr;

Streams& CurrentStreams() {
  static auto* const shared = new Streams;
  return own_streams != nullptr ? *own_streams : *shared;
}

}  // namespace

void SeedAllDevices(uint64_t seed) {
  Streams& streams = CurrentStreams();
  const std::scoped_lock lock(streams.mutex);
  streams.seed = seed;
  streams.first_worker_seed = 0;
  streams.by_device.clear();
}

void SeedDevice(Context context, uint64_t seed) {
  Streams& streams = CurrentStreams();
  const std::scoped_lock lock(streams.mutex);
  streams.Of(context) = {{seed, 0}};
}

RandomKey NextRandomKey(Context context) {
  Streams& streams = CurrentStreams();
  const std::scoped_lock lock(streams.mutex);
  RandomKey& next = streams.Of(context).next;
  return {next.seed, next.run++};
}

uint64_t NextWorkerSeed() {
  Streams& streams = CurrentStreams();
  const std::scoped_lock lock(streams.mutex);
  RandomStream& host = streams.Of(Context{});
  std::seed_seq words{static_cast<uint32_t>(host.next.seed),
                      static_cast<uint32_t>(host.next.seed >> 32), host.worker_seeds++};
  return std::mt19937_64(words)();
}

void UseOwnRandomStreams() {
  if (own_streams == nullptr) own_streams = &NewForThisThread<Streams>();
}

}  // namespace sennit
