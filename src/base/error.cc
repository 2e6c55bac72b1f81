#include "base/error.h"

#include <algorithm>
#include <new>

namespace sennit {

void ThrowFormatted(ErrorKind kind, fmt::string_view format, fmt::format_args args) {
  throw Error(fmt::vformat(format, args), kind);
}

void RethrowAbout(std::string_view subject) {
  try {
    throw;
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", subject, error.what()), error.kind());
  } catch (const std::bad_alloc&) {
    Fail("{}: out of memory", subject);
  } catch (const std::exception& error) {
    Fail("{}: {}", subject, error.what());
  }
}

std::string Printable(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c > 0 && c < 0x80; })) {
    return std::string(text);
  }
  const std::string quoted = fmt::format("{:?}", text);
  return quoted.substr(1, quoted.size() - 2);
}

std::string Excerpt(std::string_view text) {
  constexpr size_t kLimit = 120;
  return Printable(text.substr(0, kLimit)) + (text.size() > kLimit ? "..." : "");
}

}  // namespace sennit
