// Convolution of channels-first images, a part of an image at a time. The host's compiler uses it
// where a convolution stands between two transposes, which then happen within the cache or never.
#pragma once

#include "prim/convolution.h"

namespace sennit {

// `convolution` of `images` and `weights`, plus the vector `bias` if there is one, with the
// channels first on both sides. Returns nothing where whole transposes cost no more.
Value ConvolveInTiles(const Convolution& convolution, Value images, Value weights, Value bias);

}  // namespace sennit
