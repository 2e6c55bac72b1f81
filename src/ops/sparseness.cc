// IdentityAttachKLSparseReg: a penalty on units that are active too often or too rarely.
#include "ops/define.h"
#include "ops/layers.h"
#include "prim/map.h"
#include "prim/markers.h"
#include "prim/reduce.h"

namespace sennit {
namespace {

struct SparsenessAttrs {
  double sparseness_target, penalty, momentum;

  void Declare(Schema& s) {
    s.Optional("sparseness_target", sparseness_target, "0.1", "The mean activation to aim for.")
        .Within(0, 1);
    s.Optional("penalty", penalty, "0.001", "The weight of the penalty.");
    s.Optional("momentum", momentum, "0.9",
               "The share of the moving average that a training step keeps.")
        .Within(0, 1);
  }
};

void InferSparseness(const SparsenessAttrs& /*a*/, ShapeFacts& shapes) {
  shapes.SetInput(0, PartialSizes(2));
  shapes.Tie(0, 0);
  shapes.SetInput(1, {(*shapes.input(0).Ranked())[1]});
}

Value LowerSparseness(OpBuilder& b, const SparsenessAttrs& a, Values in) {
  const Value x = WideFloats(in[0]);
  Value average = Widen(in[1]);
  if (b.training && !x.dim(0).Is(0)) {
    average = average * a.momentum + Reshape(Mean(x, {0}), average.shape()) * (1 - a.momentum);
    b.Assign(in[1], Cast(average, in[1].dtype()));
  }
  const double target = a.sparseness_target;
  const Value slope = ((1 - target) / (1 - average) - target / average) * a.penalty;
  const auto rule = [](Value cotangent, Value /*result*/, Values extras) {
    return cotangent + extras[0];
  };
  return Cast(WithLossGradient(x, x, Values(&slope, 1), "plus a penalty", rule), in[0].dtype());
}

const OperatorFamily kFamily([] {
  Define<SparsenessAttrs>("IdentityAttachKLSparseReg",
                          "Returns the data, a matrix of activations between 0 and 1. To their "
                          "gradient it adds that of the Kullback-Leibler divergence between the "
                          "target and each unit's moving average.")
      .Inputs({"data", State("moving_avg", R"(["zero", {}])")})
      .Shapes(InferSparseness)
      .Lower(LowerSparseness);
});

}  // namespace
}  // namespace sennit
