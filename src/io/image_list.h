// .lst files. A line is an index, one or more labels and a path, with tabs between them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/function_ref.h"

namespace sennit {

struct ListedImage {
  using Index = std::variant<uint64_t, int64_t>;  // Signed only if it is negative.

  int64_t line;
  Index index;
  std::vector<double> labels;
  std::string path;
};

// Calls `use` for each line that is not blank. A bad line or a repeated index is an error.
void ReadImageList(const std::string& path, FunctionRef<void(const ListedImage&)> use);

}  // namespace sennit
