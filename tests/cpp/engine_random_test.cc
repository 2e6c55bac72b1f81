// Seeded random programs, compared with running the same tasks one after another.
#include <algorithm>
#include <array>
#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <random>
#include <thread>
#include <vector>

#include "engine/engine.h"
#include "support.h"

namespace sennit {
namespace {

constexpr int kThreads = 4;
constexpr size_t kSlots = 8;

// The value is plain memory, so ThreadSanitizer reports any two tasks that the engine fails to
// order.
struct Cell : Var {
  uint64_t value = 0;
};
using CellPtr = std::shared_ptr<Cell>;

// A device is only the name of a dispatcher here.
struct Lane : Device {
  Lane() : Device(Context{}) {}
  void CopyFromHost(void* /*to*/, const void* /*from*/, size_t /*bytes*/) override {}
  void CopyToHost(void* /*to*/, const void* /*from*/, size_t /*bytes*/) override {}
  void CopyWithin(void* /*to*/, const void* /*from*/, size_t /*bytes*/) override {}
  void Synchronize() override {}
  void* Obtain(size_t /*bytes*/) override { return nullptr; }
  void Return(void* /*memory*/, size_t /*bytes*/) override {}
};
std::array<Lane, 3> lanes;

struct Step {
  enum class Kind : uint8_t { kPush, kWait, kWaitForAll, kDrop };

  static Step Random(std::mt19937_64& random) {
    Step step;
    const uint64_t choice = random() % 100;
    step.kind = choice < 78   ? Kind::kPush
                : choice < 90 ? Kind::kWait
                : choice < 92 ? Kind::kWaitForAll
                              : Kind::kDrop;
    for (uint64_t n = random() % 4; n > 0; --n) step.reads.push_back(random() % kSlots);
    for (uint64_t n = random() % 3; n > 0; --n) step.writes.push_back(random() % kSlots);
    step.salt = random();
    step.fails = random() % 40 == 0;
    return step;
  }

  // Depends on every value touched, and so on the order of all earlier conflicting steps.
  template <class ValueAt>
  uint64_t Apply(const ValueAt& value_at) const {
    uint64_t hash = salt;
    for (const size_t slot : reads) hash = hash * 1000003 + value_at(slot);
    for (const size_t slot : writes) hash = value_at(slot) = hash * 1000003 + value_at(slot);
    return hash;
  }

  std::string message() const { return std::to_string(salt); }

  Kind kind = Kind::kPush;
  std::vector<size_t> reads;
  std::vector<size_t> writes;
  uint64_t salt = 0;
  bool fails = false;
};

// What became of a step: its hash if it ran, and the message that its call threw.
struct Outcome {
  std::optional<uint64_t> hash;
  std::string raised;
  bool operator==(const Outcome&) const = default;
};

// The engine's contract, without queues or threads.
class SerialModel {
 public:
  explicit SerialModel(bool synchronous) : synchronous_(synchronous) {}

  Outcome Run(const Step& step) {
    Outcome outcome;
    if (step.kind == Step::Kind::kDrop) {
      slots_[step.salt % kSlots] = {};
    } else if (step.kind == Step::Kind::kWaitForAll) {
      for (std::string& error : errors_) {
        if (outcome.raised.empty()) outcome.raised = error;
        error.clear();
      }
    } else {
      size_t error = std::min(OldestError(step.reads), OldestError(step.writes));
      if (error == kNone && step.fails) {
        error = errors_.size();
        errors_.push_back(step.message());
      }
      if (error == kNone) {
        outcome.hash = step.Apply([&](size_t slot) -> uint64_t& { return slots_[slot].value; });
      } else if (step.kind == Step::Kind::kWait || synchronous_) {
        outcome.raised = std::exchange(errors_[error], "");
      }
      for (const size_t slot : step.writes) slots_[slot].error = error;
    }
    return outcome;
  }

 private:
  static constexpr size_t kNone = SIZE_MAX;
  struct Slot {
    uint64_t value = 0;
    size_t error = kNone;
  };

  size_t OldestError(const std::vector<size_t>& slots) const {
    size_t oldest = kNone;
    for (const size_t slot : slots) {
      const size_t error = slots_[slot].error;
      if (error != kNone && !errors_[error].empty()) oldest = std::min(oldest, error);
    }
    return oldest;
  }

  bool synchronous_;
  std::array<Slot, kSlots> slots_;
  std::vector<std::string> errors_;  // Emptied once raised.
};

struct Cells : std::array<CellPtr, kSlots> {
  Cells() {
    std::ranges::generate(*this, [] { return std::make_shared<Cell>(); });
  }
};

// Issues a step. The work holds bare pointers: keeping dropped cells alive is the engine's job.
// `ran` is called inside the task, with its hash.
template <class Ran>
std::string Issue(Engine& engine, Cells& cells, const Step& step, const Ran& ran) {
  Access access{.device = &lanes[step.salt % lanes.size()],
                .bytes = step.salt % 1000,
                .cheap = step.salt % 5 < 2};
  for (const size_t slot : step.reads) access.reads.push_back(cells[slot].get());
  for (const size_t slot : step.writes) access.writes.push_back(cells[slot].get());
  std::array<Cell*, kSlots> bare{};
  std::ranges::transform(cells, bare.begin(), &CellPtr::get);
  const auto work = [bare, step, ran] {
    if (step.salt % 7 == 0) std::this_thread::yield();
    Require(!step.fails, "{}", step.message());
    ran(step.Apply([&](size_t slot) -> uint64_t& { return bare[slot]->value; }));
  };
  try {
    switch (step.kind) {
      case Step::Kind::kPush:
        if (!engine.TryRunInline(access, work)) engine.Push(access, work);
        break;
      case Step::Kind::kWait: engine.RunAndWait(access, work); break;
      case Step::Kind::kWaitForAll: engine.WaitForAll(); break;
      case Step::Kind::kDrop: cells[step.salt % kSlots] = std::make_shared<Cell>(); break;
    }
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

Engine::Options OptionsFor(uint64_t seed) {
  return {.synchronous = seed % 8 == 7,
          .run_cheap_tasks_inline = seed % 3 != 0,
          .max_pending_tasks = seed % 2 == 0 ? 6U : 1024U,
          .max_pending_bytes = seed % 5 == 0 ? 3000U : 1U << 20};
}

template <class Body>
void OnThreads(uint64_t seed, const Body& body) {
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int i = 0; i < kThreads; ++i) {
    threads.emplace_back([&body, seed, i] {
      std::mt19937_64 random(seed * kThreads + i);
      body(random);
    });
  }
}

// One program, whose steps are issued by threads that take turns.
class Program {
 public:
  explicit Program(bool synchronous) : model_(synchronous) {}

  void Issue(Engine& engine, const Step& step) {
    const std::scoped_lock turn(mutex_);
    expected_.push_back(model_.Run(step));
    Outcome& outcome = actual_.emplace_back();
    outcome.raised =
        sennit::Issue(engine, cells_, step, [&outcome](uint64_t hash) { outcome.hash = hash; });
  }

  // Once the engine is idle.
  size_t CountAgreeingSteps() const {
    return std::ranges::mismatch(actual_, expected_).in1 - actual_.begin();
  }

 private:
  std::mutex mutex_;
  Cells cells_;
  SerialModel model_;
  std::deque<Outcome> expected_;
  std::deque<Outcome> actual_;
};

TEST_CASE("threads that take turns get the serial model's values and errors") {
  constexpr size_t kSteps = 300;
  for (uint64_t seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    Program program(OptionsFor(seed).synchronous);
    {
      Engine engine(OptionsFor(seed));
      OnThreads(seed, [&](std::mt19937_64& random) {
        for (size_t i = 0; i < kSteps; ++i) program.Issue(engine, Step::Random(random));
      });
    }
    CHECK(program.CountAgreeingSteps() == kThreads * kSteps);
  }
}

TEST_CASE("separate programs that share an engine each get the serial model's results") {
  constexpr size_t kSteps = 300;
  for (uint64_t seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    std::deque<Program> programs;
    for (int i = 0; i < kThreads; ++i) programs.emplace_back(OptionsFor(seed).synchronous);
    {
      Engine engine(OptionsFor(seed));
      std::atomic<int> next = 0;
      OnThreads(seed, [&](std::mt19937_64& random) {
        Program& program = programs[next++];
        for (size_t i = 0; i < kSteps; ++i) {
          Step step = Step::Random(random);
          // A wait for all would take the other programs' errors.
          if (step.kind == Step::Kind::kWaitForAll) step.kind = Step::Kind::kWait;
          program.Issue(engine, step);
        }
      });
    }
    for (const Program& program : programs) CHECK(program.CountAgreeingSteps() == kSteps);
  }
}

// Here no order of pushes is known beforehand. Tasks draw a ticket as they run, and replaying them
// in the order of their tickets must give the same hashes.
TEST_CASE("threads that race on the same variables get the results of some serial order") {
  constexpr size_t kSteps = 400;
  for (uint64_t seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    std::vector<std::pair<Step, uint64_t>> log(kThreads * kSteps);
    std::atomic<size_t> tickets = 0;
    {
      Engine engine(OptionsFor(seed));
      Cells cells;  // Dropped before the engine has finished.
      OnThreads(seed, [&](std::mt19937_64& random) {
        for (size_t i = 0; i < kSteps; ++i) {
          const Step step = Step::Random(random);
          if (step.kind == Step::Kind::kDrop) continue;
          Issue(engine, cells, step, [&log, &tickets, step](uint64_t hash) {
            // Relaxed, so that the tickets themselves order nothing.
            log[tickets.fetch_add(1, std::memory_order_relaxed)] = {step, hash};
          });
        }
      });
    }
    log.resize(tickets);
    CHECK(log.size() > kSteps / 4);
    SerialModel model(false);
    size_t agreeing = 0;
    for (const auto& [step, hash] : log) agreeing += model.Run(step).hash == hash;
    CHECK(agreeing == log.size());
  }
}

}  // namespace
}  // namespace sennit
