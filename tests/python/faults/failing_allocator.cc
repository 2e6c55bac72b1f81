// Preloaded by test_allocations.py, to make chosen allocations of the process fail.
#include <dlfcn.h>
#include <execinfo.h>
#include <malloc.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <new>

namespace {

enum Kind { kAligned = 1, kNew = 2 };  // The pool takes its blocks as aligned memory.

std::atomic<int> watched_kinds = 0;
std::atomic<long> seen = 0;
long first_failure = 0;
long num_failures = 0;

// oneDNN does not check its own allocations, which are all small, so those never fail here.
bool IsWithinOneDnn() {
  std::array<void*, 8> callers{};
  backtrace(callers.data(), callers.size());
  return std::any_of(callers.begin(), callers.end(), [](void* address) {
    Dl_info place{};
    return dladdr(address, &place) != 0 && std::strstr(place.dli_fname, "libdnnl") != nullptr;
  });
}

bool Fails(Kind kind) {
  if ((watched_kinds & kind) == 0) return false;
  const long number = seen++;
  return number >= first_failure && number - first_failure < num_failures && !IsWithinOneDnn();
}

void* OrThrow(void* memory) { return memory != nullptr ? memory : throw std::bad_alloc(); }

}  // namespace

extern "C" {

void start_failing(int kinds, long first, long count) {
  seen = 0;
  first_failure = first;
  num_failures = count;
  watched_kinds = kinds;
}

// Returns how many allocations of those kinds were asked for.
long stop_failing() {
  watched_kinds = 0;
  return seen;
}

// The memory is full of NaNs, so that any use of it before a write shows.
int posix_memalign(void** memory, size_t alignment, size_t bytes) noexcept {
  void* block = Fails(kAligned) ? nullptr : memalign(alignment, bytes);
  if (block == nullptr) return ENOMEM;
  *memory = std::memset(block, 0xFF, bytes);
  return 0;
}

}  // extern "C"

// The library's other forms call these, and its `delete` calls `free`.
void* operator new(size_t bytes) { return OrThrow(Fails(kNew) ? nullptr : std::malloc(bytes)); }
void* operator new(size_t bytes, std::align_val_t alignment) {
  return OrThrow(Fails(kNew) ? nullptr : memalign(static_cast<size_t>(alignment), bytes));
}
