// What every C function does at the border: no exception crosses it, and no null is followed.
#pragma once

#include <string_view>

#include "base/error.h"
#include "base/function_ref.h"

namespace sennit {

// Returns 0, or stores the error for MXGetLastError and returns -1.
int Guarded(FunctionRef<void()> body) noexcept;

template <class T>
T* NotNull(T* pointer, std::string_view name) {
  if (pointer == nullptr) Fail("{} is null", name);
  return pointer;
}

}  // namespace sennit
