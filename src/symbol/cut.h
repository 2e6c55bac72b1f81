// Parts of a symbol as symbols of their own.
#pragma once

#include <vector>

#include "symbol/symbol.h"

namespace sennit {

struct Subgraph {
  Symbol symbol;                      // It shares no node with the original.
  std::vector<Symbol::Entry> inputs;  // What each of its variables stands for, in their order.
};

// Copies what lies behind the outputs, as far back as the variables and the nodes that are not
// inside.
Subgraph Cut(const Symbol& outputs, FunctionRef<bool(const Symbol::Node&)> is_inside);

}  // namespace sennit
