#include "runtime/sparse_fallback.h"

#include <fmt/ranges.h>

#include <deque>
#include <map>
#include <set>

#include "base/environment.h"
#include "runtime/sparse_entries.h"

namespace sennit {

NDArray NewArray(Storage storage, const ArraySpec& spec, Context context) {
  return storage == Storage::kDense ? NDArray(spec.shape, spec.dtype, context)
                                    : SparseZeros(storage, spec.shape, spec.dtype, context);
}

void CopyValues(const NDArray& source, const NDArray& target) {
  // Where the shapes differ, CopyTo says so.
  const bool converts = source.storage() != target.storage() && source.shape() == target.shape();
  (converts ? InStorage(source, target.storage()) : source).CopyTo(target);
}

void WarnOfDensifying(std::string_view name, TensorRefs inputs) {
  if (std::ranges::all_of(inputs, [](const Tensor* t) { return bool(DenseMemoryOf(t->array)); }) ||
      !EnvironmentSwitch("MXNET_STORAGE_FALLBACK_LOG_VERBOSE", true))
    return;
  std::vector<Storage> storages;
  for (const Tensor* input : inputs) storages.push_back(input->array.storage());
  const std::string text = fmt::format(
      "Storage fallback detected: {} has no sparse kernel for ({}) with these settings, so it "
      "works on dense copies. MXNET_STORAGE_FALLBACK_LOG_VERBOSE=0 hides this warning.\n",
      name, fmt::join(storages, ", "));
  static std::mutex mutex;
  static auto* const given = new std::set<std::string>;
  const std::scoped_lock lock(mutex);
  if (given->insert(text).second) fmt::print(stderr, "{}", text);
}

Tensors RunDensified(TensorRefs inputs, TensorRefs targets, FunctionRef<bool(size_t)> is_state,
                     FunctionRef<Tensors(TensorRefs, TensorRefs)> run) {
  for (const Tensor* target : targets) RequireWritable(*target);
  std::map<const Buffer*, NDArray> copies;
  std::deque<Tensor> stand_ins;
  const auto stand_in_for = [&](Tensor* tensor, bool is_read) {
    const NDArray& array = tensor->array;
    if (!array || !array.is_sparse()) return tensor;
    NDArray& copy = copies[&array.buffer()];
    if (!copy && is_read) copy = DenseMemoryOf(array);
    if (!copy) {
      copy = is_read ? InStorage(array, Storage::kDense)
                     : NDArray(array.shape(), array.dtype(), array.context());
    }
    // A gradient may have any storage, so the tape need not know of the conversion.
    return &stand_ins.emplace_back(Tensor{copy, tensor->entry});
  };
  std::vector<Tensor*> dense_inputs;
  std::vector<Tensor*> dense_targets;
  for (Tensor* input : inputs) dense_inputs.push_back(stand_in_for(input, true));
  for (Tensor* target : targets) dense_targets.push_back(stand_in_for(target, false));

  Tensors results = run(dense_inputs, dense_targets);

  const auto store = [](const Tensor& dense, const Tensor& sparse) {
    if (sparse.array.is_sparse() && !dense.array.IsSameMemory(PartsOf(sparse.array).values))
      CopyValues(dense.array, sparse.array);
  };
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (is_state(i)) store(*dense_inputs[i], *inputs[i]);
  }
  for (size_t i = 0; i < targets.size(); ++i) {
    store(*dense_targets[i], *targets[i]);
    targets[i]->entry = dense_targets[i]->entry;
    targets[i]->is_recorded |= dense_targets[i]->is_recorded;
  }
  return results;
}

}  // namespace sennit
