#include "ops/update_rules.h"

#include "prim/movement.h"
#include "prim/reduce.h"

namespace sennit {
namespace {

// Differences from 1 are taken in float64: in float32, 1 - 0.999 keeps only four digits.
Value Precise(Scalar number, Value beside) {
  return Full(beside.builder(), {DType::kFloat64, {}}, number);
}

Value Mixed(Value old, Scalar share, Value fresh) {
  return share * old + Cast(1 - Precise(share, fresh), fresh.dtype()) * fresh;
}

Operand Either(Value loaded, Scalar setting, Value like) {
  return loaded ? Operand(Cast(loaded, like.dtype())) : Operand(setting);
}

}  // namespace

void StepSettings::DeclareRate(Schema& s) { s.Required("lr", lr, "The learning rate."); }

void StepSettings::DeclareDecay(Schema& s) {
  s.Optional("wd", wd, "0", "The weight decay: how strongly the weight is drawn towards 0.");
}

void StepSettings::DeclareMomentum(Schema& s) {
  s.Optional("momentum", momentum, "0", "The share of the last step that the next one keeps.");
}

void StepSettings::DeclareMoments(Schema& s, std::string_view default_epsilon,
                                  std::string_view default_beta1) {
  s.Optional("beta1", beta1, default_beta1, "The share of the mean that a step keeps.");
  s.Optional("beta2", beta2, "0.999", "The share of the variance that a step keeps.");
  s.Optional("epsilon", epsilon, default_epsilon, "Added to the root of the variance.");
}

void StepSettings::DeclareRescaling(Schema& s) {
  s.Optional("rescale_grad", rescale_grad, "1", "A factor for the gradient.");
}

void StepSettings::DeclareClipping(Schema& s, std::string_view name) {
  s.Optional(name, clip_gradient, "-1",
             "A bound on the magnitude of the gradient, unless negative.");
}

void StepSettings::DeclareGradient(Schema& s) {
  DeclareDecay(s);
  DeclareRescaling(s);
  DeclareClipping(s);
}

void StepSettings::DeclareBounds(Schema& s) {
  s.Optional("lower_bound", lower_bound, "-1", "The least norm of the weight, unless negative.");
  s.Optional("upper_bound", upper_bound, "-1", "The greatest norm of the weight, unless negative.");
}

void StepSettings::DeclareBiasCorrection(Schema& s) {
  s.Optional("bias_correction", bias_correction, "True",
             "Whether to make up for the mean and the variance starting at 0.");
}

Value StepSettings::Prepared(Value weight, Value gradient) const {
  return Bounded(Either(loaded_rescale_grad, rescale_grad, weight) * Cast(gradient, weight.dtype()),
                 clip_gradient);
}

Value StepSettings::Decayed(Value weight, Value gradient) const {
  return Bounded(rescale_grad * Cast(gradient, weight.dtype()) + wd * weight, clip_gradient);
}

Value StepSettings::Descent(Value weight, Value gradient) const {
  return Either(loaded_lr, lr, weight) *
         (Prepared(weight, gradient) + Either(loaded_wd, wd, weight) * weight);
}

Value Stored(Value state, Value value) {
  state.builder().Assign(state, Cast(value, state.dtype()));
  return value;
}

Value Averaged(Value state, Scalar share, Value value) {
  return Stored(state, Mixed(Widen(state), share, value));
}

Value BiasOf(Scalar share, Scalar steps, Value like) {
  return Cast(1 - Call<fn::Power>(Precise(share, like), steps), like.dtype());
}

Value Bounded(Value x, double bound) { return bound < 0 ? x : Clamp(x, -bound, bound); }

Value WideWeight(Value weight) {
  Require(IsFloat(weight.dtype()), "the weight must have a floating-point type, not {}",
          weight.dtype());
  return Widen(weight);
}

Value SumOfSquares(Value x) {
  const Value flat = Widen(Reshape(x, {Product(x.shape())}));
  return Reshape(Sum(flat * flat, {0}), {});
}

Value Sgd(const StepSettings& a, Value weight, Values in) {
  return weight - a.Descent(weight, in[1]);
}

Value SgdWithMomentum(const StepSettings& a, Value weight, Values in) {
  return weight + Stored(in[2], a.momentum * Widen(in[2]) - a.Descent(weight, in[1]));
}

Value AdamW(const StepSettings& a, Value weight, Values in) {
  const Value scale = Cast(a.loaded_rescale_grad, weight.dtype());
  const Value usable = IsNonzero(scale) * Call<fn::Equal>(scale - scale, 0);
  const auto averaged = [&](Value state, Scalar share, Value value) {
    return Stored(state, Call<fn::Select>(usable, Mixed(Widen(state), share, value), Widen(state)));
  };
  const Value gradient = a.Prepared(weight, in[1]);
  const Value mean = averaged(in[2], a.beta1, gradient);
  const Value variance = averaged(in[3], a.beta2, gradient * gradient);
  const Value step = a.lr * mean / (Call<fn::Sqrt>(variance) + a.epsilon) + a.wd * weight;
  return Call<fn::Select>(usable, weight - a.eta * step, weight);
}

Value LambDirection(const StepSettings& a, Value weight, Values in) {
  const Value gradient = a.Prepared(weight, in[1]);
  Value mean = Averaged(in[2], a.beta1, gradient);
  Value variance = Averaged(in[3], a.beta2, gradient * gradient);
  if (a.bias_correction) {
    mean = mean / BiasOf(a.beta1, a.t, weight);
    variance = variance / BiasOf(a.beta2, a.t, weight);
  }
  return mean / (Call<fn::Sqrt>(variance) + a.epsilon) + a.wd * weight;
}

Value LambStep(const StepSettings& a, Value weight, Value direction, Value weight_norm,
               Value direction_norm) {
  if (a.lower_bound >= 0) weight_norm = Call<fn::Maximum>(weight_norm, a.lower_bound);
  if (a.upper_bound >= 0) weight_norm = Call<fn::Minimum>(weight_norm, a.upper_bound);
  const Value trust = Call<fn::Select>(IsNonzero(weight_norm) * IsNonzero(direction_norm),
                                       weight_norm / direction_norm, 1);
  return weight - a.lr * trust * direction;
}

}  // namespace sennit
