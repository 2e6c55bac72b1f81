// The portable kernels of the recurrence and of its gradient.
#pragma once

#include "prim/recurrent_layer.h"

namespace sennit::recurrence {

// The gradient takes them all, and the recurrence those up to the lengths. A cell that has no
// memory gets one of width 0.
enum Input : uint8_t {
  kFromInput,
  kWeight,
  kBias,
  kHidden,
  kMemory,
  kLengths,
  kHiddensCotangent,
  kLastMemoryCotangent,
  kKeptSlopes,
};

// The slopes are optional: the derivatives of each step, which make the gradient a linear pass.
enum Output : uint8_t { kHiddens, kLastMemory, kSlopes };

// Only a GRU has the last, which for other cells equals the first.
enum GradientOutput : uint8_t { kOfFromInput, kOfHidden, kOfMemory, kOfFromState };

// For each unit. The first ones belong to the gates.
constexpr int64_t SlopesOf(CellKind kind) { return GatesOf(kind) == 1 ? 1 : GatesOf(kind) + 2; }

Kernel ForwardKernel(const RecurrenceSettings& settings, const Signature& signature);
Kernel GradientKernel(const RecurrenceSettings& settings, const Signature& signature);

}  // namespace sennit::recurrence
