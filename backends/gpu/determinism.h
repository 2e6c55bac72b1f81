#pragma once

#include "base/environment.h"

namespace sennit::gpu {

// Whether a kernel must not add floats atomically, in an order that differs from run to run.
inline bool MustRepeat() { return EnvironmentSwitch("MXNET_ENFORCE_DETERMINISM"); }

}  // namespace sennit::gpu
