// Rewrites of graphs. Each keeps the inputs, the outputs and the updates.
#pragma once

#include <vector>

#include "prim/graph.h"

namespace sennit {

class Device;

// Replaces each attention that the device has a kernel for by one node. It runs on a freshly
// lowered graph, so that the gradient is fused too.
Graph FuseAttention(const Graph& graph, Device& device);

// Replaces the layer normalizations that a freshly lowered graph spells out by the fused one.
Graph RecognizeLayerNorms(const Graph& graph);

// Has the layers before a slice compute only the rows that it takes, if nothing else needs more.
Graph SelectEarly(const Graph& graph);

// Moves transposes past the nodes that do not care, so that those between layers cancel. It runs
// before differentiation, and so the backward program inherits the layouts.
Graph PropagateLayouts(const Graph& graph);

// For the host: gives the convolutions that still stand between two transposes channels-first
// images, where that is faster. It too runs before differentiation.
Graph TileConvolutions(const Graph& graph);

// Folds the float32 scale and shift of a BatchNorm in inference into the 16-bit product before it.
// It precedes Decompose, which may widen that product.
Graph FoldIntoNarrowProducts(const Graph& graph, const std::vector<bool>& parameters);

// Leaves only nodes that the device's kernels take.
Graph Decompose(const Graph& graph, Device& device);

// Merges the biases, residuals and ReLUs that follow a product into it. Factors that depend only
// on the `parameters`, a flag for each input, are folded into its weights.
Graph AttachEpilogues(const Graph& graph, const std::vector<bool>& parameters, Device& device);

// Has the device's kernels read and write 16-bit floats in place of the casts around them.
Graph AbsorbCasts(const Graph& graph, Device& device);

// Merges chains of Maps, so that their intermediate values stay in the cache.
Graph FuseMaps(const Graph& graph);

// Merges neighbouring Maps that share operands, such as an optimizer's, into one with several
// results. It follows FuseMaps.
Graph GroupMaps(const Graph& graph);

// For the host: merges a large Map with a reduction of its result. It follows GroupMaps.
Graph FuseReductions(const Graph& graph);

// For GPUs: merges independent Maps that are alike, such as the updates of several weights, so that
// they share launches. It follows GroupMaps.
Graph BatchMaps(const Graph& graph, const std::vector<bool>& parameters);

}  // namespace sennit
