// Borders around an array.
#pragma once

#include "prim/primitive.h"

namespace sennit {

enum class Border : uint8_t {
  kConstant,
  kEdge,            // aa|abc|cc
  kMirror,          // ba|abc|cb
  kWrap,            // bc|abc|ab
  kMirrorPastEdge,  // cb|abc|ba
};

// Adds before[i] elements ahead of axis i and after[i] behind it. Unless the border is `constant`,
// an axis that grows must have elements.
Value Extend(Value x, const Shape& before, const Shape& after, Border border, double constant = 0);

}  // namespace sennit
