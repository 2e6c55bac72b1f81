// libFuzzer's own timeout goes by the clock, and so takes a busy machine for a hang.
#pragma once

#include <sys/time.h>

#include <csignal>

#include "parsers.h"

namespace sennit::fuzz {

// Aborts unless it is called again within so much processor time.
inline void ResetWatchdog(int seconds) {
  std::signal(SIGPROF, [](int /*signal*/) { Expect(false, "a small input takes little time"); });
  const itimerval limit{.it_value = {.tv_sec = seconds}};
  setitimer(ITIMER_PROF, &limit, nullptr);
}

}  // namespace sennit::fuzz
