// Lets a fused primitive take its gradient from the composition that it stands for.
#pragma once

#include "base/function_ref.h"
#include "prim/builder.h"

namespace sennit {

// The cotangents of the inputs of `function`, given those of its results. Those that are 0 are
// empty, on both sides. `function` must use no value but its arguments, and draw no random numbers.
std::vector<Value> PullBack(FunctionRef<std::vector<Value>(Values)> function, Values inputs,
                            Values cotangents);

}  // namespace sennit
