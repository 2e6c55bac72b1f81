#include "base/error.h"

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

std::string Excerpt(std::string_view text) {
  constexpr size_t kLimit = 120;
  return text.size() <= kLimit ? std::string(text) : std::string(text.substr(0, kLimit)) + "...";
}

}  // namespace sennit
