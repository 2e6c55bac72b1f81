// Counts the elements that lie in each of several bins.
#include "ops/define.h"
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

Value EvenEdges(Builder& b, int64_t bins, const std::string& range, DType dtype) {
  const Numbers ends = About("range", [&] { return ParseNumbers(range); });
  Require(ends.size() == 2 && ends[0] <= ends[1] && std::isfinite(ends[1] - ends[0]),
          "the range {} is not two finite numbers in ascending order", ends);
  const double margin = ends[0] == ends[1] ? 0.5 : 0;
  return EvenlySpaced(b, dtype, ends[0] - margin, ends[1] + margin, CheckedAdd(bins, 1), true);
}

std::vector<Value> LowerHistogram(OpBuilder& b, const HistogramAttrs& a, Values in) {
  Require(a.bin_cnt.has_value() == a.range.has_value(), "bin_cnt and range must be given together");
  const Value edges =
      a.bin_cnt && a.range ? EvenEdges(b, *a.bin_cnt, *a.range, in[0].dtype()) : in[1];
  Require(edges.rank() == 1 && !edges.dim(0).IsBelow(2),
          "the bins must be a vector of at least two edges, not of shape {}", edges.shape());
  const Dim bins = edges.dim(0) - 1;
  const Value x = AlongAxis(in[0], 1, 3);
  // One more bin at each end takes what lies outside. The last edge belongs to the bin before it.
  const Value is_last = Cast(Call<fn::Equal>(x, Slice(edges, {{bins, 1}})), DType::kInt64);
  const Value counts = ScatterAdd(Full(b, is_last.type(), 1),
                                  Call<fn::Maximum>(CountUpTo(edges, x) - is_last, 0), bins + 2);
  return {Slice(Reshape(counts, {bins + 2}), {{1, bins}}), edges};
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
