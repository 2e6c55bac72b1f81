// Optimizer steps. Each returns the new weight and updates its states in place.
#include "ops/define.h"
#include "prim/map.h"

namespace sennit {
namespace {

struct StepAttrs {
  Scalar lr, wd, rescale_grad;
  double clip_gradient;
  bool lazy_update;

  void Declare(Schema& s) {
    DeclareRate(s);
    DeclareGradient(s);
  }
  void DeclareRate(Schema& s) { s.Required("lr", lr, "The learning rate."); }
  void DeclareGradient(Schema& s) {
    s.Optional("wd", wd, "0",
               "The weight decay: this much of the weight is added to the gradient.");
    s.Optional("rescale_grad", rescale_grad, "1", "A factor for the gradient.");
    s.Optional("clip_gradient", clip_gradient, "-1",
               "A bound on the magnitude of the gradient, unless negative.");
    s.Optional("lazy_update", lazy_update, "True", "Concerns sparse gradients only.");
  }

  Value Clipped(Value gradient) const {
    return clip_gradient < 0 ? gradient : Clamp(gradient, -clip_gradient, clip_gradient);
  }

  // What plain SGD subtracts.
  Value Descent(Value weight, Value gradient) const {
    return lr * (Clipped(rescale_grad * Cast(gradient, weight.dtype())) + wd * weight);
  }
};

struct MomentumAttrs : StepAttrs {
  Scalar momentum;

  void Declare(Schema& s) {
    DeclareRate(s);
    s.Optional("momentum", momentum, "0", "The share of the last step that the next one keeps.");
    DeclareGradient(s);
  }
};

struct AdamAttrs : StepAttrs {
  Scalar beta1, beta2, epsilon;

  void Declare(Schema& s) {
    DeclareRate(s);
    s.Optional("beta1", beta1, "0.9", "The share of the mean that a step keeps.");
    s.Optional("beta2", beta2, "0.999", "The share of the variance that a step keeps.");
    s.Optional("epsilon", epsilon, "1e-08", "Added to the root of the variance.");
    DeclareGradient(s);
  }
};

Value Stored(Value state, Value value) {
  state.builder().Assign(state, Cast(value, state.dtype()));
  return value;
}

// The rules return the new weight in the type of the old, which is a wide one.
Value Sgd(const StepAttrs& a, Value weight, Values in) { return weight - a.Descent(weight, in[1]); }

Value SgdWithMomentum(const MomentumAttrs& a, Value weight, Values in) {
  return weight + Stored(in[2], a.momentum * Widen(in[2]) - a.Descent(weight, in[1]));
}

Value Adam(const AdamAttrs& a, Value weight, Values in) {
  const auto rest = [&](Scalar share) {
    return Cast(1 - Full(weight.builder(), {DType::kFloat64, {}}, share), weight.dtype());
  };
  const Value gradient = a.Clipped(a.rescale_grad * Widen(in[1]) + a.wd * weight);
  const Value mean = Stored(in[2], a.beta1 * Widen(in[2]) + rest(a.beta1) * gradient);
  const Value variance =
      Stored(in[3], a.beta2 * Widen(in[3]) + rest(a.beta2) * gradient * gradient);
  return weight - a.lr * mean / (Call<fn::Sqrt>(variance) + a.epsilon);
}

template <class A>
void Step(const std::string& name, const std::string& doc, std::vector<InputSpec> states,
          Value (*rule)(const A&, Value, Values)) {
  states.insert(states.begin(), {"weight", "grad"});
  Define<A>(name, doc).Inputs(states).Shapes(kAllAlike).Lower(
      [=](OpBuilder& /*b*/, const A& a, Values in) {
        Require(IsFloat(in[0].dtype()), "the weight must have a floating-point type, not {}",
                in[0].dtype());
        return Cast(rule(a, Widen(in[0]), in), in[0].dtype());
      });
}

// Defines the step, and its "mp_" form, which keeps its states and a copy of the weight in float32.
template <class A>
void StepInBothPrecisions(const std::string& name, const std::string& doc,
                          std::vector<InputSpec> states, Value (*rule)(const A&, Value, Values)) {
  Step(name, doc, states, rule);
  states.insert(states.begin(), {"weight", "grad"});
  states.push_back(State("weight32"));
  Define<A>("mp_" + name, doc + " It is taken on weight32, a float32 copy of the weight.")
      .Inputs(states)
      .Shapes(kAllAlike)
      .Types([](const A& /*a*/, TypeFacts& types) {
        types.Tie(0, 1);
        for (size_t i = 2; i < types.inputs().size(); ++i) types.SetInput(i, DType::kFloat32);
      })
      .Lower([=](OpBuilder& /*b*/, const A& a, Values in) {
        return Cast(Stored(in.back(), rule(a, in.back(), in)), in[0].dtype());
      });
}

const OperatorFamily kFamily([] {
  StepInBothPrecisions("sgd_update", "A step of gradient descent.", {}, Sgd);
  StepInBothPrecisions("sgd_mom_update", "A step of gradient descent with momentum.",
                       {State("mom")}, SgdWithMomentum);
  Step("adam_update",
       "A step of Adam. The caller folds the bias correction into the learning rate.",
       {State("mean"), State("var")}, Adam);
});

}  // namespace
}  // namespace sennit
