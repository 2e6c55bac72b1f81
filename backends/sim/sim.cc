// Simulated GPUs, for tests. They run our GPU kernels, and are more awkward than real ones: the
// host cannot follow their pointers, work is late and out of order, and memory is finite.
#include "sim/sim.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <sstream>

#include "base/environment.h"
#include "gpu/gpu.h"
#include "gpu/provider.h"
#include "prim/convolution.h"
#include "prim/matmul.h"
#include "sim/machine.h"

namespace sennit::gpu {
namespace {

// A device's addresses carry its number in bits that no valid address has set.
constexpr int kTagShift = 48;
constexpr int kMaxGpus = 16;

// The memory of the step whose kernel this thread is starting. Its addresses have been resolved.
thread_local std::shared_ptr<const Machine::Ranges> step_ranges;

class StepScope {
 public:
  explicit StepScope(Machine::Ranges ranges) {
    std::erase_if(ranges, [](std::span<const std::byte> range) { return range.empty(); });
    outer_ = std::exchange(step_ranges, std::make_shared<const Machine::Ranges>(std::move(ranges)));
  }
  StepScope(const StepScope&) = delete;
  ~StepScope() { step_ranges = std::move(outer_); }

 private:
  std::shared_ptr<const Machine::Ranges> outer_;
};

struct Settings {
  size_t capacity;
  std::vector<int> links;  // To each GPU.
  uint32_t seed;
  int64_t refuse_every;  // Of the allocations; 0 for none.
  bool drops_waits;
};

class SimulatedDriver final : public Driver {
 public:
  SimulatedDriver(Machine& machine, int id, Settings settings)
      : machine_(machine), id_(id), settings_(std::move(settings)), launches_(settings_.seed) {}

  std::string Model() override { return "simulated GPU"; }
  int Capability() override { return 0; }
  int LinkTo(Driver& other) override { return settings_.links[Of(other).id_]; }
  void Connect(Driver& other) override { Require(LinkTo(other) > 0, "the GPUs have no link"); }
  void Enter() override {}
  void Leave() noexcept override {}

  void* Allocate(size_t bytes) override {
    if (settings_.refuse_every > 0 && ++allocations_ % settings_.refuse_every == 0) return nullptr;
    std::byte* const memory = machine_.Allocate(id_, bytes, settings_.capacity);
    return memory != nullptr ? FlipTag(memory) : nullptr;
  }
  void* AllocatePinned(size_t bytes) override {
    return machine_.Allocate(Machine::kHost, bytes, SIZE_MAX);
  }
  void Free(void* memory) noexcept override { machine_.Free(FlipTag(memory)); }
  void FreePinned(void* memory) noexcept override {
    machine_.Free(static_cast<std::byte*>(memory));
  }
  Device::MemoryInfo MemoryInfo() override {
    return {settings_.capacity - machine_.BytesOf(id_), settings_.capacity};
  }

  void* NewStream(bool /*is_urgent*/) override { return machine_.NewQueue(); }
  Event Record(void* stream) override {
    return std::make_shared<Machine::Point>(machine_.End(QueueOf(stream)));
  }
  void Wait(void* stream, const Event& event) override {
    if (!settings_.drops_waits) machine_.Add(QueueOf(stream), {.awaited = PointOf(event)});
  }
  bool IsDone(const Event& event) override { return machine_.IsDone(PointOf(event)); }
  void Block(const Event& event) override { machine_.RunUntil(PointOf(event)); }

  void Copy(void* stream, Direction direction, void* to, const void* from, size_t bytes) override {
    AddCopy(stream, direction == Direction::kToHost ? Pinned(to, bytes) : Resolve(to, bytes),
            direction == Direction::kFromHost ? Pinned(from, bytes) : Resolve(from, bytes), bytes);
  }
  void CopyBetween(void* stream, Driver& target, void* to, Driver& source, const void* from,
                   size_t bytes) override {
    AddCopy(stream, Of(target).Resolve(to, bytes), Of(source).Resolve(from, bytes), bytes);
  }
  void Launch(void* stream, const Code& code, Grid grid,
              std::span<const std::byte> kernel) override {
    AddKernel(stream, [&code, grid, bytes = std::vector(kernel.begin(), kernel.end()),
                       shuffle = ++launches_ * 2654435761U] {
      code.simulate(bytes.data(), grid.count, grid.threads, shuffle);
    });
  }

  void BeginCapture(void* stream) override { machine_.BeginRecording(QueueOf(stream)); }
  Graph EndCapture(void* stream) override {
    return std::make_shared<Machine::Recording>(machine_.EndRecording(QueueOf(stream)));
  }
  void Replay(void* stream, const Graph& graph) override {
    for (const auto& operation : *static_cast<const Machine::Recording*>(graph.get()))
      machine_.Add(QueueOf(stream), operation);
  }

  Kernel Adapt(Kernel kernel, const KernelRequest& request) override;

  static SimulatedDriver& Of(Driver& driver) { return static_cast<SimulatedDriver&>(driver); }

  void AddKernel(void* stream, std::function<void()> run) {
    Require(step_ranges != nullptr, "a simulated kernel was started outside a plan's step");
    machine_.Add(QueueOf(stream), {std::move(run), step_ranges});
  }

 private:
  static Machine::Queue& QueueOf(void* stream) { return *static_cast<Machine::Queue*>(stream); }
  static Machine::Point PointOf(const Event& event) {
    return *static_cast<const Machine::Point*>(event.get());
  }

  std::byte* FlipTag(const void* address) const {
    const uintptr_t tag = static_cast<uintptr_t>(id_ + 1) << kTagShift;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<std::byte*>(reinterpret_cast<uintptr_t>(address) ^ tag);
  }

  std::byte* Resolve(const void* address, size_t bytes) const {
    const bool is_resolved = step_ranges && reinterpret_cast<uintptr_t>(address) >> kTagShift == 0;
    std::byte* const memory =
        is_resolved ? static_cast<std::byte*>(const_cast<void*>(address)) : FlipTag(address);
    Require(bytes == 0 || machine_.Owns(id_, {memory, bytes}),
            "gpu({}) was given memory that is not its own", id_);
    const auto covers = [&](std::span<const std::byte> range) {
      return range.data() <= memory && memory + bytes <= range.data() + range.size();
    };
    Require(!is_resolved || std::ranges::any_of(*step_ranges, covers),
            "a kernel copied memory that is not its step's");
    return memory;
  }

  std::byte* Pinned(const void* address, size_t bytes) const {
    auto* const memory = static_cast<std::byte*>(const_cast<void*>(address));
    Require(machine_.Owns(Machine::kHost, {memory, bytes}), "a stream was given pageable memory");
    return memory;
  }

  void AddCopy(void* stream, std::byte* to, const std::byte* from, size_t bytes) {
    machine_.Add(
        QueueOf(stream),
        {[=] { std::memcpy(to, from, bytes); },
         std::make_shared<const Machine::Ranges>(Machine::Ranges{{to, bytes}, {from, bytes}})});
  }

  Machine& machine_;
  int id_;
  Settings settings_;
  std::atomic<uint32_t> launches_;
  std::atomic<int64_t> allocations_ = 0;
};

// Outputs and scratch are poisoned first, so neither a kernel nor the memory's last user can rely
// on what they held.
Kernel SimulatedDriver::Adapt(Kernel kernel, const KernelRequest& request) {
  std::vector<size_t> sizes;
  for (const ArraySpec& input : request.signature.inputs) sizes.push_back(input.bytes());
  for (const ArraySpec& output : request.signature.outputs) sizes.push_back(output.bytes());
  sizes.push_back(kernel.scratch_bytes);
  if (const auto weights = request.primitive.WeightInput(); weights && kernel.packing) {
    const size_t packed_bytes = kernel.packing->bytes;
    const size_t plain_bytes = std::exchange(sizes[*weights], packed_bytes);
    kernel.packing->pack = [this, plain_bytes, packed_bytes,
                            pack = std::move(kernel.packing->pack)](const std::byte* plain,
                                                                    std::byte* packed) {
      const std::byte* const from = Resolve(plain, plain_bytes);
      std::byte* const to = Resolve(packed, packed_bytes);
      const StepScope scope({{from, plain_bytes}, {to, packed_bytes}});
      pack(from, to);
    };
  }
  kernel.run = [this, sizes, run = std::move(kernel.run)](const KernelArgs& args) {
    std::vector<std::byte*> cells(args.inputs.begin(), args.inputs.end());
    cells.insert(cells.end(), args.outputs.begin(), args.outputs.end());
    cells.push_back(args.scratch);
    Machine::Ranges ranges;
    for (size_t i = 0; i < cells.size(); ++i)
      ranges.emplace_back(cells[i] = Resolve(cells[i], sizes[i]), sizes[i]);
    const StepScope scope(std::move(ranges));
    const std::span inputs = std::span(cells).first(args.inputs.size());
    for (size_t i = inputs.size(); i < cells.size(); ++i) {
      if (sizes[i] > 0 && std::ranges::count(inputs, cells[i]) == 0)
        LaunchOnHost(
            [to = cells[i], bytes = sizes[i]] { std::memset(to, Machine::kPoison, bytes); });
    }
    run({inputs, std::span(cells).subspan(inputs.size(), args.outputs.size()),
         sizes.back() > 0 ? cells.back() : nullptr, args.settings});
  };
  return kernel;
}

// The portable kernel takes the place of a vendor's library. It leaves 16-bit floats to our own.
std::optional<Kernel> StandIn(const Primitive& primitive, const KernelRequest& request) {
  if (SizeOf(request.signature.outputs[0].dtype) == 2) return std::nullopt;
  const auto portable = std::make_shared<const Kernel>(primitive.PortableKernel(request.signature));
  const auto run = [portable](const KernelArgs& args) {
    LaunchOnHost([portable, inputs = std::vector(args.inputs.begin(), args.inputs.end()),
                  outputs = std::vector(args.outputs.begin(), args.outputs.end()),
                  scratch = args.scratch, settings = args.settings] {
      std::vector<std::byte*> operands = inputs;
      std::vector<std::byte> packed(portable->packing ? portable->packing->bytes : 0);
      if (portable->packing)
        portable->packing->pack(std::exchange(operands[1], packed.data()), packed.data());
      portable->run({operands, outputs, scratch, settings});
    });
  };
  return Kernel{
      .run = run, .scratch_bytes = portable->scratch_bytes, .overwritable = portable->overwritable};
}

const KernelsFor<MatrixProduct> kProducts(StandIn, Origin::kVendor);
const KernelsFor<Convolution> kConvolutions(StandIn, Origin::kVendor);

// Row after row. By default, every pair has a link of 1.
std::vector<int> LinkMatrix(size_t count) {
  std::optional<std::string> text = EnvironmentText("SENNIT_SIM_LINKS");
  std::vector<int> links;
  if (!text) {
    links.assign(count * count, 1);
    return links;
  }
  std::ranges::replace_if(*text, [](char c) { return c == ',' || c == ';'; }, ' ');
  std::istringstream numbers(*text);
  for (int link = 0; numbers >> link;) links.push_back(link);
  Require(numbers.eof() && links.size() == count * count &&
              std::ranges::all_of(links, [](int link) { return link >= 0; }),
          "SENNIT_SIM_LINKS must hold {0} rows of {0} integers from 0 up, as in '0,1;1,0'", count);
  for (size_t i = 0; i < links.size(); ++i) {
    Require((links[i] > 0) == (links[i % count * count + i / count] > 0),
            "SENNIT_SIM_LINKS links GPUs {} and {} in one direction only", i / count, i % count);
  }
  return links;
}

GpuPlugin::Contents Open() {
  constexpr int64_t kDefaultMebibytes = 4096;
  const int64_t count = EnvironmentInteger("SENNIT_SIM_GPUS", 0, kMaxGpus).value_or(0);
  if (count == 0) return {.why_none = "SENNIT_SIM_GPUS is 0"};
  const int64_t mebibytes =
      EnvironmentInteger("SENNIT_SIM_GPU_MEMORY", 1, 1 << 30).value_or(kDefaultMebibytes);
  Settings settings{
      .capacity = static_cast<size_t>(mebibytes) << 20,
      .seed =
          static_cast<uint32_t>(EnvironmentInteger("SENNIT_SIM_SEED", 0, UINT32_MAX).value_or(0)),
      .refuse_every = EnvironmentInteger("SENNIT_SIM_REFUSE_EVERY", 0, INT32_MAX).value_or(0),
      .drops_waits = EnvironmentSwitch("SENNIT_SIM_DROP_WAITS")};
  const std::vector<int> links = LinkMatrix(count);
  static auto* const machine = new Machine(settings.seed);
  std::vector<std::unique_ptr<Driver>> drivers;
  for (int id = 0; id < count; ++id) {
    settings.links.assign(links.begin() + id * count, links.begin() + (id + 1) * count);
    drivers.push_back(std::make_unique<SimulatedDriver>(*machine, id, settings));
  }
  return OpenGpus(std::move(drivers));
}

}  // namespace

void LaunchOnHost(std::function<void()> run) {
  Gpu& gpu = Gpu::Current();
  SimulatedDriver::Of(gpu.driver()).AddKernel(gpu.compute_stream(), std::move(run));
}

}  // namespace sennit::gpu

extern "C" const sennit::GpuPlugin sennit_gpu_plugin{sennit::GpuPlugin::kVersion,
                                                     sennit::gpu::Open};
