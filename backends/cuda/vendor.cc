#include "cuda/vendor.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <limits>

#include "base/environment.h"
#include "cuda/check.h"
#include "gpu/determinism.h"

namespace sennit::cuda {
namespace {

constexpr auto kTiming = "time a library's kernel";

class TimingEvent {
 public:
  TimingEvent() { Check(cuEventCreate(&event_, CU_EVENT_DEFAULT), kTiming); }
  TimingEvent(const TimingEvent&) = delete;
  TimingEvent& operator=(const TimingEvent&) = delete;
  ~TimingEvent() { cuEventDestroy(event_); }
  CUevent get() const { return event_; }

 private:
  CUevent event_ = nullptr;
};

std::optional<Kernel> Ask(const char* family, const KernelRequest& request,
                          const std::function<Kernel(const KernelRequest&)>& make) {
  try {
    return make(request);
  } catch (const Refusal& refusal) {
    if (EnvironmentSwitch("SENNIT_LOG_REFUSALS")) {
      const ArraySpec& first = request.signature.inputs[0];
      fmt::print(stderr, "{} refused {} of {} {}: {}\n", family, request.primitive.Describe(),
                 first.dtype, first.shape, refusal.what());
    }
    return std::nullopt;
  }
}

// Nothing if an array is empty, or has a size that is not known.
std::optional<Signature> SignatureOf(const Primitive& primitive, std::span<const Type> inputs) {
  Signature signature;
  for (const Type& input : inputs) {
    const Dim size = Product(input.shape);
    if (!size.is_constant() || size.Is(0)) return std::nullopt;
    signature.inputs.push_back({input.dtype, ToShape(input.shape)});
  }
  for (const Type& output : primitive.Infer(inputs))
    signature.outputs.push_back({output.dtype, ToShape(output.shape)});
  return signature;
}

}  // namespace

Arithmetic Arithmetic::For(DType dtype) {
  const bool may_round = EnvironmentSwitch("MXNET_CUDA_TENSOR_OP_MATH_ALLOW_CONVERSION");
  return {EnvironmentSwitch("MXNET_CUDA_ALLOW_TENSOR_CORE", true) &&
              (dtype != DType::kFloat32 || may_round),
          gpu::MustRepeat()};
}

cudaDataType_t CudaTypeOf(DType dtype) {
  switch (dtype) {
    case DType::kFloat16: return CUDA_R_16F;
    case DType::kBFloat16: return CUDA_R_16BF;
    case DType::kFloat32: return CUDA_R_32F;
    case DType::kFloat64: return CUDA_R_64F;
    default: throw Refusal(fmt::format("it does not compute in {}", dtype));
  }
}

void AddFamily(const char* family, const std::type_info& primitive, Keeps keeps,
               const std::function<Kernel(const KernelRequest&)>& make) {
  const auto kernel_for = [=](const KernelRequest& request) -> std::optional<Kernel> {
    return IsDisabled(family) ? std::nullopt : Ask(family, request, make);
  };
  const auto is_whole = [=](const Primitive& node, std::span<const Type> inputs, Device& device) {
    if (IsDisabled(family)) return false;
    const std::optional<Signature> signature = SignatureOf(node, inputs);
    if (!signature) return false;
    const StreamScope streams(std::array{device.stream(StreamKind::kCompute)});
    const gpu::Gpu::Scope scope(static_cast<gpu::Gpu&>(device));
    return Ask(family, {node, *signature, device, false}, make).has_value();
  };
  gpu::AddMaker(primitive, gpu::Origin::kVendor, kernel_for);
  if (keeps != Keeps::kNone) gpu::AddWholeTest(primitive, gpu::Origin::kVendor, is_whole);
}

std::byte* Workbench::Allocate(size_t bytes) {
  constexpr uint8_t kNan = 0xFF;
  try {
    blocks_.push_back(gpu::Gpu::Current().pool().Allocate(std::max<size_t>(bytes, 1)));
  } catch (const Error&) {
    return nullptr;
  }
  gpu::FillOnGpu(blocks_.back().data(), kNan, bytes);
  return blocks_.back().data();
}

std::optional<float> Workbench::Milliseconds(FunctionRef<bool()> start) {
  constexpr int kRuns = 3;  // The first may load code.
  const TimingEvent before;
  const TimingEvent after;
  float best = std::numeric_limits<float>::max();
  for (int run = 0; run < kRuns; ++run) {
    Check(cuEventRecord(before.get(), ComputeStream()), kTiming);
    if (!start()) return std::nullopt;
    Check(cuEventRecord(after.get(), ComputeStream()), kTiming);
    Check(cuEventSynchronize(after.get()), kTiming);
    float elapsed = 0;
    Check(cuEventElapsedTime(&elapsed, before.get(), after.get()), kTiming);
    best = std::min(best, elapsed);
  }
  return best;
}

float Workbench::MillisecondsToCopy(size_t bytes) {
  std::byte* const memory = Allocate(2 * bytes);
  const auto copy = [&] {
    if (memory != nullptr) gpu::CopyOnGpu(memory, memory + bytes, bytes);
    return memory != nullptr;
  };
  return Milliseconds(copy).value_or(0);
}

bool Workbench::HoldsNan(const std::byte* element, DType dtype) {
  return WithType(dtype, [&]<class T>(T value) {
    gpu::ReadBack(&value, element, sizeof(T));
    return std::isnan(Convert<double>(value));
  });
}

}  // namespace sennit::cuda
