// Functions of one array, element by element.
#include "ops/define.h"
#include "prim/map.h"
#include "prim/markers.h"

namespace sennit {
namespace {

Define<> Unary(const char* name, const char* doc, Value (*function)(Value)) {
  return Define(name, doc).Shapes(kAllAlike).Lower(
      [=](OpBuilder& /*b*/, NoAttrs /*a*/, Values in) { return function(in[0]); });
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
  return Cast(Widen(x) / (1 + Call<fn::Abs>(Widen(x))), x.dtype());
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

struct CastAttrs {
  DType dtype;

  void Declare(Schema& s) { s.Required("dtype", dtype, "The type of the result."); }
};

const OperatorFamily kFamily([] {
  Unary("negative", "Negates each element.", Call<fn::Negative>);
  Unary("abs", "The absolute value of each element.", Call<fn::Abs>);
  Unary("sign", "-1, 0 or 1, by the sign of each element. NaN gives 0.", Call<fn::Sign>);
  Unary("square", "Each element times itself.", [](Value x) { return x * x; });
  Unary("sqrt", "The square root of each element.", Call<fn::Sqrt>);
  Unary("exp", "e to the power of each element.", Call<fn::Exp>);
  Unary("log", "The natural logarithm of each element.", Call<fn::Log>);
  Unary("relu", "max(x, 0) for each element.", Call<fn::Relu>);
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

  Define<CastAttrs>("Cast",
                    "Converts to another type. Fractions are truncated for an integer type.")
      .Aliases({"cast"})
      .Shapes(kAllAlike)
      .Types([](const CastAttrs& a, TypeFacts& types) { types.SetOutput(0, a.dtype); })
      .Lower([](OpBuilder& /*b*/, const CastAttrs& a, Values in) { return Cast(in[0], a.dtype); });
});

}  // namespace
}  // namespace sennit
