#include "engine/engine.h"

#include <algorithm>
#include <chrono>
#include <exception>
#include <thread>
#include <utility>

#include "base/environment.h"
#include "base/error.h"
#include "base/os_process.h"
#include "base/start_thread.h"
#include "engine/failure.h"
#include "engine/fork.h"
#include "engine/pacing.h"
#include "engine/task.h"

namespace sennit {

using engine_detail::Claim;
using engine_detail::CurrentFailure;
using engine_detail::kLeased;
using engine_detail::kNever;
using engine_detail::kWaitSlice;
using engine_detail::LastResort;
using engine_detail::LeavesNoValues;
using engine_detail::RefuseMissingValues;
using engine_detail::running_lease;

namespace {

constexpr size_t kMostPending = size_t{1} << 18;  // Where the usual limits do not apply.

#ifdef __wasm__  // That build has no threads.
constexpr const char* kUsualType = "NaiveEngine";
#else
constexpr const char* kUsualType = "ThreadedEngine";
#endif

Engine::Options OptionsFromEnvironment() {
  const std::string type = EnvironmentText("MXNET_ENGINE_TYPE").value_or(kUsualType);
  Require(type == "NaiveEngine" || type == "ThreadedEngine" || type == "ThreadedEnginePerDevice",
          "MXNET_ENGINE_TYPE must be NaiveEngine, ThreadedEngine or ThreadedEnginePerDevice, "
          "not '{}'",
          type);
  Engine::Options options{.synchronous = type == "NaiveEngine",
                          .run_cheap_tasks_inline = !IsDisabled("inline")};
  if (const auto seconds = EnvironmentInteger("SENNIT_SYNC_SECONDS", 1, 1'000'000))
    options.patience = std::chrono::seconds(*seconds);
  return options;
}

template <class Visit>
void ForEachVar(const Access& access, const Visit& visit) {
  for (Var* var : access.writes) visit(*var, true);
  for (Var* var : access.reads) visit(*var, false);
}

void WaitPlainly(FunctionRef<bool()> wait_briefly) {
  while (!wait_briefly()) {
  }
}

}  // namespace

Fences Var::AllFences() const {
  Fences all = fences_->write;
  all.Add(fences_->reads);
  return all;
}

Engine& Engine::Get() {
  // Never destroyed, as arrays in static objects may outlive any order of destruction.
  static Engine* const engine = [] {
    auto* created = new Engine(OptionsFromEnvironment());
    AddForkHandlers({[] { forks_only_to_exec ? void() : Get().BeforeFork(); },
                     [] { forks_only_to_exec ? void() : Get().mutex_.unlock(); },
                     [] { forks_only_to_exec ? void() : Get().AfterForkInChild(); }});
    return created;
  }();
  return *engine;
}

Engine::Engine(Options options)
    : options_(options), synchronous_(options.synchronous), wait_hook_(WaitPlainly) {
  LastResort();
  unreported_.reserve(1);
}

Engine::~Engine() {
  Lock lock(mutex_);
  WaitUntilIdle(lock);
  stopping_ = true;
  lock.unlock();
  for (auto& [device, dispatcher] : dispatchers_) {
    dispatcher->wake.notify_one();
    if (dispatcher->thread.joinable()) dispatcher->thread.join();
  }
}

bool Engine::TryRunInline(const Access& access, FunctionRef<void()> work) {
  if (!access.cheap || !options_.run_cheap_tasks_inline || synchronous_) return false;
  FailurePtr stored;  // Not thrown: callers expect a kernel's error at the wait.
  Lock lock(mutex_);
  return RunIfReady(lock, access, work, false, stored);
}

void Engine::Push(const Access& access, std::function<void()> work) {
  const Pacing pacing = CurrentPacing();
  if ((synchronous_ && open_ == 0) || pacing == Pacing::kImmediate) {
    RunAndWait(access, work);
    return;
  }
  const auto task = std::make_shared<Task>(access, std::move(work), false);
  Lock lock(mutex_);
  if (pacing == Pacing::kBounded ? IsFuller(1) : pending_.size() >= kMostPending) {
    lock.unlock();
    WaitUntil([this] { return !IsFuller(2); }, room_);
    lock.lock();
  }
  Enqueue(lock, task);
}

void Engine::RunAndWait(const Access& access, FunctionRef<void()> work) {
  FailurePtr failure;
  const auto run_here = [&](bool may_block) {
    Lock lock(mutex_);
    return RunIfReady(lock, access, work, may_block, failure);
  };
  // A thread never holds a variable between two steps, where the hook may block it for long.
  std::shared_ptr<Task> task;
  const auto step = [&] {
    const bool first = task == nullptr;
    if (first && run_here(true)) return true;
    if (first) task = std::make_shared<Task>(access, work, true);
    Lock lock(mutex_);
    if (first) Enqueue(lock, task);
    if (!progress_.wait_for(lock, kWaitSlice, [&] { return task->state == Task::State::kEnded; })) {
      CancelIfStalled();
      return false;
    }
    failure = task->failure;
    return true;
  };
  try {
    if (!access.cheap || !run_here(false)) wait_hook_.load()(step);
  } catch (...) {
    if (task) {
      Lock lock(mutex_);
      progress_.wait(lock, [&] { return task->state != Task::State::kRunning; });
      if (task->state == Task::State::kWaiting) task->state = Task::State::kAbandoned;
    }
    throw;
  }
  if (failure) {
    const Lock lock(mutex_);
    Report(failure);
  }
}

void Engine::WaitForAll() {
  Lock lock(mutex_);
  if (const uint64_t now = ++clock_; HasPendingBefore(now)) {
    // Left behind if the wait is abandoned; RunQueued removes it when its time has come.
    awaited_times_.insert(now);
    lock.unlock();
    WaitUntil([&] { return !HasPendingBefore(now); }, progress_);
    lock.lock();
  }
  std::exception_ptr fault;
  if (const Fences started = started_; !started.empty()) {
    lock.unlock();
    wait_hook_.load()([&] {
      try {
        started.Finish();
      } catch (const Error&) {
        fault = std::current_exception();
      }
      return true;
    });
    lock.lock();
  }
  const FailurePtr oldest = unreported_.empty() ? nullptr : unreported_.front();
  for (const FailurePtr& failure : unreported_) failure->reported_at = ++clock_;
  unreported_.clear();  // Its room stays, for a failure that comes when memory has run out.
  if (fault) std::rethrow_exception(fault);
  if (oldest) Report(oldest);
}

void Engine::Shutdown() {
  synchronous_ = true;
  Lock lock(mutex_);
  if (const uint64_t now = ++clock_; HasPendingBefore(now)) {
    awaited_times_.insert(now);
    lock.unlock();
    try {
      WaitUntil([&] { return !HasPendingBefore(now) || IsStalled(); }, progress_);
    } catch (...) {
      // Whoever interrupts an exit has no use for the tasks that have not begun.
      const auto dropped =
          std::make_shared<Failure>(Failure{Error("the exit was interrupted"), now});
      lock.lock();
      for (const std::shared_ptr<Task>& task : pending_) {
        if (task->state == Task::State::kWaiting && !task->excuse) task->failure = dropped;
      }
      WaitUntilIdle(lock);
      throw;
    }
    lock.lock();
  }
  WaitUntilIdle(lock);
}

bool Engine::RunIfReady(Lock& lock, const Access& access, FunctionRef<void()> work, bool may_block,
                        FailurePtr& failure) {
  if (awaiting_idle_ > 0) return false;
  bool is_fenced = !access.device->is_host() || !access.peers.empty();
  bool lacks_values = false;
  for (const Var* var : access.reads) {
    if (var->written_ || var->first_waiting_ != nullptr) return false;
    lacks_values |= var->failure_ && var->version_ == 0;
    is_fenced |= var->has_fences();
  }
  for (const Var* var : access.writes) {
    if (var->written_ || var->readers_ > 0 || var->first_waiting_ != nullptr) return false;
    is_fenced |= var->has_fences();
  }
  if (is_fenced && !may_block) return false;
  const uint64_t time = ++clock_;
  ++running_;
  ForEachVar(access, [&](Var& var, bool write) {
    Hold(var, write);
    Inherit(var, time, failure);
  });
  if (!failure && lacks_values) [[unlikely]] {
    failure = RunUnlocked(lock, time, [] { RefuseMissingValues(); });
  } else if (!failure && is_fenced) [[unlikely]] {
    const auto visit_all = [&access](VarVisitor visit) { ForEachVar(access, visit); };
    failure = RunFenced(lock, time, engine_detail::StreamsOf(access), visit_all, work);
  } else if (!failure) {
    failure = RunUnlocked(lock, time, work);
  }
  if (failure) [[unlikely]] {
    for (Var* var : access.writes) {
      const bool is_read = std::ranges::count(access.reads, var) > 0;
      if (LeavesNoValues(*failure, *var, var->failure_.get(), is_read)) var->written_ = false;
    }
  }
  // Two passes, because a variable that is listed twice must not be granted in between.
  ForEachVar(access, [&](Var& var, bool write) { Release(var, write, failure); });
  ForEachVar(access, [&](Var& var, bool /*write*/) { GrantWaiting(var); });
  StopRunning();
  return true;
}

void Engine::RunQueued(Lock& lock, Task& task) {
  const auto run = [&] {
    task.state = Task::State::kRunning;
    const auto for_each_var = [&](VarVisitor visit) {
      for (const Claim& claim : task.claims) visit(*claim.var, claim.write);
    };
    task.failure = RunFenced(lock, task.time, task.streams, for_each_var, task.work);
  };
  const auto end = [this, &task](Lock& held) {
    task.state = Task::State::kEnded;
    for (const Claim& claim : task.claims) {
      Var& var = *claim.var;
      if (task.failure && claim.write &&
          LeavesNoValues(*task.failure, var, var.failure_.get(), claim.read))
        var.written_ = false;
      Release(var, claim.write, task.failure);
      GrantWaiting(var);
    }
    if (task.awaited) progress_.notify_all();

    // The task stays pending until its arrays are freed, so a wait for all sees their memory back.
    held.unlock();
    task.work = nullptr;
    task.claims.clear();
    held.lock();
    pending_bytes_ -= task.bytes;
    --DispatcherFor(task).num_pending;
    pending_.erase(task.position);
    if (!IsFuller(2)) room_.notify_all();
    while (!awaited_times_.empty() && !HasPendingBefore(*awaited_times_.begin())) {
      awaited_times_.erase(awaited_times_.begin());
      progress_.notify_all();
    }
    StopRunning();
  };

  ++running_;
  for (const Claim& claim : task.claims) Inherit(*claim.var, task.time, task.failure);
  const auto lacks_values = [](const Claim& claim) {
    return claim.read && claim.var->failure_ && claim.var->version_ == 0;
  };
  if (!task.failure && std::ranges::any_of(task.claims, lacks_values))
    task.failure = RunUnlocked(lock, task.time, [] { RefuseMissingValues(); });
  const bool runs = !task.failure && task.state != Task::State::kAbandoned;
  if (!runs || task.awaited || task.kind != kLeased || !task.device->is_host()) {
    if (runs) run();
    end(lock);
    return;
  }
  std::optional<Lease> lease(std::in_place, [this, &task, end](const std::optional<Error>& error) {
    Lock held(mutex_);
    if (error && !task.failure) task.failure = RunUnlocked(held, task.time, [&] { throw *error; });
    end(held);
  });
  running_lease = &*lease;
  run();
  running_lease = nullptr;
  lock.unlock();
  lease.reset();
  lock.lock();
}

Engine::FailurePtr Engine::RunFenced(Lock& lock, uint64_t time, std::span<Stream* const> streams,
                                     FunctionRef<void(VarVisitor)> for_each_var,
                                     FunctionRef<void()> work) {
  Fences before;
  for_each_var([&](Var& var, bool write) {
    if (var.has_fences()) before.Add(write ? var.AllFences() : var.fences_->write);
  });
  if (streams.empty() && before.empty()) return RunUnlocked(lock, time, work);

  Fences after;
  FailurePtr failure = RunUnlocked(lock, time, [&] {
    const StreamScope scope(streams);
    for (Stream* stream : streams) stream->Pace();
    StreamScope::Await(before);
    try {
      work();
    } catch (...) {
      after = StreamScope::Mark();  // It may have started some of its work.
      throw;
    }
    after = StreamScope::Mark();
    if (synchronous_) after.Finish();
  });

  started_.Add(after);
  for_each_var([&](Var& var, bool write) {
    if (var.is_pageable_ || (after.empty() && (failure || !var.has_fences()))) return;
    if (!var.has_fences()) var.fences_ = std::make_unique<Var::Uses>();
    Var::Uses& uses = *var.fences_;
    if (write) {
      uses = {.write = after};
    } else if (after.empty()) {
      uses.write = {};  // The host has waited for it.
    } else {
      uses.reads.Add(after);
    }
    if (uses.write.empty() && uses.reads.empty()) var.fences_.reset();
  });
  return failure;
}

Engine::FailurePtr Engine::RunUnlocked(Lock& lock, uint64_t time, FunctionRef<void()> work) {
  FailurePtr failure;
  lock.unlock();
  try {
    work();
  } catch (...) {
    // What unwinds a cancelled thread is no C++ exception, and must not be caught.
    if (!std::current_exception()) throw;
    failure = CurrentFailure(time);
  }
  lock.lock();
  if (!failure) return nullptr;
  if (failure == LastResort()) {
    if (std::ranges::count(unreported_, failure) > 0) return failure;
    failure->time = time;
    failure->reported_at = kNever;
  }
  // Of the failures that no array carries any more, only the oldest can still be reported.
  constexpr size_t kPruneEvery = 1024;
  if (unreported_.size() % kPruneEvery == kPruneEvery - 1) {
    const auto orphaned = [](const FailurePtr& other) { return other.use_count() == 1; };
    unreported_.erase(std::remove_if(unreported_.begin() + 1, unreported_.end(), orphaned),
                      unreported_.end());
  }
  try {
    unreported_.insert(std::ranges::upper_bound(unreported_, time, {}, &Failure::time), failure);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): its variables still carry it
  }
  return failure;
}

void Engine::Enqueue(Lock& lock, const std::shared_ptr<Task>& task) {
  // Threads that kept pushing could otherwise hold off a fork or an exit for ever.
  room_.wait(lock, [this] { return awaiting_idle_ == 0; });

  // Whatever can throw comes first, so that a task is queued on all its variables or on none.
  Dispatcher& dispatcher = DispatcherFor(*task);
  if (dispatcher.ready.capacity() <= pending_.size())
    dispatcher.ready.reserve(2 * pending_.size() + 1);
  task->position = pending_.insert(pending_.end(), task);

  pending_bytes_ += task->bytes;
  ++dispatcher.num_pending;
  task->time = ++clock_;
  task->ungranted = task->claims.size() + (task->is_open ? 1 : 0);
  if (task->ungranted == 0) MakeReady(*task);
  for (Claim& claim : task->claims) Queue(claim);
}

void Engine::Queue(Claim& claim) {
  Var& var = *claim.var;
  (var.first_waiting_ == nullptr ? var.first_waiting_ : var.last_waiting_->next) = &claim;
  var.last_waiting_ = &claim;
  GrantWaiting(var);
}

void Engine::GrantWaiting(Var& var) {
  while (Claim* claim = var.first_waiting_) {
    if (var.written_ || (claim->write && var.readers_ > 0)) return;
    var.first_waiting_ = claim->next;
    Hold(var, claim->write);
    if (--claim->task->ungranted == 0) MakeReady(*claim->task);
  }
}

void Engine::MakeReady(Task& task) {
  if (task.excuse) std::erase(reserved_, &task);
  Dispatcher& dispatcher = DispatcherFor(task);
  dispatcher.ready.push_back(&task);
  std::ranges::push_heap(dispatcher.ready, Dispatcher::RunsLater);
  dispatcher.wake.notify_one();
}

void Engine::Inherit(const Var& var, uint64_t time, FailurePtr& failure) {
  if (!var.failure_ || var.failure_->reported_at < time) return;
  if (!failure || var.failure_->time < failure->time) failure = var.failure_;
}

void Engine::Hold(Var& var, bool write) {
  if (write) {
    var.written_ = true;
  } else {
    ++var.readers_;
  }
}

void Engine::Release(Var& var, bool write, const FailurePtr& failure) {
  if (write) {
    // It counts once, even if it is listed twice, and not at all if it has left no values.
    if (std::exchange(var.written_, false)) ++var.version_;
    var.failure_ = failure;
  } else {
    --var.readers_;
  }
}

void Engine::StopRunning() {
  if (--running_ == 0 && awaiting_idle_ > 0 && pending_.empty()) progress_.notify_all();
}

bool Engine::HasPendingBefore(uint64_t time) const {
  return !pending_.empty() && pending_.front()->time < time;
}

// A pusher stops at the limits and goes on at half of them, so it wakes seldom. One task may
// always wait behind the running one, however large they are.
bool Engine::IsFuller(size_t divisor) const {
  if (pending_.size() >= kMostPending / divisor) return true;
  if (open_ > 0) return false;
  size_t count = pending_.size();
  if (const auto leased = dispatchers_.find({&HostDevice(), kLeased}); leased != dispatchers_.end())
    count -= leased->second->num_pending;
  const bool is_over = count >= options_.max_pending_tasks / divisor ||
                       pending_bytes_ >= options_.max_pending_bytes / divisor;
  return count > 1 && is_over && !ArePushesAwaited();
}

void Engine::Report(const FailurePtr& failure) {
  if (failure->reported_at == kNever) {
    failure->reported_at = ++clock_;
    // Earlier ones that say the same, and that no array carries any more, would add nothing.
    std::erase_if(unreported_, [&](const FailurePtr& other) {
      return other == failure || (other.use_count() == 1 && other->time < failure->time &&
                                  std::string_view(other->error.what()) == failure->error.what());
    });
  }
  throw Error(failure->error.what(), failure->error.kind());
}

void Engine::WaitUntilIdle(Lock& lock) {
  ++awaiting_idle_;
  // Those that are open can no longer be fulfilled. The others get their chance.
  while (!reserved_.empty()) {
    progress_.wait_for(lock, kWaitSlice);
    if (IsStalled()) CancelAll();
  }
  progress_.wait(lock, [this] { return running_ == 0 && pending_.empty(); });
  --awaiting_idle_;
  room_.notify_all();
}

Engine::Dispatcher& Engine::DispatcherFor(const Task& task) {
  std::unique_ptr<Dispatcher>& dispatcher = dispatchers_[{task.device, task.kind}];
  if (!dispatcher) dispatcher = std::make_unique<Dispatcher>();
  if (!dispatcher->thread.joinable()) {
    dispatcher->thread = StartThread(&Engine::Dispatch, this, std::ref(*dispatcher));
  }
  return *dispatcher;
}

void Engine::Dispatch(Dispatcher& dispatcher) {
  Lock lock(mutex_);
  for (;;) {
    dispatcher.wake.wait(lock, [&] { return stopping_ || !dispatcher.ready.empty(); });
    if (stopping_) return;
    std::ranges::pop_heap(dispatcher.ready, Dispatcher::RunsLater);
    Task* task = dispatcher.ready.back();
    dispatcher.ready.pop_back();
    const bool computes = task->device->is_host() && task->kind == StreamKind::kCompute;
    if (computes) IsHostComputing().store(true, std::memory_order_relaxed);
    RunQueued(lock, *task);
    if (computes) IsHostComputing().store(false, std::memory_order_relaxed);
  }
}

void Engine::WaitUntil(FunctionRef<bool()> condition, std::condition_variable& signal) {
  wait_hook_.load()([&] {
    Lock lock(mutex_);
    if (signal.wait_for(lock, kWaitSlice, condition)) return true;
    CancelIfStalled();
    return false;
  });
}

// The mutex stays locked across the fork, so the child inherits an idle engine.
void Engine::BeforeFork() {
  Lock lock(mutex_);
  WaitUntilIdle(lock);
  lock.release();
}

// The parent's threads do not exist here. What they waited on is abandoned, not destroyed.
void Engine::AfterForkInChild() {
  std::construct_at(&dispatchers_);
  std::construct_at(&progress_);
  std::construct_at(&room_);
  started_ = {};
  awaiting_idle_ = 0;
  mutex_.unlock();
}

}  // namespace sennit
