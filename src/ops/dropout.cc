// Dropout.
#include "ops/define.h"
#include "ops/layers.h"

namespace sennit {
namespace {

struct DropoutAttrs {
  double p;
  std::string mode;
  Shape axes;
  std::optional<bool> cudnn_off;

  void Declare(Schema& s) {
    s.Optional("p", p, "0.5", "The probability of dropping an element.").Within(0, 1);
    s.Optional("mode", mode, "training", "When to drop.").OneOf({"always", "training"});
    s.Optional("axes", axes, "()", "The axes along which elements are dropped together.");
    s.Optional("cudnn_off", cudnn_off, "False", "A performance hint, without effect.");
  }
};

Value LowerDropout(OpBuilder& b, const DropoutAttrs& a, Values in) {
  Dims shape = in[0].shape();
  for (const size_t axis : NormalizeAxes(a.axes, shape.size())) shape[axis] = 1;
  if (a.p == 0 || !(b.training || a.mode == "always")) return in[0];
  Require(IsFloat(in[0].dtype()), "the data must have a floating-point type, not {}",
          in[0].dtype());
  return DropAtRandom(in[0], a.p, shape);
}

const OperatorFamily kFamily([] {
  Define<DropoutAttrs>(
      "Dropout", "In training, sets random elements to 0 and scales the others to keep the mean.")
      .Outputs({"output", "mask"}, kFirstOutputOnly)
      .Shapes(kAllAlike)
      .Lower(LowerDropout);
});

}  // namespace
}  // namespace sennit
