// The one pool of compute threads, shared by Sennit's kernels and oneDNN's.
#pragma once

#include <cstdint>

#include "base/function_ref.h"

namespace sennit {

// The threads in a parallel region, its caller included: OMP_NUM_THREADS, or else the cores
// that the affinity mask and the cgroup quota allow.
int NumThreads();

bool InParallelRegion();

// For a process that shares the cores with others of its kind: from now on every parallel region
// runs on its caller alone. `NumThreads` keeps its value, because kernels that were planned
// earlier, perhaps before a fork, divide their work by it.
void StopUsingThreadPool();

// Calls body(0) ... body(count - 1), on whichever threads come free, and rethrows the first
// error. A nested region, or one that finds the pool busy, runs on its caller alone.
void ParallelPieces(int64_t count, FunctionRef<void(int64_t)> body);

// Covers [0, count) with calls of body(begin, end) that each have at least `grain` items.
void ParallelFor(int64_t count, int64_t grain, FunctionRef<void(int64_t, int64_t)> body);

// The grain for items that each touch about `elements` elements.
inline int64_t GrainFor(int64_t elements) {
  constexpr int64_t kElementsWorthAThread = 16384;
  return elements >= kElementsWorthAThread ? 1
                                           : kElementsWorthAThread / (elements > 0 ? elements : 1);
}

}  // namespace sennit
