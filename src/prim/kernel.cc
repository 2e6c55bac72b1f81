#include "prim/kernel.h"

#include "base/error.h"
#include "prim/primitive.h"

namespace sennit {
namespace {

KernelProvider& ProviderFor(DeviceType type) {
  static KernelProvider host = nullptr;
  static KernelProvider gpu = nullptr;
  return type == DeviceType::kGpu ? gpu : host;
}

}  // namespace

void RegisterKernelProvider(DeviceType type, KernelProvider provider) {
  ProviderFor(type) = provider;
}

Kernel MakeKernel(const KernelRequest& request) {
  const Context context = request.device.context();
  if (const KernelProvider provider = ProviderFor(context.type)) {
    if (std::optional<Kernel> kernel = provider(request)) return *std::move(kernel);
  }
  Require(context.is_host(), "{} has no kernel for {}", context, request.primitive.Describe());
  return request.primitive.PortableKernel(request.signature);
}

}  // namespace sennit
