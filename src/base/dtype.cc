#include "base/dtype.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/error.h"

namespace sennit {
namespace {

constexpr std::array<std::string_view, kNumDTypes> kNames = {
    "float32", "float64", "float16", "uint8",  "int32",  "int8",    "int64",
    "bool",    "int16",   "uint16",  "uint32", "uint64", "bfloat16"};

}  // namespace

DType DTypeFromFlag(int64_t flag) {
  Require(flag >= 0 && flag < kNumDTypes, "{} is not the number of a data type", flag);
  return static_cast<DType>(flag);
}

DType DTypeFromName(std::string_view name) {
  const auto found = std::ranges::find(kNames, name);
  if (found == kNames.end()) {
    Fail("'{}' is not a data type; choose from {}", Excerpt(name), fmt::join(kNames, ", "));
  }
  return static_cast<DType>(found - kNames.begin());
}

std::string_view NameOf(DType dtype) { return kNames[static_cast<size_t>(dtype)]; }

}  // namespace sennit
