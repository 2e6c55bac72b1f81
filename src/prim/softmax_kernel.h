// The float32 kernels of softmax.
#pragma once

#include "prim/primitive.h"

namespace sennit {

enum class SoftmaxKind : uint8_t { kMax, kMin, kLog };

Kernel SoftmaxKernel(SoftmaxKind kind, const AxisSplit& split);
// Takes the result and its cotangent.
Kernel SoftmaxGradientKernel(SoftmaxKind kind, const AxisSplit& split);

}  // namespace sennit
