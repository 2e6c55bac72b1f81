// Functions of one array, element by element.
#include "ops/define.h"
#include "prim/derivative.h"
#include "prim/map.h"
#include "prim/markers.h"

namespace sennit {
namespace {

Define<> Unary(const char* name, const char* doc, Value (*function)(Value)) {
  return Define(name, doc).Shapes(kAllAlike).Lower(
      [=](OpBuilder& /*b*/, NoAttrs /*a*/, Values in) { return function(in[0]); });
}

// Computes in a wide floating-point type, and converts the result back.
template <class Function>
Value InFloats(Value x, Function function) {
  return Cast(function(IsFloat(x.dtype()) ? Widen(x) : Cast(x, DType::kFloat64)), x.dtype());
}

template <class F>
Value Reciprocal(Value x) {
  return InFloats(x, [](Value v) { return 1 / Call<F>(v); });
}

// The function's values with the gradient of the identity: a straight-through estimator.
template <class F>
Value StraightThrough(Value x) {
  return WithGradient(Call<F>(x), x, {}, "unchanged",
                      [](Value dy, Value /*y*/, Values /*extras*/) { return dy; });
}

// Unlike Activation's, its gradient at NaN is NaN.
Value ReluKeepingNan(Value x) {
  return WithDerivative(Call<fn::Relu>(x), x, "relu", [](Value dy, Value /*x*/, Value y) {
    return Call<fn::Select>(Call<fn::Less>(0, y), dy, y);
  });
}

Value Softsign(Value x) {
  return InFloats(x, [](Value wide) {
    const auto divisor = [](Value v) { return 1 + Call<fn::Abs>(v); };
    return WithDerivative(wide / divisor(wide), wide, "softsign",
                          [=](Value dy, Value v, Value) { return dy / (divisor(v) * divisor(v)); });
  });
}

struct ActivationAttrs {
  std::string act_type;

  void Declare(Schema& s) {
    s.Required("act_type", act_type, "The function to apply.")
        .OneOf({"relu", "sigmoid", "softrelu", "softsign", "tanh"});
  }
};

Value LowerActivation(OpBuilder& /*b*/, const ActivationAttrs& a, Values in) {
  const Value x = in[0];
  if (a.act_type == "relu") return Call<fn::Relu>(x);
  if (a.act_type == "sigmoid") return Call<fn::Sigmoid>(x);
  if (a.act_type == "softrelu") return Call<fn::Softplus>(x);
  if (a.act_type == "tanh") return Call<fn::Tanh>(x);
  return Softsign(x);
}

struct ClipAttrs {
  Scalar a_min, a_max;

  void Declare(Schema& s) {
    s.Required("a_min", a_min, "The lower bound.");
    s.Required("a_max", a_max, "The upper bound.");
  }
};

// The bounds are compared in the wide type, so that they may lie outside a narrow one.
Value LowerClip(OpBuilder& /*b*/, const ClipAttrs& a, Values in) {
  const Value x = Widen(in[0]);
  const Value raised = Call<fn::Maximum>(x, a.a_min);
  return Cast(Call<fn::Select>(Call<fn::Less>(a.a_max, x), a.a_max, raised), in[0].dtype());
}

Value AsLoss(Value x) {
  return WithLossGradient(x, x, {}, "ones", [](Value dy, Value /*y*/, Values /*extras*/) {
    return Full(dy.builder(), dy.type(), 1);
  });
}

Value OverRootOfWidth(Value x) {
  return InFloats(
      x, [](Value v) { return v / Call<fn::Sqrt>(SizeValue(v.builder(), v.dtype(), v.dim(-1))); });
}

struct HardSigmoidAttrs {
  double alpha, beta;

  void Declare(Schema& s) {
    s.Optional("alpha", alpha, "0.2", "The slope.");
    s.Optional("beta", beta, "0.5", "The value at 0.");
  }
};

// At the two corners the gradient is 0.
Value LowerHardSigmoid(OpBuilder& /*b*/, const HardSigmoidAttrs& a, Values in) {
  return InFloats(in[0], [&](Value x) {
    return Call<fn::Minimum>(1, Call<fn::Maximum>(0, x * a.alpha + a.beta));
  });
}

struct SmoothL1Attrs {
  double scalar;

  void Declare(Schema& s) {
    s.Optional("scalar", scalar, "1", "The function is quadratic where |x| < 1 / scalar**2.");
  }
};

Value LowerSmoothL1(OpBuilder& /*b*/, const SmoothL1Attrs& a, Values in) {
  const double curvature = a.scalar * a.scalar;
  return InFloats(in[0], [&](Value x) {
    const Value size = Call<fn::Abs>(x);
    const Value y = Call<fn::Select>(Call<fn::Less>(1 / curvature, size), size - 0.5 / curvature,
                                     x * x * (0.5 * curvature));
    return WithDerivative(
        y, x, fmt::format("smooth_l1 {}", curvature),
        [=](Value dy, Value v, Value /*y*/) { return dy * Clamp(v * curvature, -1, 1); });
  });
}

struct QuadraticAttrs {
  Scalar a, b, c;

  void Declare(Schema& s) {
    s.Optional("a", a, "0", "The factor of x**2.");
    s.Optional("b", b, "0", "The factor of x.");
    s.Optional("c", c, "0", "The constant.");
  }
};

struct GradientFactorAttrs {
  double scalar;
  bool is_int;

  void Declare(Schema& s) {
    s.Optional("scalar", scalar, "1", "The factor for the gradient.");
    s.Optional("is_int", is_int, "True",
               "If true, an integer array takes the factor as an integer.");
  }
};

Value LowerGradientFactor(OpBuilder& /*b*/, const GradientFactorAttrs& a, Values in) {
  return WithGradient(in[0], in[0], {}, fmt::format("times {} {}", a.scalar, a.is_int),
                      [a](Value dy, Value /*y*/, Values /*extras*/) {
                        return a.is_int ? dy * a.scalar
                                        : InFloats(dy, [&](Value v) { return v * a.scalar; });
                      });
}

const OperatorFamily kMathematics([] {
  using std::numbers::pi;
  Unary("floor", "The greatest whole number that is not above each element.", Call<fn::Floor>);
  Unary("ceil", "The least whole number that is not below each element.", Call<fn::Ceil>);
  Unary("trunc", "Each element without its fraction.", Call<fn::Truncate>);
  Unary("fix", "Each element without its fraction.", Call<fn::Truncate>);
  Unary("round", "The nearest whole number to each element. Halves go away from 0.",
        Call<fn::Round>);
  Unary("rint", "The nearest whole number to each element. Halves go down.",
        Call<fn::RoundHalfDown>);
  Unary("reciprocal", "1 / x for each element.",
        [](Value x) { return InFloats(x, [](Value v) { return 1 / v; }); });
  Unary("rsqrt", "1 / sqrt(x) for each element.", Reciprocal<fn::Sqrt>);
  Unary("cbrt", "The cube root of each element.", Call<fn::Cbrt>);
  Unary("rcbrt", "1 / cbrt(x) for each element.", Reciprocal<fn::Cbrt>);
  Unary("expm1", "exp(x) - 1 for each element, accurate near 0.", Call<fn::Expm1>);
  Unary("log1p", "log(1 + x) for each element, accurate near 0.", Call<fn::Log1p>);
  Unary("log2", "The logarithm of each element to base 2.", Call<fn::Log2>);
  Unary("log10", "The logarithm of each element to base 10.", Call<fn::Log10>);
  Unary("sin", "The sine of each element, an angle in radians.", Call<fn::Sin>);
  Unary("cos", "The cosine of each element, an angle in radians.", Call<fn::Cos>);
  Unary("tan", "The tangent of each element, an angle in radians.", Call<fn::Tan>);
  Unary("arcsin", "The inverse of sin.", Call<fn::Arcsin>);
  Unary("arccos", "The inverse of cos.", Call<fn::Arccos>);
  Unary("arctan", "The inverse of tan.", Call<fn::Arctan>);
  Unary("sinh", "The hyperbolic sine of each element.", Call<fn::Sinh>);
  Unary("cosh", "The hyperbolic cosine of each element.", Call<fn::Cosh>);
  Unary("arcsinh", "The inverse of sinh.", Call<fn::Arcsinh>);
  Unary("arccosh", "The inverse of cosh.", Call<fn::Arccosh>);
  Unary("arctanh", "The inverse of tanh.", Call<fn::Arctanh>);
  Unary("degrees", "Turns radians into degrees.",
        [](Value x) { return InFloats(x, [](Value v) { return v * (180 / pi); }); });
  Unary("radians", "Turns degrees into radians.",
        [](Value x) { return InFloats(x, [](Value v) { return v * (pi / 180); }); });
  Unary("erf", "The Gauss error function of each element.", Call<fn::Erf>);
  Unary("erfinv", "The inverse of erf.", Call<fn::InverseErf>);
  Unary("gamma", "The gamma function of each element.", Call<fn::Gamma>);
  Unary("gammaln", "log(abs(gamma(x))) for each element.", Call<fn::LogGamma>);
  Unary("logical_not", "1 where an element is 0, and 0 elsewhere.",
        [](Value x) { return Call<fn::Equal>(x, 0); });
});

const OperatorFamily kLearning([] {
  Unary("softsign", "x / (1 + abs(x)) for each element.", Softsign);
  Unary("make_loss", "A copy whose gradient is 1, whatever follows it.", AsLoss).Outputs({"loss"});
  Unary("_contrib_round_ste", "round, with the gradient of a copy.", StraightThrough<fn::Round>);
  Unary("_contrib_sign_ste", "sign, with the gradient of a copy.", StraightThrough<fn::Sign>);
  Unary("_contrib_div_sqrt_dim", "Divides by the root of the last axis's size.", OverRootOfWidth);
  Define<HardSigmoidAttrs>("hard_sigmoid", "A straight line, clipped to lie between 0 and 1.")
      .Shapes(kAllAlike)
      .Lower(LowerHardSigmoid);
  Define<SmoothL1Attrs>("smooth_l1",
                        "The Huber function: a parabola near 0 that continues as straight lines.")
      .Shapes(kAllAlike)
      .Lower(LowerSmoothL1);
  Define<QuadraticAttrs>("_contrib_quadratic", "a * x**2 + b * x + c for each element.")
      .Shapes(kAllAlike)
      .Lower([](OpBuilder& /*b*/, const QuadraticAttrs& q, Values in) {
        return InFloats(in[0], [&](Value x) {
          return WithDerivative(
              (q.a * x + q.b) * x + q.c, x, fmt::format("quadratic {} {}", q.a.value, q.b.value),
              [q](Value dy, Value v, Value /*y*/) { return dy * (q.a * (v + v) + q.b); });
        });
      });
  Define<GradientFactorAttrs>("_contrib_gradientmultiplier",
                              "A copy whose gradient is multiplied by a number.")
      .Shapes(kAllAlike)
      .Lower(LowerGradientFactor);
});

const OperatorFamily kBasics([] {
  Unary("negative", "Negates each element.", Call<fn::Negative>);
  Unary("abs", "The absolute value of each element.", Call<fn::Abs>);
  Unary("sign", "-1, 0 or 1, by the sign of each element. NaN gives 0.", Call<fn::Sign>);
  Unary("square", "Each element times itself.", [](Value x) { return x * x; });
  Unary("sqrt", "The square root of each element.", Call<fn::Sqrt>);
  Unary("exp", "e to the power of each element.", Call<fn::Exp>);
  Unary("log", "The natural logarithm of each element.", Call<fn::Log>);
  Unary("relu", "max(x, 0) for each element.", ReluKeepingNan);
  Unary("sigmoid", "1 / (1 + exp(-x)) for each element.", Call<fn::Sigmoid>);
  Unary("tanh", "The hyperbolic tangent of each element.", Call<fn::Tanh>);
  Unary("_copy", "A copy of the array.", [](Value x) { return x; }).Aliases({"identity"});
  Unary("BlockGrad", "A copy through which no gradient flows.", StopGradient)
      .Aliases({"stop_gradient"});
  Unary("zeros_like", "Zeros in the array's shape and type.",
        [](Value x) { return Full(x.builder(), x.type(), 0); });
  Unary("ones_like", "Ones in the array's shape and type.",
        [](Value x) { return Full(x.builder(), x.type(), 1); });

  Define<ActivationAttrs>("Activation", "Applies an activation function to each element.")
      .Shapes(kAllAlike)
      .Lower(LowerActivation);

  Define<ClipAttrs>("clip", "Moves each element that lies outside the bounds onto the nearer one.")
      .Shapes(kAllAlike)
      .Lower(LowerClip);
});

}  // namespace
}  // namespace sennit
