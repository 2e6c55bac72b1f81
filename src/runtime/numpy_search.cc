// mx.np's operators whose results have a shape that depends on values. They wait for those.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/numpy_axes.h"
#include "prim/indexing.h"
#include "runtime/arithmetic.h"
#include "runtime/composed.h"
#include "runtime/driving.h"
#include "runtime/invoke.h"

namespace sennit {
namespace {

// T must store `dtype`.
template <class T>
std::vector<T> ValuesOf(const NDArray& array, DType dtype) {
  std::vector<T> values(array.size());
  InType(array, dtype).CopyToHost(std::as_writable_bytes(std::span(values)));
  return values;
}

// A vector, unless a shape is given.
Tensor Integers(const std::vector<int64_t>& values, Context context, const Shape& shape = {}) {
  Tensor result{NDArray(shape.empty() ? Shape{std::ssize(values)} : shape, DType::kInt64, context)};
  result.array.CopyFromHost(std::as_bytes(std::span(values)));
  result.is_recorded = CurrentModes().recording;
  return result;
}

// The array seen along an axis, or flattened if there is none.
struct Lines {
  Lines(const Tensor& x, std::optional<int64_t> along)
      : whole(along ? x : ViewOf(x, {x.array.size()})),
        axis(NormalizeAxis(along.value_or(0), whole.array.shape().size())),
        length(whole.array.shape()[axis]) {}

  Tensor At(Tensor positions) {
    return Invoke("take", {&whole, &positions}, {{"axis", std::to_string(axis)}});
  }

  Tensor whole;
  size_t axis;
  int64_t length;
};

// The shape of some of the lines.
PartialShape SelectionOf(const PartialShape& input, std::optional<int64_t> axis,
                         FunctionRef<PartialSize(int64_t)> count) {
  if (input.Ranked() == nullptr) return axis ? PartialShape() : PartialSizes(1);
  PartialSizes sizes = axis ? *input.Ranked() : PartialSizes{Product(*input.Ranked())};
  PartialSize& size = sizes[NormalizeAxis(axis.value_or(0), sizes.size())];
  if (size) size = count(*size);
  return sizes;
}

void InferDelete(const PositionsAttrs& a, ShapeFacts& shapes) {
  const auto left = [&](int64_t size) {
    return a.TakesPositions() ? PartialSize() : size - a.Chosen(size, 0).count.value();
  };
  shapes.SetOutput(0, SelectionOf(shapes.input(0), a.axis, left));
}

std::vector<int64_t> DeletedPositions(const PositionsAttrs& a, TensorRefs in, int64_t length) {
  if (!a.TakesPositions()) {
    const Range range = a.Chosen(length, 0);
    std::vector<int64_t> positions;
    for (int64_t i = 0; i < range.count.value(); ++i)
      positions.push_back(range.start.value() + i * range.step);
    return positions;
  }
  const NDArray& given = in[1]->array;
  if (given.dtype() != DType::kBool) return ValuesOf<int64_t>(given, DType::kInt64);
  Require(given.shape() == Shape{length}, "a mask of shape {} does not fit an axis of size {}",
          given.shape(), length);
  return NonzeroPositions(given);
}

std::vector<Tensor> Delete(const PositionsAttrs& a, TensorRefs in, Context /*context*/) {
  Lines lines(*in[0], a.axis);
  std::vector<int64_t> kept(lines.length);
  std::iota(kept.begin(), kept.end(), 0);
  for (const int64_t position : DeletedPositions(a, in, lines.length)) {
    if (position >= 0 && position < lines.length) kept[position] = -1;
  }
  std::erase(kept, -1);
  return {lines.At(Integers(kept, in[0]->array.context()))};
}

struct UniqueAttrs {
  bool return_index, return_inverse, return_counts;
  std::optional<int64_t> axis;

  void Declare(Schema& s) {
    s.Optional("return_index", return_index, "False", "Whether to tell where each first occurs.");
    s.Optional("return_inverse", return_inverse, "False",
               "Whether to tell, for each element of the data, its position in the result.");
    s.Optional("return_counts", return_counts, "False", "Whether to tell how often each occurs.");
    s.Optional("axis", axis, "None", "The axis whose slices are compared. None flattens the data.");
  }

  static size_t CountOutputs(const UniqueAttrs& a) {
    return 1 + std::ranges::count(Shape{a.return_index, a.return_inverse, a.return_counts}, 1);
  }
};

struct Groups {
  std::vector<int64_t> firsts, of_each, counts;
};

// Of `count` rows. All NaNs are alike, and come last.
template <class T>
Groups GroupRows(const std::vector<T>& values, int64_t count) {
  const int64_t width = count == 0 ? 0 : std::ssize(values) / count;
  const auto precedes = [&](int64_t a, int64_t b) {
    const std::span<const T> all(values);
    return std::ranges::lexicographical_compare(
        all.subspan(a * width, width), all.subspan(b * width, width),
        [](T x, T y) { return x < y || (std::isnan(y) && !std::isnan(x)); });
  };
  std::vector<int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, precedes);
  Groups groups{{}, std::vector<int64_t>(count), {}};
  for (const int64_t row : order) {
    if (groups.firsts.empty() || precedes(groups.firsts.back(), row)) {
      groups.firsts.push_back(row);
      groups.counts.push_back(0);
    }
    groups.of_each[row] = std::ssize(groups.firsts) - 1;
    ++groups.counts.back();
  }
  return groups;
}

std::vector<Tensor> Unique(const UniqueAttrs& a, TensorRefs in, Context /*context*/) {
  const Context context = in[0]->array.context();
  Lines lines(Tensor{in[0]->array}, a.axis);
  const NDArray rows = Invoke("_np_moveaxis", {&lines.whole},
                              {{"source", std::to_string(lines.axis)}, {"destination", "0"}})
                           .array;
  const Groups groups = WithComputeType(rows.dtype(), [&]<class T>(T /*zero*/) {
    return GroupRows(ValuesOf<T>(rows, ComputeType(rows.dtype())), lines.length);
  });
  const Tensor firsts = Integers(groups.firsts, context);
  std::vector<Tensor> results{lines.At(firsts)};
  if (a.return_index) results.push_back(firsts);
  if (a.return_inverse) results.push_back(Integers(groups.of_each, context));
  if (a.return_counts) results.push_back(Integers(groups.counts, context));
  return results;
}

void InferUnique(const UniqueAttrs& a, ShapeFacts& shapes) {
  shapes.SetOutput(0, SelectionOf(shapes.input(0), a.axis, [](int64_t) { return PartialSize(); }));
  for (size_t i = 1; i < shapes.outputs().size(); ++i) shapes.SetOutput(i, PartialSizes(1));
}

std::vector<Tensor> Nonzero(NoAttrs /*a*/, TensorRefs in, Context /*context*/) {
  const NDArray& x = in[0]->array;
  const Shape strides = x.shape().empty() ? Shape{1} : StridesOf(x.shape());
  const std::vector<int64_t> positions = NonzeroPositions(x);
  std::vector<int64_t> coordinates;
  for (int64_t rest : positions) {
    for (const int64_t stride : strides) {
      coordinates.push_back(rest / stride);
      rest %= stride;
    }
  }
  return {Integers(coordinates, x.context(), {std::ssize(positions), std::ssize(strides)})};
}

void InferNonzero(NoAttrs const& /*a*/, ShapeFacts& shapes) {
  PartialSizes sizes(2);
  if (const PartialSizes* input = shapes.input(0).Ranked())
    sizes[1] = std::max<int64_t>(std::ssize(*input), 1);
  shapes.SetOutput(0, sizes);
}

struct CountingAttrs {
  int64_t minlength;
  bool has_weights;

  void Declare(Schema& s) {
    s.Optional("minlength", minlength, "0", "The least length of the result.").AtLeast(0);
    s.Optional("has_weights", has_weights, "False", "Whether weights are summed instead.");
  }
};

// Counts keep the type of the data unless it is too narrow for them.
DType CountType(DType dtype) {
  return IsFloat(dtype) || SizeOf(dtype) >= 4 ? dtype : DType::kInt64;
}

std::vector<Tensor> CountBins(const CountingAttrs& a, TensorRefs in, Context /*context*/) {
  const NDArray& data = in[0]->array;
  RequireIntegers(data.dtype());
  Require(data.shape().size() == 1 && in.back()->array.shape() == data.shape(),
          "the data must be a vector, and any weights as long, not of the shapes {} and {}",
          data.shape(), in.back()->array.shape());
  int64_t length = a.minlength;
  for (const int64_t value : ValuesOf<int64_t>(data, DType::kInt64)) {
    Require(value >= 0, "ValueError: the data must not be negative, but has {}", value);
    length = std::max(length, CheckedAdd(value, 1));
  }
  const auto count = [&](OpBuilder& b, Values x) {
    const DType dtype = CountType(x.back().dtype());
    const Value weights = a.has_weights ? Cast(x[1], dtype) : Full(b, {dtype, x[0].shape()}, 1);
    const Value bins = Cast(AlongAxis(x[0], 1, 3), DType::kInt64);
    return std::vector{
        Raveled(ScatterAdd(AlongAxis(weights, 1, 3), bins, length, Indices::kInRange))};
  };
  return {RunComposed("_npi_bincount", {{static_cast<double>(length)}}, in, count)[0]};
}

const OperatorFamily kFamily([] {
  Define<PositionsAttrs>("_npi_delete",
                         "The array without some positions along an axis. `obj` is a mask, or "
                         "lists them; what it lists outside the axis, or below 0, is passed over.")
      .Inputs({"arr", When(&PositionsAttrs::TakesPositions, "obj")})
      .Shapes(InferDelete)
      .Types(kLikeFirstInput)
      .Drive(Delete);
  Define<UniqueAttrs>("_npi_unique", "The different elements, or slices, in ascending order.")
      .Outputs({"output"}, UniqueAttrs::CountOutputs)
      .Shapes(InferUnique)
      .Types([](const UniqueAttrs& /*a*/, TypeFacts& types) {
        types.Tie(0, 0);
        for (size_t i = 1; i < types.outputs().size(); ++i) types.SetOutput(i, DType::kInt64);
      })
      .Drive(Unique);
  Define("_npx_nonzero", "A row with the coordinates of each element that is not 0.")
      .Aliases({"_npi_nonzero"})
      .Inputs({"x"})
      .Shapes(InferNonzero)
      .Types(kAlways<DType::kInt64>)
      .Drive(Nonzero);
  Define<CountingAttrs>("_npi_bincount", "How often each of 0, 1, 2 and so on occurs in a vector.")
      .Inputs({"data", When(&CountingAttrs::has_weights, true, "weights")})
      .Shapes([](const CountingAttrs& /*a*/, ShapeFacts& shapes) {
        shapes.TieInputs();
        shapes.SetOutput(0, PartialSizes(1));
      })
      .Types([](const CountingAttrs& /*a*/, TypeFacts& types) {
        if (const PartialType& dtype = types.inputs().back()) types.SetOutput(0, CountType(*dtype));
      })
      .Drive(CountBins);
});

}  // namespace
}  // namespace sennit
