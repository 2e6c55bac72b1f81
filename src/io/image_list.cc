#include "io/image_list.h"

#include <array>
#include <span>
#include <unordered_map>

#include "base/error.h"
#include "io/lines.h"

namespace sennit {
namespace {

[[noreturn]] void FailForTooFewFields(std::string_view line,
                                      std::span<const std::string_view> fields) {
  constexpr std::string_view kRule = "an index, labels and a path need tabs between them";
  constexpr std::array<std::pair<char, std::string_view>, 4> kOtherSeparators = {
      {{',', "commas"}, {';', "semicolons"}, {'|', "bars"}, {' ', "spaces"}}};
  for (const auto& [mark, name] : kOtherSeparators) {
    if (fields[0].find(mark) != std::string_view::npos)
      Fail("{} and no other separator, but '{}' has {}", kRule, Excerpt(line), name);
  }
  Fail("{}, but there is only '{}'", kRule, Excerpt(line));
}

ListedImage::Index IndexIn(std::string_view field) {
  if (const auto index = NumberInField<uint64_t>(field)) return *index;
  if (const auto index = NumberInField<int64_t>(field)) return *index;
  if (NumberInField<double>(field))
    Fail("the index '{}' is not a whole number that 64 bits can hold", Excerpt(field));
  Fail("'{}' is no index; a list has no header row or comments", Excerpt(field));
}

double LabelIn(std::string_view field) {
  if (const auto label = NumberInField<double>(field)) return *label;
  const bool has_comma = field.find(',') != std::string_view::npos;
  Fail("the label '{}' is not a number{}", Excerpt(field),
       has_comma ? "; the decimal mark is a point" : "");
}

// Spreadsheets double the quotes within a quoted field.
std::string PathIn(std::string_view field, bool was_quoted) {
  std::string path;
  for (size_t i = 0; i < field.size(); ++i) {
    path += field[i];
    if (was_quoted && field.substr(i, 2) == "\"\"") ++i;
  }
  return path;
}

ListedImage Parse(std::string_view line, int64_t number) {
  Require(line.find('\0') == std::string_view::npos,
          "it holds zero bytes; save the list as UTF-8 text");
  const auto fields = SplitFields(line, '\t');
  if (fields.size() < 3) FailForTooFewFields(line, fields);
  const bool is_path_quoted = fields.back().end() != line.end();
  ListedImage image{number, IndexIn(fields[0]), {}, PathIn(fields.back(), is_path_quoted)};
  for (const std::string_view field : std::span(fields).subspan(1, fields.size() - 2))
    image.labels.push_back(LabelIn(field));
  return image;
}

}  // namespace

void ReadImageList(const std::string& path, FunctionRef<void(const ListedImage&)> use) {
  std::unordered_map<ListedImage::Index, int64_t> lines;
  ForEachLine(path, [&](std::string_view line, int64_t number) {
    const ListedImage image = Parse(line, number);
    if (const auto [first, is_new] = lines.emplace(image.index, number); !is_new) {
      Fail("the index {} is also that of line {}", Excerpt(SplitFields(line, '\t')[0]),
           first->second);
    }
    use(image);
  });
}

}  // namespace sennit
