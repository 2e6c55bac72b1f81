#include "device/device.h"

#include <cstring>

#include "base/environment.h"
#include "base/os_memory.h"
#include "base/os_process.h"
#include "base/thread_pool.h"
#include "device/observer.h"

namespace sennit {
namespace {

class Host final : public Device {
 public:
  Host() : Device(Context{}, !IsDisabled("pool")) {}

  void CopyFromHost(void* to, const void* from, size_t bytes) override {
    CopyWithin(to, from, bytes);
  }
  void CopyToHost(void* to, const void* from, size_t bytes) override {
    CopyWithin(to, from, bytes);
  }
  void CopyWithin(void* to, const void* from, size_t bytes) override {
    constexpr int64_t kGrainBytes = 1 << 18;
    ParallelFor(static_cast<int64_t>(bytes), kGrainBytes, [&](int64_t begin, int64_t end) {
      std::memcpy(static_cast<char*>(to) + begin, static_cast<const char*>(from) + begin,
                  end - begin);
    });
  }
  void Synchronize() override {}

 private:
  static constexpr size_t kHugePage = size_t{2} << 20;

  void* Obtain(size_t bytes) override {
    const bool huge = bytes >= kHugePage;
    void* memory = AllocateAligned(bytes, huge ? kHugePage : kAlignment);
    if (memory == nullptr) return nullptr;
    // Fewer page faults and TLB misses. But the pool's rounding may leave the last page of a larger
    // block almost empty, and a huge page is resident whole.
    if (huge) PreferHugePages(memory, bytes > 4 * kHugePage ? bytes - kHugePage : bytes);
    return memory;
  }
  void Return(void* memory, size_t bytes) override {
    if (bytes >= kHugePage) DiscardPages(memory, bytes);  // malloc may keep the pages.
    FreeAligned(memory);
  }
  // What an earlier phase of the program left should not add to a new peak. Those are rare, so a
  // steady loop keeps all of its blocks.
  bool WantsIdleBack(const MemoryUsage& usage, size_t bytes) override {
    const size_t needed = usage.in_use + bytes;
    if (needed <= usage.peak) return usage.idle + needed > 2 * usage.peak;
    return usage.idle > (bytes >= kHugePage ? needed / 32 : needed);
  }
};

void LockHostPool() { HostDevice().pool().mutex().lock(); }
void UnlockHostPool() { HostDevice().pool().mutex().unlock(); }

// A fork prepares in the reverse order of registration. Registering at load puts this after the
// engine's handler, which waits for tasks that still allocate.
[[maybe_unused]] const bool kForkHandlers =
    AddForkHandlers({LockHostPool, UnlockHostPool, UnlockHostPool});

}  // namespace

Device& HostDevice() {
  static auto* const host = new Host;
  return *host;
}

Stream* Device::held_stream() {
  for (Stream* held : StreamScope::Current()) {
    for (int kind = 0; kind < static_cast<int>(StreamKind::kNone); ++kind) {
      if (held == stream(static_cast<StreamKind>(kind))) return held;
    }
  }
  return nullptr;
}

void Device::CopyBetween(Device& to_device, void* to, Device& from_device, const void* from,
                         size_t bytes) {
  const Block staging = HostDevice().pool().Allocate(bytes);
  from_device.CopyToHost(staging.data(), from, bytes);
  to_device.CopyFromHost(to, staging.data(), bytes);
}

void CopyBytes(Device& to_device, void* to, Device& from_device, const void* from, size_t bytes,
               bool is_pinned) {
  using Clock = std::chrono::steady_clock;
  const bool target_copies =
      from_device.is_host() || (!to_device.is_host() && to_device.held_stream() != nullptr);
  Device& copier = target_copies ? to_device : from_device;
  DeviceObserver* const observer = device_observer.load(std::memory_order_acquire);
  if (observer != nullptr) copier.Synchronize();
  const Clock::time_point start = observer != nullptr ? Clock::now() : Clock::time_point();
  if (&to_device == &from_device) {
    copier.CopyWithin(to, from, bytes);
  } else if (from_device.is_host()) {
    is_pinned ? copier.CopyFromPinned(to, from, bytes) : copier.CopyFromHost(to, from, bytes);
  } else if (to_device.is_host()) {
    is_pinned ? copier.CopyToPinned(to, from, bytes) : copier.CopyToHost(to, from, bytes);
  } else {
    copier.CopyBetween(to_device, to, from_device, from, bytes);
  }
  if (observer == nullptr) return;
  copier.Synchronize();
  observer->Copied(to_device, from_device, start);
}

}  // namespace sennit
