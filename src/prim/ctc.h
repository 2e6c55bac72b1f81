// Connectionist temporal classification.
#pragma once

#include "prim/primitive.h"

namespace sennit {

// For each sample, the negative logarithm of the probability of all paths that spell its labels;
// 0 if there is no such path. `log_probabilities` has the shape (steps, batch, classes). The
// others are int64: labels of shape (batch, length), and how many steps and labels count.
// It can be differentiated once.
Value CtcLoss(Value log_probabilities, Value labels, Value steps, Value lengths, int64_t blank);

}  // namespace sennit
