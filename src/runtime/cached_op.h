// A symbol that is called like an operator.
#pragma once

#include "runtime/program_cache.h"
#include "symbol/symbol.h"

namespace sennit {

// Compiles the symbol for each set of input types that it meets. It is thread-safe.
class CachedOp {
 public:
  explicit CachedOp(Symbol symbol) : symbol_(std::move(symbol)) {}

  const NumberedSymbol& symbol() const { return symbol_; }

  // The inputs are in the symbol's order. `context` is for a symbol that has none.
  std::shared_ptr<const Program> Compile(TensorRefs inputs, Context context, bool training);

  // As RunProgram, in the thread's modes.
  Tensors Run(TensorRefs inputs, TensorRefs targets, Context context) {
    return RunProgram(*Compile(inputs, context, CurrentModes().training), inputs, targets);
  }

 private:
  static constexpr size_t kCachedPrograms = 32;

  NumberedSymbol symbol_;
  ProgramCache programs_{kCachedPrograms};
};

}  // namespace sennit
