// mxnet._core: the part of the package that is written in C++.
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/environment.h"
#include "base/limits.h"
#include "base/thread_pool.h"
#include "engine/engine.h"
#include "interpreter.h"
#include "io/files.h"
#include "runtime/features.h"
#include "runtime/random_state.h"

namespace {

sennit::Device& GpuNumbered(int id) { return sennit::DeviceFor({sennit::DeviceType::kGpu, id}); }

}  // namespace

NB_MODULE(_core, m) {
  using namespace sennit;          // NOLINT(google-build-using-namespace)
  using namespace sennit::python;  // NOLINT(google-build-using-namespace)
  // Models that are still referenced at exit are no leak.
  nb::set_leak_warnings(false);
  m.attr("version") = SENNIT_VERSION;
  m.attr("max_rank") = kMaxRank;
  m.attr("max_nesting") = kMaxNesting;
  m.attr("max_nodes") = kMaxNodes;
  m.attr("max_taps") = kMaxTaps;

  BindInterpreter(m);
  BindArrayType(m);
  BindArrays(m);
  BindAutograd(m);
  BindBackends(m);
  BindCustomOperators(m);
  BindDLPack(m);
  BindData(m);
  BindGraphs(m);
  BindDistributed(m);
  BindIterators(m);
  BindKVStore(m);
  BindOperators(m);
  BindProfiler(m);
  BindSwitches(m);
  BindSymbols(m);
  BindSparse(m);
  BindPrecision(m);
  BindPrimitives(m);
  BindUserKernels(m);

  m.def("wait_all", [] { Engine::Get().WaitForAll(); });
  m.def("shut_down", [] { Engine::Get().Shutdown(); });
  m.def("environment_switch", EnvironmentSwitch);
  m.def("features", Features);
  m.def("num_threads", NumThreads);
  m.def("stop_using_thread_pool", StopUsingThreadPool);
  m.def("num_gpus", NumGpus);
  m.def("why_no_gpus", WhyNoGpus);
  m.def("gpu_backend", GpuBackendName);
  m.def("gpu_model", [](int id) { return GpuNumbered(id).model(); });
  m.def("gpu_capability", [](int id) { return GpuNumbered(id).capability(); });
  m.def("gpu_counters", [](int id) { return GpuNumbered(id).counters(); });
  m.def("gpu_link", [](int id, int other) { return GpuNumbered(id).LinkTo(GpuNumbered(other)); });
  m.def("gpu_memory_info", [](int id) {
    const Device::MemoryInfo info = GpuNumbered(id).memory_info();
    return nb::make_tuple(info.free, info.total);
  });
  m.def("memory_usage", [](int type, int id) {
    const MemoryPool::Usage usage = PoolFor(Context::FromNumbers(type, id)).usage();
    return nb::make_tuple(usage.in_use, usage.idle, usage.peak);
  });
  m.def("release_idle_memory", [](nb::handle context) {
    MemoryPool& pool = PoolFor(ContextFrom(context));
    WithoutLock([&] { pool.Trim(); });  // It waits for the streams that use the memory.
  });
  m.def("seed_all", SeedAllDevices);
  m.def("next_worker_seed", NextWorkerSeed);
  m.def("use_own_random_streams", UseOwnRandomStreams);
  m.def("seed_device",
        [](nb::handle context, uint64_t seed) { SeedDevice(ContextFrom(context), seed); });
  m.def("write_atomically", [](const nb::bytes& path, const nb::bytes& contents) {
    WriteAtomically({path.c_str(), path.size()},
                    std::string_view(contents.c_str(), contents.size()));
  });
}
