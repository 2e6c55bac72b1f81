#include "device/stream.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/os_process.h"

namespace sennit {
namespace {

// About the kernels between two events that pace a stream.
constexpr uint64_t kPace = 64;

thread_local const StreamScope* current_scope = nullptr;
std::atomic<bool> gpus_are_denied = false;

}  // namespace

void Fences::Add(Fence fence) {
  Fence* const known = std::ranges::find(fences_, fence.stream, &Fence::stream);
  if (known == fences_.end()) {
    fences_.push_back(fence);
  } else {
    known->position = std::max(known->position, fence.position);
  }
}

void Fences::Add(const Fences& others) {
  for (const Fence fence : others) Add(fence);
}

void Fences::Finish() const {
  for (const Fence fence : fences_) fence.stream->Finish(fence.position);
}

Stream::Checkpoint Stream::EventAt(uint64_t position) {
  RequireGpusAllowed();
  const std::scoped_lock lock(mutex_);
  if (HasReached(position)) return {};
  const auto found = std::ranges::lower_bound(checkpoints_, position, {}, &Checkpoint::position);
  if (found != checkpoints_.end()) return *found;
  const uint64_t now = position_;  // Read first, as another thread may be adding work.
  checkpoints_.push_back({now, Record()});
  return checkpoints_.back();
}

void Stream::NoteReached(uint64_t position) {
  const std::scoped_lock lock(mutex_);
  reached_ = std::max<uint64_t>(reached_, position);
  while (!checkpoints_.empty() && HasReached(checkpoints_.front().position))
    checkpoints_.pop_front();
}

void Stream::Finish(uint64_t position) {
  const Checkpoint checkpoint = EventAt(position);
  if (!checkpoint.event) return;
  Block(checkpoint.event);
  NoteReached(checkpoint.position);
}

bool Stream::Follows(Fence fence) const {
  return fence.stream == this || fence.stream->HasReached(fence.position) ||
         std::ranges::any_of(awaited_, [&](Fence awaited) {
           return awaited.stream == fence.stream && awaited.position >= fence.position;
         });
}

void Stream::Await(Fence fence) {
  if (Follows(fence)) return;
  const Checkpoint checkpoint = fence.stream->EventAt(fence.position);
  if (!checkpoint.event) return;
  Wait(checkpoint.event);
  awaited_.Add({fence.stream, checkpoint.position});
}

void Stream::Pace() {
  if (position_ < paces_.back() + kPace) return;
  Seal();
  const uint64_t oldest = paces_.front();
  std::shift_left(paces_.begin(), paces_.end(), 1);
  paces_.back() = position_;
  Finish(oldest);
  // Whatever else is found done spares later waits.
  for (const uint64_t position : paces_) {
    const Checkpoint checkpoint = EventAt(position);
    if (checkpoint.event && !IsDone(checkpoint.event)) break;
    NoteReached(checkpoint.position);
  }
}

StreamScope::StreamScope(std::span<Stream* const> streams)
    : streams_(streams.begin(), streams.end()), outer_(current_scope) {
  if (!streams.empty()) RequireGpusAllowed();
  std::ranges::sort(streams_);  // One order of locking for all threads.
  for (Stream* stream : streams_) stream->turn_.lock();
  current_scope = this;
}

StreamScope::~StreamScope() {
  current_scope = outer_;
  for (Stream* stream : streams_) stream->turn_.unlock();
}

std::span<Stream* const> StreamScope::Current() {
  if (current_scope == nullptr) return {};
  return current_scope->streams_;
}

void StreamScope::Await(const Fences& fences) {
  if (Current().empty()) fences.Finish();
  for (Stream* stream : Current()) {
    for (const Fence fence : fences) stream->Await(fence);
  }
}

Fences StreamScope::Mark() {
  Fences fences;
  for (Stream* stream : Current()) fences.Add(stream->Mark());
  return fences;
}

void DenyGpusToChildren() {
  [[maybe_unused]] static const bool kHandler =
      AddForkHandlers({.in_child = [] { gpus_are_denied = true; }});
}

bool AreGpusDenied() { return gpus_are_denied.load(std::memory_order_relaxed); }

void RequireGpusAllowed() {
  Require(!AreGpusDenied(),
          "this process was forked after CUDA had started, so it cannot use GPUs or its parent's "
          "cpu_pinned arrays; keep it to cpu(), or start it with multiprocessing's 'spawn' method");
}

}  // namespace sennit
