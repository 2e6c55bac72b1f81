// Short cuts for the gradients of element-wise compositions.
#pragma once

#include <functional>
#include <string>

#include "prim/builder.h"

namespace sennit {

using DerivativeRule = std::function<Value(Value dy, Value x, Value y)>;

// `y`, an element-wise function of `x` alone, with its true gradient stated by `rule`. A backward
// pass then keeps none of the values in between. The name must differ between rules that differ.
Value WithDerivative(Value y, Value x, std::string name, DerivativeRule rule);

}  // namespace sennit
