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

// What a run keeps so that it can be differentiated any number of times.
struct Keeping {
  // Those that a pullback needs when the outputs, and these values themselves, are seeds.
  std::vector<ValueId> values;
  std::vector<bool> recomputed;  // By node: whether a pullback runs it again.
  // By value: an input or output that only recomputation reads. Nothing has told the caller to
  // leave it alone, so a copy is kept.
  std::vector<bool> copied;
};

// By output: whether it depends on a loss, and so matters even if its cotangent is 0.
std::vector<bool> OutputsAfterLosses(const Graph& forward);

// `wanted` has a flag for each input.
Keeping ChooseWhatToKeep(const Graph& forward, const std::vector<bool>& wanted);

Pullback Differentiate(const Graph& forward, const std::vector<bool>& wanted,
                       std::span<const ValueId> seeds, const std::vector<bool>& recomputed);

}  // namespace sennit
