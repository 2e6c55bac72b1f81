#include "onednn_support.h"

#include <limits>
#include <oneapi/dnnl/dnnl_threadpool.hpp>

#include "base/environment.h"
#include "base/os_memory.h"
#include "base/thread_pool.h"
#include "device/device.h"
#include "widened_kernel.h"

namespace sennit::onednn {
namespace {

class SharedPool final : public dnnl::threadpool_interop::threadpool_iface {
 public:
  int get_num_threads() const override { return ProductThreads(); }
  bool get_in_parallel() const override { return InParallelRegion(); }
  uint64_t get_flags() const override { return 0; }
  void wait() override {}
  void parallel_for(int count, const std::function<void(int, int)>& body) override {
    ParallelPieces(count, [&](int64_t piece) { body(static_cast<int>(piece), count); });
  }
};

const dnnl::stream& Stream() {
  static auto* const pool = new SharedPool;
  thread_local const dnnl::stream stream = dnnl::threadpool_interop::make_stream(Engine(), pool);
  return stream;
}

// oneDNN crashes if it runs out of memory while it chooses a kernel or generates its code.
void RequireRoom() {
  constexpr size_t kRoom = size_t{16} << 20;
  if (!HasRoomFor(kRoom)) throw std::bad_alloc();
}

dnnl::primitive Generate(const dnnl::primitive_desc_base& choice) {
  RequireRoom();
  return {choice.get()};
}

std::optional<Kernel> FloatKernel(const KernelRequest& request) {
  if (const auto* convolution = dynamic_cast<const Convolution*>(&request.primitive))
    return ConvolutionKernel(*convolution, request);
  if (const auto* product = dynamic_cast<const MatrixProduct*>(&request.primitive))
    return MatrixProductKernel(*product, request);
  return std::nullopt;
}

std::optional<Kernel> Provide(const KernelRequest& request) {
  if (const auto* product = dynamic_cast<const IntegerProduct*>(&request.primitive))
    return IntegerKernel(*product, request);
  const DType dtype = request.signature.outputs[0].dtype;
  if (dtype == DType::kBFloat16 && dynamic_cast<const LinearProduct*>(&request.primitive)) {
    std::optional<Kernel> kernel = FloatKernel(request);
    return kernel ? *std::move(kernel) : WidenedKernel(request);
  }
  return dtype != DType::kFloat32 || IsDisabled("onednn") ? std::nullopt : FloatKernel(request);
}

bool TakesWholeNode(const Primitive& primitive, std::span<const Type> inputs, Device& /*device*/) {
  const auto* integer = dynamic_cast<const IntegerProduct*>(&primitive);
  const bool is_bfloat16_product = (dynamic_cast<const Convolution*>(&primitive) != nullptr ||
                                    dynamic_cast<const MatrixProduct*>(&primitive) != nullptr) &&
                                   inputs[0].dtype == DType::kBFloat16;
  if ((integer == nullptr && !is_bfloat16_product) || IsDisabled("onednn")) return false;
  Signature signature;
  for (const Type& input : inputs) signature.inputs.push_back({input.dtype, ToShape(input.shape)});
  const Type output = primitive.Infer(inputs)[0];
  signature.outputs.push_back({output.dtype, ToShape(output.shape)});
  if (!std::ranges::all_of(signature.inputs, &ArraySpec::size) || signature.outputs[0].size() == 0)
    return false;
  if (integer != nullptr) return HasIntegerKernel(*integer, signature);
  // Where oneDNN only emulates bfloat16, float32 is faster.
  return HasInstructions(dnnl::cpu_isa::avx512_core_bf16) ||
         EnvironmentSwitch("SENNIT_WHOLE_BFLOAT16");
}

[[maybe_unused]] const bool kRegistered = [] {
  RegisterKernelProvider(DeviceType::kCpu, Provide);
  RegisterWholeNodeTest(DeviceType::kCpu, TakesWholeNode);
  return true;
}();

}  // namespace

const dnnl::engine& Engine() {
  static const auto* const engine = new dnnl::engine(dnnl::engine::kind::cpu, 0);
  dnnl_threadpool_interop_set_max_concurrency(ProductThreads());
  return *engine;
}

dnnl::primitive_attr AttributesFor(const Epilogue& epilogue) {
  RequireRoom();  // Each choice of a kernel begins here.
  dnnl::post_ops steps;
  if (epilogue.residual) steps.append_sum();
  if (epilogue.relu) {
    // oneDNN's own ReLU turns NaN into 0, which would hide a diverged network. This is
    // |x * step(x)|, which keeps it, at the price of turning -infinity into NaN too.
    steps.append_eltwise(dnnl::algorithm::eltwise_hardswish, std::numeric_limits<float>::max(), 0);
    steps.append_eltwise(dnnl::algorithm::eltwise_abs, 0, 0);
  }
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(steps);
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

bool HasInstructions(dnnl::cpu_isa isa) {
  const auto wanted = static_cast<unsigned>(isa);
  return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & wanted) == wanted;
}

bool IsTuned(const dnnl::primitive_desc_base& choice) {
  return choice && !std::string_view(choice.impl_info_str()).starts_with("ref");
}

Call::Call(const dnnl::primitive_desc_base& choice, std::vector<Operand> inputs, Operand output)
    : primitive_(Generate(choice)),
      inputs_(std::move(inputs)),
      output_(std::move(output)),
      scratch_(choice.scratchpad_desc()) {}

Call& Call::Then(const Epilogue& epilogue, const Desc& bias) {
  if (epilogue.bias) inputs_.push_back({DNNL_ARG_BIAS, bias});
  if (epilogue.residual) inputs_.push_back({kSummand, output_.desc});
  ceiling_ = epilogue.ceiling;
  return *this;
}

void Call::Run(std::span<std::byte* const> inputs, std::byte* output, std::byte* scratch) const {
  const dnnl::engine& engine = Engine();
  std::unordered_map<int, dnnl::memory> arrays;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (inputs_[i].role != kSummand) {
      arrays.try_emplace(inputs_[i].role, inputs_[i].desc, engine, inputs[i]);
    } else if (inputs[i] != output) {
      HostDevice().CopyWithin(output, inputs[i], output_.desc.get_size());
    }
  }
  arrays.try_emplace(output_.role, output_.desc, engine, output);
  if (scratch_bytes() > 0) arrays.try_emplace(DNNL_ARG_SCRATCHPAD, scratch_, engine, scratch);
  primitive_.execute(Stream(), arrays);
  // oneDNN's own clipping would turn NaN into a bound.
  ApplyCeiling(ceiling_,
               {reinterpret_cast<float*>(output), output_.desc.get_size() / sizeof(float)});
}

Kernel Call::AsKernel() const {
  return {[call = *this](const KernelArgs& args) {
            call.Run(args.inputs, args.outputs[0], args.scratch);
          },
          scratch_bytes(), std::nullopt, Overwritable()};
}

SmallVector<size_t, 4> Call::Overwritable() const {
  const auto summand = std::ranges::find(inputs_, kSummand, &Operand::role);
  if (summand == inputs_.end()) return {};
  return {static_cast<size_t>(summand - inputs_.begin())};
}

std::function<void(const std::byte* from, std::byte* to)> Reorder(const Desc& from,
                                                                  const Desc& to) {
  const dnnl::reorder::primitive_desc choice(Engine(), from, Engine(), to, AttributesFor({}));
  return [call = Call(choice, {{DNNL_ARG_FROM, from}}, {DNNL_ARG_TO, to})](const std::byte* source,
                                                                           std::byte* target) {
    const Block scratch =
        call.scratch_bytes() > 0 ? HostDevice().pool().Allocate(call.scratch_bytes()) : Block();
    call.Run({{const_cast<std::byte*>(source)}}, target, scratch.data());
  };
}

std::optional<Kernel::Packing> PackingBetween(const Desc& plain, const Desc& packed) {
  if (plain == packed) return std::nullopt;
  return Kernel::Packing{
      fmt::format("oneDNN {} {} {} to {} {} {} {}", static_cast<int>(plain.get_data_type()),
                  plain.get_dims(), plain.get_strides(), packed.get_padded_dims(),
                  packed.get_strides(), packed.get_inner_blks(), packed.get_inner_idxs()),
      packed.get_size(), Reorder(plain, packed)};
}

}  // namespace sennit::onednn
