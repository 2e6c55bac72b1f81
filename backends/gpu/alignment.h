// For kernels that need aligned operands, as those of libraries do.
#pragma once

#include "gpu/kernels/packs.h"
#include "prim/kernel.h"

namespace sennit::gpu {

// Vector loads need this of an address. A view of an array may have only its element's alignment.
inline constexpr size_t kOperandAlignment = kMaxAccessBytes;

// Gives `kernel` copies, in scratch memory, of the operands that are not aligned.
Kernel WithAlignedOperands(Kernel kernel, const Signature& signature);

}  // namespace sennit::gpu
