// Primitives that compute nothing, but change how a program is differentiated or how it fails.
#pragma once

#include <functional>
#include <string>

#include "prim/primitive.h"

namespace sennit {

Value StopGradient(Value x);

// Whether a node only hands its first input on, perhaps in another shape.
bool IsAlias(const Graph::Node& node);

// Given the cotangent of the result, the result and the extra values, returns a cotangent.
using GradientRule = std::function<Value(Value cotangent, Value result, Values extras)>;

// `result`, but with a gradient that goes to `source` alone, by `rule`. The name must differ
// between rules that differ.
Value WithGradient(Value result, Value source, Values extras, std::string name, GradientRule rule);

// The same for a loss, whose rule gives something for a cotangent of 0. It applies wherever a
// differentiated value depends on the result, even through a stopped gradient.
Value WithLossGradient(Value result, Value source, Values extras, std::string name,
                       GradientRule rule);
bool IsLoss(const Graph::Node& node);

// A value whose computation fails, for errors that MXNet's users catch at a wait.
Value DeferredError(Builder& b, const Type& type, std::string message);

}  // namespace sennit
