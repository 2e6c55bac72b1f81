// The operator Custom, whose work a language binding does.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ops/operator.h"
#include "runtime/tape.h"

namespace sennit {

// One type of custom operator, with its settings. It is called on the threads that call Sennit,
// never on the engine's, so it may push work and wait for it.
class CustomOperator {
 public:
  virtual ~CustomOperator() = default;

  // The inputs are the arguments, then the states.
  virtual void Infer(ShapeFacts& shapes) const = 0;
  virtual void Infer(TypeFacts& types) const = 0;
  // Records itself if the thread is recording.
  virtual std::vector<Tensor> Run(TensorRefs inputs, Context context) const = 0;

  std::vector<std::string> arguments;
  std::vector<std::string> states;
  std::vector<std::string> outputs;
};

// It throws for a type that it does not know.
using CustomOperatorFactory = std::unique_ptr<CustomOperator> (*)(const std::string& type,
                                                                  const Attributes& settings);
void SetCustomOperatorFactory(CustomOperatorFactory factory);

}  // namespace sennit
