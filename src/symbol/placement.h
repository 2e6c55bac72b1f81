// Spreads one symbol over several devices, by the ctx_group annotations of its nodes.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "symbol/symbol.h"

namespace sennit {

using DeviceGroups = std::map<std::string, Context, std::less<>>;

// A context for each node. One that is in none of the groups goes with its first input that has a
// place, or else with a node that uses it, or else to `usual`.
std::vector<Context> Place(const NumberedSymbol& symbol, const DeviceGroups& groups, Context usual);

}  // namespace sennit
