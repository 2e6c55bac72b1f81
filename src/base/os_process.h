// This process, as the operating system sees it.
#pragma once

#include <cstdint>

namespace sennit {

int64_t ProcessId();
// The calling thread's number, as debuggers and profilers show it.
int ThreadId();

// How many cores this process may keep busy: its affinity mask, within its container's quota.
int64_t AvailableCores();

// What every later fork calls. Of several, the last to be added is the first to run `before`, and
// the last to run afterwards.
struct ForkHandlers {
  void (*before)() = nullptr;
  void (*in_parent)() = nullptr;
  void (*in_child)() = nullptr;
};

// Returns whether they were added, so that it can initialize a static constant.
bool AddForkHandlers(const ForkHandlers& handlers);

}  // namespace sennit
