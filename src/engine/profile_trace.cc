#include "engine/profile_trace.h"

#include <filesystem>
#include <system_error>

#include "base/error.h"
#include "base/os_files.h"

namespace sennit::profiler {
namespace {

// Viewers group events by process. One stands for the program, and one for each device.
constexpr int kProgramTrack = 1;
constexpr std::string_view kHead = R"({"displayTimeUnit": "ms", "traceEvents": [)";
constexpr std::string_view kTail = "\n]}\n";

int TrackOf(const Event& event) {
  if (!event.device) return kProgramTrack;
  return kProgramTrack + (event.device->is_host() ? 1 : 2 + event.device->id);
}

std::string TrackName(int track, std::string_view name) {
  return fmt::format(R"({{"name": "process_name", "ph": "M", "pid": {}, "args": {{"name": {}}}}})",
                     track, JsonString(name));
}

// One or two objects. `number` tells spans apart.
std::string Describe(const Event& event, uint64_t number) {
  const std::string name = JsonString(event.name);
  const std::string common = fmt::format(R"("name": {}, "cat": {}, "pid": {}, "tid": {})", name,
                                         JsonString(event.category), TrackOf(event), event.thread);
  const int64_t start = std::chrono::nanoseconds(event.start.time_since_epoch()).count();
  const auto object = [&](char phase, int64_t time, std::string_view more) {
    return fmt::format(R"({{{}, "ph": "{}", "ts": {}.{:03}{}}})", common, phase, time / 1000,
                       time % 1000, more);
  };
  if (event.kind == Event::Kind::kCall) {
    const std::string node =
        event.detail.empty() ? ""
                             : fmt::format(R"(, "args": {{"node": {}}})", JsonString(event.detail));
    return object('B', start, node) + ",\n" + object('E', start + event.amount, "");
  }
  if (event.kind == Event::Kind::kSpan) {
    const std::string id = fmt::format(R"(, "id": {})", number);
    return object('b', start, id) + ",\n" + object('e', start + event.amount, id);
  }
  if (event.kind == Event::Kind::kMarker) {
    // The format has no narrower scope than a thread.
    const char scope = event.detail == "global" ? 'g' : event.detail == "process" ? 'p' : 't';
    return object('i', start, fmt::format(R"(, "s": "{}")", scope));
  }
  return object('C', start, fmt::format(R"(, "args": {{{}: {}}})", name, event.amount));
}

}  // namespace

void TraceFile::Append(const std::deque<Event>& events) {
  constexpr size_t kBytesAtOnce = 1 << 16;
  std::error_code missing;
  const bool continues = size_ > 0 && std::filesystem::file_size(path_, missing) == size_;
  uint64_t size = continues ? size_ - kTail.size() : 0;
  std::set<int> tracks = continues ? tracks_ : std::set{kProgramTrack};
  About(fmt::format("cannot write the profile {}", Printable(path_)), [&] {
    Descriptor file(path_,
                    continues ? Descriptor::Mode::kUpdate : Descriptor::Mode::kCreateOrEmpty);
    if (continues) file.MoveTo(size);
    std::string text =
        continues ? "" : fmt::format("{}\n{}", kHead, TrackName(kProgramTrack, "program"));
    const auto write_text = [&] {
      file.Write(text);
      size += text.size();
      text.clear();
    };
    for (const Event& event : events) {
      if (event.device && tracks.insert(TrackOf(event)).second)
        text += ",\n" + TrackName(TrackOf(event), DeviceName(*event.device));
      text += ",\n" + Describe(event, event.kind == Event::Kind::kSpan ? ++spans_ : 0);
      if (text.size() >= kBytesAtOnce) write_text();
    }
    text += kTail;
    write_text();
    file.Close();
  });
  size_ = size;
  tracks_ = std::move(tracks);
}

}  // namespace sennit::profiler
