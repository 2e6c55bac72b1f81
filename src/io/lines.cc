#include "io/lines.h"

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"

namespace sennit {
namespace {

constexpr uint64_t kBytesPerRead = 1 << 16;

std::string_view WithoutTrailing(std::string_view text, std::string_view characters) {
  return text.substr(0, text.find_last_not_of(characters) + 1);
}

std::string_view Stripped(std::string_view field) {
  field = WithoutTrailing(field, " \t");
  field.remove_prefix(std::min(field.size(), field.find_first_not_of(" \t")));
  const bool is_quoted = field.size() >= 2 && field.front() == '"' && field.back() == '"';
  return is_quoted ? field.substr(1, field.size() - 2) : field;
}

}  // namespace

LineReader::LineReader(const InputFile& file) : file_(file) {
  std::string start(std::min<uint64_t>(file_.size(), 3), '\0');
  file_.ReadAt(0, std::as_writable_bytes(std::span(start)));
  Require(!start.starts_with("\xFF\xFE") && !start.starts_with("\xFE\xFF"),
          "it is in UTF-16; save it as UTF-8");
  Require(!start.starts_with("\x1F\x8B"), "it is compressed with gzip; unpack it first");
  if (start == "\xEF\xBB\xBF") offset_ = start.size();
}

std::optional<std::string_view> LineReader::NextRaw() {
  for (;;) {
    const std::string_view rest = std::string_view(buffer_).substr(consumed_);
    const size_t length =
        std::ranges::find_if(rest, [](char c) { return c == '\n' || c == '\r'; }) - rest.begin();
    Require(length <= kMaxLineBytes, "line {} is longer than the limit of {} bytes", number_ + 1,
            kMaxLineBytes);
    // The byte after the ending is needed too, to tell CR from CRLF.
    if (length + 1 < rest.size() || offset_ == file_.size()) {
      if (rest.empty()) return std::nullopt;
      consumed_ += std::min(rest.size(), length + (rest.substr(length, 2) == "\r\n" ? 2 : 1));
      ++number_;
      return rest.substr(0, length);
    }
    buffer_.erase(0, std::exchange(consumed_, 0));
    const size_t kept = buffer_.size();
    const size_t added = std::min(file_.size() - offset_, kBytesPerRead + kept);
    buffer_.resize(kept + added);
    file_.ReadAt(offset_, std::as_writable_bytes(std::span(buffer_).subspan(kept)));
    offset_ += added;
  }
}

std::optional<std::string_view> LineReader::Next() {
  while (const auto raw = NextRaw()) {
    if (const auto line = WithoutTrailing(*raw, " \t,"); !line.empty()) return line;
  }
  return std::nullopt;
}

void ForEachLine(const std::string& path, FunctionRef<void(std::string_view, int64_t)> use) {
  About(fmt::format("cannot read '{}'", Printable(path)), [&] {
    const InputFile file(path);
    LineReader lines(file);
    while (const auto line = lines.Next()) {
      try {
        use(*line, lines.number());
      } catch (const Error&) {
        RethrowAbout(fmt::format("line {}", lines.number()));
      }
    }
  });
}

std::vector<std::string_view> SplitFields(std::string_view line, char separator) {
  std::vector<std::string_view> fields;
  for (size_t start = 0; start <= line.size();) {
    const size_t end = std::min(line.size(), line.find(separator, start));
    fields.push_back(Stripped(line.substr(start, end - start)));
    start = end + 1;
  }
  return fields;
}

}  // namespace sennit
