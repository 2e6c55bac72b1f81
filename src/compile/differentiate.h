// Reverse-mode differentiation of graphs.
#pragma once

#include <span>
#include <vector>

#include "prim/graph.h"

namespace sennit {

// A graph that turns the cotangents of some values of another into those of its inputs.
struct Pullback {
  // Takes the saved values, then the cotangents of the seeds.
  Graph graph;
  std::vector<ValueId> saved;
  // For each output, the input whose gradient it is. Those that are 0 are left out.
  std::vector<size_t> inputs;
};

// `wanted` has a flag for each input.
Pullback Differentiate(const Graph& forward, const std::vector<bool>& wanted,
                       std::span<const ValueId> seeds);

// The values to keep from a run so that it can be differentiated any number of times: those that
// a pullback needs when the outputs, and these values themselves, are seeds.
std::vector<ValueId> ValuesToSave(const Graph& forward, const std::vector<bool>& wanted);

}  // namespace sennit
