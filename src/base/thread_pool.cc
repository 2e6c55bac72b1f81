#include "base/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "base/environment.h"
#include "base/error.h"
#include "base/os_process.h"

namespace sennit {
namespace {

thread_local bool in_region = false;
std::atomic<bool> uses_pool = true;

// Waking a sleeping thread takes tens of microseconds, more than the gap between two kernels,
// so threads poll for a while first. They yield as they do: the core may be wanted by Python.
template <class Condition>
bool PollBriefly(const Condition& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  do {
    for (int i = 0; i < 256; ++i) {
      if (condition()) return true;
    }
    std::this_thread::yield();
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

class Pool {
 public:
  // Never destroyed: its threads outlive static destructors.
  static Pool& Get() {
    static Pool* const pool = new Pool;
    return *pool;
  }

  // The parent's threads do not exist here, so their state is abandoned.
  static void AfterForkInChild() { std::construct_at(&Get()); }

  bool TryRun(int64_t count, FunctionRef<void(int64_t)> body) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    try {
      StartWorkers();
    } catch (const std::bad_alloc&) {
      busy_.store(false, std::memory_order_release);
      return false;
    }
    body_ = &body;
    const int64_t shares = std::min<int64_t>(count, std::ssize(shares_));
    for (int64_t i = 0; i < shares; ++i) {
      shares_[i].next.store(count * i / shares, std::memory_order_relaxed);
      shares_[i].end = count * (i + 1) / shares;
    }
    shares_in_use_ = shares;
    unfinished_ = count;
    unclaimed_ = count;
    Wake(workers_);
    Work(0);
    Await(owner_, [this] { return unfinished_ == 0; });
    const std::exception_ptr error = std::exchange(error_, nullptr);
    busy_.store(false, std::memory_order_release);
    if (error) std::rethrow_exception(error);
    return true;
  }

 private:
  struct Sleepers {
    std::atomic<int> count = 0;
    std::condition_variable wake;
  };

  struct alignas(64) Share {
    std::atomic<int64_t> next;
    int64_t end;
  };

  void StartWorkers() {
    if (!shares_.empty()) return;
    shares_ = std::vector<Share>(NumThreads());
    try {
      for (int i = 1; i < NumThreads(); ++i) {
        std::thread([this, i] {
          for (;;) {
            Await(workers_, [this] { return unclaimed_ > 0; });
            Work(i);
          }
        }).detach();
      }
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do
    }
  }

  // The job's fields are read only after a claim succeeds; the job cannot end before that
  // piece does, so a late worker never sees a stale job.
  void Work(int thread) {
    in_region = true;
    for (int64_t left = unclaimed_; left > 0; left = unclaimed_) {
      if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
      try {
        (*body_)(TakePiece(thread));
      } catch (...) {
        const std::scoped_lock lock(mutex_);
        if (!error_) error_ = std::current_exception();
      }
      if (--unfinished_ == 0) Wake(owner_);
    }
    in_region = false;
  }

  // A claim leaves one for this thread. It takes from its own share first, which is the same part
  // of the data in every job, and so may still be in its caches.
  int64_t TakePiece(int thread) {
    for (int64_t i = thread;; ++i) {
      Share& share = shares_[i % shares_in_use_];
      if (share.next.load(std::memory_order_relaxed) >= share.end) continue;
      if (const int64_t piece = share.next++; piece < share.end) return piece;
    }
  }

  template <class Condition>
  void Await(Sleepers& sleepers, const Condition& condition) {
    if (PollBriefly(condition)) return;
    std::unique_lock lock(mutex_);
    ++sleepers.count;
    sleepers.wake.wait(lock, condition);
    --sleepers.count;
  }

  void Wake(Sleepers& sleepers) {
    if (sleepers.count == 0) return;
    {
      const std::scoped_lock lock(mutex_);
    }  // A thread that counted itself is now asleep.
    sleepers.wake.notify_all();
  }

  std::atomic<bool> busy_ = false;
  std::vector<Share> shares_;  // One for each thread.
  const FunctionRef<void(int64_t)>* body_ = nullptr;
  int64_t shares_in_use_ = 0;
  std::atomic<int64_t> unclaimed_ = 0;
  std::atomic<int64_t> unfinished_ = 0;
  std::exception_ptr error_;
  std::mutex mutex_;
  Sleepers workers_;
  Sleepers owner_;
};

// At load, not at first use: that may come in a task which a fork is waiting for, and the C
// library then blocks the registration or ignores it.
[[maybe_unused]] const bool kForkHandler = AddForkHandlers({.in_child = Pool::AfterForkInChild});

}  // namespace

int NumThreads() {
  static const int threads = [] {
    const auto setting = EnvironmentText("OMP_NUM_THREADS");
    const int most = static_cast<int>(
        EnvironmentInteger("MXNET_OMP_MAX_THREADS", 1, INT32_MAX).value_or(INT32_MAX));
    if (!setting) return std::min(static_cast<int>(AvailableCores()), most);
    int outermost = 0;  // OpenMP allows a list, with one count for each level of nesting.
    std::from_chars(setting->data(), setting->data() + setting->size(), outermost);
    Require(outermost >= 1 && outermost <= 4096,
            "OMP_NUM_THREADS must be an integer from 1 to 4096, not '{}'", *setting);
    return std::min(outermost, most);
  }();
  return threads;
}

bool InParallelRegion() { return in_region; }

void StopUsingThreadPool() { uses_pool = false; }

void ParallelPieces(int64_t count, FunctionRef<void(int64_t)> body) {
  if (count > 1 && !in_region && uses_pool && NumThreads() > 1 && Pool::Get().TryRun(count, body))
    return;
  for (int64_t i = 0; i < count; ++i) body(i);
}

void ParallelFor(int64_t count, int64_t grain, FunctionRef<void(int64_t, int64_t)> body) {
  grain = std::max<int64_t>(grain, 1);
  if (count / 2 < grain) {
    if (count > 0) body(0, count);
    return;
  }
  // Several pieces a thread let the others make up for one that lost its core.
  const int64_t pieces = std::min(count / grain, int64_t{4} * NumThreads());
  ParallelPieces(pieces, [&](int64_t i) { body(count * i / pieces, count * (i + 1) / pieces); });
}

}  // namespace sennit
