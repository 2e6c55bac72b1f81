// Counts the elements that lie in each of several bins.
#include "ops/define.h"
#include "prim/check.h"
#include "prim/indexing.h"
#include "prim/map.h"
#include "prim/movement.h"
#include "prim/sort.h"

namespace sennit {
namespace {

struct HistogramAttrs {
  std::optional<int64_t> bin_cnt;
  std::optional<std::string> range;

  void Declare(Schema& s) {
    s.Optional("bin_cnt", bin_cnt, "None", "The number of equal bins, in place of `bins`.")
        .AtLeast(1);
    s.Optional("range", range, "None", "The two ends of those bins.");
  }

  bool TakesEdges() const { return !bin_cnt; }
};

struct Bins {
  Value edges;
  Value weights;  // For each element: an int64 of 1 if it may count, and otherwise 0.
};

// Integers get int64 edges, since their own type may not reach the last: 256, for uint8 pixels.
Bins EvenBins(Value x, int64_t count, const std::string& range) {
  const Numbers ends = About("range", [&] { return ParseNumbers(range); });
  Require(ends.size() == 2 && ends[0] <= ends[1] && std::isfinite(ends[1] - ends[0]),
          "the range {} is not two finite numbers in ascending order", ends);
  const double margin = ends[0] == ends[1] ? 0.5 : 0;
  const double low = ends[0] - margin;
  const double high = ends[1] + margin;
  Builder& b = x.builder();
  const auto edges = [&](DType dtype) {
    return EvenlySpaced(b, dtype, low, high, CheckedAdd(count, 1), true);
  };
  if (IsFloat(x.dtype())) return {edges(x.dtype()), Full(b, {DType::kInt64, x.shape()}, 1)};
  // Truncation may take the outer edges beyond the range.
  const Value number = Cast(x, DType::kFloat64);
  return {edges(ComputeType(x.dtype())),
          Cast(Call<fn::Equal>(number, Clamp(number, low, high)), DType::kInt64)};
}

Bins GivenBins(Value x, Value edges) {
  Require(edges.rank() == 1 && !edges.dim(0).IsBelow(2),
          "the bins must be a vector of at least two edges, not of shape {}", edges.shape());
  const Dim count = edges.dim(0) - 1;
  const Value rise = Call<fn::LessEqual>(Slice(edges, {{0, count}}), Slice(edges, {{1, count}}));
  return {Checked(edges, rise, Error("the edges of the bins must be in ascending order")),
          Full(x.builder(), {DType::kInt64, x.shape()}, 1)};
}

std::vector<Value> LowerHistogram(OpBuilder& /*b*/, const HistogramAttrs& a, Values in) {
  Require(a.bin_cnt.has_value() == a.range.has_value(), "bin_cnt and range must be given together");
  const Value data = AlongAxis(in[0], 1, 3);
  const auto [edges, weights] =
      a.bin_cnt && a.range ? EvenBins(data, *a.bin_cnt, *a.range) : GivenBins(data, in[1]);
  const Value x = Cast(data, edges.dtype());
  const Dim bins = edges.dim(0) - 1;

  // One more bin at each end takes what lies outside. The last edge belongs to the bin before it.
  const Value is_last = Cast(Call<fn::Equal>(x, Slice(edges, {{bins, 1}})), DType::kInt64);
  const Value counts =
      ScatterAdd(weights, Call<fn::Maximum>(CountUpTo(edges, x) - is_last, 0), bins + 2);
  return {Slice(Reshape(counts, {bins + 2}), {{1, bins}}), Cast(edges, data.dtype())};
}

const OperatorFamily kFamily([] {
  Define<HistogramAttrs>("_histogram",
                         "How many elements lie in each bin, and the bins' edges. A bin includes "
                         "its lower edge, and the last its upper one too.")
      .Inputs({"data", When(&HistogramAttrs::TakesEdges, "bins")})
      .Outputs({"output0", "output1"})
      .Types([](const HistogramAttrs& /*a*/, TypeFacts& types) {
        types.TieInputs();
        types.SetOutput(0, DType::kInt64);
        types.SetOutput(1, types.input(0));
      })
      .Lower(LowerHistogram);
});

}  // namespace
}  // namespace sennit
