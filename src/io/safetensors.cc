#include "io/safetensors.h"

#include <algorithm>
#include <array>
#include <functional>
#include <nlohmann/json.hpp>
#include <numeric>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/error.h"
#include "base/limits.h"
#include "io/files.h"

namespace sennit {
namespace {

using Json = nlohmann::json;

constexpr uint64_t kLengthBytes = sizeof(uint64_t);
constexpr std::string_view kMetadata = "__metadata__";
// In the order of DType.
constexpr std::array<std::string_view, kNumDTypes> kTypeNames = {
    "F32", "F64", "F16", "U8", "I32", "I8", "I64", "BOOL", "I16", "U16", "U32", "U64", "BF16"};

struct Entry {
  std::string name;
  Shape shape;
  DType dtype;
  uint64_t begin;  // These count from the end of the table.
  uint64_t end;
};

Json ParseTable(const std::string& text) {
  RequireShallowJson(text);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    Fail("its safetensors header is not valid JSON: {}",
         Printable(std::string_view(error.what()).substr(0, 200)));
  }
}

DType TypeOf(const Json& description) {
  const auto field = description.find("dtype");
  Require(field != description.end() && field->is_string(), "it has no dtype");
  const auto& name = field->get_ref<const std::string&>();
  const auto found = std::ranges::find(kTypeNames, name);
  Require(found != kTypeNames.end(), "the dtype '{}' is not supported", Excerpt(name));
  return DTypeFromFlag(found - kTypeNames.begin());
}

Shape Counts(const Json& description, std::string_view key) {
  const auto field = description.find(key);
  Require(field != description.end() && field->is_array(), "it has no list named {}", key);
  Require(field->size() <= kMaxRank, "its {} has {} numbers, over the limit of {}", key,
          field->size(), kMaxRank);
  Shape counts;
  for (const Json& item : *field) {
    Require(item.is_number_integer() && item.get<int64_t>() >= 0,
            "its {} must hold whole numbers from 0 to 2^63 - 1", key);
    counts.push_back(item.get<int64_t>());
  }
  return counts;
}

Entry ParseEntry(const std::string& name, const Json& description) {
  const DType dtype = TypeOf(description);
  Shape shape = Counts(description, "shape");
  const Shape range = Counts(description, "data_offsets");
  const size_t bytes = ByteSize(shape, dtype);
  Require(range.size() == 2 && range[1] - range[0] == static_cast<int64_t>(bytes),
          "its data_offsets {} do not span the {} bytes of {} in the shape {}", range, bytes, dtype,
          shape);
  return {name, std::move(shape), dtype, static_cast<uint64_t>(range[0]),
          static_cast<uint64_t>(range[1])};
}

// The entries must tile the values exactly, so they can ask for no more memory than the file has.
std::vector<Entry> ParseEntries(const Json& table, uint64_t value_bytes) {
  std::vector<Entry> entries;
  for (auto item = table.begin(); item != table.end(); ++item) {
    if (item.key() == kMetadata) continue;
    entries.push_back(About(fmt::format("array '{}'", Excerpt(item.key())),
                            [&] { return ParseEntry(item.key(), *item); }));
  }
  std::ranges::stable_sort(entries, {}, [](const Entry& e) { return std::tie(e.begin, e.end); });
  uint64_t covered = 0;
  for (const Entry& entry : entries) {
    Require(entry.begin == covered, "array '{}' starts at byte {} of the values, not at {}",
            Excerpt(entry.name), entry.begin, covered);
    covered = entry.end;
  }
  Require(covered <= value_bytes, "the data is cut short: the values need {} bytes, and {} remain",
          covered, value_bytes);
  Require(covered == value_bytes, "{} bytes at its end belong to no array", value_bytes - covered);
  return entries;
}

std::string TableFor(const NamedArrays& contents, std::span<const size_t> order) {
  Json table = Json::object();
  uint64_t offset = 0;
  for (const size_t i : order) {
    const NDArray& array = contents.arrays[i];
    const std::string& name = contents.names[i];
    Require(name != kMetadata, "safetensors reserves the name '{}'", kMetadata);
    Require(!table.contains(name), "two arrays are named '{}'", Excerpt(name));
    Require(static_cast<bool>(array), "array '{}' has no values", Excerpt(name));
    table[name] = {{"dtype", kTypeNames.at(static_cast<size_t>(array.dtype()))},
                   {"shape", std::vector(array.shape().begin(), array.shape().end())},
                   {"data_offsets", {offset, offset + array.bytes()}}};
    offset += array.bytes();
  }
  std::string text = table.dump();
  text.append((kLengthBytes - (text.size() % kLengthBytes)) % kLengthBytes, ' ');
  Require(text.size() <= kMaxSafetensorsHeader,
          "the names and shapes take {} bytes, over the limit of {}", text.size(),
          kMaxSafetensorsHeader);
  return text;
}

}  // namespace

bool IsSafetensors(ByteReader file) {
  // Text that happens to have a brace there gives a huge length.
  return file.remaining() > kLengthBytes && file.Read<uint64_t>("a length") >> 56 == 0 &&
         file.StartsWith("{");
}

NamedArrays ReadSafetensors(ByteReader file) {
  const auto length = file.Read<uint64_t>("the length of the safetensors header");
  Require(length <= kMaxSafetensorsHeader,
          "its safetensors header claims {} bytes, over the limit of {}", length,
          kMaxSafetensorsHeader);
  const Json table = ParseTable(file.ReadText(length, "the safetensors header"));
  NamedArrays contents;
  for (Entry& entry : ParseEntries(table, file.remaining())) {
    const NDArray& array = contents.arrays.emplace_back(entry.shape, entry.dtype, Context{});
    // No task can hold an array that was made just now.
    const std::span values(array.data(), array.bytes());
    file.Fill(file.Skip(values.size(), "the values"), values);
    if (entry.dtype == DType::kBool) {
      for (std::byte& value : values) value = std::min(value, std::byte{1});
    }
    contents.names.push_back(std::move(entry.name));
  }
  return contents;
}

void SaveSafetensors(const std::string& path, const NamedArrays& contents) {
  const std::vector<NDArray>& arrays = contents.arrays;
  std::vector<size_t> order(arrays.size());
  std::iota(order.begin(), order.end(), size_t{0});
  std::ranges::stable_sort(order, std::greater{},
                           [&](size_t i) { return SizeOf(arrays[i].dtype()); });
  const std::string table = About(fmt::format("cannot write '{}'", Printable(path)), [&] {
    Require(contents.names.size() == arrays.size(), "safetensors needs a name for each array");
    return TableFor(contents, order);
  });
  const uint64_t length = table.size();
  WriteAtomically(path, [&](ByteSink sink) {
    sink({reinterpret_cast<const char*>(&length), sizeof length});
    sink(table);
    for (const size_t i : order) {
      arrays[i].ReadOnHost([&](std::span<const std::byte> values) {
        sink({reinterpret_cast<const char*>(values.data()), values.size()});
      });
    }
  });
}

}  // namespace sennit
