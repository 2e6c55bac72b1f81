// Lets work that knows only dense arrays take sparse ones.
#pragma once

#include <algorithm>

#include "base/function_ref.h"
#include "runtime/tape.h"

namespace sennit {

inline bool AnySparse(TensorRefs tensors) {
  return std::ranges::any_of(tensors, [](const Tensor* each) { return each->array.is_sparse(); });
}

// Whether a call may have to treat these specially, for their values or for their gradients.
inline bool InvolvesSparse(TensorRefs tensors) {
  return std::ranges::any_of(tensors, [](const Tensor* each) {
    return each->array.is_sparse() || (each->has_sparse_gradient && CurrentModes().recording);
  });
}

// An array whose values are undefined, or for a sparse one 0.
NDArray NewArray(Storage storage, const ArraySpec& spec, Context context);
// NDArray::CopyTo, between any storages.
void CopyValues(const NDArray& source, const NDArray& target);

// Says on stderr that `name` makes these inputs dense, once for each name and set of storages.
void WarnOfDensifying(std::string_view name, TensorRefs inputs);

// Calls `run(inputs, targets)` with dense stand-ins for the sparse arrays, and then stores those
// that it wrote: the targets, and the inputs for which `is_state(position)` holds.
Tensors RunDensified(TensorRefs inputs, TensorRefs targets, FunctionRef<bool(size_t)> is_state,
                     FunctionRef<Tensors(TensorRefs, TensorRefs)> run);

}  // namespace sennit
