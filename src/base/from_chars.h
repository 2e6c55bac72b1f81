// std::from_chars, also where the library has it only for integers, as libc++ does before 20.
#pragma once

#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <string>
#include <string_view>
#include <type_traits>

namespace sennit {

template <class T>
std::from_chars_result FromChars(std::string_view text, T& value) {
  const char* first = text.data();
  [[maybe_unused]] const char* last = first + text.size();
  if constexpr (requires { std::from_chars(first, last, value); }) {
    return std::from_chars(first, last, value);
  } else {
    static_assert(std::is_same_v<T, double>);
    // strtod would also take blanks, a plus sign and hexadecimal digits.
    const size_t length = text.starts_with('+') ? 0 : text.find_first_of("xX \t\n\v\f\r");
    const std::string number(text.substr(0, length));
    char* end = nullptr;
    errno = 0;
    const double parsed = std::strtod(number.c_str(), &end);
    if (end == number.c_str()) return {first, std::errc::invalid_argument};
    const char* rest = first + (end - number.c_str());
    if (errno == ERANGE && (parsed == 0 || std::isinf(parsed)))
      return {rest, std::errc::result_out_of_range};
    value = parsed;
    return {rest, std::errc()};
  }
}

}  // namespace sennit
