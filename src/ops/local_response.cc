// Local response normalization.
#include "prim/local_response.h"

#include "ops/define.h"
#include "ops/layers.h"
#include "prim/map.h"

namespace sennit {
namespace {

struct LrnAttrs {
  double alpha, beta, knorm;
  int64_t nsize;

  void Declare(Schema& s) {
    s.Optional("alpha", alpha, "0.0001", "The factor for the mean square.");
    s.Optional("beta", beta, "0.75", "The exponent.");
    s.Optional("knorm", knorm, "2", "The constant term.");
    s.Required("nsize", nsize,
               "The number of channels in a window. An even one counts a 0 among them.")
        .AtLeast(1);
  }
};

Value LowerLrn(OpBuilder& /*b*/, const LrnAttrs& a, Values in) {
  const Value x = WideFloats(in[0]);
  RequireAxes(x, 2);
  const int64_t window = a.nsize - 1 + a.nsize % 2;
  const LocalResponse response{window, a.alpha / static_cast<double>(a.nsize), a.knorm, a.beta};
  return Cast(Reshape(NormalizeLocally(AroundAxis(x, 1), response), x.shape()), in[0].dtype());
}

const OperatorFamily kFamily([] {
  Define<LrnAttrs>("LRN",
                   "Divides by (knorm + alpha * m) ** beta, where m is the mean square over a "
                   "window of neighbouring channels.")
      .Outputs({"output", "tmp_norm"}, kFirstOutputOnly)
      .Shapes(kAllAlike)
      .Lower(LowerLrn);
});

}  // namespace
}  // namespace sennit
