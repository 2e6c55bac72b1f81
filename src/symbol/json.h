// MXNet's symbol files.
#pragma once

#include <string>
#include <string_view>

#include "symbol/symbol.h"

namespace sennit {

// Writes the format of MXNet 1.9.1.
std::string ToJson(const Symbol& symbol);

// Reads every version of the format, and upgrades older ones.
Symbol FromJson(std::string_view text);

}  // namespace sennit
