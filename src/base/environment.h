// Settings from environment variables. An empty variable counts as unset.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sennit {

std::optional<std::string> EnvironmentText(const char* name);

// Throws, naming the variable, unless it holds an integer from `low` to `high`.
std::optional<int64_t> EnvironmentInteger(const char* name, int64_t low, int64_t high);

// Takes 1 or true, and 0 or false, in either case. Throws, naming the variable, for anything else.
bool EnvironmentSwitch(const char* name, bool if_unset = false);

// Whether the comma-separated list in SENNIT_DISABLE names this optimization.
bool IsDisabled(std::string_view optimization);

}  // namespace sennit
