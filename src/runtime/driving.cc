#include "runtime/driving.h"

#include <algorithm>

#include "base/numpy_shapes.h"
#include "runtime/invoke.h"
#include "runtime/sparse_forms.h"
#include "runtime/sync_batch_norm.h"

namespace sennit {
namespace {

std::vector<Tensor> RowsOf(const Tensor& whole, const Shape& row_shape);

class UnstackNode final : public TapeNode {
 public:
  explicit UnstackNode(const Tensor& whole)
      : TapeNode({whole.entry}, whole.array.shape()[0]),
        whole_{whole.array.dtype(), whole.array.shape()},
        context_(whole.array.context()) {}

  std::vector<Tensor> Pull(std::span<Tensor> cotangents,
                           std::span<const NDArray> /*targets*/) override {
    return {Stack(cotangents, whole_, context_)};
  }

 private:
  ArraySpec whole_;
  Context context_;
};

class StackNode final : public TapeNode {
 public:
  StackNode(std::vector<TapeEntry> rows, Shape row_shape)
      : TapeNode(std::move(rows), 1), row_shape_(std::move(row_shape)) {}

  std::vector<Tensor> Pull(std::span<Tensor> cotangents,
                           std::span<const NDArray> /*targets*/) override {
    std::vector<Tensor> rows = RowsOf(cotangents[0], row_shape_);
    rows.resize(inputs().size());
    return rows;
  }

 private:
  Shape row_shape_;
};

NDArray Row(const NDArray& whole, size_t index, const Shape& shape) {
  return whole.View(shape, static_cast<int64_t>(index) * NumElements(shape));
}

std::vector<Tensor> RowsOf(const Tensor& whole, const Shape& row_shape) {
  const bool recording = CurrentModes().recording;
  std::shared_ptr<TapeNode> node;
  if (recording && whole.entry.is_live()) node = std::make_shared<UnstackNode>(whole);
  std::vector<Tensor> rows;
  for (size_t i = 0; std::cmp_less(i, whole.array.shape()[0]); ++i)
    rows.push_back({Row(whole.array, i, row_shape), {node, i}, {}, recording, recording});
  return rows;
}

}  // namespace

std::vector<Tensor> Drive(const Operation& operation, TensorRefs inputs, Context context) {
  operation.RequireInputCount(inputs.size());
  if (AnySparse(inputs) && !HasSparseRule(operation.op())) {
    WarnOfDensifying(operation.op().name, inputs);
    const Tensors results = RunDensified(
        inputs, {}, [&](size_t i) { return operation.inputs()[i].is_state; },
        [&](TensorRefs dense, TensorRefs /*targets*/) {
          return Deliver({}, Drive(operation, dense, context), {});
        });
    return {results.begin(), results.end()};
  }
  if (const std::optional<SharedBatch> batch = SharedBatchOf(operation))
    return NormalizeSharedBatch(operation, *batch, inputs);
  return operation.op().drive(operation.attrs(), inputs, context);
}

Tensors Deliver(std::string_view name, std::vector<Tensor> results, TensorRefs targets) {
  if (targets.empty()) return {results.begin(), results.end()};
  Require(targets.size() == results.size(),
          "{}: it has {} outputs, but {} arrays were given for them", name, results.size(),
          targets.size());
  About(name, [&] {
    for (size_t i = 0; i < targets.size(); ++i) CopyInto(results[i], *targets[i]);
  });
  return {};
}

std::vector<int64_t> NonzeroPositions(const NDArray& array) {
  Tensor values{array};
  std::vector<int64_t> positions;
  Invoke("Cast", {&values}, {{"dtype", "bool"}}).array.ReadOnHost([&](auto flags) {
    for (size_t i = 0; i < flags.size(); ++i) {
      if (flags[i] != std::byte{0}) positions.push_back(static_cast<int64_t>(i));
    }
  });
  return positions;
}

Shape RowShape(const Shape& whole) {
  Require(!whole.empty(), "an array without axes has no rows");
  return whole.size() > 1 || UsesNumpyShapes() ? Shape(whole.begin() + 1, whole.end()) : Shape{1};
}

std::vector<Tensor> Unstack(const Tensor& whole) {
  return RowsOf(whole, RowShape(whole.array.shape()));
}

Tensor Stack(std::span<const Tensor> rows, const ArraySpec& whole, Context context) {
  const auto is_given = [](const Tensor& row) { return static_cast<bool>(row.array); };
  const bool is_full = std::ranges::count_if(rows, is_given) == whole.shape[0];
  Tensor stack{is_full ? NDArray(whole.shape, whole.dtype, context)
                       : Filled(whole.shape, whole.dtype, context, 0).array};
  // A vector's rows are () or (1,), by the thread's switch when they were made, and not by that of
  // a backward pass.
  const auto first = std::ranges::find_if(rows, is_given);
  const bool are_numbers =
      whole.shape.size() == 1 && first != rows.end() && first->array.size() == 1;
  const Shape row_shape = are_numbers ? first->array.shape() : RowShape(whole.shape);
  std::vector<TapeEntry> entries;
  for (const Tensor& row : rows) {
    if (row.array) row.array.CopyTo(Row(stack.array, entries.size(), row_shape));
    entries.push_back(row.entry.IfLive());
  }
  stack.is_recorded = CurrentModes().recording;
  if (stack.is_recorded && std::ranges::any_of(entries, &TapeEntry::is_live))
    stack.entry = {std::make_shared<StackNode>(std::move(entries), row_shape)};
  return stack;
}

}  // namespace sennit
