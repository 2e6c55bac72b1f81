// Gathers each convolution or dense layer, and what follows it, into one node with a body.
#pragma once

#include "symbol/symbol.h"

namespace sennit {

inline constexpr std::string_view kFusedConvolution = "_sg_mkldnn_conv";
inline constexpr std::string_view kFusedDense = "_sg_mkldnn_fully_connected";

struct FusedSymbol {
  Symbol symbol;  // It shares only its variables with the original.
  // For each new fused node, the name that its result had.
  std::unordered_map<const Symbol::Node*, std::string> old_names;
};

FusedSymbol FuseLayers(const Symbol& symbol, FunctionRef<bool(const Symbol::Node&)> is_excluded);

}  // namespace sennit
