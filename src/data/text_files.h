// The lines of the files that a setting names, for the iterators over text.
#pragma once

#include <memory>

#include "base/dtype.h"
#include "io/lines.h"

namespace sennit {

inline constexpr std::string_view kNoFile = "NULL";

// Whether a number survives as a T: exactly if that is an integer, and otherwise at least finite.
template <class T>
bool Fits(double number) {
  const auto stored = Convert<double>(Convert<T>(number));
  return std::is_integral_v<T> ? stored == number : std::isfinite(stored) || !std::isfinite(number);
}

// A position holds a file's number above that of its line.
class TextFiles {
 public:
  explicit TextFiles(const std::string& paths);

  class Lines {
   public:
    explicit Lines(const TextFiles& files) : files_(files) {}

    // Returns false at the end.
    bool Next(std::string& text, uint64_t& position);

   private:
    const TextFiles& files_;
    uint64_t file_ = 0;
    std::optional<LineReader> lines_;
  };

  // Names the file and the line in any error of `parse`.
  void AboutLine(uint64_t position, FunctionRef<void()> parse) const;

 private:
  std::vector<std::string> paths_;
  std::vector<std::unique_ptr<InputFile>> files_;
};

}  // namespace sennit
