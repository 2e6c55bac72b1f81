// The profiler under threads, for ThreadSanitizer. tests/python/test_profiler.py has its behaviour.
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <thread>

#include "engine/profiler.h"
#include "support.h"

namespace sennit::profiler {
namespace {

TEST_CASE("threads record while others dump and summarize") {
  constexpr int kThreads = 4;
  constexpr int kTasks = 300;
  const auto path = std::filesystem::temp_directory_path() / fmt::format("trace{}.json", getpid());
  Configure({.filename = path.string(), .aggregate = true, .dump_period = 0.001});
  SetRunning(true);
  {
    std::vector<std::jthread> threads(kThreads);
    for (std::jthread& thread : threads) {
      thread = std::jthread([] {
        for (int task = 0; task < kTasks; ++task) {
          const Submission submission("a graph");
          TaskTimer timer(submission.ticket(), HostDevice());
          const Block block = HostDevice().pool().Allocate(100);
          for (const char* label : {"sin 'a'", "the gradient of cos 'b'", "sin 'a'"})
            timer.Lap(label);
          if (task % 50 == 0) Dump(false);
          if (task % 70 == 0) Summarize(false, {}, false);
        }
      });
    }
  }
  CHECK(Dump(true) == 0);

  const auto summary = nlohmann::json::parse(Summarize(true, {}, true));
  for (const char* name : {"sin", "_backward_cos"})
    CHECK(summary["Time"]["operator"][name]["Count"] == kThreads * kTasks);
  const auto trace = nlohmann::json::parse(std::ifstream(path));
  const auto is_sine = [](const nlohmann::json& event) {
    return event["name"] == "sin" && event["ph"] == "B";
  };
  CHECK(std::ranges::count_if(trace["traceEvents"], is_sine) == 2 * kThreads * kTasks);
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace sennit::profiler
