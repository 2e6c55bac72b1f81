// Text tables as people save them: with a byte-order mark, any line ending, blank lines and
// trailing separators.
#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/from_chars.h"
#include "io/files.h"

namespace sennit {

// Holds only a part of the file at a time. Its errors do not name the file.
class LineReader {
 public:
  // The file must outlive the reader.
  explicit LineReader(const InputFile& file);

  // The next line that holds more than separators, without those at its end. It lasts until the
  // next call.
  std::optional<std::string_view> Next();
  // Of the line last returned, from 1.
  int64_t number() const { return number_; }

 private:
  std::optional<std::string_view> NextRaw();

  const InputFile& file_;
  uint64_t offset_ = 0;  // Of the first byte that has not been buffered.
  std::string buffer_;
  size_t consumed_ = 0;
  int64_t number_ = 0;
};

// Calls `use` with each line and its number. Errors name the file and the line.
void ForEachLine(const std::string& path, FunctionRef<void(std::string_view, int64_t)> use);

// Each field is stripped of the spaces and the double quotes around it.
std::vector<std::string_view> SplitFields(std::string_view line, char separator);

// Nothing unless the whole field is a number that a T can hold. An integer may be spelled as
// spreadsheets do, such as "3.0" or "1E+02".
template <class T>
std::optional<T> NumberInField(std::string_view field) {
  if (field.starts_with('+') && !field.starts_with("+-")) field.remove_prefix(1);
  T value{};
  const auto [end, error] = FromChars(field, value);
  if (error == std::errc() && end == field.data() + field.size()) return value;
  if constexpr (std::is_integral_v<T>) {
    constexpr double kLeastInexact = 0x1p53;
    const auto number = NumberInField<double>(field);
    if (number && std::abs(*number) < kLeastInexact && std::trunc(*number) == *number &&
        std::in_range<T>(static_cast<int64_t>(*number)))
      return static_cast<T>(*number);
  }
  return std::nullopt;
}

}  // namespace sennit
