// The module has one thread, because a page needs special HTTP headers to share memory among more.
#include "base/thread_pool.h"

namespace sennit {

int NumThreads() { return 1; }

bool InParallelRegion() { return false; }

void ParallelPieces(int64_t count, FunctionRef<void(int64_t)> body) {
  for (int64_t i = 0; i < count; ++i) body(i);
}

void ParallelFor(int64_t count, int64_t /*grain*/, FunctionRef<void(int64_t, int64_t)> body) {
  if (count > 0) body(0, count);
}

}  // namespace sennit
