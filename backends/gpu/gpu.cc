#include "gpu/gpu.h"

#include <algorithm>

#include "base/environment.h"
#include "base/error.h"
#include "gpu/graphs.h"
#include "gpu/pinned.h"
#include "gpu/provider.h"

namespace sennit::gpu {
namespace {

// Pageable memory passes through pinned blocks of at most this size.
constexpr size_t kStagingBytes = size_t{4} << 20;

thread_local Gpu* current = nullptr;
thread_local bool is_capturing = false;

// Results cross between GPUs without the host looking, so the first fault condemns them all.
std::atomic<const std::string*> first_fault = nullptr;

class DriverStream final : public Stream {
 public:
  DriverStream(Gpu& gpu, bool is_urgent) : gpu_(gpu), is_urgent_(is_urgent) {}

  // Made on first use, since it needs a context on the GPU.
  void* native() override {
    if (void* known = native_) return known;
    RequireGpusAllowed();
    const std::scoped_lock lock(mutex_);
    if (native_ == nullptr) native_ = gpu_.Call(&Driver::NewStream, is_urgent_);
    return native_;
  }

 private:
  Event Record() override {
    gpu_.Count(Gpu::Counter::kEvents);
    return gpu_.Call(&Driver::Record, native());
  }
  void Wait(const Event& event) override {
    gpu_.Count(Gpu::Counter::kStreamWaits);
    gpu_.Call(&Driver::Wait, native(), event);
  }
  bool IsDone(const Event& event) override { return gpu_.Call(&Driver::IsDone, event); }
  void Block(const Event& event) override {
    gpu_.Count(Gpu::Counter::kHostWaits);
    gpu_.Call(&Driver::Block, event);
  }

  Gpu& gpu_;
  bool is_urgent_;
  std::mutex mutex_;
  std::atomic<void*> native_ = nullptr;
};

Gpu::Options OptionsFromEnvironment() {
  const std::string pool = EnvironmentText("MXNET_GPU_MEM_POOL_TYPE").value_or("Naive");
  Require(pool == "Naive" || pool == "Round" || pool == "Unpooled",
          "MXNET_GPU_MEM_POOL_TYPE must be Naive, Round or Unpooled, not '{}'", pool);
  return {.keeps_idle_memory = pool != "Unpooled",
          .reserved_percent = static_cast<int>(
              EnvironmentInteger("MXNET_GPU_MEM_POOL_RESERVE", 0, 100).value_or(5)),
          .uses_links = EnvironmentSwitch("MXNET_ENABLE_GPU_P2P", true),
          .uses_graphs = !IsDisabled("graphs")};
}

}  // namespace

GpuPlugin::Contents OpenGpus(std::vector<std::unique_ptr<Driver>> drivers) {
  const Gpu::Options options = OptionsFromEnvironment();
  RegisterProvider();
  auto* const pinned = new PinnedMemory;
  GpuPlugin::Contents contents{.pinned = &pinned->pool()};
  for (std::unique_ptr<Driver>& driver : drivers) {
    const auto id = static_cast<int>(contents.gpus.size());
    contents.gpus.push_back(std::make_unique<Gpu>(id, std::move(driver), *pinned, options));
  }
  pinned->SetFallback(static_cast<Gpu&>(*contents.gpus.front()));
  return contents;
}

Gpu::Scope::Scope(Gpu& gpu) : outer_(current) {
  gpu.Call(&Driver::Enter);
  current = &gpu;
}

Gpu::Scope::~Scope() { std::exchange(current, outer_)->driver_->Leave(); }

Gpu::Gpu(int id, std::unique_ptr<Driver> driver, PinnedMemory& pinned, Options options)
    : Device({DeviceType::kGpu, id}, options.keeps_idle_memory),
      driver_(std::move(driver)),
      pinned_(pinned),
      options_(options) {
  // Other GPUs wait for the kernels of the communication stream, so those go first.
  for (size_t kind = 0; kind < streams_.size(); ++kind) {
    streams_[kind] = std::make_unique<DriverStream>(
        *this, static_cast<StreamKind>(kind) == StreamKind::kCommunication);
  }
}

Gpu& Gpu::Current() {
  Require(current != nullptr, "a GPU's kernel was started outside a plan");
  return *current;
}

void Gpu::RequireSound() {
  RequireGpusAllowed();
  if (const std::string* fault = first_fault) throw Error(*fault);
}

void Gpu::FailForGood(const Fault& fault) const {
  auto message = std::make_unique<const std::string>(fmt::format(
      "{} has failed, and this process can use no GPU any more: {}. The cause may be an "
      "earlier operation; MXNET_ENGINE_TYPE=NaiveEngine stops at it",
      context(), fault.what()));
  const std::string* none = nullptr;
  if (first_fault.compare_exchange_strong(none, message.get())) std::ignore = message.release();
  throw Error(*first_fault.load());
}

Stream* Gpu::stream(StreamKind kind) {
  return kind == StreamKind::kNone ? nullptr : streams_[static_cast<size_t>(kind)].get();
}

Stream& Gpu::current_stream() {
  Stream* const held = held_stream();
  return held != nullptr ? *held : *stream(StreamKind::kCompute);
}

Kernel Gpu::Make(const KernelRequest& request, FunctionRef<Kernel()> make) {
  const StreamScope streams(std::array{stream(StreamKind::kCompute)});
  const Scope scope(*this);
  Kernel kernel = driver_->Adapt(make(), request);
  kernel.run = [this, run = std::move(kernel.run)](const KernelArgs& args) {
    const Scope running(*this);
    run(args);
  };
  if (kernel.packing) {
    kernel.packing->pack = [this, pack = std::move(kernel.packing->pack)](const std::byte* plain,
                                                                          std::byte* packed) {
      const Scope running(*this);
      pack(plain, packed);
    };
  }
  return kernel;
}

void Gpu::Launch(const Code& code, Grid grid, std::span<const std::byte> kernel) {
  Call(&Driver::Launch, compute_stream(), code, grid, kernel);
}

void Gpu::ForbidReplay() {
  Require(!is_capturing, "a graph cannot hold this kernel");
  current_stream().Mark();
}

Driver::Graph Gpu::Capture(FunctionRef<void()> start_kernels) {
  Stream& captured = current_stream();
  captured.Seal();  // An event that another thread recorded now would become part of the graph.
  Call(&Driver::BeginCapture, captured.native());
  is_capturing = true;
  bool is_whole = true;
  try {
    start_kernels();
  } catch (const std::exception&) {
    is_whole = false;  // If the capture is not to blame, the plain run raises it again.
  }
  is_capturing = false;
  Driver::Graph graph = Call(&Driver::EndCapture, captured.native());
  if (!is_whole || !graph) return nullptr;
  Count(Counter::kCaptures);
  return graph;
}

std::unique_ptr<Replays> Gpu::NewReplays() {
  return options_.uses_graphs ? std::make_unique<Graphs>(*this) : nullptr;
}

void Gpu::Synchronize() {
  ForbidReplay();
  current_stream().Finish(current_stream().position());
}

void Gpu::CopyWithin(void* to, const void* from, size_t bytes) {
  if (bytes > 0) Call(&Driver::Copy, compute_stream(), Driver::Direction::kWithin, to, from, bytes);
}

void Gpu::CopyFromPinned(void* to, const void* from, size_t bytes) {
  ForbidReplay();
  if (bytes > 0)
    Call(&Driver::Copy, compute_stream(), Driver::Direction::kFromHost, to, from, bytes);
}

void Gpu::CopyToPinned(void* to, const void* from, size_t bytes) {
  ForbidReplay();
  if (bytes > 0) Call(&Driver::Copy, compute_stream(), Driver::Direction::kToHost, to, from, bytes);
}

void Gpu::CopyFromHost(void* to, const void* from, size_t bytes) {
  ForbidReplay();
  for (size_t done = 0; done < bytes; done += kStagingBytes) {
    const size_t part = std::min(kStagingBytes, bytes - done);
    Block staging = pinned_.pool().Allocate(part);
    std::copy_n(static_cast<const std::byte*>(from) + done, part, staging.data());
    CopyFromPinned(static_cast<std::byte*>(to) + done, staging.data(), part);
    Count(Counter::kStagedCopies);
    Fences copied;
    copied.Add(current_stream().Mark());
    staging.ReleaseAfter(copied);
  }
}

void Gpu::CopyToHost(void* to, const void* from, size_t bytes) {
  ForbidReplay();
  for (size_t done = 0; done < bytes; done += kStagingBytes) {
    const size_t part = std::min(kStagingBytes, bytes - done);
    Block staging = pinned_.pool().Allocate(part);
    CopyToPinned(staging.data(), static_cast<const std::byte*>(from) + done, part);
    Count(Counter::kStagedCopies);
    Synchronize();
    std::copy_n(staging.data(), part, static_cast<std::byte*>(to) + done);
    staging.ReleaseAfter({});
  }
}

void Gpu::CopyBetween(Device& to_device, void* to, Device& from_device, const void* from,
                      size_t bytes) {
  if (bytes == 0) return;
  auto& target = static_cast<Gpu&>(to_device);
  auto& source = static_cast<Gpu&>(from_device);
  Gpu& other = &target == this ? source : target;
  {
    const std::scoped_lock lock(links_mutex_);
    if (!links_.contains(&other)) {
      const bool is_linked = LinkTo(other) > 0;
      if (is_linked) {
        Call(&Driver::Connect, other.driver());
        other.Call(&Driver::Connect, driver());
      }
      links_[&other] = is_linked;
    }
    Count(links_[&other] ? Counter::kLinkedCopies : Counter::kUnlinkedCopies);
  }
  Call(&Driver::CopyBetween, compute_stream(), target.driver(), to, source.driver(), from, bytes);
}

int Gpu::LinkTo(Device& other) {
  if (other.is_host() || &other == this || !options_.uses_links) return 0;
  return Call(&Driver::LinkTo, static_cast<Gpu&>(other).driver());
}

void* Gpu::Obtain(size_t bytes) {
  pinned_.NoteInUse(*this);
  Count(Counter::kAllocations);
  return Call(&Driver::Allocate, bytes);
}

void Gpu::Return(void* memory, size_t /*bytes*/) { driver_->Free(memory); }

// Giving memory back stalls the GPU, so a quarter of it may lie idle whatever has been in use.
bool Gpu::WantsIdleBack(const MemoryUsage& usage, size_t bytes) {
  const auto [free, total] = memory_info();
  return free < bytes + total / 100 * options_.reserved_percent ||
         (usage.idle > total / 4 && usage.idle > 2 * usage.peak);
}

Device::MemoryInfo Gpu::memory_info() { return Call(&Driver::MemoryInfo); }
std::string Gpu::model() { return Call(&Driver::Model); }
int Gpu::capability() { return Call(&Driver::Capability); }

std::map<std::string, uint64_t> Gpu::counters() {
  constexpr auto kNames =
      std::to_array({"events", "stream_waits", "host_waits", "allocations", "captures", "replays",
                     "staged_copies", "linked_copies", "unlinked_copies"});
  static_assert(kNames.size() == static_cast<size_t>(Counter::kEnd));
  std::map<std::string, uint64_t> named;
  for (size_t i = 0; i < kNames.size(); ++i) named[kNames[i]] = counters_[i];
  return named;
}

}  // namespace sennit::gpu
