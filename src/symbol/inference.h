// Shapes and types throughout a symbol, and the program of primitives that it stands for.
#pragma once

#include <span>
#include <vector>

#include "prim/graph.h"
#include "symbol/symbol.h"

namespace sennit {

// These take what is known of each input, which overrides its __shape__ or __dtype__, and return
// all that follows for each value. They throw at a contradiction, naming the node.
std::vector<PartialShape> InferShapes(const NumberedSymbol& symbol,
                                      std::span<const PartialShape> inputs);
std::vector<PartialType> InferTypes(const NumberedSymbol& symbol,
                                    std::span<const PartialType> inputs);

// Like InferTypes, but inputs that nothing determines are float32.
std::vector<PartialType> CompleteTypes(const NumberedSymbol& symbol,
                                       std::vector<PartialType> inputs);

// The graph has the symbol's inputs and outputs, in their order.
Graph Lower(const NumberedSymbol& symbol, std::span<const Type> inputs, bool training);

}  // namespace sennit
