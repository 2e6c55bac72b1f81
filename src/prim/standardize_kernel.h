// The float32 kernels of standardization. No result depends on the number of threads.
#pragma once

#include "prim/kernel.h"

namespace sennit {

// A shape of four axes, of which `rows` and `run` are reduced.
struct Grouping {
  int64_t outer = 1, rows = 1, channels = 1, run = 1;
};

// From x: the mean and the variance.
Kernel MomentsKernel(const Grouping& grouping);
// From dy, x and the mean: the sums of dy and of dy * (x - mean).
Kernel CenteredSumsKernel(const Grouping& grouping);

// From x, gamma and beta, along the last axis.
Kernel RowStandardizationKernel(const ArraySpec& x, double eps);
// From x, gamma and the cotangent of the result: those of x, gamma and beta.
Kernel RowGradientKernel(const ArraySpec& x, double eps);

}  // namespace sennit
