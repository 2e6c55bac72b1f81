// What the engine keeps of a task. Only the engine's own files include this.
#pragma once

#include <algorithm>
#include <limits>
#include <thread>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "engine/engine.h"
#include "engine/lease.h"
#include "engine/priority.h"

namespace sennit {
namespace engine_detail {

constexpr uint64_t kNever = std::numeric_limits<uint64_t>::max();
constexpr auto kWaitSlice = std::chrono::milliseconds(50);
// The host has no streams, so there this only names the dispatcher of leased tasks.
constexpr StreamKind kLeased = StreamKind::kCommunication;

// That of the task which this thread is starting.
inline thread_local const Lease* running_lease = nullptr;

using Streams = SmallVector<Stream*, 2>;

inline Streams StreamsOf(const Access& access) {
  Streams streams;
  const auto add = [&](Device* device) {
    if (Stream* stream = device->stream(access.stream)) streams.push_back(stream);
  };
  add(access.device);
  for (Device* peer : access.peers) add(peer);
  return streams;
}

struct Failure {
  Error error;
  uint64_t time;  // When the task that threw was pushed.
  // Tasks pushed before this time inherit the failure, whenever they come to run.
  uint64_t reported_at = kNever;
};

// One task's place in the queue of one variable.
struct Claim {
  std::shared_ptr<Var> var;
  bool write = false;
  Task* task = nullptr;
  Claim* next = nullptr;
  bool read = !write;  // An update in place does both.
};

struct Task {
  enum class State : uint8_t { kWaiting, kAbandoned, kRunning, kEnded };

  Task(const Access& access, std::function<void()> body, bool is_awaited)
      : work(std::move(body)),
        device(access.device),
        kind(access.stream),
        streams(StreamsOf(access)),
        bytes(access.bytes),
        awaited(is_awaited) {
    claims.reserve(access.writes.size() + access.reads.size());
    for (Var* var : access.writes) claims.push_back({var->shared_from_this(), true, this});
    for (Var* var : access.reads) claims.push_back({var->shared_from_this(), false, this});
    // One claim for each variable, or the task would wait for itself. A write wins.
    std::ranges::sort(claims, {}, [](const Claim& c) { return std::pair(c.var.get(), !c.write); });
    for (size_t i = claims.size(); i-- > 1;)
      claims[i - 1].read |= claims[i].read && claims[i].var == claims[i - 1].var;
    claims.erase(std::ranges::unique(claims, {}, &Claim::var).begin(), claims.end());
  }

  std::function<void()> work;
  std::vector<Claim> claims;
  Device* device;
  StreamKind kind;
  Streams streams;
  size_t bytes;
  bool awaited;
  int priority = CurrentPriority();

  // Under the engine's mutex.
  State state = State::kWaiting;
  uint64_t time = 0;
  size_t ungranted = 0;  // An open reservation counts as one.
  bool is_open = false;
  std::unique_ptr<Error> excuse;  // Of a reserved task.
  std::shared_ptr<Failure> failure;
  std::list<std::shared_ptr<Task>>::iterator position;
};

}  // namespace engine_detail

// One thread for each device and kind of stream. It takes awaited tasks first, then by
// priority, and then the oldest, which stays close to program order and so keeps few temporaries
// alive.
struct Engine::Dispatcher {
  std::vector<Task*> ready;  // A heap.
  std::condition_variable wake;
  std::thread thread;
  size_t num_pending = 0;

  static bool RunsLater(const Task* a, const Task* b) {
    return std::tuple(b->awaited, b->priority, a->time) >
           std::tuple(a->awaited, a->priority, b->time);
  }
};

}  // namespace sennit
