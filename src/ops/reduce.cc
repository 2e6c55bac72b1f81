// Reductions.
#include "prim/reduce.h"

#include <algorithm>

#include "ops/define.h"
#include "ops/euclidean_norm.h"
#include "ops/positions.h"
#include "prim/map.h"
#include "prim/markers.h"
#include "prim/movement.h"
#include "prim/scan.h"

namespace sennit {
namespace {

bool Contains(const Axes& axes, size_t axis) { return std::ranges::find(axes, axis) != axes.end(); }

Value WithoutAxes(Value x, const Axes& axes) {
  Dims shape;
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    if (!Contains(axes, axis)) shape.push_back(x.shape()[axis]);
  }
  return Reshape(x, AtLeastOneAxis(shape));
}

using Reducer = Value (*)(Value, const Axes&);

struct ReduceAttrs {
  std::optional<Shape> axis;
  bool keepdims;
  bool exclude = false;

  void Declare(Schema& s) {
    DeclareAxis(s);
    DeclareKeepdims(s);
    s.Optional("exclude", exclude, "False",
               "Whether to reduce the axes that `axis` does not name instead.");
  }
  void DeclareAxis(Schema& s) {
    s.Optional("axis", axis, "None", "The axes to reduce. None or () means all of them.");
  }
  void DeclareKeepdims(Schema& s) {
    s.Optional("keepdims", keepdims, "False", "Whether the reduced axes stay, with a size of 1.");
  }

  Axes ReducedAxes(size_t rank) const {
    const Axes named = NormalizeAxes(axis.value_or(Shape()), rank);
    Axes axes;
    for (size_t i = 0; i < rank; ++i) {
      if (named.empty() || Contains(named, i) != exclude) axes.push_back(i);
    }
    return axes;
  }

  Value Apply(Reducer reduce, Value x) const {
    const Axes axes = ReducedAxes(x.rank());
    const Value result = reduce(x, axes);
    return keepdims ? result : WithoutAxes(result, axes);
  }
};

Define<ReduceAttrs> Reduction(const char* name, const char* doc, Reducer reduce) {
  return Define<ReduceAttrs>(name, doc).Lower(
      [=](OpBuilder& /*b*/, const ReduceAttrs& a, Values in) { return a.Apply(reduce, in[0]); });
}

Value ReplaceNan(Value x, double number) {
  return Call<fn::Select>(Call<fn::Equal>(x, x), x, number);
}

struct NormAttrs : ReduceAttrs {
  int64_t ord;
  std::optional<DType> out_dtype;

  void Declare(Schema& s) {
    s.Optional("ord", ord, "2", "1 adds magnitudes; 2 takes the root of the sum of squares.")
        .Within(1, 2);
    DeclareAxis(s);
    s.Optional("out_dtype", out_dtype, "None", "The type of the result. None means the data's.")
        .OneOf({"float16", "float32", "float64", "int32", "int64", "int8"});
    DeclareKeepdims(s);
  }
};

Value ManhattanNorm(Value x, const Axes& axes) { return Sum(Call<fn::Abs>(x), axes); }

void InferNormTypes(const NormAttrs& a, TypeFacts& types) {
  if (a.out_dtype) {
    types.SetOutput(0, a.out_dtype);
  } else {
    types.TieAll();
  }
}

Value LowerNorm(OpBuilder& /*b*/, const NormAttrs& a, Values in) {
  const DType dtype = a.out_dtype.value_or(in[0].dtype());
  const Value x = dtype == DType::kFloat64 ? Cast(in[0], dtype) : Widen(in[0]);
  return Cast(a.Apply(a.ord == 1 ? ManhattanNorm : EuclideanNorm, x), dtype);
}

struct SearchAttrs {
  std::optional<int64_t> axis;
  bool keepdims;

  void Declare(Schema& s) {
    s.Optional("axis", axis, "None", "The axis to search. None searches the flattened array.");
    s.Optional("keepdims", keepdims, "False", "Whether the searched axes stay, with a size of 1.");
  }
};

Value PositionsOf(Value (*search)(Value, size_t), const SearchAttrs& a, Value x) {
  if (!a.axis) {
    const Dim count = Product(x.shape());
    const Value position = PositionsAs(x.dtype(), search(Reshape(x, {count}), 0), count);
    return Reshape(position, Dims(a.keepdims ? x.rank() : 1, 1));
  }
  const size_t axis = NormalizeAxis(*a.axis, x.rank());
  const Value positions = PositionsAs(x.dtype(), search(x, axis), x.shape()[axis]);
  return a.keepdims ? positions : WithoutAxes(positions, {axis});
}

struct CumulativeAttrs {
  std::optional<int64_t> axis;
  std::optional<DType> dtype;

  void Declare(Schema& s) {
    s.Optional("axis", axis, "None", "The axis to add along. None flattens the array.");
    s.Optional("dtype", dtype, "None",
               "The type of the terms and the result. None means the data's, or int64 for bool.")
        .OneOf({"float16", "float32", "float64", "int32", "int64", "int8"});
  }

  DType ResultType(DType data) const {
    return dtype.value_or(data == DType::kBool ? DType::kInt64 : data);
  }
};

void InferCumulativeTypes(const CumulativeAttrs& a, TypeFacts& types) {
  const PartialType data = types.input(0);
  types.SetOutput(0, data ? a.ResultType(*data) : a.dtype);
}

Value LowerCumulativeSum(OpBuilder& b, const CumulativeAttrs& a, Values in) {
  const DType dtype = a.ResultType(in[0].dtype());
  const Value x = Cast(a.axis ? in[0] : Reshape(in[0], {Product(in[0].shape())}), dtype);
  const size_t axis = NormalizeAxis(a.axis.value_or(0), x.rank());
  if (dtype != DType::kFloat16) return Cast(CumulativeSum(x, axis), dtype);
  // NumPy and MXNet keep the total in float16 too, which changes all but the shortest lines.
  return Reshape(b.Make<RunningSum>({AroundAxis(x, axis)}, false), x.shape());
}

const OperatorFamily kFamily([] {
  Reduction("sum", "Adds the elements along some axes.", Sum).Aliases({"sum_axis"});
  Reduction(
      "_square_sum", "Adds the squares of the elements along some axes.",
      [](Value x, const Axes& axes) { return Cast(Sum(Widen(x) * Widen(x), axes), x.dtype()); });
  Reduction("mean", "Averages the elements along some axes.", Mean);
  Reduction("max", "The greatest element along some axes.", ReduceMax).Aliases({"max_axis"});
  Reduction("min", "The least element along some axes.", ReduceMin).Aliases({"min_axis"});
  Reduction("prod", "Multiplies the elements along some axes.", ReduceProduct);
  Reduction("nansum", "Adds the elements along some axes, leaving out NaN.",
            [](Value x, const Axes& axes) { return Sum(ReplaceNan(x, 0), axes); });
  Reduction("nanprod", "Multiplies the elements along some axes, leaving out NaN.",
            [](Value x, const Axes& axes) { return ReduceProduct(ReplaceNan(x, 1), axes); });
  Define<NormAttrs>("norm", "The length of the elements along some axes, taken as one vector.")
      .Types(InferNormTypes)
      .Lower(LowerNorm);
  Define<CumulativeAttrs>("_np_cumsum", "Each element plus all those before it along an axis.")
      .Aliases({"cumsum"})
      .Inputs({"a"})
      .Types(InferCumulativeTypes)
      .Lower(LowerCumulativeSum);

  Define<SearchAttrs>("argmax",
                      "The position of the first greatest element, in the array's own type.")
      .Lower([](OpBuilder& /*b*/, const SearchAttrs& a, Values in) {
        return PositionsOf(ArgMax, a, in[0]);
      });
  Define<SearchAttrs>("argmin", "The position of the first least element, in the array's own type.")
      .Lower([](OpBuilder& /*b*/, const SearchAttrs& a, Values in) {
        return PositionsOf(ArgMin, a, in[0]);
      });
  Define("argmax_channel", "argmax along axis 1.")
      .Lower([](OpBuilder& /*b*/, NoAttrs /*a*/, Values in) {
        return PositionsOf(ArgMax, {.axis = 1, .keepdims = false}, in[0]);
      });
});

}  // namespace

// Narrower types are squared in float64, which is itself scaled.
Value EuclideanNorm(Value x, const Axes& axes) {
  const auto root_of_squares = [&](Value v) { return Call<fn::Sqrt>(Sum(v * v, axes)); };
  Value norm;
  if (x.dtype() == DType::kFloat64 && !Product(x.shape()).Is(0)) {
    const Value scale = StopGradient(Clamp(ReduceMax(Call<fn::Abs>(x), axes), 0x1p-1000, 0x1p1000));
    norm = root_of_squares(x / scale) * scale;
  } else {
    norm = root_of_squares(Cast(x, DType::kFloat64));
  }
  if (!IsFloat(x.dtype())) return norm;
  // Spares the backward pass the float64 copy.
  return WithGradient(Cast(norm, x.dtype()), x, {&x, 1}, "norm",
                      [](Value dy, Value y, Values extras) { return dy * (extras[0] / y); });
}

}  // namespace sennit
