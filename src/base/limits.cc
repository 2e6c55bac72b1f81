#include "base/limits.h"

#include "base/error.h"

namespace sennit {

void RequireShallowJson(std::string_view text) {
  int64_t depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (c == '\\') ++i;
    } else if (c == '[' || c == '{') {
      Require(++depth <= kMaxJsonDepth, "its JSON is nested beyond the limit of {} levels",
              kMaxJsonDepth);
    } else if (c == ']' || c == '}') {
      --depth;
    }
  }
}

}  // namespace sennit
