// Shows a program the arrays that pass between the nodes of a symbol.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "runtime/tape.h"
#include "symbol/symbol.h"

namespace sennit {

// It reports on the calling thread, under MXNet's names, such as "conv0_output".
struct Monitor : std::enable_shared_from_this<Monitor> {
  std::function<void(const std::string& name, const std::string& op, const NDArray& array)> report;
  bool shows_inputs = false;
  bool shows_variables = false;  // Whether an input that is one is also shown under its own name.
  bool shows_gradients = false;  // Of each node's inputs, as "conv0_backward_output1".

  // Returns the inputs that the node must use, so that their gradients pass by.
  std::vector<Tensor> Before(const Symbol::Node& node, TensorRefs inputs) const;
  void After(const Symbol::Node& node, std::span<const Tensor> outputs) const;
};

}  // namespace sennit
