// Finds the GPU plugin, and through it the GPUs.
#include <filesystem>

#include "base/environment.h"
#include "base/error.h"
#include "base/os_libraries.h"
#include "device/device.h"

namespace sennit {
namespace {

constexpr int kOldestCuda = 13000;  // As cuDriverGetVersion counts.

struct Backend {
  std::string name = "none";
  const GpuPlugin* plugin = nullptr;
  std::string why_none;
};

std::filesystem::path BesideThisLibrary(const char* file_name) {
  return std::filesystem::path(PathOfThisLibrary()).replace_filename(file_name);
}

const GpuPlugin* LoadPlugin(const std::filesystem::path& path, std::string_view advice) {
  void* library = nullptr;
  try {
    library = OpenLibrary(path);
  } catch (const Error& error) {
    Fail("{} cannot be loaded ({}){}", path.string(), error.what(), advice);
  }
  const auto* plugin = static_cast<const GpuPlugin*>(FindInLibrary(library, "sennit_gpu_plugin"));
  Require(plugin != nullptr && plugin->version == GpuPlugin::kVersion,
          "{} was built for another version of Sennit", path.string());
  return plugin;
}

// None of this starts CUDA.
const GpuPlugin* LoadCuda() {
  void* driver = nullptr;
  try {
    driver = OpenLibrary("libcuda.so.1");
  } catch (const Error& error) {
    Fail("NVIDIA's driver is not installed ({})", error.what());
  }
  const auto get_version =
      reinterpret_cast<int (*)(int*)>(FindInLibrary(driver, "cuDriverGetVersion"));
  int version = 0;
  Require(get_version != nullptr && get_version(&version) == 0,
          "libcuda.so.1 does not tell its version, so it is not a working driver");
  Require(version >= kOldestCuda,
          "NVIDIA's driver is too old: it supports CUDA {}.{}, and Sennit needs CUDA 13 "
          "(driver 580 or later)",
          version / 1000, version % 1000 / 10);
  const std::filesystem::path path = BesideThisLibrary("libsennit_cuda.so");
  Require(std::filesystem::exists(path),
          "this Sennit was built without its CUDA plugin; build it where the CUDA 13 toolkit is "
          "installed");
  return LoadPlugin(path, "; get NVIDIA's libraries with: pip install \"sennit[cuda]\"");
}

Backend ChooseBackend() {
  if (EnvironmentText("SENNIT_SIM_GPUS"))
    return {"simulated", LoadPlugin(BesideThisLibrary("libsennit_sim.so"), "")};
  try {
    return {"CUDA", LoadCuda()};
  } catch (const Error& error) {
    return {.why_none = error.what()};
  }
}

const Backend& TheBackend() {
  static const auto* const backend = new Backend(ChooseBackend());
  return *backend;
}

const GpuPlugin::Contents& Opened() {
  static const auto* const contents = [] {
    const Backend& backend = TheBackend();
    if (backend.plugin == nullptr) return new GpuPlugin::Contents{.why_none = backend.why_none};
    auto* opened = new GpuPlugin::Contents(backend.plugin->open());
    if (!opened->gpus.empty()) DenyGpusToChildren();
    return opened;
  }();
  return *contents;
}

[[gnu::noinline]] Device& GpuFor(Context context) {
  if (NumGpus() == 0) Fail("there is no {}: {}", context, WhyNoGpus());
  Require(context.id >= 0 && context.id < NumGpus(), "there is no {}: the last GPU is gpu({})",
          context, NumGpus() - 1);
  RequireGpusAllowed();
  return *Opened().gpus[context.id];
}

}  // namespace

int NumGpus() { return static_cast<int>(Opened().gpus.size()); }
std::string WhyNoGpus() { return Opened().why_none; }
std::string GpuBackendName() { return TheBackend().name; }

Device& DeviceFor(Context context) { return context.is_host() ? HostDevice() : GpuFor(context); }

MemoryPool& PoolFor(Context context) {
  if (context.type == DeviceType::kCpuPinned && !AreGpusDenied() && NumGpus() > 0)
    return *Opened().pinned;
  return DeviceFor(context).pool();
}

}  // namespace sennit
