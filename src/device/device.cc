#include "device/device.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "base/environment.h"
#include "base/error.h"
#include "base/thread_pool.h"
#include "device/observer.h"

namespace sennit {
namespace {

class Host final : public Device {
 public:
  Host() : Device(Context{}) {}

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
    void* memory = nullptr;
    const bool huge = bytes >= kHugePage;
    if (posix_memalign(&memory, huge ? kHugePage : kAlignment, bytes) != 0) return nullptr;
    if (huge) madvise(memory, bytes, MADV_HUGEPAGE);  // Fewer page faults and TLB misses.
    return memory;
  }
  void Return(void* memory, size_t /*bytes*/) override { std::free(memory); }
};

std::vector<std::unique_ptr<Device>> OpenPlugin(const char* file_name) {
  Dl_info self;
  Require(dladdr(reinterpret_cast<void*>(&NumGpus), &self) != 0, "cannot locate libmxnet.so");
  const auto path = std::filesystem::path(self.dli_fname).replace_filename(file_name);
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) Fail("cannot load a GPU backend: {}", dlerror());
  const auto* plugin = static_cast<const GpuPlugin*>(dlsym(library, "sennit_gpu_plugin"));
  Require(plugin != nullptr && plugin->version == GpuPlugin::kVersion,
          "{} was built for another version of Sennit", path.string());
  return plugin->open();
}

const std::vector<std::unique_ptr<Device>>& Gpus() {
  static const auto* const gpus = [] {
    const bool simulated = EnvironmentText("SENNIT_SIM_GPUS").has_value();
    using Devices = std::vector<std::unique_ptr<Device>>;
    return new Devices(simulated ? OpenPlugin("libsennit_sim.so") : Devices());
  }();
  return *gpus;
}

void LockHostPool() { HostDevice().pool().mutex().lock(); }
void UnlockHostPool() { HostDevice().pool().mutex().unlock(); }

// A fork prepares in the reverse order of registration. Registering at load puts this after the
// engine's handler, which waits for tasks that still allocate.
[[maybe_unused]] const int kForkHandlers =
    pthread_atfork(LockHostPool, UnlockHostPool, UnlockHostPool);

}  // namespace

Device& HostDevice() {
  static auto* const host = new Host;
  return *host;
}

Device& DeviceFor(Context context) {
  if (context.is_host()) return HostDevice();
  Require(context.id < NumGpus(), "there is no {}: Sennit found {} GPUs", context, NumGpus());
  return *Gpus()[context.id];
}

int NumGpus() { return static_cast<int>(Gpus().size()); }

void CopyBytes(Device& to_device, void* to, Device& from_device, const void* from, size_t bytes) {
  using Clock = std::chrono::steady_clock;
  DeviceObserver* const observer = device_observer.load(std::memory_order_acquire);
  const Clock::time_point start = observer != nullptr ? Clock::now() : Clock::time_point();
  if (&to_device == &from_device) {
    to_device.CopyWithin(to, from, bytes);
    to_device.Synchronize();
  } else if (from_device.is_host()) {
    to_device.CopyFromHost(to, from, bytes);
    to_device.Synchronize();
  } else if (to_device.is_host()) {
    from_device.CopyToHost(to, from, bytes);
    from_device.Synchronize();
  } else {
    const Block staging = HostDevice().pool().Allocate(bytes);
    CopyBytes(HostDevice(), staging.data(), from_device, from, bytes);
    CopyBytes(to_device, to, HostDevice(), staging.data(), bytes);
    return;
  }
  if (observer != nullptr) observer->Copied(to_device, from_device, start);
}

}  // namespace sennit
