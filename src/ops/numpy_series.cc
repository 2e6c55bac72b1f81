// mx.np's operators on series of numbers: percentiles, differences, polynomials and windows.
#include <limits>
#include <numbers>

#include "base/limits.h"
#include "ops/layers.h"
#include "ops/numpy_axes.h"
#include "prim/check.h"
#include "prim/indexing.h"
#include "prim/markers.h"
#include "prim/sort.h"
#include "prim/split.h"

namespace sennit {
namespace {

struct PercentileAttrs {
  std::optional<Shape> axis;
  std::string interpolation;
  bool keepdims;
  std::optional<double> q_scalar;

  void Declare(Schema& s) {
    s.Optional("axis", axis, "None", "The axes to reduce. None means all.");
    s.Optional("interpolation", interpolation, "linear", "What lies between two elements.")
        .OneOf({"higher", "linear", "lower", "midpoint", "nearest"});
    s.Optional("keepdims", keepdims, "False", "Whether those axes stay, with a size of 1.");
    s.Optional("q_scalar", q_scalar, "None", "One percentage, in place of the input q.");
  }

  bool TakesPercentages() const { return !q_scalar; }

  // Where between the sorted elements the result for a position lies.
  Value Adjusted(Value position) const {
    if (interpolation == "lower") return Call<fn::Floor>(position);
    if (interpolation == "higher") return Call<fn::Ceil>(position);
    if (interpolation == "nearest") return Call<fn::RoundHalfEven>(position);
    if (interpolation == "linear") return position;
    return (Call<fn::Floor>(position) + Call<fn::Ceil>(position)) / 2;
  }
};

DType PercentileType(DType dtype) { return dtype == DType::kFloat64 ? dtype : DType::kFloat32; }

Value PercentagesOf(OpBuilder& b, const PercentileAttrs& a, Values in) {
  constexpr auto kRange = "ValueError: percentages must lie between 0 and 100";
  if (a.q_scalar) {
    Require(*a.q_scalar >= 0 && *a.q_scalar <= 100, "{}, unlike {}", kRange, *a.q_scalar);
    return Full(b, {DType::kFloat64, {}}, *a.q_scalar);
  }
  const Value q = Cast(StopGradient(in[1]), DType::kFloat64);
  return Checked(q, Call<fn::Equal>(q, Clamp(q, 0, 100)), Error(kRange));
}

Value LowerPercentile(OpBuilder& b, const PercentileAttrs& a, Values in) {
  const Value x = Cast(in[0], PercentileType(in[0].dtype()));
  const Value q = PercentagesOf(b, a, in);
  const Axes axes = AxesOrAll(a.axis, x.rank());
  const Dim count = Product(Permute(x.shape(), axes));
  Require(!count.Is(0), "an empty axis of the shape {} has no percentiles", x.shape());
  Dims shape = WithoutAxes(x.shape(), axes);
  const Value lines = Reshape(Transpose(x, MovingLast(axes, x.rank())), {Product(shape), count, 1});
  const Value sorted = Gather(lines, SortOrder(lines, count, true), Indices::kInRange);
  const auto at = [&](Value position) {
    return Gather(sorted, Cast(position, DType::kInt64), Indices::kInRange);
  };

  const Value position =
      a.Adjusted(AlongAxis(q, 1, 3) / 100 * SizeValue(b, DType::kFloat64, count - 1));
  const Value low = at(Call<fn::Floor>(position));
  const Value high = at(Call<fn::Ceil>(position));
  const Value share = Cast(position - Call<fn::Floor>(position), x.dtype());
  // The first form is exact between equal elements; the second serves where the gap is infinite.
  const Value gap = high - low;
  const Value blend = Call<fn::Select>(Call<fn::Less>(gap, std::numeric_limits<double>::infinity()),
                                       low + gap * share, low * (1 - share) + high * share);
  const Value between = Call<fn::Select>(share, blend, low);
  const Value last = SectionOf(sorted, 1, {count - 1, 1});  // NaN, if the line has one.
  const Value result = Call<fn::Select>(Call<fn::Equal>(last, last), between, last);
  if (a.keepdims) {
    for (const size_t axis : axes) shape.insert_at(axis, 1);
  }
  return Reshape(Transpose(result, {1, 0, 2}), Joined(q.shape(), shape));
}

// Each element less the one before it. Booleans tell whether the two differ.
Value Differences(Value x, size_t axis) {
  const Dim count = Max(x.shape()[axis] - 1, 0);
  const Value later = SectionOf(x, axis, {x.shape()[axis] - count, count});
  const Value earlier = SectionOf(x, axis, {0, count});
  return x.dtype() == DType::kBool ? Call<fn::NotEqual>(later, earlier) : later - earlier;
}

struct DiffAttrs {
  int64_t n, axis;

  void Declare(Schema& s) {
    s.Optional("n", n, "1", "How many times differences are taken.").AtLeast(0);
    s.Optional("axis", axis, "-1", "The axis along which they are.");
  }
};

Value LowerDiff(OpBuilder& b, const DiffAttrs& a, Values in) {
  Value x = in[0];
  const size_t axis = NormalizeAxis(a.axis, x.rank());
  if (a.n > 1 && a.n >= x.shape()[axis].value()) return SectionOf(x, axis, {0, 0});
  Require(a.n <= kMaxUnrolledSteps, "n={} is over the limit of {}", a.n, kMaxUnrolledSteps);
  if (b.only_shapes && a.n > 1) return SectionOf(x, axis, {0, x.shape()[axis] - a.n});
  for (int64_t i = 0; i < a.n; ++i) x = Differences(x, axis);
  return x;
}

struct FlatDiffAttrs {
  bool to_begin_arr_given, to_end_arr_given;
  std::optional<double> to_begin_scalar, to_end_scalar;

  void Declare(Schema& s) {
    s.Optional("to_begin_arr_given", to_begin_arr_given, "False",
               "Whether the second input goes before the differences.");
    s.Optional("to_end_arr_given", to_end_arr_given, "False",
               "Whether the last input goes after them.");
    s.Optional("to_begin_scalar", to_begin_scalar, "None", "A number that goes before them.");
    s.Optional("to_end_scalar", to_end_scalar, "None", "A number that goes after them.");
  }

  bool TakesOneEnd() const { return to_begin_arr_given || to_end_arr_given; }
  bool TakesBothEnds() const { return to_begin_arr_given && to_end_arr_given; }
};

Value LowerFlatDiff(OpBuilder& b, const FlatDiffAttrs& a, Values in) {
  const DType dtype = in[0].dtype();
  std::vector<Value> parts;
  if (a.to_begin_arr_given) parts.push_back(Cast(Raveled(in[1]), dtype));
  if (a.to_begin_scalar) parts.push_back(Full(b, {dtype, {1}}, *a.to_begin_scalar));
  parts.push_back(Differences(Raveled(in[0]), 0));
  if (a.to_end_scalar) parts.push_back(Full(b, {dtype, {1}}, *a.to_end_scalar));
  if (a.to_end_arr_given) parts.push_back(Cast(Raveled(in.back()), dtype));
  return Concatenate(parts, 0);
}

Value LowerPolynomial(OpBuilder& b, NoAttrs /*a*/, Values in) {
  const std::vector<Value> common = InCommonType(in);
  const Value p = Widen(common[0]);
  const Value x = Widen(common[1]);
  const int64_t terms = p.dim(0).value();
  Require(terms <= kMaxUnrolledSteps, "{} coefficients are over the limit of {}", terms,
          kMaxUnrolledSteps);
  const Dims each = WithoutAxes(p.shape(), {0});
  Value sum = Full(b, {x.dtype(), BroadcastShapes(x.shape(), each)}, 0);
  if (terms > 0 && !b.only_shapes) {
    for (const Value coefficient : Split(p, 0, Dims(terms, 1)))
      sum = sum * x + Reshape(coefficient, each);
  }
  return Cast(sum, common[0].dtype());
}

struct WindowAttrs : PlaceAttrs {
  std::optional<int64_t> length;

  void Declare(Schema& s) {
    s.Optional("M", length, "None", "The number of points.");
    DeclarePlace(s);
  }
};

// A sum of cosines, of which the first makes one turn over the window and the second two.
void DefineWindow(const char* name, const char* inventor, double first, double second) {
  NumpySource<WindowAttrs>(name, fmt::format("The {} window, a taper that peaks at 1.", inventor))
      .Lower([=](OpBuilder& b, const WindowAttrs& a, Values /*in*/) {
        if (!a.length) Fail("it needs the number of points, M");
        const int64_t count = std::max<int64_t>(*a.length, 0);
        if (count <= 1) return Full(b, {a.dtype, {count}}, 1);
        constexpr double kPi = std::numbers::pi;
        const Value angle = EvenlySpaced(b, DType::kFloat64, -kPi, kPi, count, true);
        return Cast(
            (1 - first - second) + first * Call<fn::Cos>(angle) + second * Call<fn::Cos>(2 * angle),
            a.dtype);
      });
}

const OperatorFamily kFamily([] {
  Define<PercentileAttrs>("_npi_percentile",
                          "The values below which some percentages of the elements lie. The axes "
                          "of the percentages come first.")
      .Inputs({"a", When(&PercentileAttrs::TakesPercentages, "q")})
      .Types([](const PercentileAttrs& /*a*/, TypeFacts& types) {
        if (const PartialType& dtype = types.input(0)) types.SetOutput(0, PercentileType(*dtype));
      })
      .Lower(LowerPercentile);
  Define<DiffAttrs>("_npi_diff", "The differences between neighbours along an axis.")
      .Inputs({"a"})
      .Lower(LowerDiff);
  Define<FlatDiffAttrs>("_npi_ediff1d", "The differences between neighbours, once flattened.")
      .Inputs({"input1", When(&FlatDiffAttrs::TakesOneEnd, "input2"),
               When(&FlatDiffAttrs::TakesBothEnds, "input3")})
      .Types(kLikeFirstInput)
      .Lower(LowerFlatDiff);
  Define("_npi_polyval", "At each x, the polynomial with the coefficients p, the highest first.")
      .Inputs({"p", "x"})
      .Types(kCommonType)
      .Lower(LowerPolynomial);
  DefineWindow("_npi_hanning", "Hann", 0.5, 0);
  DefineWindow("_npi_hamming", "Hamming", 0.46, 0);
  DefineWindow("_npi_blackman", "Blackman", 0.5, 0.08);
});

}  // namespace
}  // namespace sennit
