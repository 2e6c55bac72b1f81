// The product behind a pointwise convolution of one channels-first image.
#pragma once

#include "prim/kernel.h"

namespace sennit {

// out[o, p] = bias[o] + the sum over i of weights[o, i] * in[i, p], in float32 on one thread.
struct PlaneMixing {
  int64_t outputs, inputs, pixels;
};

// It takes the weights, the planes and perhaps the bias.
Kernel PlaneMixingKernel(const PlaneMixing& mixing);

}  // namespace sennit
