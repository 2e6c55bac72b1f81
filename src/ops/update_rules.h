// The arithmetic of the optimizers, which the operators on one weight and on several share.
#pragma once

#include "ops/attributes.h"

namespace sennit {

// The settings of one weight's step. Each operator declares those that its rule reads.
struct StepSettings {
  Scalar lr, wd, rescale_grad, momentum, beta1, beta2, epsilon, eta, t;
  double clip_gradient = -1, lower_bound = -1, upper_bound = -1;
  bool bias_correction = false;
  // Numbers that some operators take as arrays instead. They have rank 0.
  Value loaded_lr, loaded_wd, loaded_rescale_grad;

  void DeclareRate(Schema& s);
  void DeclareDecay(Schema& s);
  void DeclareMomentum(Schema& s);
  void DeclareMoments(Schema& s, std::string_view default_epsilon,
                      std::string_view default_beta1 = "0.9");
  void DeclareRescaling(Schema& s);
  void DeclareClipping(Schema& s, std::string_view name = "clip_gradient");
  void DeclareGradient(Schema& s);  // The decay, the rescaling and the clipping.
  void DeclareBounds(Schema& s);
  void DeclareBiasCorrection(Schema& s);

  // These take the weight in the type of the arithmetic, and convert the gradient to it.
  Value Prepared(Value weight, Value gradient) const;  // Rescaled, then clipped.
  Value Decayed(Value weight, Value gradient) const;   // With the decay added before the clipping.
  Value Descent(Value weight, Value gradient) const;   // What plain SGD subtracts.
};

// Assigns `value` to the state, and returns it unrounded.
Value Stored(Value state, Value value);
// Stores and returns share * state + (1 - share) * value.
Value Averaged(Value state, Scalar share, Value value);
// 1 - share ** steps, in the type of `like`.
Value BiasOf(Scalar share, Scalar steps, Value like);
// x within [-bound, bound], unless the bound is negative.
Value Bounded(Value x, double bound);
// Widens a weight, and refuses it unless it has a floating-point type.
Value WideWeight(Value weight);
// Of rank 0, in the compute type.
Value SumOfSquares(Value x);

// A rule gets the weight in the type of the arithmetic, and the operator's arrays for that weight:
// the weight, the gradient, then the states. It updates the states and returns the new weight.
using UpdateRule = Value (*)(const StepSettings&, Value weight, Values in);

Value Sgd(const StepSettings& a, Value weight, Values in);
Value SgdWithMomentum(const StepSettings& a, Value weight, Values in);
// Changes nothing if loaded_rescale_grad is 0, infinite or NaN.
Value AdamW(const StepSettings& a, Value weight, Values in);

// The halves of LAMB: a direction, then a step along it that is scaled by a ratio of norms.
Value LambDirection(const StepSettings& a, Value weight, Values in);
Value LambStep(const StepSettings& a, Value weight, Value direction, Value weight_norm,
               Value direction_norm);

// Applies the rule to in[0], or to `precise`, its float32 copy, if there is one.
template <class Rule, class Settings>
Value TakeStep(Rule rule, const Settings& a, Values in, Value precise = {}) {
  const Value weight = WideWeight(in[0]);
  return Cast(precise ? Stored(precise, rule(a, precise, in)) : rule(a, weight, in), in[0].dtype());
}

}  // namespace sennit
