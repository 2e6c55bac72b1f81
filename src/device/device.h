// The table of devices, and what each must provide.
#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "device/context.h"
#include "device/memory_pool.h"

namespace sennit {

// Only the device's own kernels and copies may follow a pointer to its memory. They may run
// after the call that starts them has returned, but do so in order.
class Device : private MemorySource {
 public:
  explicit Device(Context context) : context_(context), pool_(*this) {}

  Context context() const { return context_; }
  bool is_host() const { return context_.is_host(); }
  MemoryPool& pool() { return pool_; }

  // Host memory must stay valid until Synchronize returns.
  virtual void CopyFromHost(void* to, const void* from, size_t bytes) = 0;
  virtual void CopyToHost(void* to, const void* from, size_t bytes) = 0;
  virtual void CopyWithin(void* to, const void* from, size_t bytes) = 0;

  // Waits for the work started so far, and throws its first error.
  virtual void Synchronize() = 0;

 private:
  Context context_;
  MemoryPool pool_;
};

// All host contexts share one device. Devices live as long as the process.
Device& HostDevice();
Device& DeviceFor(Context context);
int NumGpus();

// Copies between any two devices, and returns once the copy is complete.
void CopyBytes(Device& to_device, void* to, Device& from_device, const void* from, size_t bytes);

// A GPU backend is a shared library beside libmxnet.so that exports a `GpuPlugin` under the
// name `sennit_gpu_plugin`. It uses C++ interfaces, so the versions must match exactly.
struct GpuPlugin {
  static constexpr int kVersion = 1;
  int version;
  // Registers the backend's kernels and returns its devices, in the order of their numbers.
  std::vector<std::unique_ptr<Device>> (*open)();
};

}  // namespace sennit
