// Runs the operators that have drivers, and holds what those drivers share.
#pragma once

#include <span>
#include <vector>

#include "ops/operator.h"
#include "runtime/tape.h"

namespace sennit {

// `context` is for an operator without inputs. Errors do not name the operator.
std::vector<Tensor> Drive(const Operation& operation, TensorRefs inputs, Context context);

// Copies results to the targets and returns nothing, or returns them if there are none.
Tensors Deliver(std::string_view name, std::vector<Tensor> results, TensorRefs targets);

// Waits for the array, and lists the flat positions of its elements other than 0.
std::vector<int64_t> NonzeroPositions(const NDArray& array);

// The shape of one row. That of a vector's is (1,).
Shape RowShape(const Shape& whole);

// These two are one step on the tape however many rows there are.

// Views of the rows.
std::vector<Tensor> Unstack(const Tensor& whole);
// Rows that are null, or missing at the end, are 0.
Tensor Stack(std::span<const Tensor> rows, const ArraySpec& whole, Context context);

}  // namespace sennit
