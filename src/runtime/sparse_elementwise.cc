// Element-wise operators on sparse arrays: the dense operator, applied to the stored entries.
#include "runtime/driving.h"
#include "runtime/sparse_forms.h"

namespace sennit {
namespace {

using Gradient = decltype(SparseForm::gradient);

NDArray OnValues(const SparseCall& call) {
  return WithValues(call.input(0),
                    [&](const SparseParts& parts) { return call.ApplyTo({{parts.values}}); });
}

// The operator's numbers take the array's type, of which a rule knows nothing: for integers,
// `x == 0.5` is `x == 0`.
NDArray OnValuesIfZeroStays(const SparseCall& call) {
  const NDArray zero = Filled({1}, call.input(0).dtype(), Context{}, 0).array;
  return NonzeroPositions(call.ApplyTo({{zero}})).empty() ? OnValues(call) : NDArray();
}

NDArray OnEntriesAt(const SparseCall& call, const NDArray& keys) {
  std::vector<NDArray> operands;
  for (const Tensor* input : call.inputs)
    operands.push_back(EntriesAt(input->array, call.storage, keys));
  return FromEntries(call.storage, call.result.shape, keys, call.ApplyTo(operands));
}

NDArray OnUnion(const SparseCall& call) {
  std::vector<NDArray> keys;
  for (const Tensor* input : call.inputs) keys.push_back(KeysOf(input->array));
  return OnEntriesAt(call, Grouped(Joined(keys)).keys);
}

NDArray OnFirstPattern(const SparseCall& call) { return OnEntriesAt(call, KeysOf(call.input(0))); }

NDArray OnIntersection(const SparseCall& call) {
  if (!call.input(1).is_sparse()) return OnFirstPattern(call);
  const NDArray keys = KeysOf(call.input(1));
  if (!call.input(0).is_sparse()) return OnEntriesAt(call, keys);
  const NDArray is_shared =
      Compute("is found", {}, {{PositionsOf(keys, KeysOf(call.input(0)))}},
              [](OpBuilder& /*b*/, Values in) { return std::vector{in[0] + 1}; })[0];
  return OnEntriesAt(call, RowsAt(keys, IndexArray(NonzeroPositions(is_shared), keys.context())));
}

// What broadcasting puts at the stored elements of a csr array.
NDArray BroadcastToEntries(const NDArray& other, const SparseParts& parts) {
  const int64_t width = other.shape().empty() ? 1 : other.shape().back();
  const int64_t row_step = other.size() > width ? width : 0;
  return Compute(
      "broadcast to entries", {row_step, width},
      {{other.View({other.size()}), parts.offsets, parts.indices}}, [&](OpBuilder&, Values in) {
        const Value starts = RowsOfElements(in[1], in[2].dim(0)) * static_cast<double>(row_step);
        return std::vector{RowsAt(in[0], width > 1 ? starts + in[2] : starts)};
      })[0];
}

// A csr array, with a dense one that is broadcast to its shape.
NDArray OnBroadcast(const SparseCall& call) {
  if (call.result.shape != call.input(0).shape()) return {};
  return WithValues(call.input(0), [&](const SparseParts& parts) {
    return call.ApplyTo(
        {{parts.values,
          parts.values.size() == 0 ? parts.values : BroadcastToEntries(call.input(1), parts)}});
  });
}

// As in `gradient *= scale`.
NDArray OnOneNumber(const SparseCall& call) {
  if (call.input(1).size() != 1 || call.result.shape != call.input(0).shape()) return {};
  return WithValues(call.input(0), [&](const SparseParts& parts) {
    return call.ApplyTo({{parts.values, call.input(1).View({1})}});
  });
}

// As in `weight -= rate * gradient`.
NDArray OnStoredRows(const SparseCall& call) {
  if (call.input(0).shape() != call.input(1).shape()) return {};
  const SparseParts terms = PartsOf(call.input(1));
  ChangeRows({{call.input(0)}}, terms.indices,
             [&](std::span<NDArray> rows) { rows[0] = call.ApplyTo({{rows[0], terms.values}}); });
  return call.input(0);
}

NDArray NoEntries(const SparseCall& call) {
  return NewArray(call.storage, call.result, call.input(0).context());
}

Tensor NoGradient(const SparseCall& /*call*/, Tensor& /*cotangent*/, size_t /*input*/) {
  return {};
}

Tensor SumGradient(const SparseCall& /*call*/, Tensor& cotangent, size_t /*input*/) {
  return cotangent;
}

Tensor DifferenceGradient(const SparseCall& /*call*/, Tensor& cotangent, size_t input) {
  return input == 0 ? cotangent : Invoke("negative", {&cotangent});
}

Tensor ProductGradient(const SparseCall& call, Tensor& cotangent, size_t input) {
  return Invoke("elemwise_mul", {&cotangent, call.inputs[1 - input]});
}

Tensor ScalingGradient(const SparseCall& call, Tensor& cotangent, size_t /*input*/) {
  return CallWith(call.settings.op(), call.settings.given()).Run({{&cotangent}})[0];
}

// The dense operator's own gradient, for dense arrays.
Tensor PullThrough(const SparseCall& call, Tensor x, Tensor cotangent) {
  const auto step = [&] {
    const ModeScope recorded({true, CurrentModes().training});
    return CallWith(call.settings.op(), call.settings.given()).RunDense({{&x}})[0].entry.node;
  }();
  return step ? step->Pull({&cotangent, 1}, {{NDArray()}})[0] : Tensor{};
}

// It stores the entries that the cotangent does.
Tensor FunctionGradient(const SparseCall& call, Tensor& cotangent, size_t /*input*/) {
  const Tensor& x = *call.inputs[0];
  if (!cotangent.array.is_sparse() || CurrentModes().recording) {
    return PullThrough(call, {InStorage(x.array, Storage::kDense), x.entry},
                       {InStorage(cotangent.array, Storage::kDense), cotangent.entry});
  }
  const NDArray dy = Snapshot(cotangent.array);
  const NDArray keys = KeysOf(dy);
  const NDArray values =
      PullThrough(call, {EntriesAt(x.array, dy.storage(), keys), x.entry}, {PartsOf(dy).values})
          .array;
  return {values ? FromEntries(dy.storage(), dy.shape(), keys, values) : NDArray()};
}

// The slope of a root at 0 is infinite, so the gradient is not 0 at any zero that is left out.
Tensor RootGradient(const SparseCall& call, Tensor& cotangent, size_t input) {
  const NDArray& x = call.input(0);
  if (PartsOf(x).values.size() == NumElements(x.shape()))
    return FunctionGradient(call, cotangent, input);
  Tensor dense{InStorage(cotangent.array, Storage::kDense), cotangent.entry};
  return FunctionGradient(call, dense, input);
}

std::optional<SparseForm> Unary(const SparseQuery& q, bool keeps_zeros = true,
                                Gradient gradient = FunctionGradient) {
  if (q.inputs[0] == Storage::kDense || !keeps_zeros) return std::nullopt;
  return SparseForm{{q.inputs[0]}, OnValues, gradient};
}

std::optional<SparseForm> Comparing(const SparseQuery& q, bool keeps_zeros) {
  std::optional<SparseForm> form = Unary(q, keeps_zeros);
  if (form) form->run = OnValuesIfZeroStays;
  return form;
}

double Number(const SparseQuery& q, std::string_view name = "scalar") {
  return q.settings.Get<Scalar>(name).value;
}

bool AreAlikeAndSparse(const SparseQuery& q) {
  return q.inputs[0] != Storage::kDense &&
         std::cmp_equal(std::ranges::count(q.inputs, q.inputs[0]), q.inputs.size());
}

// For sums and differences. With a dense operand, the result is dense anyway.
std::optional<SparseForm> WithDense(const SparseQuery& q) {
  if (q.in_place && q.inputs.size() == 2 && q.inputs[0] == Storage::kDense &&
      q.inputs[1] == Storage::kRowSparse)
    return SparseForm{{Storage::kDense}, OnStoredRows};
  const auto dense = static_cast<size_t>(std::ranges::count(q.inputs, Storage::kDense));
  if (dense == 0 || dense == q.inputs.size()) return std::nullopt;
  return SparseForm{{Storage::kDense}};
}

std::optional<SparseForm> Additive(const SparseQuery& q, Gradient gradient) {
  return AreAlikeAndSparse(q) ? SparseForm{{q.inputs[0]}, OnUnion, gradient} : WithDense(q);
}

std::optional<SparseForm> Multiplying(const SparseQuery& q) {
  const auto [low, high] = std::minmax(q.inputs[0], q.inputs[1]);
  if (high == Storage::kDense || (low != Storage::kDense && low != high)) return std::nullopt;
  return SparseForm{{high}, OnIntersection, ProductGradient};
}

using Query = const SparseQuery&;
using Form = std::optional<SparseForm>;

const SparseRuleFor kRules[] = {
    {"abs arcsin arcsinh arctan arctanh ceil degrees expm1 fix floor log1p radians "
     "relu rint round sign sin sinh square tan tanh trunc _contrib_round_ste "
     "_contrib_sign_ste _contrib_gradientmultiplier",
     [](Query q) { return Unary(q); }},
    {"sqrt cbrt", [](Query q) { return Unary(q, true, RootGradient); }},
    // Its gradient does not depend on the cotangent.
    {"make_loss", [](Query q) { return Unary(q, true, nullptr); }},
    {"negative _mul_scalar _div_scalar", [](Query q) { return Unary(q, true, ScalingGradient); }},
    {"_copy _scatter_plus_scalar _scatter_minus_scalar",
     [](Query q) { return Unary(q, true, SumGradient); }},
    {"BlockGrad", [](Query q) { return Unary(q, true, NoGradient); }},
    {"zeros_like",
     [](Query q) -> Form {
       if (q.inputs[0] == Storage::kDense) return std::nullopt;
       return SparseForm{{q.inputs[0]}, NoEntries, NoGradient};
     }},
    {"_plus_scalar _minus_scalar", [](Query q) { return Unary(q, Number(q) == 0, SumGradient); }},
    {"_equal_scalar", [](Query q) { return Comparing(q, Number(q) != 0); }},
    {"_not_equal_scalar", [](Query q) { return Comparing(q, Number(q) == 0); }},
    {"_greater_scalar", [](Query q) { return Comparing(q, Number(q) >= 0); }},
    {"_greater_equal_scalar", [](Query q) { return Comparing(q, Number(q) > 0); }},
    {"_lesser_scalar", [](Query q) { return Comparing(q, Number(q) <= 0); }},
    {"_lesser_equal_scalar", [](Query q) { return Comparing(q, Number(q) < 0); }},
    {"clip",
     [](Query q) { return Comparing(q, Number(q, "a_min") <= 0 && Number(q, "a_max") >= 0); }},
    {"_contrib_quadratic", [](Query q) { return Unary(q, Number(q, "c") == 0); }},

    {"elemwise_add _grad_add add_n", [](Query q) { return Additive(q, SumGradient); }},
    {"elemwise_sub", [](Query q) { return Additive(q, DifferenceGradient); }},
    {"broadcast_add broadcast_sub", WithDense},
    {"elemwise_mul", Multiplying},
    {"_maximum _minimum _hypot",
     [](Query q) {
       return AreAlikeAndSparse(q) ? Form(SparseForm{{q.inputs[0]}, OnUnion}) : Form();
     }},
    {"broadcast_mul broadcast_div",
     [](Query q) -> Form {
       if (q.inputs[0] == Storage::kDense || q.inputs[1] != Storage::kDense) return std::nullopt;
       if (q.inputs[0] == Storage::kCsr) return SparseForm{{Storage::kCsr}, OnBroadcast};
       return q.in_place ? Form(SparseForm{{Storage::kRowSparse}, OnOneNumber}) : Form();
     }},
    {"_scatter_elemwise_div",
     [](Query q) -> Form {
       if (q.inputs[0] != Storage::kRowSparse) return std::nullopt;
       return SparseForm{{Storage::kRowSparse}, OnFirstPattern};
     }},
};

}  // namespace
}  // namespace sennit
