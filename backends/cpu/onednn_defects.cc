#include "onednn_defects.h"

#include <algorithm>

#include "onednn_support.h"

namespace sennit::onednn {
namespace {

using Role = Convolution::Role;

// For a single window, it turns to an inner product. With one filter it then reads the weights in
// another order than it asked for.
bool IsOneFilterOnOneWindow(const Window& w, const Shape& weights) {
  return weights[0] == 1 && Product(w.output).Is(1);
}

// For a strided 1x1 window, it first gathers the pixels that it meets. Unless their channels fill
// whole vectors, the weight gradient then writes beyond its scratch memory, and with several
// threads gives wrong sums. The input gradient shares that code.
bool GathersPartialVectors(const Window& w, const Shape& weights) {
  constexpr int64_t kMostLanes = 16;
  return Product(w.kernel).Is(1) && std::ranges::max(w.stride) > 1 && weights[1] % kMostLanes != 0;
}

// The weight gradient in bfloat16 is then wrong.
bool IsNoWiderThanItsStride(const Window& w) {
  return w.stride.back() > 1 && w.input.back().value() <= w.stride.back();
}

// Volumes that are thinner than the window get wrong results in bfloat16 and in 8 bits, and wrong
// weight gradients.
bool IsThinVolume(const Window& w) {
  const auto is_thin = [&](size_t axis) {
    return w.input[axis].value() <= (w.kernel[axis].value() - 1) * w.dilation[axis];
  };
  return w.input.size() == 3 && (is_thin(0) || is_thin(1));
}

int64_t CountWindowsOfOnlyPadding(const Window& w, size_t axis) {
  const int64_t step = w.dilation[axis];
  int64_t count = 0;
  for (int64_t i = 0; i < w.output[axis].value(); ++i) {
    const int64_t start = i * w.stride[axis] - w.padding[axis];
    const int64_t tap = start < 0 ? CeilDiv(-start, step) : 0;  // The first past the near padding.
    if (tap >= w.kernel[axis].value() || start + tap * step >= w.input[axis].value()) ++count;
  }
  return count;
}

// In 8 bits, a window that holds only padding trips the depthwise kernel. The others go wrong if
// all windows do.
bool MissesImage(const Window& w, int64_t groups) {
  for (size_t axis = 0; axis < w.input.size(); ++axis) {
    const int64_t count = CountWindowsOfOnlyPadding(w, axis);
    if (groups > 1 ? count > 0 : count == w.output[axis].value()) return true;
  }
  return false;
}

// Before AVX2, the depthwise kernel crashes on a residual whose pixels are not aligned.
bool AddsWithAlignedLoads(const Convolution& convolution) {
  return convolution.groups() > 1 && convolution.epilogue().residual &&
         !HasInstructions(dnnl::cpu_isa::avx2);
}

}  // namespace

bool MeetsDefect(const Convolution& convolution, const Convolution::Arrays& arrays) {
  const Window& w = convolution.window();
  const Shape& weights = arrays.weights.shape;
  return IsOneFilterOnOneWindow(w, weights) || IsThinVolume(w) ||
         MissesImage(w, convolution.groups()) || AddsWithAlignedLoads(convolution) ||
         (convolution.role() != Role::kForward && GathersPartialVectors(w, weights)) ||
         (convolution.role() == Role::kWeightGradient && IsNoWiderThanItsStride(w));
}

}  // namespace sennit::onednn
