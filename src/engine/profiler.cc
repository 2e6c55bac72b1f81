#include "engine/profiler.h"

#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "base/environment.h"
#include "base/error.h"
#include "base/os_process.h"
#include "base/start_thread.h"
#include "device/observer.h"
#include "engine/profile_trace.h"

namespace sennit::profiler {

// True until the environment has been read.
std::atomic<bool> detail::may_be_recording = true;

struct detail::Admission {
  bool symbolic;
  bool imperative;
  bool api;
  std::string custom_operator;  // The one that pushed the task, if any.
};

namespace {

constexpr const char* kOperators = "operator";
constexpr const char* kCustomOperators = "Custom Operator";

thread_local TaskTimer* current_timer = nullptr;
thread_local const std::string* current_custom_operator = nullptr;

int64_t Nanoseconds(Clock::time_point start, Clock::time_point end) {
  return std::chrono::nanoseconds(end - start).count();
}

// Where the profiler must not fail the work that it watches, lack of memory loses the event.
template <class Body>
void Quietly(const Body& body) noexcept {
  try {
    body();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }
}

// A label names an operator, perhaps a node in quotes, and how often it was differentiated.
Event OperatorEvent(std::string_view label) {
  constexpr std::string_view kGradient = "the gradient of ";
  Event event{.kind = Event::Kind::kCall, .category = kOperators};
  for (; label.starts_with(kGradient); label.remove_prefix(kGradient.size()))
    event.name += "_backward_";
  const size_t quote = label.find(" '");
  event.name += label.substr(0, quote);
  if (quote != std::string_view::npos)
    event.detail = label.substr(quote + 2, label.size() - quote - 3);
  return event;
}

class Recorder final : public DeviceObserver {
 public:
  // Never destroyed, as threads may record while the process exits.
  static Recorder& Instance() {
    static auto* const recorder = new Recorder;
    return *recorder;
  }

  static Recorder& Get() {
    Recorder& recorder = Instance();
    if (!recorder.has_read_environment_) recorder.ReadEnvironment();
    return recorder;
  }

  void Configure(const Config& config) {
    Require(config.dump_period > 0 && config.dump_period <= 1e6,
            "dump_period must be above 0 and at most a million seconds, not {}",
            config.dump_period);
    Require(!config.filename.empty() && config.filename.find('\0') == std::string::npos,
            "the profile cannot be named '{}'", Printable(config.filename));
    const std::scoped_lock file_lock(file_mutex_);
    if (config.filename != file_.path()) {
      // If the old file cannot be written, its events go to the new one.
      Quietly([&] { WriteEvents(); });
      file_ = TraceFile(config.filename);
    }
    const std::scoped_lock lock(mutex_);
    config_ = config;
    has_summary_ |= config.aggregate;
    Publish();
  }

  void SetRunning(bool running) {
    std::unique_lock lock(mutex_);
    running_ = running;
    paused_ = false;
    Publish();
    if (running || !config_.continuous_dump) return;
    lock.unlock();
    const std::scoped_lock file_lock(file_mutex_);
    WriteEvents();
  }

  void SetPaused(bool paused) {
    const std::scoped_lock lock(mutex_);
    paused_ = paused;
    running_ |= !paused;
    Publish();
  }

  uint64_t Dump(bool finished) {
    const std::scoped_lock file_lock(file_mutex_);
    std::unique_lock lock(mutex_);
    running_ &= !finished;
    is_finished_ |= finished;
    Publish();
    lock.unlock();
    if (!WriteEvents()) file_.Append({});
    lock.lock();
    return std::exchange(left_out_, 0);
  }

  std::string Summarize(bool as_json, Summary::Order order, bool reset) {
    std::unique_lock lock(mutex_);
    if (!has_summary_) return "";
    const Summary summary = reset ? std::exchange(summary_, {}) : summary_;
    lock.unlock();
    return as_json ? summary.Json(order) : summary.Table(order);
  }

  Ticket Admit() {
    const std::scoped_lock lock(mutex_);
    if (!is_recording()) return nullptr;
    return std::make_shared<detail::Admission>(detail::Admission{
        config_.symbolic, config_.imperative, config_.api,
        current_custom_operator != nullptr ? *current_custom_operator : std::string()});
  }

  // Records the event if the profiler is recording, and if `part` of the configuration is on.
  void Offer(Event event, bool Config::* part = nullptr) {
    const std::scoped_lock lock(mutex_);
    if (!is_recording() || (part != nullptr && !(config_.*part))) return;
    if (config_.aggregate) summary_.Add(event, event.amount);
    Buffer(std::move(event));
  }

  // Records an event that was admitted earlier. The summary counts `counted`, if there is any.
  void Accept(Event event, std::optional<int64_t> counted) {
    const std::scoped_lock lock(mutex_);
    if (config_.aggregate && counted) summary_.Add(event, *counted);
    Buffer(std::move(event));
  }

  void MemoryChanged(Context device, size_t in_use) noexcept override {
    Quietly([&] {
      const bool is_pinned = device.type == DeviceType::kCpuPinned;
      Offer({.kind = Event::Kind::kMemory,
             .category = "Device Storage",
             .name = "Memory: " + (is_pinned ? "cpu_pinned/0" : DeviceName(device)),
             .device = device,
             .start = Clock::now(),
             .amount = static_cast<int64_t>(in_use)},
            &Config::memory);
    });
  }

  void Copied(const Device& to, const Device& from, Clock::time_point start) noexcept override {
    Quietly([&] {
      const int64_t time = Nanoseconds(start, Clock::now());
      const auto type = [](const Device& device) { return device.is_host() ? "CPU" : "GPU"; };
      Offer({.kind = Event::Kind::kCall,
             .category = kOperators,
             .name = fmt::format("Copy{}2{}", type(from), type(to)),
             .device = (to.is_host() ? from : to).context(),
             .start = start,
             .amount = time},
            &Config::imperative);
    });
  }

  void BeforeFork() {
    file_mutex_.lock();
    mutex_.lock();
  }

  void AfterFork() {
    mutex_.unlock();
    file_mutex_.unlock();
  }

  // The child must not write the parent's events again, nor start a profile in its file.
  void AfterForkInChild() {
    std::construct_at(&wake_dumper_);
    running_ = has_dumper_ = false;
    events_.clear();
    buffered_bytes_ = left_out_ = 0;
    summary_ = {};
    file_ = TraceFile(config_.filename);
    has_read_environment_ = true;
    Publish();
    AfterFork();
  }

  void AtExit() {
    const std::scoped_lock file_lock(file_mutex_);
    has_exited_ = true;
    try {
      WriteEvents();
    } catch (const std::exception& error) {
      fmt::print(stderr, "sennit: {}\n", error.what());
    }
  }

 private:
  bool is_recording() const { return running_ && !paused_; }

  void ReadEnvironment() {
    const bool autostart = EnvironmentSwitch("MXNET_PROFILER_AUTOSTART");
    const bool only_graphs = autostart && EnvironmentInteger("MXNET_PROFILER_MODE", 0, 15) == 0;
    const std::scoped_lock lock(mutex_);
    if (has_read_environment_) return;
    running_ = autostart;
    config_.imperative = config_.memory = config_.api = !only_graphs;
    Publish();
    has_read_environment_ = true;
  }

  // Needs `mutex_`. Makes a change of state take effect.
  void Publish() {
    detail::may_be_recording = is_recording();
    device_observer = is_recording() ? this : nullptr;
    if (running_ && std::exchange(is_finished_, false)) must_start_anew_ = true;
    wake_dumper_.notify_all();
    if (!running_ || !config_.continuous_dump || has_dumper_) return;
    StartThread([this] { DumpPeriodically(); }).detach();
    has_dumper_ = true;
  }

  static size_t BytesOf(const Event& event) {
    return sizeof(Event) + event.category.size() + event.name.size() + event.detail.size();
  }

  // Needs `mutex_`.
  void Buffer(Event event) {
    if (buffered_bytes_ + BytesOf(event) > kMaxBufferedBytes) {
      ++left_out_;
      return;
    }
    constexpr size_t kUrgent = kMaxBufferedBytes / 4;
    const size_t before = std::exchange(buffered_bytes_, buffered_bytes_ + BytesOf(event));
    if (before < kUrgent && buffered_bytes_ >= kUrgent) wake_dumper_.notify_all();
    event.thread = ThreadId();
    events_.push_back(std::move(event));
  }

  // Needs `file_mutex_`. Returns whether there were any. After an error they still wait.
  bool WriteEvents() {
    std::unique_lock lock(mutex_);
    std::deque<Event> events = std::exchange(events_, {});
    const size_t bytes = buffered_bytes_;
    if (std::exchange(must_start_anew_, false)) file_ = TraceFile(file_.path());
    lock.unlock();
    if (events.empty()) return false;
    try {
      file_.Append(events);
    } catch (const std::exception&) {
      lock.lock();
      std::ranges::move(events_, std::back_inserter(events));
      events_ = std::move(events);
      throw;
    }
    lock.lock();
    buffered_bytes_ -= bytes;
    return true;
  }

  void DumpPeriodically() {
    std::unique_lock lock(mutex_);
    const auto is_wanted = [this] { return running_ && config_.continuous_dump; };
    for (bool is_behind = false; is_wanted();) {
      if (!is_behind)
        wake_dumper_.wait_for(lock, std::chrono::duration<double>(config_.dump_period));
      if (!is_wanted()) break;
      lock.unlock();
      bool wrote = false;
      // An error comes again, and is raised, at the program's own next dump.
      Quietly([&] {
        const std::scoped_lock file_lock(file_mutex_);
        wrote = !has_exited_ && WriteEvents();
      });
      lock.lock();
      is_behind = wrote && buffered_bytes_ >= kMaxBufferedBytes / 4;
    }
    has_dumper_ = false;
  }

  std::atomic<bool> has_read_environment_ = false;

  std::mutex file_mutex_;  // Taken before `mutex_`.
  TraceFile file_{Config().filename};
  bool has_exited_ = false;

  std::mutex mutex_;
  std::condition_variable wake_dumper_;
  Config config_;
  bool running_ = false;
  bool paused_ = false;
  // Tasks that were pending still add to a finished trace. Only a new run replaces it.
  bool is_finished_ = false;
  bool must_start_anew_ = false;
  bool has_dumper_ = false;
  bool has_summary_ = false;
  std::deque<Event> events_;
  size_t buffered_bytes_ = 0;  // With the events that are being written.
  uint64_t left_out_ = 0;
  Summary summary_;
};

// At load, so that they run after the engine's handlers, which wait for tasks that still record.
[[maybe_unused]] const bool kHandlers =
    AddForkHandlers({[] { Recorder::Instance().BeforeFork(); },
                     [] { Recorder::Instance().AfterFork(); },
                     [] { Recorder::Instance().AfterForkInChild(); }}) &&
    std::atexit([] { Recorder::Instance().AtExit(); }) == 0;

void Offer(Event::Kind kind, std::string category, std::string name, std::string detail,
           Clock::time_point start, int64_t amount) {
  if (!detail::may_be_recording.load(std::memory_order_relaxed)) return;
  Recorder::Get().Offer(
      {kind, std::move(category), std::move(name), std::move(detail), {}, start, amount});
}

}  // namespace

void ReadEnvironment() { Recorder::Get(); }
void Configure(const Config& config) { Recorder::Get().Configure(config); }
void SetRunning(bool running) { Recorder::Get().SetRunning(running); }
void SetPaused(bool paused) { Recorder::Get().SetPaused(paused); }
uint64_t Dump(bool finished) { return Recorder::Get().Dump(finished); }

std::string Summarize(bool as_json, Summary::Order order, bool reset) {
  return Recorder::Get().Summarize(as_json, order, reset);
}

void RecordSpan(std::string category, std::string name, Clock::time_point start) {
  Offer(Event::Kind::kSpan, std::move(category), std::move(name), "", start,
        Nanoseconds(start, Clock::now()));
}

void RecordCounter(std::string category, std::string name, int64_t value) {
  Offer(Event::Kind::kCounter, std::move(category), std::move(name), "", Clock::now(), value);
}

void RecordMarker(std::string category, std::string name, std::string scope) {
  Offer(Event::Kind::kMarker, std::move(category), std::move(name), std::move(scope), Clock::now(),
        0);
}

void Submission::Begin(std::string_view name) {
  ticket_ = Recorder::Get().Admit();
  name_ = name;
  start_ = Clock::now();
}

void Submission::End() noexcept {
  if (!ticket_->api) return;
  const int64_t time = Nanoseconds(start_, Clock::now());
  Quietly([&] {
    Event event = OperatorEvent(name_);
    event.category = "api";
    event.start = start_;
    event.amount = time;
    Recorder::Instance().Accept(std::move(event), time);
  });
}

TaskTimer* TaskTimer::Current() { return current_timer; }

void TaskTimer::Begin() {
  device_.Synchronize();  // The work of earlier tasks is not this one's.
  outer_ = std::exchange(current_timer, this);
  start_ = Clock::now();
}

void TaskTimer::Lap(std::string_view label) {
  device_.Synchronize();
  if (stretches_.empty() || stretches_.back().label != label) stretches_.push_back({label});
  stretches_.back().end = Clock::now();
  stretches_.back().used_host |= std::exchange(uses_host_, false);
}

void TaskTimer::End() noexcept {
  current_timer = outer_;
  Quietly([&] {
    // A node whose kernels are not adjacent still counts once in the summary.
    std::unordered_map<std::string_view, int64_t> totals;
    Clock::time_point start = start_;
    for (const auto& [label, end, used_host] : stretches_)
      totals[label] += Nanoseconds(std::exchange(start, end), end);
    start = start_;
    for (const auto& [label, end, used_host] : stretches_) {
      Event event = OperatorEvent(label);
      event.device = device_.context();
      event.start = std::exchange(start, end);
      event.amount = Nanoseconds(event.start, end);
      if (!(event.detail.empty() ? admission_->imperative : admission_->symbolic)) continue;
      if (used_host) {
        Event on_host = event;
        on_host.category = "Run on the host";
        on_host.device = Context();
        Recorder::Instance().Accept(std::move(on_host), event.amount);
      }
      if (!admission_->custom_operator.empty()) {
        event.category = kCustomOperators;
        event.name = admission_->custom_operator + "::" + event.name;
      }
      const auto total = totals.extract(label);
      Recorder::Instance().Accept(std::move(event),
                                  total ? std::optional(total.mapped()) : std::nullopt);
    }
  });
}

CustomOperatorScope::CustomOperatorScope(std::string name)
    : name_(std::move(name)),
      outer_(std::exchange(current_custom_operator, &name_)),
      start_(Clock::now()) {}

CustomOperatorScope::~CustomOperatorScope() {
  current_custom_operator = outer_;
  Quietly([&] { RecordSpan(kCustomOperators, name_ + "::pure_python", start_); });
}

}  // namespace sennit::profiler
