#include "sim/machine.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "base/os_memory.h"
#include "device/poison.h"
#include "gpu/driver.h"

namespace sennit::gpu {
namespace {

constexpr size_t kCudaAlignment = 256;

bool HasPassed(Machine::Point point) {
  return point.queue == nullptr || point.queue->done >= point.count;
}

}  // namespace

// Under AddressSanitizer, a GPU's memory is closed except to the operation that is running.
std::byte* Machine::Allocate(int owner, size_t bytes, size_t capacity) {
  const std::scoped_lock lock(mutex_);
  if (bytes > capacity - bytes_[owner]) return nullptr;
  void* memory = AllocateAligned(bytes, kCudaAlignment);
  if (memory == nullptr) return nullptr;
  std::memset(memory, kPoison, bytes);
  if (owner != kHost) Poison(memory, bytes);
  bytes_[owner] += bytes;
  allocations_[static_cast<std::byte*>(memory)] = {bytes, owner};
  return static_cast<std::byte*>(memory);
}

void Machine::Free(std::byte* memory) {
  const std::scoped_lock lock(mutex_);
  const Allocation allocation = allocations_.extract(memory).mapped();
  bytes_[allocation.owner] -= allocation.bytes;
  FreeAligned(memory);
}

size_t Machine::BytesOf(int owner) {
  const std::scoped_lock lock(mutex_);
  return bytes_[owner];
}

const Machine::Allocation* Machine::Find(std::span<const std::byte> range) const {
  const auto next = allocations_.upper_bound(range.data());
  if (next == allocations_.begin()) return nullptr;
  const auto& [start, allocation] = *std::prev(next);
  const size_t offset =
      reinterpret_cast<uintptr_t>(range.data()) - reinterpret_cast<uintptr_t>(start);
  return offset + range.size() <= allocation.bytes ? &allocation : nullptr;
}

bool Machine::Owns(int owner, std::span<const std::byte> range) {
  const std::scoped_lock lock(mutex_);
  const Allocation* const allocation = Find(range);
  return allocation != nullptr && allocation->owner == owner;
}

Machine::Queue* Machine::NewQueue() {
  const std::scoped_lock lock(mutex_);
  return queues_.emplace_back(std::make_unique<Queue>()).get();
}

void Machine::Add(Queue& queue, Operation operation) {
  const std::scoped_lock lock(mutex_);
  if (queue.recording) {
    Require(operation.awaited.queue == nullptr, "a stream that is being captured cannot wait");
    queue.recording->push_back(std::move(operation));
  } else {
    queue.waiting.push_back(std::move(operation));
  }
}

Machine::Point Machine::End(Queue& queue) {
  const std::scoped_lock lock(mutex_);
  if (queue.recording) throw Fault("an event was recorded on a stream that is being captured");
  return {&queue, queue.done + queue.waiting.size()};
}

bool Machine::IsDone(Point point) {
  const std::scoped_lock lock(mutex_);
  for (uint64_t steps = random_() % 4; steps > 0; --steps) Step();
  if (!fault_.empty()) throw Fault(fault_);
  return HasPassed(point);
}

void Machine::RunUntil(Point point) {
  const std::scoped_lock lock(mutex_);
  std::ranges::shuffle(queues_, random_);
  while (fault_.empty() && !HasPassed(point)) Step();
  if (!fault_.empty()) throw Fault(fault_);
}

// One queue tends to keep the lead for a while, which takes it far ahead of the others.
void Machine::Step() {
  if (!fault_.empty()) return;
  if (random_() % 16 == 0) std::ranges::shuffle(queues_, random_);
  const auto leader = std::ranges::find_if(queues_, [](const std::unique_ptr<Queue>& queue) {
    return !queue->waiting.empty() && HasPassed(queue->waiting.front().awaited);
  });
  if (leader == queues_.end()) return;
  Queue& queue = **leader;
  try {
    if (queue.waiting.front().run) Run(queue.waiting.front());
  } catch (const std::exception& error) {
    fault_ = error.what();
  }
  queue.waiting.pop_front();
  ++queue.done;
}

void Machine::Run(const Operation& operation) {
  Ranges closed;
  for (const std::span<const std::byte> range : *operation.ranges) {
    const Allocation* const allocation = Find(range);
    Require(allocation != nullptr, "a stream used memory that had been freed");
    if (kCanPoison && allocation->owner != kHost) closed.push_back(range);
  }
  for (const std::span<const std::byte> range : closed) Unpoison(range.data(), range.size());
  operation.run();
  for (const std::span<const std::byte> range : closed) {
    // The sanitizer opens whole words up to an address, so close those too.
    const size_t lead = reinterpret_cast<uintptr_t>(range.data()) % 8;
    Poison(range.data() - lead, (lead + range.size() + 7) / 8 * 8);
  }
}

void Machine::BeginRecording(Queue& queue) {
  const std::scoped_lock lock(mutex_);
  queue.recording.emplace();
}

Machine::Recording Machine::EndRecording(Queue& queue) {
  const std::scoped_lock lock(mutex_);
  return std::exchange(queue.recording, std::nullopt).value_or(Recording());
}

}  // namespace sennit::gpu
