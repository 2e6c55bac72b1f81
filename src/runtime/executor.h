// A symbol bound to arrays.
#pragma once

#include <span>
#include <vector>

#include "runtime/cached_op.h"

namespace sennit {

// Forward reads whatever the bound arrays hold at the time, and writes to the same outputs always.
class Executor {
 public:
  struct Binding {
    NDArray value;
    NDArray gradient = {};
    GradReq request = GradReq::kNull;
  };

  // One binding for each of the symbol's inputs, in their order.
  Executor(Symbol symbol, Context context, std::span<const Binding> bindings);

  const std::vector<NDArray>& outputs() const { return outputs_; }

  void Forward(bool training);
  // Differentiates the last forward pass. Without any head gradients, they are ones. Those of
  // outputs that ignore them, such as losses, may have any shape, and may be missing at the end.
  void Backward(std::span<const Tensor> head_gradients);

 private:
  // Null arrays are allocated.
  void Run(Modes modes, const std::vector<NDArray>& outputs);
  bool IgnoresItsGradient(size_t output);

  CachedOp graph_;
  Context context_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor*> input_refs_;
  std::vector<NDArray> outputs_;
  bool training_ = false;
  std::vector<Tensor> heads_;  // The outputs of the last pass, if it was recorded.
};

}  // namespace sennit
