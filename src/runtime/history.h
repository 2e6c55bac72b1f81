// The tape as a symbol.
#pragma once

#include "runtime/tape.h"
#include "symbol/symbol.h"

namespace sennit {

// The recorded calls that led to the tensor. Leaves become the variables var0, var1 and so on, and
// arrays without a history become null0, null1 and so on.
Symbol HistoryOf(const Tensor& tensor);

}  // namespace sennit
