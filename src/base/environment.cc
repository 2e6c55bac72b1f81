#include "base/environment.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <sstream>

#include "base/error.h"

namespace sennit {

std::optional<std::string> EnvironmentText(const char* name) {
  const char* text = std::getenv(name);
  if (text == nullptr || *text == '\0') return std::nullopt;
  return text;
}

std::optional<int64_t> EnvironmentInteger(const char* name, int64_t low, int64_t high) {
  const auto text = EnvironmentText(name);
  if (!text) return std::nullopt;
  int64_t value = 0;
  const char* end = text->data() + text->size();
  const auto [stop, status] = std::from_chars(text->data(), end, value);
  Require(status == std::errc() && stop == end && value >= low && value <= high,
          "{} must be an integer from {} to {}, not '{}'", name, low, high, *text);
  return value;
}

bool EnvironmentSwitch(const char* name, bool if_unset) {
  const auto text = EnvironmentText(name);
  if (!text) return if_unset;
  std::string word = *text;
  for (char& letter : word) letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  if (word == "0" || word == "false") return false;
  Require(word == "1" || word == "true", "{} must be 0 or 1, not '{}'", name, Printable(*text));
  return true;
}

bool IsDisabled(std::string_view optimization) {
  static constexpr auto kKnown = std::to_array<std::string_view>(
      {"inline", "layout", "epilogues", "fusion", "panels", "attention", "layer-norm",
       "recomputation", "selection", "weight-cache", "memory-reuse", "onednn", "winograd", "direct",
       "huffman", "vendor", "graphs", "short-indices", "overlap", "nccl", "streaming", "pool",
       // The families of calls to NVIDIA's libraries.
       "cublas", "cusolver", "cudnn-convolution", "cudnn-pooling", "cudnn-normalization",
       "cudnn-rnn", "cudnn-attention"});
  std::istringstream list(EnvironmentText("SENNIT_DISABLE").value_or(""));
  bool disabled = optimization == "onednn" && !EnvironmentSwitch("MXNET_MKLDNN_ENABLED", true);
  for (std::string item; std::getline(list, item, ',');) {
    if (std::ranges::find(kKnown, item) == kKnown.end()) {
      Fail("SENNIT_DISABLE names '{}'; choose from {}", item, fmt::join(kKnown, ", "));
    }
    disabled |= item == optimization;
  }
  return disabled;
}

}  // namespace sennit
