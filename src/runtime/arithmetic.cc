#include "runtime/arithmetic.h"

#include "runtime/invoke.h"
#include "runtime/sparse_entries.h"
#include "runtime/sparse_fallback.h"
#include "symbol/precision_policy.h"

namespace sennit {

Tensor InType(Tensor tensor, DType dtype) {
  if (tensor.array.dtype() == dtype) return tensor;
  if (!tensor.array.is_sparse() || (CurrentModes().recording && tensor.entry.is_live()))
    return Invoke("Cast", {&tensor}, {{"dtype", std::string(NameOf(dtype))}});
  return {WithValues(tensor.array,
                     [&](const SparseParts& parts) { return InType(parts.values, dtype); })};
}

NDArray InType(const NDArray& array, DType dtype) { return InType(Tensor{array}, dtype).array; }

NDArray SumOf(std::span<const NDArray> terms) {
  if (terms.size() == 1) return terms[0];
  std::vector<Tensor> tensors;
  for (const NDArray& term : terms) tensors.push_back({term});
  const UnlistedScope own_types;
  return OperatorCall(GetOperator("add_n")).Run(RefsTo(tensors))[0].array;
}

NDArray Zeros(Storage storage, const ArraySpec& spec, Context context) {
  return storage == Storage::kDense ? Filled(spec.shape, spec.dtype, context, 0).array
                                    : NewArray(storage, spec, context);
}

}  // namespace sennit
