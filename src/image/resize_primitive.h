#pragma once

#include "image/resize.h"
#include "prim/primitive.h"

namespace sennit {

// Resizes images of the shape (batch, height, width, channels). Integers are rounded and clipped.
Value ResizeImages(Value images, Extent to, Interpolation method);

}  // namespace sennit
