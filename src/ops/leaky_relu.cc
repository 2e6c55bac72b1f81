// LeakyReLU: the activations that let something of a negative input through.
#include <numbers>

#include "ops/define.h"
#include "ops/layers.h"
#include "prim/derivative.h"
#include "prim/map.h"
#include "prim/random.h"

namespace sennit {
namespace {

// The constants with which SELU keeps a mean of 0 and a variance of 1.
constexpr double kSeluAlpha = 1.6732632423543772;
constexpr double kSeluScale = 1.0507009873554805;

struct LeakyAttrs {
  std::string act_type;
  double slope, lower_bound, upper_bound;

  void Declare(Schema& s) {
    s.Optional("act_type", act_type, "leaky",
               "Below 0, 'leaky' multiplies by `slope`, 'prelu' by gamma and 'rrelu' by a random "
               "slope; 'elu' and 'selu' level off exponentially. 'gelu' is x times the normal "
               "distribution function of x.")
        .OneOf({"elu", "gelu", "leaky", "prelu", "rrelu", "selu"});
    s.Optional("slope", slope, "0.25", "The factor of 'leaky' and 'elu'.");
    s.Optional("lower_bound", lower_bound, "0.125", "The least slope of 'rrelu'.");
    s.Optional("upper_bound", upper_bound, "0.334",
               "The greatest slope of 'rrelu'. Prediction uses the mean of the two.");
  }

  bool IsLearned() const { return act_type == "prelu"; }
};

// Unless it is known to have another shape, gamma has an entry for each channel.
void InferLeaky(const LeakyAttrs& a, ShapeFacts& shapes) {
  shapes.Tie(0, 0);
  const PartialSizes* data = shapes.input(0).Ranked();
  if (!a.IsLearned() || data == nullptr || data->empty()) return;
  const PartialSizes* gamma = shapes.input(1).Ranked();
  if (gamma == nullptr || (gamma->size() == 1 && !(*gamma)[0]))
    shapes.SetInput(1, {(*data)[data->size() > 1 ? 1 : 0]});
}

// A vector lies along the channels; anything else along the leading axes.
Value LearnedSlopes(Value gamma, Value x) {
  Dims shape = gamma.shape();
  if (shape.size() == 1 && x.rank() > 1) shape.insert_at(0, 1);
  bool fits = shape.size() <= x.rank();
  for (size_t i = 0; fits && i < shape.size(); ++i)
    fits = MayEqual(shape[i], 1) || MayEqual(shape[i], x.shape()[i]);
  Require(fits, "a gamma of shape {} does not fit data of shape {}", gamma.shape(), x.shape());
  shape.resize(x.rank(), 1);
  return Reshape(Widen(gamma), shape);
}

Value RandomSlopes(OpBuilder& b, const LeakyAttrs& a, const Type& type) {
  if (!b.training) return Full(b, type, (a.lower_bound + a.upper_bound) / 2);
  return Draw(b, RandomDraw::Distribution::kUniform, type) * (a.upper_bound - a.lower_bound) +
         a.lower_bound;
}

Value IsPositive(Value x) { return Call<fn::Less>(0, x); }
Value Sloped(Value x, Operand slope) { return Call<fn::Select>(IsPositive(x), x, x * slope); }

Value Leaky(Value x, double slope) {
  if (slope <= 0 || slope > 1) return Sloped(x, slope);
  return WithDerivative(Call<fn::Maximum>(x * slope, x), x, fmt::format("leaky {}", slope),
                        [slope](Value dy, Value /*x*/, Value y) {
                          return Call<fn::Select>(IsPositive(y), dy, dy * slope);
                        });
}

Value Levelled(Value x, double depth) {
  const Value below = Call<fn::Expm1>(x);
  const Value result = Call<fn::Select>(IsPositive(x), x, depth == 1 ? below : below * depth);
  return WithDerivative(result, x, fmt::format("elu {}", depth),
                        [depth](Value dy, Value v, Value y) {
                          return dy * Call<fn::Select>(IsPositive(depth > 0 ? y : v), 1, y + depth);
                        });
}

Value NormalDistribution(Value x) {
  return Call<fn::Erf>(x * (1 / std::numbers::sqrt2)) * 0.5 + 0.5;
}

Value Gelu(Value x) {
  return WithDerivative(x * NormalDistribution(x), x, "gelu", [](Value dy, Value v, Value /*y*/) {
    constexpr double kPeak = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
    return dy * (NormalDistribution(v) + v * kPeak * Call<fn::Exp>(v * v * -0.5));
  });
}

std::vector<Value> LowerLeaky(OpBuilder& b, const LeakyAttrs& a, Values in) {
  const Value x = WideFloats(in[0]);
  const auto narrow = [&](Value y) { return Cast(y, in[0].dtype()); };
  if (a.act_type == "leaky") return {narrow(Leaky(x, a.slope))};
  if (a.act_type == "prelu") return {narrow(Sloped(x, LearnedSlopes(in[1], x)))};
  if (a.act_type == "elu") return {narrow(Levelled(x, a.slope))};
  if (a.act_type == "selu") return {narrow(Levelled(x, kSeluAlpha) * kSeluScale)};
  if (a.act_type == "gelu") return {narrow(Gelu(x))};
  const Value slopes = RandomSlopes(b, a, x.type());
  return {narrow(Sloped(x, slopes)), narrow(slopes)};
}

const OperatorFamily kFamily([] {
  Define<LeakyAttrs>("LeakyReLU",
                     "A rectifier that does not cut negative inputs to 0. 'rrelu' also returns "
                     "the slopes that it used.")
      .Inputs({"data", When(&LeakyAttrs::IsLearned,
                            Parameter("gamma", R"(["Constant", {"value": 0.25}])"))})
      .Outputs({"output", "mask"},
               [](const LeakyAttrs& a) -> size_t { return a.act_type == "rrelu" ? 2 : 1; })
      .Shapes(InferLeaky)
      .Types(kOneTypeThroughout)
      .Lower(LowerLeaky);
});

}  // namespace
}  // namespace sennit
