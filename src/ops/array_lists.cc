// The operators on lists of arrays that training loops use beside their optimizer's step.
#include "ops/define.h"
#include "ops/update_rules.h"
#include "prim/movement.h"
#include "prim/reduce.h"

namespace sennit {
namespace {

constexpr double kMaxArrays = 1 << 20;
constexpr auto kArrayCount = "The number of arrays.";

struct ListAttrs {
  int64_t num_arrays;

  void Declare(Schema& s) {
    s.Required("num_arrays", num_arrays, kArrayCount).Within(1, kMaxArrays);
  }
};

struct FiniteAttrs {
  bool init_output;

  void Declare(Schema& s) {
    s.Optional("init_output", init_output, "True",
               "If False, a 0 that is already in `out` stays there.");
  }
};

struct FiniteListAttrs : FiniteAttrs {
  int64_t num_arrays;

  void Declare(Schema& s) {
    s.Optional("num_arrays", num_arrays, "1", kArrayCount).Within(1, kMaxArrays);
    FiniteAttrs::Declare(s);
  }
};

constexpr auto kCountArrays = [](const auto& a) { return static_cast<size_t>(a.num_arrays); };
constexpr auto kNumberedArray = [](const auto& /*a*/, size_t i) {
  return InputSpec(fmt::format("array_{}", i));
};
constexpr auto kGivesFloat32 = [](const auto& /*a*/, TypeFacts& types) {
  types.SetOutput(0, DType::kFloat32);
};

Value LowerAllFinite(OpBuilder& b, const FiniteAttrs& a, Values in) {
  // A lowering cannot read `out`; the functions of mx.nd combine it with this result.
  Require(a.init_output, "init_output=False needs an eager call with `out`");
  Value total = Full(b, {DType::kFloat32, {1}}, 0);
  for (const Value x : in) {
    const Value flat = Widen(Reshape(x, {Product(x.shape())}));
    total = total + Cast(Sum(flat - flat, {0}), DType::kFloat32);  // NaN unless all are finite.
  }
  return Call<fn::Equal>(total, 0);
}

const OperatorFamily kFamily([] {
  Define<ListAttrs>("multi_sum_sq", "The sum of the squares of each array, in float32.")
      .Variadic("data", kCountArrays, kNumberedArray)
      .Types(kGivesFloat32)
      .Lower([](OpBuilder& /*b*/, const ListAttrs& /*a*/, Values in) {
        std::vector<Value> sums;
        for (const Value x : in)
          sums.push_back(Reshape(Cast(SumOfSquares(x), DType::kFloat32), {1}));
        return Concatenate(sums, 0);
      });
  Define<FiniteAttrs>("all_finite", "1 if no element is infinite or NaN, and otherwise 0.")
      .Types(kGivesFloat32)
      .Lower(LowerAllFinite);
  Define<FiniteListAttrs>("multi_all_finite",
                          "1 if no element of any array is infinite or NaN, and otherwise 0.")
      .Variadic("data", kCountArrays, kNumberedArray)
      .Types(kGivesFloat32)
      .Lower(LowerAllFinite);
  Define<ListAttrs>("reset_arrays", "Fills the arrays with zeros, in place. It has no outputs.")
      .Variadic("data", kCountArrays,
                [](const ListAttrs& a, size_t i) { return State(kNumberedArray(a, i).name); })
      .NumberedOutputs([](const ListAttrs& /*a*/) { return size_t{0}; })
      .Types([](const ListAttrs& /*a*/, TypeFacts& /*types*/) {})
      .Lower([](OpBuilder& b, const ListAttrs& /*a*/, Values in) {
        for (const Value x : in) b.Assign(x, Full(b, x.type(), 0));
        return std::vector<Value>();
      });
});

}  // namespace
}  // namespace sennit
