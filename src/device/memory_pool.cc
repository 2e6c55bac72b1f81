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

// A device that has failed uses no memory any more, and the next task on it reports the fault.
void FinishQuietly(const Fences& fences) {
  try {
    fences.Finish();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace

bool MemorySource::WantsIdleBack(const MemoryUsage& usage, size_t bytes) {
  const size_t needed = usage.in_use + bytes;
  return usage.idle + needed > 2 * std::max(usage.peak, needed);
}

Block MemoryPool::Allocate(size_t bytes) {
  constexpr size_t kMostBytes = SIZE_MAX / 2 + 1;  // Rounding leaves it as it is.
  Require(bytes <= kMostBytes, "out of memory on {}: {} bytes are needed", context_, bytes);
  Block block;
  block.pool_ = this;
  block.size_class_ = ClassOf(bytes);
  if (is_fenced()) {
    RequireGpusAllowed();
    if (!StreamScope::Current().empty()) block.stream_ = StreamScope::Current().front();
  }
  const size_t rounded = BytesOf(block.size_class_);
  std::unique_lock lock(mutex_);
  if (auto& idle = idle_[block.size_class_]; !idle.empty()) {
    if (const auto chosen = is_fenced() ? ChooseFenced(idle) : idle.end() - 1;
        chosen != idle.end()) {
      const std::unique_ptr<Fences> fences = std::move(chosen->fences);
      block.data_ = static_cast<std::byte*>(chosen->memory);
      idle.erase(chosen);
      usage_.idle -= rounded;
      CountInUse(rounded);
      ReportUsage(lock);
      if (fences) context_.is_host() ? FinishQuietly(*fences) : StreamScope::Await(*fences);
      if (context_.is_host()) MarkUsed(block.data_, bytes, rounded);
      return block;
    }
  }
  const Usage before = usage_;
  lock.unlock();

  const bool hoarding = before.idle > 0 && source_.WantsIdleBack(before, rounded);
  void* memory = hoarding ? nullptr : source_.Obtain(rounded);
  if (memory == nullptr) {
    Trim();
    memory = source_.Obtain(rounded);
  }
  lock.lock();
  Require(memory != nullptr, "out of memory on {}: {} bytes are needed, with {} already in use",
          context_, bytes, usage_.in_use);
  block.data_ = static_cast<std::byte*>(memory);
  CountInUse(rounded);
  ReportUsage(lock);
  if (context_.is_host()) MarkUsed(memory, bytes, rounded);
  return block;
}

// A recent block that needs no wait, or else the oldest. The host would have to block for pinned
// memory, so within a limit it takes none. Preferring low addresses makes the choice independent of
// the order of the frees, so that the steps of a loop get the same blocks and can replay graphs.
std::vector<MemoryPool::Idle>::iterator MemoryPool::ChooseFenced(std::vector<Idle>& idle) const {
  constexpr ptrdiff_t kCandidates = 128;
  constexpr size_t kMostBusyPinnedBytes = size_t{64} << 20;
  const auto streams = context_.is_host() ? std::span<Stream* const>() : StreamScope::Current();
  const auto is_passed = [&](Fence fence) {
    if (streams.empty()) return fence.stream->HasReached(fence.position);
    return std::ranges::all_of(streams, [&](Stream* stream) { return stream->Follows(fence); });
  };
  const auto is_ready = [&](const Idle& block) {
    return std::ranges::all_of(*block.fences, is_passed);
  };
  auto best = idle.end();
  for (auto block = best - std::min(kCandidates, std::ssize(idle)); block != idle.end(); ++block) {
    if ((best == idle.end() || std::less()(block->memory, best->memory)) && is_ready(*block))
      best = block;
  }
  if (best != idle.end()) return best;
  const bool takes_none =
      context_.is_host() && usage_.idle < kMostBusyPinnedBytes && !is_ready(idle.front());
  return takes_none ? idle.end() : idle.begin();
}

void MemoryPool::CountInUse(size_t bytes) {
  usage_.in_use += bytes;
  usage_.peak = std::max(usage_.peak, usage_.in_use);
}

// Releases the lock, which the observer must not be called under.
inline void MemoryPool::ReportUsage(std::unique_lock<std::mutex>& lock) const {
  const size_t in_use = usage_.in_use;
  lock.unlock();
  if (DeviceObserver* observer = device_observer.load(std::memory_order_acquire))
    observer->MemoryChanged(context_, in_use);
}

void MemoryPool::Recycle(const Block& block, const Fences* users) noexcept {
  if (is_fenced() && AreGpusDenied()) return;  // It is the parent's, and so may the lock be.
  const size_t bytes = BytesOf(block.size_class_);
  Idle idle{block.data_};
  std::unique_lock lock(mutex_, std::defer_lock);
  try {
    if (is_fenced()) {
      idle.fences = std::make_unique<Fences>(users != nullptr ? *users : StreamScope::Mark());
      if (users == nullptr && block.stream_ != nullptr)
        idle.fences->Add({block.stream_, block.stream_->position()});
    } else {
      MarkUsed(block.data_, 0, bytes);
    }
    if (!keeps_idle_) GiveBack(idle, bytes);
    lock.lock();
    if (keeps_idle_) {
      idle_[block.size_class_].push_back(std::move(idle));
      usage_.idle += bytes;
    }
  } catch (const std::exception&) {
    // With no memory even for a note of it, a block that streams may be using is lost.
    if (!is_fenced()) source_.Return(block.data_, bytes);
    if (!lock.owns_lock()) lock.lock();
  }
  usage_.in_use -= bytes;
  ReportUsage(lock);
}

void MemoryPool::GiveBack(const Idle& idle, size_t bytes) {
  if (idle.fences) FinishQuietly(*idle.fences);
  source_.Return(idle.memory, bytes);
}

void MemoryPool::Trim() {
  decltype(idle_) idle;
  {
    const std::scoped_lock lock(mutex_);
    idle.swap(idle_);
    usage_.idle = 0;
  }
  for (size_t size_class = 0; size_class < idle.size(); ++size_class) {
    for (const Idle& block : idle[size_class]) GiveBack(block, BytesOf(size_class));
  }
}

MemoryPool::Usage MemoryPool::usage() {
  const std::scoped_lock lock(mutex_);
  return usage_;
}

}  // namespace sennit
