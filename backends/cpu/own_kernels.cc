// Offers Sennit's own kernels in a build without oneDNN, whose provider otherwise does that.
#include "base/environment.h"
#include "convolution_kernels.h"
#include "panel_matmul.h"

namespace sennit::cpu {
namespace {

[[maybe_unused]] std::optional<Kernel> Provide(const KernelRequest& request) {
  // The switch asks for the portable kernels, in either build.
  if (request.signature.outputs[0].dtype != DType::kFloat32 || IsDisabled("onednn"))
    return std::nullopt;
  if (const auto* convolution = dynamic_cast<const Convolution*>(&request.primitive))
    return OwnConvolutionKernel(*convolution, request);
  if (const auto* product = dynamic_cast<const MatrixProduct*>(&request.primitive))
    return OwnMatrixProductKernel(*product, request);
  return std::nullopt;
}

#ifndef SENNIT_WITH_ONEDNN
[[maybe_unused]] const bool kRegistered = (RegisterKernelProvider(DeviceType::kCpu, Provide), true);
#endif

}  // namespace
}  // namespace sennit::cpu
