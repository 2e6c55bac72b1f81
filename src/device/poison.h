// Tells AddressSanitizer which parts of an allocation are in use. Other builds compile it away.
#pragma once

#include <cstddef>

#ifdef __SANITIZE_ADDRESS__
#define SENNIT_ADDRESS_SANITIZER
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define SENNIT_ADDRESS_SANITIZER
#endif
#endif

#ifdef SENNIT_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>

// From <sanitizer/allocator_interface.h>, which GCC does not ship.
extern "C" int __sanitizer_get_ownership(const volatile void* memory);
#endif

namespace sennit {

#ifdef SENNIT_ADDRESS_SANITIZER
inline constexpr bool kCanPoison = true;

// Whether this is the start of memory from malloc, and not an address on another device.
inline bool IsPoisonable(const void* allocation) { return __sanitizer_get_ownership(allocation); }
// Any access to poisoned memory ends the process with a report.
inline void Poison(const void* start, size_t bytes) { __asan_poison_memory_region(start, bytes); }
inline void Unpoison(const void* start, size_t bytes) {
  __asan_unpoison_memory_region(start, bytes);
}
#else
inline constexpr bool kCanPoison = false;

inline bool IsPoisonable(const void* /*allocation*/) { return false; }
inline void Poison(const void* /*start*/, size_t /*bytes*/) {}
inline void Unpoison(const void* /*start*/, size_t /*bytes*/) {}
#endif

}  // namespace sennit
