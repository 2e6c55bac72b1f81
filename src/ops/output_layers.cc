// Layers that end a network. Their gradient is that of a loss, whatever arrives at their output.
#include "ops/define.h"
#include "ops/indices.h"
#include "ops/layers.h"
#include "prim/indexing.h"
#include "prim/map.h"
#include "prim/markers.h"
#include "prim/reduce.h"

namespace sennit {
namespace {

struct MakeLossAttrs {
  double grad_scale, valid_thresh;
  std::string normalization;

  void Declare(Schema& s) {
    s.Optional("grad_scale", grad_scale, "1", "The gradient of each element.");
    s.Optional("valid_thresh", valid_thresh, "0", "Elements above this count as valid.");
    s.Optional("normalization", normalization, "null",
               "Divides the gradient by the batch size, or by the number of valid elements.")
        .OneOf({"batch", "null", "valid"});
  }
};

Value LowerMakeLoss(OpBuilder& /*b*/, const MakeLossAttrs& a, Values in) {
  const auto rule = [a](Value /*cotangent*/, Value loss, Values /*extras*/) {
    Builder& b = loss.builder();
    const DType wide = ComputeType(loss.dtype());
    const Value count =
        a.normalization == "valid"
            ? Call<fn::Maximum>(
                  Sum(Call<fn::Less>(a.valid_thresh, Widen(loss)), AxisRange(0, loss.rank())), 1)
            : SizeValue(b, wide, a.normalization == "batch" ? loss.dim(0) : Dim(1));
    return Broadcast(Cast(a.grad_scale / count, loss.dtype()), loss.shape());
  };
  const std::string name =
      fmt::format("MakeLoss {} {} {}", a.grad_scale, a.valid_thresh, a.normalization);
  return WithLossGradient(in[0], in[0], {}, name, rule);
}

struct RegressionAttrs {
  double grad_scale;
  Attributes unused;  // MXNet takes any here, so models were saved with them.

  void Declare(Schema& s) {
    s.Optional("grad_scale", grad_scale, "1",
               "A factor for the gradient, which is also divided by the size of a sample.");
    s.Others(unused);
  }
};

// The label may have any shape with the data's batch size and number of elements.
void InferRegression(const RegressionAttrs& /*a*/, ShapeFacts& shapes) {
  shapes.Tie(0, 0);
  const PartialSizes* data = shapes.input(0).Ranked();
  if (data == nullptr || data->empty()) return;
  if (const PartialSizes* label = shapes.input(1).Ranked()) {
    if (label->empty()) return;
    PartialSizes sizes(label->size());
    sizes[0] = (*data)[0];
    shapes.SetInput(1, sizes);
  } else if (data->size() != 2 || (*data)[1]) {
    shapes.SetInput(1, data->size() == 2 && (*data)[1] == 1 ? PartialSizes{(*data)[0]} : *data);
  }
}

// `error(prediction, label)` is the gradient before it is scaled.
void DefineRegression(const std::string& name, std::string doc, Value (*predict)(Value),
                      Value (*error)(Value, Value)) {
  Define<RegressionAttrs>(name, std::move(doc))
      .Inputs({"data", "label"})
      .Shapes(InferRegression)
      .Types(kLabelsOfAnyType)
      .Lower([=](OpBuilder& /*b*/, const RegressionAttrs& a, Values in) {
        const Value x = WideFloats(in[0]);
        RequireAxes(x, 1);
        Require(MayEqual(Product(in[1].shape()), Product(x.shape())),
                "labels of shape {} do not fit data of shape {}", in[1].shape(), x.shape());
        const auto rule = [a, error](Value /*cotangent*/, Value y, Values labels) {
          const Value size =
              SizeValue(y.builder(), y.dtype(), Product(std::span(y.shape()).subspan(1)));
          return error(y, Reshape(Cast(labels[0], y.dtype()), y.shape())) * (a.grad_scale / size);
        };
        return Cast(WithLossGradient(predict(x), x, in.subspan(1),
                                     fmt::format("{} {}", name, a.grad_scale), rule),
                    in[0].dtype());
      });
}

struct SvmAttrs {
  double margin, regularization_coefficient;
  bool use_linear;

  void Declare(Schema& s) {
    s.Optional("margin", margin, "1", "How far from 0 a score must be to cost nothing.");
    s.Optional("regularization_coefficient", regularization_coefficient, "1",
               "A factor for the gradient.");
    s.Optional("use_linear", use_linear, "False", "Whether the hinge loss is not squared.");
  }
};

void InferSvm(const SvmAttrs& /*a*/, ShapeFacts& shapes) {
  shapes.Tie(0, 0);
  const PartialSizes* data = shapes.input(0).Ranked();
  if (data == nullptr) return;
  Require(data->size() >= 2, "the data have the shape {}, but need axes for samples and classes",
          shapes.input(0));
  shapes.SetInput(1, PartialSizes(data->begin(), data->end() - 1));
}

Value LowerSvm(OpBuilder& /*b*/, const SvmAttrs& a, Values in) {
  const auto rule = [a](Value /*cotangent*/, Value scores, Values labels) {
    Dims column = scores.shape();
    column.back() = 1;
    const Value is_label = Call<fn::Equal>(Reshape(AsIndices(labels[0]), column),
                                           Iota(scores.builder(), scores.dim(-1)));
    const Value side = Cast(is_label, scores.dtype()) * 2 - 1;
    const Value shortfall = Call<fn::Relu>(a.margin - side * scores);
    return (a.use_linear ? IsNonzero(shortfall) : shortfall * 2) * side *
           -a.regularization_coefficient;
  };
  const std::string name =
      fmt::format("SVMOutput {} {} {}", a.margin, a.regularization_coefficient, a.use_linear);
  const Value x = WideFloats(in[0]);
  return Cast(WithLossGradient(x, x, in.subspan(1), name, rule), in[0].dtype());
}

const OperatorFamily kFamily([] {
  Define<MakeLossAttrs>("MakeLoss", "Returns the data, and makes them a loss to be minimized.")
      .Shapes(kAllAlike)
      .Lower(LowerMakeLoss);

  const auto unchanged = [](Value x) { return x; };
  const auto difference = [](Value y, Value label) { return y - label; };
  DefineRegression("LinearRegressionOutput",
                   "Returns the data. The gradient is that of half the squared error.", unchanged,
                   difference);
  DefineRegression(
      "LogisticRegressionOutput",
      "Returns the sigmoid of the data. The gradient is that of the cross-entropy.",
      [](Value x) { return Call<fn::Sigmoid>(x); }, difference);
  DefineRegression("MAERegressionOutput",
                   "Returns the data. The gradient is that of the absolute error.", unchanged,
                   [](Value y, Value label) { return Call<fn::Less>(label, y) * 2 - 1; });

  Define<SvmAttrs>("SVMOutput",
                   "Returns the scores. The gradient is that of a hinge loss for each class "
                   "against the rest.")
      .Inputs({"data", "label"})
      .Shapes(InferSvm)
      .Types(kLabelsOfAnyType)
      .Lower(LowerSvm);
});

}  // namespace
}  // namespace sennit
