// The one exception type that crosses Sennit's interfaces, and the checks that throw it.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace sennit {

// Tells a binding which of its language's exceptions fits.
enum class ErrorKind : uint8_t { kGeneral, kIndex };

class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, ErrorKind kind = ErrorKind::kGeneral)
      : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

[[noreturn]] void ThrowFormatted(ErrorKind kind, fmt::string_view format, fmt::format_args args);

template <class... Args>
[[noreturn]] void Fail(fmt::format_string<Args...> format, Args&&... args) {
  ThrowFormatted(ErrorKind::kGeneral, format.get(), fmt::make_format_args(args...));
}

template <class... Args>
[[noreturn]] void FailIndex(fmt::format_string<Args...> format, Args&&... args) {
  ThrowFormatted(ErrorKind::kIndex, format.get(), fmt::make_format_args(args...));
}

// The arguments are evaluated even when the condition holds, so keep them cheap.
template <class... Args>
void Require(bool condition, fmt::format_string<Args...> format, Args&&... args) {
  if (!condition) [[unlikely]] {
    ThrowFormatted(ErrorKind::kGeneral, format.get(), fmt::make_format_args(args...));
  }
}

// Inside a catch block: throws the current exception again with "subject: " before its message.
[[noreturn]] void RethrowAbout(std::string_view subject);

// Runs `body`, naming `subject` (an operator, a node, a file) in any error that leaves it.
template <class Body>
decltype(auto) About(std::string_view subject, Body&& body) {
  try {
    return std::forward<Body>(body)();
  } catch (const std::exception&) {
    RethrowAbout(subject);
  }
}

// Makes text from outside fit for a message, which must be a C string of valid UTF-8.
std::string Printable(std::string_view text);
// The same, shortened.
std::string Excerpt(std::string_view text);

}  // namespace sennit
