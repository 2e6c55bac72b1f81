// softmax, its variants, and the losses that are built on it.
#include <cmath>

#include "ops/define.h"
#include "ops/indices.h"
#include "ops/layers.h"
#include "prim/indexing.h"
#include "prim/limited_softmax.h"
#include "prim/map.h"
#include "prim/markers.h"
#include "prim/movement.h"
#include "prim/reduce.h"
#include "prim/softmax.h"

namespace sennit {
namespace {

struct SoftmaxAttrs {
  int64_t axis;
  std::optional<double> temperature;
  std::optional<DType> dtype;
  std::optional<bool> use_length;

  void Declare(Schema& s) {
    s.Optional("axis", axis, "-1", "The axis of the classes.");
    s.Optional("temperature", temperature, "None", "A divisor for the data.");
    s.Optional("dtype", dtype, "None", "The type of the result. None means that of the data.")
        .OneOf({"float16", "float32", "float64"});
    s.Optional("use_length", use_length, "False",
               "For softmax: whether `length` limits each line, the rest of which is 0.");
  }

  Value Scores(Value data) const {
    const Value x = WideFloats(
        dtype && (!IsFloat(data.dtype()) || dtype == DType::kFloat64) ? Cast(data, *dtype) : data);
    return temperature ? x / *temperature : x;
  }
  Value Result(Value y, Value data) const { return Cast(y, dtype.value_or(data.dtype())); }
};

void InferSoftmaxShapes(const SoftmaxAttrs& a, ShapeFacts& shapes) {
  shapes.Tie(0, 0);
  const PartialSizes* data = shapes.input(0).Ranked();
  if (data == nullptr) return;
  PartialSizes lines = *data;
  lines.erase_at(NormalizeAxis(a.axis, lines.size()));
  shapes.SetInput(1, lines.empty() ? PartialSizes{1} : lines);
}

void InferSoftmaxTypes(const SoftmaxAttrs& a, TypeFacts& types) {
  if (a.dtype) {
    types.SetOutput(0, a.dtype);
  } else {
    types.Tie(0, 0);
  }
}

Value LowerSoftmax(OpBuilder& /*b*/, const SoftmaxAttrs& a, Values in) {
  const Value x = a.Scores(in[0]);
  const size_t axis = NormalizeAxis(a.axis, x.rank());
  if (in.size() == 1 || x.shape()[axis].Is(0)) return a.Result(SoftmaxAlong(x, axis), in[0]);

  Dims lines = x.shape();
  lines[axis] = 1;
  return a.Result(SoftmaxWithin(x, axis, Reshape(AsIndices(in[1]), lines)), in[0]);
}

Value LowerLogSoftmax(OpBuilder& /*b*/, const SoftmaxAttrs& a, Values in) {
  Require(!a.use_length.value_or(false), "use_length is for softmax only");
  const Value x = a.Scores(in[0]);
  return a.Result(LogSoftmaxAlong(x, NormalizeAxis(a.axis, x.rank())), in[0]);
}

Value LowerSoftmin(OpBuilder& /*b*/, const SoftmaxAttrs& a, Values in) {
  Require(!a.use_length.value_or(false), "use_length is for softmax only");
  const Value x = a.Scores(in[0]);
  return a.Result(SoftminAlong(x, NormalizeAxis(a.axis, x.rank())), in[0]);
}

struct SoftmaxActivationAttrs {
  std::string mode;

  void Declare(Schema& s) {
    s.Optional("mode", mode, "instance", "Whether the classes are on axis 1, or on the last axis.")
        .OneOf({"channel", "instance"});
  }
};

Value LowerSoftmaxActivation(OpBuilder& /*b*/, const SoftmaxActivationAttrs& a, Values in) {
  const size_t axis = NormalizeAxis(a.mode == "channel" ? 1 : -1, in[0].rank());
  return Cast(SoftmaxAlong(WideFloats(in[0]), axis), in[0].dtype());
}

Value LowerCrossEntropy(OpBuilder& /*b*/, const NoAttrs& /*a*/, Values in) {
  constexpr double kLeastProbability = 1e-8;
  const Value x = WideFloats(in[0]);
  const Value losses = -Gather(Reshape(LogSoftmaxAlong(x, 1), {x.dim(0), x.dim(1), 1}),
                               Reshape(AsIndices(in[1]), {x.dim(0), 1, 1}));
  const Value limited =
      WithGradient(Call<fn::Minimum>(losses, -std::log(kLeastProbability)), losses, {}, "unchanged",
                   [](Value cotangent, Value /*result*/, Values /*extras*/) { return cotangent; });
  return Reshape(Cast(Sum(limited, {0}), in[0].dtype()), {1});
}

struct SoftmaxOutputAttrs {
  double grad_scale, ignore_label, smooth_alpha;
  bool multi_output, use_ignore, preserve_shape, out_grad;
  std::string normalization;

  void Declare(Schema& s) {
    s.Optional("grad_scale", grad_scale, "1", "A factor for the gradient.");
    s.Optional("ignore_label", ignore_label, "-1", "The label of samples that do not count.");
    s.Optional("multi_output", multi_output, "False",
               "Whether the classes are on axis 1, with a sample at each later position.");
    s.Optional("use_ignore", use_ignore, "False",
               "Whether samples with `ignore_label` get no gradient.");
    s.Optional("preserve_shape", preserve_shape, "False",
               "Whether the classes are on the last axis, not on all after the first.");
    s.Optional("normalization", normalization, "null",
               "Divides the gradient by the number of all samples, or of those that count.")
        .OneOf({"batch", "null", "valid"});
    s.Optional("out_grad", out_grad, "False",
               "Whether the gradient is multiplied by that of the output.");
    s.Optional("smooth_alpha", smooth_alpha, "0",
               "The probability that is taken from the label and spread over the other classes.")
        .Within(0, 1);
  }

  // x as (outer, classes, inner).
  Value ByClass(Value x) const {
    const std::span shape(x.shape());
    if (multi_output) return Reshape(x, {x.dim(0), x.dim(1), Product(shape.subspan(2))});
    const size_t first = preserve_shape ? shape.size() - 1 : 1;
    return Reshape(x, {Product(shape.first(first)), Product(shape.subspan(first)), 1});
  }
};

// The label may have several shapes. Without one, it gets the first of these.
std::vector<PartialSizes> LabelShapes(const SoftmaxOutputAttrs& a, const PartialSizes& data) {
  Require(data.size() >= (a.multi_output ? 2 : 1), "the data have too few axes");
  PartialSizes dropped = data;
  dropped.erase_at(a.multi_output ? 1 : data.size() - 1);
  if (!a.multi_output) return {dropped.empty() ? data : dropped, {data[0]}, data};
  PartialSizes kept = data;
  kept[1] = 1;
  return {{data[0], Product(std::span(data).subspan(2))}, dropped, kept, data};
}

void InferSoftmaxOutput(const SoftmaxOutputAttrs& a, ShapeFacts& shapes) {
  shapes.Tie(0, 0);
  const PartialSizes* data = shapes.input(0).Ranked();
  if (data == nullptr) return;
  const std::vector<PartialSizes> choices = LabelShapes(a, *data);
  for (size_t i = 1; i < choices.size(); ++i) {
    const bool only_this_fits = PartialShape(choices[i]).Merge(shapes.input(1)) &&
                                !PartialShape(choices[0]).Merge(shapes.input(1));
    if (only_this_fits) return;
  }
  shapes.SetInput(1, choices[0]);
}

// That of the cross-entropy between the probabilities and the labels.
Value CrossEntropyGradient(const SoftmaxOutputAttrs& a, Value probabilities, Value label) {
  Builder& b = label.builder();
  const DType dtype = probabilities.dtype();
  if (label.shape() == probabilities.shape()) return probabilities - Cast(label, dtype);

  const Value p = a.ByClass(probabilities);
  Require(Product(label.shape()) == p.dim(0) * p.dim(2),
          "labels of shape {} need preserve_shape or multi_output", label.shape());
  const Value labels = Reshape(AsIndices(label), {p.dim(0), 1, p.dim(2)});
  const Value hot = Cast(Call<fn::Equal>(labels, AlongAxis(Iota(b, p.dim(1)), 1, 3)), dtype);
  const double elsewhere =
      a.smooth_alpha == 0 ? 0 : a.smooth_alpha / static_cast<double>(p.dim(1).value() - 1);
  Value gradient = p - Call<fn::Select>(hot, 1 - a.smooth_alpha, elsewhere);
  const Value counts = Cast(Call<fn::NotEqual>(labels, a.ignore_label), dtype);
  if (a.use_ignore) gradient = Call<fn::Select>(counts, gradient, 0);
  const Value divisor =
      a.normalization == "valid"
          ? Call<fn::Maximum>(Sum(counts, {0, 2}), 1)
          : SizeValue(b, dtype, a.normalization == "batch" ? p.dim(0) * p.dim(2) : p.dim(2));
  return Reshape(gradient / divisor, probabilities.shape());
}

Value LowerSoftmaxOutput(OpBuilder& /*b*/, const SoftmaxOutputAttrs& a, Values in) {
  const Value data = WideFloats(in[0]);
  const Value x = a.ByClass(data);
  const Value probabilities = Reshape(SoftmaxAlong(x, 1), data.shape());
  const std::string name = fmt::format(
      "SoftmaxOutput {}", std::tie(a.grad_scale, a.ignore_label, a.smooth_alpha, a.multi_output,
                                   a.use_ignore, a.preserve_shape, a.out_grad, a.normalization));
  const auto rule = [a](Value cotangent, Value result, Values labels) {
    const Value gradient = CrossEntropyGradient(a, result, labels[0]) * a.grad_scale;
    return a.out_grad ? gradient * cotangent : gradient;
  };
  const auto with_rule = a.out_grad ? WithGradient : WithLossGradient;
  return Cast(with_rule(probabilities, data, in.subspan(1), name, rule), in[0].dtype());
}

const OperatorFamily kFamily([] {
  Define<SoftmaxAttrs>("softmax", "exp(x), divided by its sum along an axis.")
      .Inputs({"data", When(&SoftmaxAttrs::use_length, true, "length")})
      .Shapes(InferSoftmaxShapes)
      .Types(InferSoftmaxTypes)
      .Lower(LowerSoftmax);

  Define<SoftmaxAttrs>("log_softmax", "The logarithm of the softmax, computed without underflow.")
      .Shapes(InferSoftmaxShapes)
      .Types(InferSoftmaxTypes)
      .Lower(LowerLogSoftmax);

  Define<SoftmaxAttrs>("softmin", "The softmax of the negated data.")
      .Shapes(InferSoftmaxShapes)
      .Types(InferSoftmaxTypes)
      .Lower(LowerSoftmin);

  Define<SoftmaxActivationAttrs>("SoftmaxActivation", "The softmax of old models.")
      .Shapes(kAllAlike)
      .Lower(LowerSoftmaxActivation);

  Define("softmax_cross_entropy",
         "The cross-entropy between the softmax of each row and its label, summed over the rows. "
         "In the value, though not in the gradient, a probability counts as at least 1e-8.")
      .Inputs({"data", "label"})
      .Shapes([](const NoAttrs& /*a*/, ShapeFacts& shapes) {
        shapes.SetInput(0, PartialSizes(2));
        shapes.SetInput(1, {(*shapes.input(0).Ranked())[0]});
      })
      .Types(kLabelsOfAnyType)
      .Lower(LowerCrossEntropy);

  Define<SoftmaxOutputAttrs>(
      "SoftmaxOutput",
      "A softmax whose gradient is that of the cross-entropy with the label, which holds "
      "either class numbers or probabilities.")
      .Aliases({"Softmax"})
      .Inputs({"data", "label"})
      .Shapes(InferSoftmaxOutput)
      .Types(kLabelsOfAnyType)
      .Lower(LowerSoftmaxOutput);
});

}  // namespace
}  // namespace sennit
