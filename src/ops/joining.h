// What Concat and mx.np's concatenate share.
#pragma once

#include "ops/facts.h"

namespace sennit {

// The inputs and the output have the same sizes off the axis along which they are joined.
void InferJoined(int64_t axis, ShapeFacts& shapes);

}  // namespace sennit
