#include "data/dataset.h"

#include <algorithm>
#include <filesystem>

#include "io/lines.h"

namespace sennit {

std::vector<std::string> ExpandPaths(const std::string& paths) {
  namespace fs = std::filesystem;
  std::error_code ignored;  // Opening the file gives a better error.
  const auto parts =
      fs::exists(paths, ignored) ? std::vector<std::string_view>{paths} : SplitFields(paths, ';');
  std::vector<std::string> files;
  for (const std::string_view part : parts) {
    if (!fs::is_directory(part, ignored)) {
      if (!part.empty()) files.emplace_back(part);
      continue;
    }
    const auto first = std::ssize(files);
    for (const auto& entry : fs::directory_iterator(part)) {
      if (!entry.is_directory() && !entry.path().filename().string().starts_with('.'))
        files.push_back(entry.path());
    }
    std::sort(files.begin() + first, files.end());
  }
  Require(!files.empty(), "the path '{}' names no file", Printable(paths));
  return files;
}

}  // namespace sennit
