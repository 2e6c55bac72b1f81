// Functions of two arrays, in their same-shape, broadcasting and scalar forms; where; add_n.
#include <cctype>

#include "ops/define.h"
#include "prim/map.h"
#include "prim/movement.h"
#include "prim/reduce.h"

namespace sennit {
namespace {

using Function = Value (*)(Operand, Operand);
using Names = std::vector<std::string>;

struct ScalarAttrs {
  Scalar scalar;
  bool is_int;

  void Declare(Schema& s) {
    s.Optional("scalar", scalar, "1", "The number.");
    s.Optional(
        "is_int", is_int, "True",
        "If true, an integer array takes the number as an integer; if false, it gives float64.");
  }

  DType ResultType(DType input) const {
    if (IsFloat(input)) return input;
    if (!is_int) return DType::kFloat64;
    return input == DType::kBool ? DType::kInt64 : input;
  }
};

void InferScalarTypes(const ScalarAttrs& a, TypeFacts& types) {
  if (const PartialType input = types.input(0)) {
    types.SetOutput(0, a.ResultType(*input));
  } else {
    types.SetInput(0, types.output());
  }
}

// "greater_equal" becomes "GreaterEqual", as in the operators' oldest names.
std::string CamelCase(std::string_view name) {
  std::string result;
  for (size_t i = 0; i < name.size(); ++i) {
    if (name[i] != '_')
      result += i == 0 || name[i - 1] == '_' ? static_cast<char>(std::toupper(name[i])) : name[i];
  }
  return result;
}

// The forms of one function. `formula` writes it of the operands {0} and {1}.
class Binary {
 public:
  Binary(std::string_view formula, Function function) : formula_(formula), function_(function) {}

  Binary& SameShape(const std::string& name, Names aliases) {
    OfArrays(name, "for arrays of one shape").Aliases(std::move(aliases)).Shapes(kAllAlike);
    return *this;
  }
  Binary& Broadcasting(const std::string& name, Names aliases = {}) {
    OfArrays(name, "with NumPy's broadcasting").Aliases(std::move(aliases));
    return *this;
  }
  Binary& WithScalar(const std::string& stem, Names aliases = {}) {
    aliases.insert(aliases.begin(), "_" + CamelCase(stem) + "Scalar");
    return OfScalar("_" + stem, std::move(aliases), false);
  }
  Binary& WhereStored(const std::string& stem) { return OfScalar("_scatter_" + stem, {}, false); }
  Binary& WithScalarFirst(const std::string& stem) {
    return OfScalar("_r" + stem, {"_R" + CamelCase(stem) + "Scalar"}, true);
  }

  // For functions whose names all have one stem.
  Binary& Regular(const std::string& stem, const std::string& old_name) {
    return SameShape("_" + stem, {old_name}).Broadcasting("broadcast_" + stem).WithScalar(stem);
  }

 private:
  std::string Doc(std::string_view first, std::string_view second, std::string_view remark) const {
    return fmt::format("Element by element, {}: {}.", remark,
                       fmt::format(fmt::runtime(formula_), first, second));
  }

  Define<> OfArrays(const std::string& name, std::string_view remark) const {
    return Define(name, Doc("lhs", "rhs", remark))
        .Inputs({"lhs", "rhs"})
        .Lower([function = function_](OpBuilder& /*b*/, NoAttrs /*a*/, Values in) {
          return function(in[0], in[1]);
        });
  }

  Binary& OfScalar(const std::string& prefix, Names aliases, bool scalar_first) {
    Define<ScalarAttrs>(
        prefix + "_scalar",
        Doc(scalar_first ? "scalar" : "data", scalar_first ? "data" : "scalar", "with one number"))
        .Aliases(std::move(aliases))
        .Shapes(kAllAlike)
        .Types(InferScalarTypes)
        .Lower([function = function_, scalar_first](OpBuilder& /*b*/, const ScalarAttrs& a,
                                                    Values in) {
          const Value x = Cast(in[0], a.ResultType(in[0].dtype()));
          return scalar_first ? function(a.scalar, x) : function(x, a.scalar);
        });
    return *this;
  }

  std::string_view formula_;
  Function function_;
};

template <class F>
Value Swapped(Operand a, Operand b) {
  return Call<F>(b, a);
}

template <class F>
Value Logical(Operand a, Operand b) {
  const Value model = a.value ? a.value : b.value;
  const auto truth = [&](const Operand& x) {
    return IsNonzero(x.value ? x.value : Full(model.builder(), {model.dtype(), {}}, x.number));
  };
  return Call<F>(truth(a), truth(b));
}

struct AllCloseAttrs {
  double rtol, atol;
  bool equal_nan;

  void Declare(Schema& s) {
    s.Optional("rtol", rtol, "1e-05", "The difference allowed, as a share of abs(b).");
    s.Optional("atol", atol, "1e-08", "The difference allowed besides.");
    s.Optional("equal_nan", equal_nan, "True", "Whether NaN is close to NaN.");
  }
};

// |x - y| as float64. That type could not tell neighbouring 64-bit integers apart.
Value Distance(Value x, Value y) {
  if (IsFloat(x.dtype())) return Call<fn::Abs>(Cast(x, DType::kFloat64) - Cast(y, DType::kFloat64));
  const Value high = Cast(Call<fn::Maximum>(x, y), DType::kUInt64);
  return Cast(high - Cast(Call<fn::Minimum>(x, y), DType::kUInt64), DType::kFloat64);
}

Value LowerAllClose(OpBuilder& /*b*/, const AllCloseAttrs& a, Values in) {
  const Value x = Cast(in[0], DType::kFloat64);
  const Value y = Cast(in[1], DType::kFloat64);
  // An infinity is close only to itself. y - y makes its tolerance NaN.
  const Value tolerance = a.atol + a.rtol * Call<fn::Abs>(y) + (y - y);
  Value close = Cast(Call<fn::Equal>(in[0], in[1]), DType::kFloat64) +
                Call<fn::LessEqual>(Distance(in[0], in[1]), tolerance);
  if (a.equal_nan) close = close + Call<fn::NotEqual>(x, x) * Call<fn::NotEqual>(y, y);
  const Value misses = Sum(Reshape(Call<fn::Equal>(close, 0), {Product(x.shape())}), {0});
  return Reshape(Cast(Call<fn::Equal>(misses, 0), DType::kUInt8), {});
}

void InferWhere(const NoAttrs& /*a*/, ShapeFacts& shapes) {
  const PartialSizes* condition = shapes.input(0).Ranked();
  // As in MXNet, nothing follows while the condition has a size that is unknown.
  if (condition != nullptr && !shapes.input(0).Complete()) return;
  shapes.Tie(1, 2);
  if (condition == nullptr) return;
  if (condition->size() != 1) {
    shapes.TieAll();
  } else if (const PartialSizes* x = shapes.input(1).Ranked(); x != nullptr && !x->empty()) {
    shapes.SetInput(0, {(*x)[0]});
  }
}

Value LowerWhere(OpBuilder& /*b*/, NoAttrs /*a*/, Values in) {
  Value condition = in[0];
  for (const Dim& size : condition.shape()) (void)size.value();  // Inference waits for these.
  if (condition.dtype() != in[1].dtype()) condition = Cast(IsNonzero(condition), in[1].dtype());
  if (condition.rank() < in[1].rank()) condition = AlongAxis(condition, 0, in[1].rank());
  return Call<fn::Select>(condition, in[1], in[2]);
}

struct AddManyAttrs {
  int64_t num_args;

  void Declare(Schema& s) { s.Required("num_args", num_args, "The number of inputs."); }
};

Value LowerAddMany(OpBuilder& /*b*/, const AddManyAttrs& /*a*/, Values in) {
  Value sum = Widen(in[0]);
  for (const Value term : in.subspan(1)) sum = sum + Widen(term);
  return Cast(sum, in[0].dtype());
}

const OperatorFamily kFamily([] {
  Binary("{} + {}", Call<fn::Add>)
      .SameShape("elemwise_add", {"_add", "_plus", "_Plus"})
      .Broadcasting("broadcast_add", {"broadcast_plus"})
      .WithScalar("plus");
  Binary("{} - {}", Call<fn::Subtract>)
      .SameShape("elemwise_sub", {"_sub", "_minus", "_Minus"})
      .Broadcasting("broadcast_sub", {"broadcast_minus"})
      .WithScalar("minus")
      .WithScalarFirst("minus");
  Binary("{} * {}", Call<fn::Multiply>)
      .SameShape("elemwise_mul", {"_mul", "_Mul"})
      .Broadcasting("broadcast_mul")
      .WithScalar("mul", {"_contrib_backward_gradientmultiplier"});
  Binary("{} / {}, truncated for integers", Call<fn::Divide>)
      .SameShape("elemwise_div", {"_div", "_Div"})
      .Broadcasting("broadcast_div")
      .WithScalar("div")
      .WithScalarFirst("div");
  Binary("{0} % {1}, with the sign of {1}, or 0 where that is 0", Call<fn::Modulo>)
      .Regular("mod", "_Mod")
      .WithScalarFirst("mod");
  Binary("{} ** {}", Call<fn::Power>).Regular("power", "_Power").WithScalarFirst("power");
  Binary("the greater of {} and {}", Call<fn::Maximum>).Regular("maximum", "_Maximum");
  Binary("the lesser of {} and {}", Call<fn::Minimum>).Regular("minimum", "_Minimum");
  Binary("1 if {} == {}, else 0", Call<fn::Equal>).Regular("equal", "_Equal");
  Binary("1 if {} != {}, else 0", Call<fn::NotEqual>).Regular("not_equal", "_Not_Equal");
  Binary("1 if {} > {}, else 0", Swapped<fn::Less>).Regular("greater", "_Greater");
  Binary("1 if {} >= {}, else 0", Swapped<fn::LessEqual>)
      .Regular("greater_equal", "_Greater_Equal");
  Binary("1 if {} < {}, else 0", Call<fn::Less>).Regular("lesser", "_Lesser");
  Binary("1 if {} <= {}, else 0", Call<fn::LessEqual>).Regular("lesser_equal", "_Lesser_Equal");
  Binary("sqrt({}**2 + {}**2)", Call<fn::Hypot>).Regular("hypot", "_Hypot");
  Binary("1 if neither {} nor {} is 0, else 0", Logical<fn::Minimum>)
      .Regular("logical_and", "_Logical_And");
  Binary("0 if both {} and {} are 0, else 1", Logical<fn::Maximum>)
      .Regular("logical_or", "_Logical_Or");
  Binary("1 if just one of {} and {} is 0, else 0", Logical<fn::NotEqual>)
      .Regular("logical_xor", "_Logical_Xor");
  Binary("{} + {}", Call<fn::Add>).SameShape("_grad_add", {});
  Binary("{0} + {1}, where {0} stores an entry", Call<fn::Add>).WhereStored("plus");
  Binary("{0} - {1}, where {0} stores an entry", Call<fn::Subtract>).WhereStored("minus");
  Binary("{0} / {1}, in the rows that {0} stores", Call<fn::Divide>)
      .SameShape("_scatter_elemwise_div", {});
  Binary("{0}, whatever {1} holds", [](Operand a, Operand /*b*/) {
    return a.value;
  }).SameShape("_identity_with_attr_like_rhs", {});

  Define<AllCloseAttrs>(
      "_contrib_allclose",
      "1, as a uint8 without axes, if every element of a is close to that of b, and otherwise 0.")
      .Inputs({"a", "b"})
      .Shapes([](const AllCloseAttrs& /*a*/, ShapeFacts& shapes) { shapes.TieInputs(); })
      .Types([](const AllCloseAttrs& /*a*/, TypeFacts& types) {
        types.TieInputs();
        types.SetOutput(0, DType::kUInt8);
      })
      .Lower(LowerAllClose);

  Define("where",
         "x where the condition is not 0, and y elsewhere. A condition with one axis chooses whole "
         "rows.")
      .Inputs({"condition", "x", "y"})
      .Shapes(InferWhere)
      .Types([](const NoAttrs& /*a*/, TypeFacts& types) { types.Tie(1, 2); })
      .Lower(LowerWhere);

  Define<AddManyAttrs>("add_n", "The sum of any number of arrays of one shape.")
      .Aliases({"ElementWiseSum"})
      .Variadic("args")
      .Shapes(kAllAlike)
      .Lower(LowerAddMany);
});

}  // namespace
}  // namespace sennit
