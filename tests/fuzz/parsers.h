// Sennit's parsers as functions of bytes, for the fuzzers and for the test that replays their
// findings. Each may accept its input or refuse it; it aborts if a promise is broken.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

#include "base/error.h"

namespace sennit::fuzz {

// `name` is a folder in findings/. This returns false if the input was refused.
bool FeedFile(std::string_view name, std::string_view bytes);
bool FeedSymbol(std::string_view text);

inline void Expect(bool holds, std::string_view promise) {
  if (holds) return;
  std::fprintf(stderr, "broken promise: %s\n", std::string(promise).c_str());
  std::abort();
}

// Whether `parse` returns. A refusal must name a cause in the input, which an exception of the
// standard library does not, although About turns it into an Error.
template <class Parse>
bool Accepts(std::string_view input, const Parse& parse) {
  try {
    parse();
    return true;
  } catch (const Error& error) {
    const std::string_view message = error.what();
    for (const std::string_view sign : {"std::", "vector::", "basic_string", "map::at",
                                        "bad optional", "json.exception.type", "out of memory"}) {
      Expect(message.find(sign) == message.npos || input.find(sign) != input.npos, message);
    }
    return false;
  }
}

}  // namespace sennit::fuzz
