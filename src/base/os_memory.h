// Memory from the operating system.
#pragma once

#include <cstddef>

namespace sennit {

// Null if there is not enough. `alignment` is a power of two, and no less than a pointer's size.
void* AllocateAligned(size_t bytes, size_t alignment);
void FreeAligned(void* memory);

// Whether the process could get that much more, under limits such as `ulimit -v`.
bool HasRoomFor(size_t bytes);

// Hints, for memory that starts at a page. The second makes its contents undefined.
void PreferHugePages(void* memory, size_t bytes);
void DiscardPages(void* memory, size_t bytes);

}  // namespace sennit
