// Means, variances and lengths, and the data measured by them. Statistics keep the reduced axes.
#pragma once

#include "prim/builder.h"

namespace sennit {

struct Moments {
  Value mean, variance;
};
Moments MomentsOver(Value x, const Axes& axes);

struct Standardized {
  Value output;  // (x - mean) / sqrt(variance + eps) * gamma + beta
  Moments moments;
};
// gamma and beta have the same shape and the rank of x, with which they broadcast.
Standardized Standardize(Value x, const Axes& axes, double eps, Value gamma, Value beta);

// x / sqrt(sum(x * x) + eps)
Value ToUnitLength(Value x, const Axes& axes, double eps);

}  // namespace sennit
