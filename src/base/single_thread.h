// For a process that shares the cores with others of its kind.
#pragma once

namespace sennit {

// From now on every parallel region runs on its caller alone. `NumThreads` keeps its value, because
// kernels that were planned earlier, perhaps before a fork, divide their work by it.
void StopUsingThreadPool();

}  // namespace sennit
