#include "base/os_memory.h"

#include <sys/mman.h>

#include <cstdlib>

namespace sennit {

void* AllocateAligned(size_t bytes, size_t alignment) {
  void* memory = nullptr;
  return posix_memalign(&memory, alignment, bytes) == 0 ? memory : nullptr;
}

void FreeAligned(void* memory) { std::free(memory); }

bool HasRoomFor(size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return memory != MAP_FAILED && munmap(memory, bytes) == 0;
}

#ifdef __linux__
void PreferHugePages(void* memory, size_t bytes) { madvise(memory, bytes, MADV_HUGEPAGE); }
void DiscardPages(void* memory, size_t bytes) { madvise(memory, bytes, MADV_DONTNEED); }
#else
void PreferHugePages(void* /*memory*/, size_t /*bytes*/) {}
void DiscardPages(void* /*memory*/, size_t /*bytes*/) {}
#endif

}  // namespace sennit
