// Starts threads that the caller cannot do without.
#pragma once

#include <system_error>
#include <thread>
#include <utility>

#include "base/error.h"

namespace sennit {

// As std::thread, whose own error would not name the cause.
template <class... Args>
std::thread StartThread(Args&&... args) {
  try {
    return std::thread(std::forward<Args>(args)...);
  } catch (const std::system_error&) {
    Fail("cannot start a thread: the process is out of memory, or at its limit on threads");
  }
}

}  // namespace sennit
