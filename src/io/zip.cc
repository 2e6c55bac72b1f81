#include "io/zip.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace sennit {
namespace {

constexpr std::string_view kMemberMark = "PK\3\4";
constexpr std::string_view kEntryMark = "PK\1\2";
constexpr std::string_view kEndMark = "PK\5\6";
constexpr std::string_view kWideEndMark = "PK\6\6";
constexpr std::string_view kWideLocatorMark = "PK\6\7";
constexpr uint64_t kEndBytes = 22, kWideLocatorBytes = 20;

void PassMark(ByteReader& reader, std::string_view mark, std::string_view what) {
  Require(reader.ReadText(mark.size(), what) == mark, "{} is damaged or misplaced", what);
}

// Only a comment, which may hold anything, follows the record that ends an archive.
uint64_t FindEnd(const ByteReader& file) {
  const uint64_t start = file.remaining() - std::min(file.remaining(), kEndBytes + UINT16_MAX);
  const std::string tail = file.After(start, "").ReadText(file.remaining() - start, "");
  for (size_t end = tail.size(); end >= kEndBytes; --end) {
    if (tail.compare(end - kEndBytes, kEndMark.size(), kEndMark) != 0) continue;
    uint16_t comment = 0;
    std::memcpy(&comment, &tail[end - sizeof comment], sizeof comment);
    if (end + comment <= tail.size()) return start + end - kEndBytes;
  }
  Fail("it starts as a zip archive, but has no directory at its end: it may be cut short");
}

struct Directory {
  uint64_t count, bytes, offset;
};

Directory FindDirectory(const ByteReader& file) {
  constexpr std::string_view kWhat = "the end of the zip directory";
  const uint64_t end = FindEnd(file);
  if (end >= kWideLocatorBytes) {
    if (const auto locator = file.After(end - kWideLocatorBytes, kWhat);
        locator.StartsWith(kWideLocatorMark)) {
      ByteReader record = file.After(locator.After(8, kWhat).Read<uint64_t>(kWhat), kWhat);
      PassMark(record, kWideEndMark, kWhat);
      record.Skip(28, kWhat);  // Its size, versions, and what concerns several disks.
      return record.Read<Directory>(kWhat);
    }
  }
  ByteReader record = file.After(end + 10, kWhat);  // Past the mark, and what concerns disks.
  return {record.Read<uint16_t>(kWhat), record.Read<uint32_t>(kWhat), record.Read<uint32_t>(kWhat)};
}

// Numbers that do not fit in 32 bits stand in an extra field, in the order of `numbers`.
void ReadWideNumbers(ByteReader extras, std::initializer_list<uint64_t*> numbers) {
  constexpr std::string_view kWhat = "an extra field in the zip directory";
  constexpr uint16_t kWideNumbers = 1;
  while (extras.remaining() >= 2 * sizeof(uint16_t)) {
    const auto kind = extras.Read<uint16_t>(kWhat);
    ByteReader field = extras.Take(extras.Read<uint16_t>(kWhat), kWhat);
    for (uint64_t* number : numbers) {
      if (kind == kWideNumbers && *number == UINT32_MAX) *number = field.Read<uint64_t>(kWhat);
    }
  }
}

// The sizes in a member's own header may be 0, so they come from the directory.
ByteReader ContentsAt(const ByteReader& file, uint64_t offset, uint64_t size,
                      std::string_view name) {
  constexpr std::string_view kWhat = "its header";
  ByteReader member = file.After(offset, "what precedes it");
  PassMark(member, kMemberMark, kWhat);
  member.Skip(22, kWhat);  // What the directory repeats.
  const auto [name_bytes, extra_bytes] = member.Read<std::array<uint16_t, 2>>(kWhat);
  Require(member.ReadText(name_bytes, kWhat) == name, "its header has another name");
  member.Skip(extra_bytes, kWhat);
  return member.Take(size, "its contents");
}

ZipMember ReadEntry(ByteReader& entries, const ByteReader& file) {
  constexpr std::string_view kWhat = "an entry of the zip directory";
  constexpr uint16_t kEncrypted = 1;
  PassMark(entries, kEntryMark, kWhat);
  entries.Skip(4, kWhat);  // Versions.
  const auto [flags, method] = entries.Read<std::array<uint16_t, 2>>(kWhat);
  entries.Skip(4, kWhat);  // The time.
  const auto checksum = entries.Read<uint32_t>(kWhat);
  uint64_t stored_size = entries.Read<uint32_t>(kWhat);
  uint64_t size = entries.Read<uint32_t>(kWhat);
  const auto [name_bytes, extra_bytes, comment_bytes] =
      entries.Read<std::array<uint16_t, 3>>(kWhat);
  entries.Skip(8, kWhat);  // The disk, and attributes.
  uint64_t offset = entries.Read<uint32_t>(kWhat);
  const std::string name = entries.ReadText(name_bytes, kWhat);
  ReadWideNumbers(entries.Take(extra_bytes, kWhat), {&size, &stored_size, &offset});
  entries.Skip(comment_bytes, kWhat);

  const bool is_encrypted = (flags & kEncrypted) != 0;
  const bool is_compressed = method != 0;
  return About(fmt::format("member '{}'", Excerpt(name)), [&] {
    Require(!is_encrypted, "it is encrypted");
    Require(!is_compressed, "it is compressed, which MXNet never does; numpy.load can read it");
    Require(size == stored_size, "it has {} bytes, but {} are stored", size, stored_size);
    return ZipMember{name, ContentsAt(file, offset, size, name), checksum};
  });
}

// The small build reads archives and has no zlib, whose checksum this is.
// Table n holds the remainder of each byte with n zero bytes behind it.
constexpr auto kCrcTables = [] {
  constexpr uint32_t kPolynomial = 0xEDB88320;
  std::array<std::array<uint32_t, 256>, 8> tables{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t rest = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) rest = (rest >> 1) ^ ((rest & 1) * kPolynomial);
      table[byte] = rest;
    }
  }
  return tables;
}();

}  // namespace

bool IsZip(const ByteReader& file) {
  return file.StartsWith(kMemberMark) || file.StartsWith(kEndMark);
}

std::vector<ZipMember> ListZipMembers(const ByteReader& file) {
  const Directory directory = FindDirectory(file);
  ByteReader entries = file.After(directory.offset, "what precedes the zip directory")
                           .Take(directory.bytes, "the zip directory");
  std::vector<ZipMember> members;
  uint64_t total = 0;
  for (uint64_t i = 0; i < directory.count; ++i) {
    ZipMember member = ReadEntry(entries, file);
    total += member.contents.remaining();
    Require(total <= directory.offset, "the members of the zip archive overlap");
    if (!member.name.ends_with('/')) members.push_back(std::move(member));
  }
  Require(entries.remaining() == 0, "the zip directory holds more than the {} entries it counts",
          directory.count);
  Require(directory.count > 0 || file.StartsWith(kEndMark), "the zip directory lists no member");
  return members;
}

uint32_t Crc32(std::span<const std::byte> bytes, uint32_t so_far) {
  uint32_t rest = ~so_far;
  for (; bytes.size() >= sizeof(uint64_t); bytes = bytes.subspan(sizeof(uint64_t))) {
    uint64_t word = 0;
    std::memcpy(&word, bytes.data(), sizeof word);
    word ^= rest;
    rest = 0;
    for (size_t i = 0; i < sizeof word; ++i) rest ^= kCrcTables[7 - i][(word >> (8 * i)) & 0xFF];
  }
  for (const std::byte byte : bytes)
    rest = (rest >> 8) ^ kCrcTables[0][(rest ^ std::to_integer<uint32_t>(byte)) & 0xFF];
  return ~rest;
}

}  // namespace sennit
