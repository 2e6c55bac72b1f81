// Reading binary formats, with every length checked against the bytes that there are.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/function_ref.h"

namespace sennit {

static_assert(std::endian::native == std::endian::little, "the formats are little-endian");

// A position in bytes that are in memory or in a file. `what` names a field for the error.
class ByteReader {
 public:
  using ReadAt = FunctionRef<void(uint64_t, std::span<std::byte>)>;

  ByteReader(uint64_t size, ReadAt read_at) : end_(size), read_at_(read_at) {}

  uint64_t remaining() const { return end_ - position_; }
  // The range is one that Skip has passed over.
  void Fill(uint64_t offset, std::span<std::byte> bytes) const { read_at_(offset, bytes); }

  // Returns the offset of what it passes over.
  uint64_t Skip(uint64_t count, std::string_view what) {
    Require(count <= remaining(),
            "the data is cut short: {} bytes are needed for {}, and {} remain", count, what,
            remaining());
    position_ += count;
    return position_ - count;
  }

  template <class T>
  T Read(std::string_view what) {
    T value{};
    Fill(Skip(sizeof value, what), std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }

  std::string ReadText(uint64_t length, std::string_view what) {
    const uint64_t offset = Skip(length, what);
    std::string text(length, '\0');
    Fill(offset, std::as_writable_bytes(std::span(text)));
    return text;
  }

  // Passes over `count` bytes, and returns a reader of them alone.
  ByteReader Take(uint64_t count, std::string_view what) {
    ByteReader part = *this;
    Skip(count, what);
    part.end_ = position_;
    return part;
  }

  // A reader that is `count` bytes ahead of this one.
  ByteReader After(uint64_t count, std::string_view what) const {
    ByteReader later = *this;
    later.Skip(count, what);
    return later;
  }

  bool StartsWith(std::string_view mark) const {
    return remaining() >= mark.size() && ByteReader(*this).ReadText(mark.size(), "") == mark;
  }

 private:
  uint64_t position_ = 0;
  uint64_t end_;
  ReadAt read_at_;
};

}  // namespace sennit
