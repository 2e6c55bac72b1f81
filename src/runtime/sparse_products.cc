// `dot` with a csr operand.
#include "prim/indexing.h"
#include "prim/movement.h"
#include "prim/weighted_rows.h"
#include "runtime/arithmetic.h"
#include "runtime/sparse_forms.h"

namespace sennit {
namespace {

using Results = std::vector<Value>;

// `x` is dense or row_sparse. `order`, if given, permutes the weights and the sources.
NDArray CombineRows(const NDArray& weights, NDArray sources, const NDArray& offsets,
                    const NDArray& x, DType dtype, const NDArray& order = {}) {
  NDArray rows = DenseMemoryOf(x);
  if (!rows) {
    const SparseParts parts = PartsOf(x);
    sources = PositionsOf(sources, parts.indices);
    rows = parts.values;
  }
  std::vector operands{weights, sources, offsets, rows};
  if (order) operands.push_back(order);
  return Compute("sparse dot", {static_cast<int64_t>(dtype)}, operands, [&](OpBuilder&, Values in) {
    const auto ordered = [&](Value v) { return order ? RowsAt(v, in[4]) : v; };
    Dims shape = in[3].shape();
    shape[0] = 1;
    const Value matrix = Reshape(in[3], {in[3].dim(0), Product(shape)});
    shape[0] = in[2].dim(0) - 1;
    const Value sums = WeightedRows(ordered(in[0]), ordered(in[1]), in[2], matrix);
    return Results{Reshape(Cast(sums, dtype), shape)};
  })[0];
}

// With the csr array transposed, the result is row_sparse, with a row for each column in use.
NDArray Multiply(const NDArray& csr, bool transposed, const NDArray& x, DType dtype) {
  const SparseParts parts = PartsOf(csr);
  if (!transposed) return CombineRows(parts.values, parts.indices, parts.offsets, x, dtype);
  Shape shape = x.shape();
  shape[0] = csr.shape()[1];
  if (parts.values.size() == 0) return SparseZeros(Storage::kRowSparse, shape, dtype, x.context());
  const Groups columns = Grouped(parts.indices);
  const NDArray rows = Compute(
      "rows of elements", {}, {{parts.offsets, parts.indices}},
      [](OpBuilder&, Values in) { return Results{RowsOfElements(in[0], in[1].dim(0))}; })[0];
  return FromEntries(Storage::kRowSparse, shape, columns.keys,
                     CombineRows(parts.values, rows, columns.offsets, x, dtype, columns.order));
}

NDArray TransposeOf(const NDArray& matrix) {
  Tensor dense{InStorage(matrix, Storage::kDense)};
  return Invoke("transpose", {&dense}).array;
}

// The transpose of a row_sparse matrix.
NDArray StoredRowsAsColumns(const NDArray& matrix) {
  const SparseParts parts = PartsOf(matrix);
  const Shape shape{matrix.shape()[1], matrix.shape()[0]};
  const NDArray keys =
      Compute("column keys", {shape[0], shape[1]}, {{parts.indices}}, [&](OpBuilder& b, Values in) {
        const Value starts = Iota(b, shape[0]) * static_cast<double>(shape[1]);
        return Results{AlongAxis(starts, 0, 2) + AlongAxis(in[0], 1, 2)};
      })[0];
  return FromEntries(Storage::kCsr, shape, keys.View({keys.size()}),
                     TransposeOf(parts.values).View({keys.size()}));
}

struct Transposes {
  explicit Transposes(const NamedSettings& settings)
      : a(settings.Get<bool>("transpose_a")), b(settings.Get<bool>("transpose_b")) {}

  bool a, b;
};

NDArray RunDot(const SparseCall& call) {
  const Transposes transposes(call.settings);
  const bool is_left = call.input(0).storage() == Storage::kCsr;
  NDArray other = call.input(is_left ? 1 : 0);
  const size_t rank = other.shape().size();
  if (rank != 2 && !(rank == 1 && is_left && !transposes.b)) return {};
  if (other.storage() == Storage::kCsr) {
    WarnOfDensifying("dot", call.inputs);
    other = InStorage(other, Storage::kDense);
  }
  const DType dtype = call.result.dtype;
  if (is_left)
    return Multiply(call.input(0), transposes.a, transposes.b ? TransposeOf(other) : other, dtype);
  const NDArray product =
      Multiply(call.input(1), !transposes.b, transposes.a ? other : TransposeOf(other), dtype);
  return product.is_sparse() && call.storage == Storage::kCsr ? StoredRowsAsColumns(product)
                                                              : TransposeOf(product);
}

Tensor Dot(Tensor& a, Tensor& b, bool transpose_a, bool transpose_b) {
  return Invoke(
      "dot", {&a, &b},
      {{"transpose_a", transpose_a ? "1" : "0"}, {"transpose_b", transpose_b ? "1" : "0"}});
}

// A vector as a column.
Tensor AsMatrix(const Tensor& x) {
  if (x.array.shape().size() == 2) return x;
  return ViewOf({InStorage(x.array, Storage::kDense), x.entry}, {x.array.size(), 1});
}

Tensor DotGradient(const SparseCall& call, Tensor& cotangent, size_t input) {
  const Transposes t(call.settings);
  Tensor& other = *call.inputs[1 - input];
  Tensor dy = cotangent;
  if (dy.array.storage() == Storage::kCsr) dy.array = InStorage(dy.array, Storage::kDense);
  dy = InType(dy, other.array.dtype());
  if (input == 1) return t.b ? Dot(dy, other, true, t.a) : Dot(other, dy, !t.a, false);
  Tensor right = AsMatrix(other);
  dy = AsMatrix(dy);
  return t.a ? Dot(right, dy, t.b, true) : Dot(dy, right, false, !t.b);
}

Storage UsualStorage(const SparseQuery& q, Transposes transposes) {
  const Storage lhs = q.inputs[0];
  const Storage rhs = q.inputs[1];
  if (lhs == Storage::kCsr && rhs != Storage::kCsr && transposes.a && !transposes.b)
    return Storage::kRowSparse;
  const bool is_csr = lhs == Storage::kDense && rhs == Storage::kCsr && !transposes.a && !q.on_gpu;
  return is_csr ? Storage::kCsr : Storage::kDense;
}

const SparseRuleFor kDot("dot", [](const SparseQuery& q) -> std::optional<SparseForm> {
  const Transposes transposes(q.settings);
  const auto& wanted = q.settings.Get<std::optional<std::string>>("forward_stype");
  const Storage storage = wanted ? StorageNamed(*wanted) : UsualStorage(q, transposes);
  if (std::ranges::count(q.inputs, Storage::kCsr) == 0) {
    if (storage == Storage::kDense) return std::nullopt;
    return SparseForm{{storage}};
  }
  SparseForm form{{storage}, RunDot, DotGradient};
  if (q.inputs[0] == Storage::kCsr && q.inputs[1] != Storage::kCsr && !transposes.a &&
      !transposes.b)
    form.row_gradient = 1;
  return form;
});

}  // namespace
}  // namespace sennit
