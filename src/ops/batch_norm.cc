// BatchNorm, in its several forms.
#include "ops/define.h"
#include "ops/layers.h"
#include "ops/quantized.h"
#include "ops/shared_batch.h"
#include "prim/map.h"
#include "prim/markers.h"
#include "prim/movement.h"
#include "prim/reduce.h"
#include "prim/standardize.h"

namespace sennit {
namespace {

// What all forms of BatchNorm take.
struct StatisticsAttrs {
  double eps, momentum;
  bool fix_gamma, use_global_stats, output_mean_var;
  int64_t axis = 1;

  void Declare(Schema& s) {
    s.Optional("eps", eps, "0.001", "Added to the variance before its root is taken.");
    s.Optional("momentum", momentum, "0.9",
               "The share of the moving statistics that a training step keeps.");
    s.Optional("fix_gamma", fix_gamma, "True", "Whether gamma counts as 1.");
    s.Optional("use_global_stats", use_global_stats, "False",
               "Whether training, too, uses the moving statistics and leaves them alone.");
    s.Optional("output_mean_var", output_mean_var, "False",
               "Whether to also return the statistics that were used.");
  }
};

struct BatchNormAttrs : StatisticsAttrs {
  bool cudnn_off;
  std::optional<double> min_calib_range, max_calib_range;

  void Declare(Schema& s) {
    StatisticsAttrs::Declare(s);
    s.Optional("axis", axis, "1", "The axis of the channels.");
    s.Optional("cudnn_off", cudnn_off, "False", "A performance hint, without effect.");
    s.Optional("min_calib_range", min_calib_range, "None",
               "The least output seen in calibration, kept for quantization.");
    s.Optional("max_calib_range", max_calib_range, "None",
               "The greatest output seen in calibration, kept for quantization.");
  }
};

struct SyncBatchNormAttrs : StatisticsAttrs {
  int64_t ndev;
  std::string key;

  void Declare(Schema& s) {
    StatisticsAttrs::Declare(s);
    s.Optional("ndev", ndev, "1", "The number of devices that share a batch.").AtLeast(1);
    s.Required("key", key, "The name by which the devices' copies of the layer find each other.");
  }
};

constexpr size_t kBatchNormInputs = 5;

void InferBatchNormShapes(const StatisticsAttrs& a, ShapeFacts& shapes) {
  shapes.Tie(0, 0);
  const PartialSizes* data = shapes.input(0).Ranked();
  if (data == nullptr) return;
  for (size_t i = 1; i < kBatchNormInputs; ++i)
    shapes.SetInput(i, {(*data)[NormalizeAxis(a.axis, data->size())]});
}

void InferBatchNormTypes(const StatisticsAttrs& /*a*/, TypeFacts& types) {
  types.Tie(0, 0);
  const PartialType data = types.input(0);
  if (!data) return;
  Require(IsFloat(*data), "the data must have a floating-point type, not {}", *data);
  for (size_t i = 1; i < types.inputs().size(); ++i) {
    types.SetInput(i, ComputeType(*data));
    types.SetOutput(i, ComputeType(*data));
  }
}

Axes AxesBeside(size_t axis, size_t rank) {
  Axes others;
  for (size_t i = 0; i < rank; ++i) {
    if (i != axis) others.push_back(i);
  }
  return others;
}

void MoveStatistics(OpBuilder& b, Values in, double momentum, const Moments& batch) {
  b.Assign(in[3], in[3] * momentum + batch.mean * (1 - momentum));
  b.Assign(in[4], in[4] * momentum + batch.variance * (1 - momentum));
}

struct Normalized {
  Value output, mean, variance, inverse_deviation;
};

Normalized NormalizeBatch(OpBuilder& b, const StatisticsAttrs& a, Values in) {
  const Value x = Widen(in[0]);
  const size_t axis = NormalizeAxis(a.axis, x.rank());
  const auto per_channel = [&](Value vector) { return AlongAxis(vector, axis, x.rank()); };
  const auto as_vector = [&](Value statistic) { return Reshape(statistic, {x.shape()[axis]}); };
  // The statistics of no samples are NaN, which would stay in the moving ones for good.
  const bool from_batch = b.training && !a.use_global_stats && !Product(x.shape()).Is(0);

  // The tape keeps this product, which a later update of the statistics does not change.
  Value mean = StopGradient(in[3]) * 1;
  Value variance = StopGradient(in[4]);
  Value y;
  if (from_batch) {
    const Value gamma = a.fix_gamma ? Full(b, in[1].type(), 1) : in[1];
    const auto [output, moments] =
        Standardize(x, AxesBeside(axis, x.rank()), a.eps, per_channel(gamma), per_channel(in[2]));
    y = output;
    mean = as_vector(moments.mean);
    variance = as_vector(moments.variance);
    MoveStatistics(b, in, a.momentum, {mean, variance});
  }
  const Value inverse_deviation = 1 / Call<fn::Sqrt>(variance + a.eps);
  if (!from_batch) {
    // The compiler can fold this form into a preceding layer.
    const Value scale = a.fix_gamma ? inverse_deviation : inverse_deviation * in[1];
    y = x * per_channel(scale) + per_channel(in[2] - mean * scale);
  }
  return {Cast(y, in[0].dtype()), mean, variance, inverse_deviation};
}

std::vector<Value> LowerWithVariance(OpBuilder& b, const StatisticsAttrs& a, Values in) {
  const Normalized n = NormalizeBatch(b, a, in);
  return {n.output, n.mean, n.variance};
}

template <class A>
Define<A> DefineBatchNorm(std::string name, std::string doc) {
  return Define<A>(std::move(name), std::move(doc))
      .Inputs({"data", Parameter("gamma"), Parameter("beta"),
               State("moving_mean", R"(["zero", {}])"), State("moving_var", R"(["one", {}])")})
      .Outputs({"output", "mean", "var"},
               [](const A& a) -> size_t { return a.output_mean_var ? 3 : 1; })
      .Shapes([](const A& a, ShapeFacts& shapes) { InferBatchNormShapes(a, shapes); })
      .Types([](const A& a, TypeFacts& types) { InferBatchNormTypes(a, types); });
}

std::vector<Value> LowerQuantizedBatchNorm(OpBuilder& b, BatchNormAttrs a, Values in) {
  Require(!a.output_mean_var, "the quantized form cannot return its statistics");
  std::vector<Value> floats(in.begin(), in.begin() + kBatchNormInputs);
  floats[0] = Quantized(in[0], in[5], in[6]).ToFloats();
  a.use_global_stats = true;
  const Calibration range{a.min_calib_range, a.max_calib_range};
  return range.Apply(NormalizeBatch(b, a, floats).output, DType::kInt8).Outputs();
}

const OperatorFamily kFamily([] {
  DefineBatchNorm<BatchNormAttrs>(
      "BatchNorm",
      "Normalizes each channel, then scales it by gamma and shifts it by beta. Training uses "
      "the statistics of the batch and updates the moving ones, which prediction uses. The "
      "output named var holds the inverse standard deviation.")
      .Aliases({"CuDNNBatchNorm"})  // In files that MXNet's CUDA builds saved.
      .Lower([](OpBuilder& b, const BatchNormAttrs& a, Values in) {
        const Normalized n = NormalizeBatch(b, a, in);
        return std::vector{n.output, n.mean, n.inverse_deviation};
      });

  DefineBatchNorm<BatchNormAttrs>("_contrib_BatchNormWithReLU", "BatchNorm followed by a ReLU.")
      .Lower([](OpBuilder& b, const BatchNormAttrs& a, Values in) {
        const Normalized n = NormalizeBatch(b, a, in);
        return std::vector{Call<fn::Relu>(n.output), n.mean, n.inverse_deviation};
      });

  DefineBatchNorm<StatisticsAttrs>(
      "BatchNorm_v1", "The BatchNorm of old models. The output named var holds the variance.")
      .Lower(LowerWithVariance);

  DefineBatchNorm<SyncBatchNormAttrs>(
      "_contrib_SyncBatchNorm",
      "BatchNorm_v1 for a batch that is spread over devices. In training, a result is ready once "
      "`ndev` different contexts have made the call, and so is a gradient.")
      .Lower([](OpBuilder& b, const SyncBatchNormAttrs& a, Values in) {
        Require(a.ndev == 1 || !b.training || a.use_global_stats,
                "one program cannot train with statistics from {} devices", a.ndev);
        return LowerWithVariance(b, a, in);
      });

  Define<BatchNormAttrs>("_contrib_quantized_batch_norm",
                         "BatchNorm of quantized data by the moving statistics, as int8.")
      .Inputs({"data", Parameter("gamma"), Parameter("beta"), State("moving_mean"),
               State("moving_var"), "min_data", "max_data"})
      .Outputs(QuantizedOutputs())
      .Shapes([](const BatchNormAttrs& a, ShapeFacts& shapes) {
        InferBatchNormShapes(a, shapes);
        InferRanges(shapes, kBatchNormInputs);
      })
      .Types([](const BatchNormAttrs& /*a*/, TypeFacts& types) {
        InferBytes(types, 0);
        types.SetOutput(0, DType::kInt8);
        InferRanges(types, 1);
      })
      .Lower(LowerQuantizedBatchNorm);
});

}  // namespace

const Operator& SyncBatchNormOperator() {
  static const Operator& op = GetOperator("_contrib_SyncBatchNorm");
  return op;
}

std::optional<SharedBatch> SharedBatchOf(const Operation& operation) {
  if (&operation.op() != &SyncBatchNormOperator()) return std::nullopt;
  const auto& a = *static_cast<const SyncBatchNormAttrs*>(operation.attrs());
  if ((a.ndev == 1 && !SpansRanks(a.key)) || a.use_global_stats) return std::nullopt;
  return SharedBatch{a.key, static_cast<size_t>(a.ndev), a.eps, a.momentum, a.fix_gamma};
}

Value ChannelSums(Value data) {
  Builder& b = data.builder();
  const Dims row = {1, data.dim(1)};
  Dim count = 1;
  const Axes others = AxesBeside(1, data.rank());
  for (const size_t axis : others) count = count * data.shape()[axis];
  const auto n = static_cast<double>(count.value());
  if (n == 0) {  // Sums of nothing keep this device in the backward pass.
    const Value zeros = Reshape(Cast(Sum(Widen(data), others), DType::kFloat64), row);
    return Concatenate({{zeros, zeros, zeros}}, 0);
  }
  const Moments moments = MomentsOver(Widen(data), others);
  const Value mean = Reshape(Cast(moments.mean, DType::kFloat64), row);
  const Value variance = Reshape(Cast(moments.variance, DType::kFloat64), row);
  return Concatenate({{Full(b, mean.type(), n), mean * n, (variance + mean * mean) * n}}, 0);
}

std::vector<Value> NormalizeBySums(OpBuilder& b, const SharedBatch& batch, Values in, Value sums) {
  const Value x = Widen(in[0]);
  const auto row = [&](int64_t i) {
    return Reshape(Slice(sums, {{i, 1}, {0, x.dim(1)}}), {x.dim(1)});
  };
  const auto per_channel = [&](Value vector) { return AlongAxis(vector, 1, x.rank()); };
  const Value count = Call<fn::Maximum>(row(0), 1);
  const Value exact_mean = row(1) / count;
  const Value mean = Cast(exact_mean, x.dtype());
  const Value variance =
      Cast(Call<fn::Maximum>(row(2) / count - exact_mean * exact_mean, 0), x.dtype());
  const Value has_samples = Cast(IsNonzero(row(0)), x.dtype());
  MoveStatistics(
      b, in, batch.momentum,
      {Call<fn::Select>(has_samples, mean, in[3]), Call<fn::Select>(has_samples, variance, in[4])});
  const Value deviation = Call<fn::Sqrt>(variance + batch.eps);
  const Value scale = batch.fix_gamma ? 1 / deviation : in[1] / deviation;
  const Value y = (x - per_channel(mean)) * per_channel(scale) + per_channel(in[2]);
  return {Cast(y, in[0].dtype()), mean, variance};
}

}  // namespace sennit
