#include "io/recordio.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/error.h"
#include "base/limits.h"
#include "base/os_process.h"
#include "io/lines.h"

namespace sennit {
namespace {

constexpr uint32_t kMagic = 0xCED7230A;
constexpr size_t kWord = sizeof(kMagic);
constexpr int kLengthBits = 29;
static_assert(kMaxRecordBytes == (1U << kLengthBits) - 1);

enum PartKind : uint8_t { kWhole, kFirst, kMiddle, kLast };

struct PartHeader {
  uint32_t magic = 0;
  uint32_t kind_and_length = 0;

  uint32_t kind() const { return kind_and_length >> kLengthBits; }
  uint32_t length() const { return kind_and_length & kMaxRecordBytes; }
  bool starts_record() const { return magic == kMagic && kind() <= kFirst; }
  bool continues_record() const {
    return magic == kMagic && (kind() == kMiddle || kind() == kLast);
  }
};

uint64_t Aligned(uint64_t offset) { return (offset + kWord - 1) / kWord * kWord; }

template <class T>
std::string_view BytesOf(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

void AppendPart(std::string& stream, uint32_t kind, std::string_view bytes) {
  stream += BytesOf(PartHeader{kMagic, kind << kLengthBits | static_cast<uint32_t>(bytes.size())});
  stream += bytes;
  stream.resize(Aligned(stream.size()));
}

}  // namespace

RecordReader::RecordReader(std::string path)
    : path_(std::move(path)), file_(About(fmt::format("cannot read '{}'", Printable(path_)), [&] {
        return InputFile(path_);
      })) {}

std::string RecordReader::Describe(uint64_t offset) const {
  return fmt::format("the record at byte {} of '{}'", offset, Printable(path_));
}

uint64_t RecordReader::Walk(uint64_t offset, std::string* record) const try {
  Require(offset < size(), "the file has only {} bytes; it is truncated, or the index is not its",
          size());
  if (record != nullptr) record->clear();
  uint64_t length = 0;
  for (uint64_t at = offset;;) {
    PartHeader header;
    Require(at + sizeof(header) <= size(), "it is truncated: the file ends at byte {}", size());
    file_.ReadAt(at, std::as_writable_bytes(std::span(&header, 1)));
    if (at == offset) {
      Require(
          header.starts_record(),
          "no record starts there; the file is damaged or not RecordIO, or the index is not its");
    } else {
      Require(header.continues_record(), "its part at byte {} is damaged", at);
      if (record != nullptr) *record += BytesOf(kMagic);
      length += kWord;
    }
    length += header.length();
    Require(length <= kMaxRecordBytes, "a record has at most {} bytes", kMaxRecordBytes);
    at += sizeof(header);
    Require(header.length() <= size() - at, "it is truncated: only {} of {} bytes are there",
            size() - at, header.length());
    if (record != nullptr) {
      record->resize(record->size() + header.length());
      file_.ReadAt(at, std::as_writable_bytes(std::span(*record).last(header.length())));
    }
    at += Aligned(header.length());
    if (header.kind() == kWhole || header.kind() == kLast) return std::min(at, size());
  }
} catch (const Error&) {
  RethrowAbout(Describe(offset));
}

uint64_t RecordReader::FindRecord(uint64_t begin, uint64_t end) const {
  std::array<uint32_t, 4096> words;
  const uint64_t last = std::min(size(), Aligned(end) + kWord);
  for (uint64_t at = Aligned(begin); at + sizeof(PartHeader) <= last;) {
    const size_t count = std::min<uint64_t>(words.size(), (last - at) / kWord);
    About(Describe(at),
          [&] { file_.ReadAt(at, std::as_writable_bytes(std::span(words).first(count))); });
    for (size_t i = 0; i + 1 < count; ++i, at += kWord) {
      if (PartHeader{words[i], words[i + 1]}.starts_record()) return at;
    }
  }
  return size();
}

RecordWriter::RecordWriter(const std::string& path)
    : subject_(fmt::format("cannot write '{}'", Printable(path))),
      file_(About(subject_, [&] { return OutputFile(path); })),
      process_(ProcessId()) {}

uint64_t RecordWriter::Write(std::string_view record) {
  return About(subject_, [&] {
    Require(ProcessId() == process_, "it was opened by another process");
    Require(!is_torn_, "an earlier write failed");
    Require(record.size() <= kMaxRecordBytes, "a record has at most {} bytes, not {}",
            kMaxRecordBytes, record.size());
    std::string stream;
    stream.reserve(sizeof(PartHeader) + Aligned(record.size()));
    size_t start = 0;
    for (size_t at = 0; at + kWord <= record.size(); at += kWord) {
      if (std::memcmp(&record[at], &kMagic, kWord) != 0) continue;
      AppendPart(stream, start == 0 ? kFirst : kMiddle, record.substr(start, at - start));
      start = at + kWord;
    }
    AppendPart(stream, start == 0 ? kWhole : kLast, record.substr(start));
    is_torn_ = true;
    file_.Append(stream);
    is_torn_ = false;
    return std::exchange(position_, position_ + stream.size());
  });
}

void RecordWriter::Close() {
  About(subject_, [&] { file_.Close(); });
}

void ReadRecordIndex(const std::string& path, FunctionRef<void(std::string_view, uint64_t)> use) {
  ForEachLine(path, [&](std::string_view line, int64_t /*number*/) {
    auto fields = SplitFields(line, '\t');
    if (fields.size() == 1) {
      fields = SplitFields(line, ' ');
      std::erase(fields, std::string_view());
    }
    const auto offset = fields.size() == 2 ? NumberInField<uint64_t>(fields[1]) : std::nullopt;
    if (!offset) {
      Fail(
          "'{}' is not a key, a tab and an offset. An index has no header row and no other "
          "separator",
          Excerpt(line));
    }
    use(fields[0], *offset);
  });
}

}  // namespace sennit
