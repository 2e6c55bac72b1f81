// Walks the tape backwards.
#pragma once

#include <span>
#include <vector>

#include "runtime/tape.h"

namespace sennit {

struct BackwardOptions {
  bool retain_graph = false;  // Whether the tape can be walked again.
  bool create_graph = false;  // Whether the walk is itself recorded.
};

// `head_gradients` is empty, or has an entry for each head, where a null array stands for ones.

// Writes or adds to the gradients of the leaves that the heads depend on.
void Backward(std::span<const Tensor> heads, std::span<const Tensor> head_gradients,
              BackwardOptions options);

// Returns the gradients of the variables in new arrays, and leaves those of the leaves alone.
std::vector<Tensor> Gradients(std::span<const Tensor> heads, std::span<const Tensor> head_gradients,
                              std::span<const Tensor> variables, BackwardOptions options);

}  // namespace sennit
