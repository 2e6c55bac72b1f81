// Sizes are int64_t everywhere, but memory may have 32-bit addresses, as WebAssembly's has.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/error.h"

namespace sennit {

// A count of bytes or of items, which is not negative, as a size_t. Throws if no object could be so
// large, where a plain conversion would drop the upper bits.
inline size_t CheckedSize(uint64_t count) {
  if constexpr (sizeof(size_t) < sizeof count)
    Require(count <= PTRDIFF_MAX, "the size {} is too large for 32-bit addresses", count);
  return static_cast<size_t>(count);
}

}  // namespace sennit
