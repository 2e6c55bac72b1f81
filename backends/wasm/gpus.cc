// WebAssembly cannot load a plugin, and so has no GPUs.
#include "base/error.h"
#include "device/device.h"

namespace sennit {

int NumGpus() { return 0; }
std::string WhyNoGpus() { return "this is the WebAssembly build"; }

Device& DeviceFor(Context context) {
  Require(context.is_host(), "there is no {}: {}", context, WhyNoGpus());
  return HostDevice();
}

MemoryPool& PoolFor(Context context) { return DeviceFor(context).pool(); }

}  // namespace sennit
