#include "device/memory_pool.h"

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "device/observer.h"
#include "device/poison.h"

namespace sennit {
namespace {

// Class 4e + q holds (4 + q) * 2^e bytes.
size_t ClassOf(size_t bytes) {
  const size_t last = std::max(bytes, kAlignment) - 1;
  const size_t exponent = std::bit_width(last) - 3;
  return 4 * exponent + (last >> exponent) - 3;
}

size_t BytesOf(size_t size_class) { return (4 + size_class % 4) << (size_class / 4); }

// To AddressSanitizer, a block then ends after `used` bytes, though the pool holds more.
void MarkUsed(const void* memory, size_t used, size_t held) {
  if (!IsPoisonable(memory)) return;
  Poison(memory, held);
  Unpoison(memory, used);
}

// Releases the pool's lock, which the observer must not be called under.
void ReportUsage(const MemoryPool& pool, std::unique_lock<std::mutex>& lock, size_t in_use) {
  lock.unlock();
  if (DeviceObserver* observer = device_observer.load(std::memory_order_acquire))
    observer->MemoryChanged(pool, in_use);
}

}  // namespace

Block MemoryPool::Allocate(size_t bytes) {
  Require(bytes <= size_t{1} << 62, "out of memory: {} bytes are needed", bytes);
  Block block;
  block.pool_ = this;
  block.size_class_ = ClassOf(bytes);
  const size_t rounded = BytesOf(block.size_class_);
  std::unique_lock lock(mutex_);
  if (auto& idle = idle_[block.size_class_]; !idle.empty()) {
    block.data_ = static_cast<std::byte*>(idle.back());
    idle.pop_back();
    usage_.idle -= rounded;
    CountInUse(rounded);
    ReportUsage(*this, lock, usage_.in_use);
    MarkUsed(block.data_, bytes, rounded);
    return block;
  }
  const size_t needed = usage_.in_use + rounded;
  const bool hoarding = usage_.idle + needed > 2 * std::max(usage_.peak, needed);
  lock.unlock();

  void* memory = hoarding ? nullptr : source_.Obtain(rounded);
  if (memory == nullptr) {
    Trim();
    memory = source_.Obtain(rounded);
  }
  lock.lock();
  Require(memory != nullptr, "out of memory: {} bytes are needed, with {} already in use", bytes,
          usage_.in_use);
  block.data_ = static_cast<std::byte*>(memory);
  CountInUse(rounded);
  ReportUsage(*this, lock, usage_.in_use);
  MarkUsed(memory, bytes, rounded);
  return block;
}

void MemoryPool::CountInUse(size_t bytes) {
  usage_.in_use += bytes;
  usage_.peak = std::max(usage_.peak, usage_.in_use);
}

void MemoryPool::Recycle(void* memory, size_t size_class) noexcept {
  const size_t bytes = BytesOf(size_class);
  MarkUsed(memory, 0, bytes);
  std::unique_lock lock(mutex_);
  usage_.in_use -= bytes;
  try {
    idle_[size_class].push_back(memory);
    usage_.idle += bytes;
  } catch (const std::bad_alloc&) {
    source_.Return(memory, bytes);
  }
  ReportUsage(*this, lock, usage_.in_use);
}

void MemoryPool::Trim() {
  decltype(idle_) idle;
  {
    const std::scoped_lock lock(mutex_);
    idle.swap(idle_);
    usage_.idle = 0;
  }
  for (size_t size_class = 0; size_class < idle.size(); ++size_class) {
    for (void* memory : idle[size_class]) source_.Return(memory, BytesOf(size_class));
  }
}

MemoryPool::Usage MemoryPool::usage() {
  const std::scoped_lock lock(mutex_);
  return usage_;
}

}  // namespace sennit
