// Simulated GPUs, for tests. They run the portable kernels, but are as awkward as real ones: the
// host cannot follow their pointers, work happens only when it is waited for, and memory is finite.
#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>

#include "base/environment.h"
#include "device/device.h"
#include "prim/primitive.h"

namespace sennit {
namespace {

// A device's addresses carry its number in bits that no valid address has set.
constexpr int kTagShift = 48;
constexpr int kMaxGpus = 15;
constexpr int kPoison = 0xFF;  // NaN in every floating-point type.

class SimulatedGpu final : public Device {
 public:
  SimulatedGpu(int id, size_t capacity)
      : Device({DeviceType::kGpu, id}),
        tag_(static_cast<uintptr_t>(id + 1) << kTagShift),
        capacity_(capacity) {}

  void CopyFromHost(void* to, const void* from, size_t bytes) override {
    LaunchCopy(Resolve(to), from, bytes);
  }
  void CopyToHost(void* to, const void* from, size_t bytes) override {
    LaunchCopy(to, Resolve(from), bytes);
  }
  void CopyWithin(void* to, const void* from, size_t bytes) override {
    LaunchCopy(Resolve(to), Resolve(from), bytes);
  }

  void Synchronize() override {
    for (const std::function<void()>& work : std::exchange(Stream(), {})) work();
  }

  void Launch(std::function<void()> work) const { Stream().push_back(std::move(work)); }

  std::byte* Resolve(const void* address) const {
    const auto bits = reinterpret_cast<uintptr_t>(address);
    Require(bits >> kTagShift == tag_ >> kTagShift, "{} was given memory that is not its own",
            context());
    return reinterpret_cast<std::byte*>(bits ^ tag_);  // NOLINT(performance-no-int-to-ptr)
  }

 private:
  std::vector<std::function<void()>>& Stream() const {
    thread_local std::array<std::vector<std::function<void()>>, kMaxGpus> streams;
    return streams[context().id];
  }

  void LaunchCopy(void* to, const void* from, size_t bytes) const {
    if (bytes > 0) Launch([=] { std::memcpy(to, from, bytes); });
  }

  void* Obtain(size_t bytes) override {
    void* memory = nullptr;
    if (used_.fetch_add(bytes) + bytes > capacity_ ||
        posix_memalign(&memory, kAlignment, bytes) != 0) {
      used_ -= bytes;
      return nullptr;
    }
    std::memset(memory, kPoison, bytes);
    return reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(memory) |
                                   tag_);  // NOLINT(performance-no-int-to-ptr)
  }

  void Return(void* memory, size_t bytes) override {
    std::free(Resolve(memory));
    used_ -= bytes;
  }

  uintptr_t tag_;
  size_t capacity_;
  std::atomic<size_t> used_ = 0;
};

std::optional<Kernel> Provide(const KernelRequest& request) {
  const auto& gpu = static_cast<const SimulatedGpu&>(request.device);
  const auto portable =
      std::make_shared<const Kernel>(request.primitive.PortableKernel(request.signature));
  Kernel kernel = *portable;
  kernel.run = [&gpu, portable, specs = request.signature.outputs](const KernelArgs& args) {
    const auto resolve = [&](std::span<std::byte* const> addresses) {
      std::vector<std::byte*> resolved;
      for (const std::byte* address : addresses) resolved.push_back(gpu.Resolve(address));
      return resolved;
    };
    std::byte* scratch = portable->scratch_bytes > 0 ? gpu.Resolve(args.scratch) : nullptr;
    gpu.Launch([=, inputs = resolve(args.inputs), outputs = resolve(args.outputs),
                settings = args.settings] {
      for (size_t i = 0; i < outputs.size(); ++i) {
        if (std::ranges::count(inputs, outputs[i]) == 0)
          std::memset(outputs[i], kPoison, specs[i].bytes());
      }
      portable->run({inputs, outputs, scratch, settings});
    });
  };
  if (kernel.packing) {
    kernel.packing->pack = [&gpu, pack = kernel.packing->pack](const std::byte* plain,
                                                               std::byte* packed) {
      gpu.Launch([pack, from = gpu.Resolve(plain), to = gpu.Resolve(packed)] { pack(from, to); });
    };
  }
  return kernel;
}

std::vector<std::unique_ptr<Device>> Open() {
  constexpr int64_t kDefaultMebibytes = 4096;
  const int64_t count = EnvironmentInteger("SENNIT_SIM_GPUS", 0, kMaxGpus).value_or(0);
  const int64_t mebibytes =
      EnvironmentInteger("SENNIT_SIM_GPU_MEMORY", 1, 1 << 30).value_or(kDefaultMebibytes);
  RegisterKernelProvider(DeviceType::kGpu, Provide);
  std::vector<std::unique_ptr<Device>> gpus;
  for (int id = 0; id < count; ++id)
    gpus.push_back(std::make_unique<SimulatedGpu>(id, mebibytes << 20));
  return gpus;
}

}  // namespace
}  // namespace sennit

extern "C" const sennit::GpuPlugin sennit_gpu_plugin{sennit::GpuPlugin::kVersion, sennit::Open};
