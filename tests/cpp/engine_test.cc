// The engine's contracts, one at a time. engine_random_test.cc mixes them.
#include "engine/engine.h"

#include <atomic>
#include <chrono>
#include <future>
#include <thread>

#include "base/thread_pool.h"
#include "support.h"

namespace sennit {
namespace {

using namespace std::chrono_literals;

struct Fixture {
  explicit Fixture(Engine::Options options = {}) : engine(options) {}
  ~Fixture() { Open(); }

  // Occupies the dispatcher, and `var`, until Open is called.
  void Block(const std::shared_ptr<Var>& var) {
    engine.Push({.writes = {var.get()}}, [this] { open.wait(false); });
  }
  void Open() {
    open = true;
    open.notify_all();
  }
  void PushFailure(const std::shared_ptr<Var>& var, const char* message) {
    engine.Push({.writes = {var.get()}}, [message] { Fail("{}", message); });
  }
  void Wait(const std::shared_ptr<Var>& var) {
    engine.RunAndWait({.reads = {var.get()}}, [] {});
  }

  std::atomic<bool> open = false;
  std::atomic<int> runs = 0;
  std::function<void()> count = [this] { ++runs; };
  std::shared_ptr<Var> a = std::make_shared<Var>();
  std::shared_ptr<Var> b = std::make_shared<Var>();
  std::shared_ptr<Var> c = std::make_shared<Var>();
  Engine engine;
};

struct Interrupt {};

void GiveUpAfterOneSlice(FunctionRef<bool()> wait_briefly) {
  if (!wait_briefly()) throw Interrupt();
}

void KeepWaiting(FunctionRef<bool()> wait_briefly) {
  while (!wait_briefly()) {
  }
}

TEST_CASE_FIXTURE(Fixture, "only a cheap task with free variables runs inline") {
  Block(a);
  CHECK_FALSE(engine.TryRunInline({.reads = {a.get()}, .cheap = true}, count));
  CHECK_FALSE(engine.TryRunInline({.writes = {b.get()}}, count));
  CHECK(engine.TryRunInline({.writes = {b.get()}, .cheap = true}, count));
  engine.Push({.reads = {a.get(), b.get()}}, count);
  CHECK(engine.TryRunInline({.reads = {b.get()}, .cheap = true}, count));
  CHECK_FALSE(engine.TryRunInline({.writes = {b.get()}, .cheap = true}, count));
  engine.Push({.writes = {b.get()}}, count);
  CHECK_FALSE(engine.TryRunInline({.reads = {b.get()}, .cheap = true}, count));
  CHECK(runs == 2);
}

TEST_CASE_FIXTURE(Fixture, "a variable may be listed twice, and its version counts writes") {
  const Access access{
      .reads = {a.get(), b.get(), b.get()}, .writes = {a.get(), a.get()}, .cheap = true};
  CHECK(engine.TryRunInline(access, count));
  engine.Push(access, count);
  engine.Push({}, count);
  engine.WaitForAll();
  CHECK(runs == 3);
  CHECK(a->version() == 2);
  CHECK(b->version() == 0);
}

TEST_CASE_FIXTURE(Fixture, "a task keeps its variables until it has run") {
  Block(a);
  const std::weak_ptr<Var> watched = b;
  engine.Push({.reads = {a.get()}, .writes = {b.get()}}, [held = b] {});
  b.reset();
  CHECK_FALSE(watched.expired());
  Open();
  engine.WaitForAll();
  CHECK(watched.expired());
}

TEST_CASE_FIXTURE(Fixture, "an error flows to dependents and is raised once") {
  PushFailure(a, "first");
  engine.Push({.reads = {a.get()}, .writes = {b.get()}}, count);
  Wait(c);
  CHECK_FAILS(Wait(b), "first");
  CHECK(runs == 0);
  Wait(a);
  Wait(b);
  engine.Push({.reads = {a.get()}, .writes = {b.get()}}, count);
  engine.WaitForAll();
  CHECK(runs == 1);
}

TEST_CASE_FIXTURE(Fixture, "a task pushed before the report is skipped however late it runs") {
  CHECK(engine.TryRunInline({.writes = {a.get()}, .cheap = true}, [] { Fail("stored"); }));
  Block(c);
  engine.Push({.reads = {a.get(), c.get()}, .writes = {b.get()}}, count);
  CHECK_FAILS(Wait(a), "stored");
  Open();
  engine.WaitForAll();
  CHECK(runs == 0);
}

TEST_CASE_FIXTURE(Fixture, "a wait for all raises the error pushed first and drops the rest") {
  Block(a);
  PushFailure(a, "older");
  CHECK(engine.TryRunInline({.writes = {b.get()}, .cheap = true}, [] { Fail("newer"); }));
  for (int i = 0; i < 3000; ++i) {
    const auto dropped = std::make_shared<Var>();
    engine.TryRunInline({.writes = {dropped.get()}, .cheap = true}, [] { Fail("dropped"); });
  }
  Open();
  CHECK_FAILS(engine.WaitForAll(), "older");
  Wait(b);
  engine.WaitForAll();
}

TEST_CASE_FIXTURE(Fixture, "whatever a task throws becomes an Error") {
  engine.Push({.writes = {a.get()}}, [] { throw std::length_error("too long"); });
  engine.Push({.writes = {b.get()}}, [] { throw Interrupt(); });
  CHECK_FAILS(Wait(a), "too long");
  CHECK_FAILS(Wait(b), "unknown exception");
}

TEST_CASE("run-ahead is bounded") {
  Engine::Options options;
  size_t bytes = 0;
  SUBCASE("in tasks") { options.max_pending_tasks = 8; }
  SUBCASE("in bytes") {
    options.max_pending_bytes = 700;
    bytes = 100;
  }
  Fixture f(options);
  f.Block(f.a);
  f.engine.SetWaitHook(GiveUpAfterOneSlice);
  for (int i = 0; i < 7; ++i) f.engine.Push({.bytes = bytes}, f.count);
  CHECK_THROWS_AS(f.engine.Push({.bytes = bytes}, f.count), Interrupt);

  f.engine.SetWaitHook(KeepWaiting);
  auto pusher = std::async(std::launch::async, [&] {
    for (int i = 0; i < 100; ++i) f.engine.Push({.bytes = bytes}, f.count);
  });
  CHECK(pusher.wait_for(100ms) == std::future_status::timeout);
  f.Open();
  pusher.get();
  f.engine.WaitForAll();
  CHECK(f.runs == 107);
}

TEST_CASE("a task larger than the limit still runs") {
  Fixture f({.max_pending_tasks = 1, .max_pending_bytes = 1});
  for (int i = 0; i < 20; ++i) f.engine.Push({.bytes = 1000}, f.count);
  f.engine.WaitForAll();
  CHECK(f.runs == 20);
}

TEST_CASE_FIXTURE(Fixture, "an abandoned wait neither runs its task nor loses an error") {
  Block(a);
  PushFailure(a, "kept");
  engine.SetWaitHook(GiveUpAfterOneSlice);
  CHECK_THROWS_AS(engine.RunAndWait({.writes = {a.get()}}, count), Interrupt);
  CHECK_THROWS_AS(engine.WaitForAll(), Interrupt);
  engine.SetWaitHook(KeepWaiting);
  Open();
  CHECK_FAILS(Wait(a), "kept");
  CHECK(runs == 0);
}

TEST_CASE_FIXTURE(Fixture, "a task abandoned before it starts is skipped") {
  Block(a);
  engine.SetWaitHook(GiveUpAfterOneSlice);
  CHECK_THROWS_AS(engine.RunAndWait({.writes = {a.get()}}, count), Interrupt);
  engine.SetWaitHook(KeepWaiting);
  Open();
  engine.WaitForAll();
  CHECK(runs == 0);
}

TEST_CASE_FIXTURE(Fixture, "a wait abandoned while its task runs outlasts the task") {
  static Fixture* fixture = nullptr;
  fixture = this;
  Block(a);
  engine.SetWaitHook([](FunctionRef<bool()> wait_briefly) {
    wait_briefly();
    fixture->Open();
    while (fixture->runs == 0) std::this_thread::yield();
    throw Interrupt();
  });
  const auto slow = [this] {
    ++runs;
    std::this_thread::sleep_for(100ms);
    ++runs;
  };
  CHECK_THROWS_AS(engine.RunAndWait({.reads = {a.get()}}, slow), Interrupt);
  CHECK(runs == 2);
}

TEST_CASE("a synchronous engine runs and raises at the push") {
  Fixture f({.synchronous = true});
  CHECK_FALSE(f.engine.TryRunInline({.cheap = true}, f.count));
  std::thread::id runner;
  f.engine.Push({.writes = {f.a.get()}}, [&] { runner = std::this_thread::get_id(); });
  CHECK(runner == std::this_thread::get_id());
  CHECK_FAILS(f.PushFailure(f.a, "at once"), "at once");
  f.Wait(f.a);
  f.engine.WaitForAll();
}

TEST_CASE_FIXTURE(Fixture, "a shutdown finishes pending work, and later work is synchronous") {
  engine.Push({.writes = {a.get()}}, [] { std::this_thread::sleep_for(50ms); });
  engine.Push({.reads = {a.get()}}, count);
  engine.Shutdown();
  CHECK(runs == 1);
  engine.Push({}, count);
  CHECK(runs == 2);
}

TEST_CASE("a fork with work in flight leaves both processes a working engine") {
  unsetenv("MXNET_ENGINE_TYPE");
  Engine& engine = Engine::Get();
  const auto var = std::make_shared<Var>();
  int value = 0;
  const auto add_one = [&] {
    engine.Push({.writes = {var.get()}}, [&] {
      ParallelPieces(4, [](int64_t) { HostDevice().pool().Allocate(1000); });
      ++value;
    });
  };
  // Pushes faster than its tasks run, so the engine never falls idle by itself.
  std::atomic<bool> stop = false;
  std::thread rival([&] {
    while (!stop) engine.Push({}, [] { std::this_thread::sleep_for(20us); });
  });
  for (int round = 1; round <= 5; ++round) {
    for (int i = 0; i < 10; ++i) add_one();
    CHECK(testing::HoldsInChild([&] {
      if (!testing::kChildMayStartThreads) return value == 10 * round;
      add_one();
      engine.WaitForAll();
      return value == 10 * round + 1;
    }));
  }
  stop = true;
  rival.join();
  engine.WaitForAll();
  CHECK(value == 50);
}

}  // namespace
}  // namespace sennit
