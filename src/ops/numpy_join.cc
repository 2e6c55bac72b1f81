// mx.np's operators that join arrays.
#include "ops/joining.h"
#include "ops/numpy.h"
#include "prim/map.h"
#include "prim/movement.h"

namespace sennit {
namespace {

struct CountAttrs {
  int64_t num_args;

  void Declare(Schema& s) { s.Required("num_args", num_args, "The number of inputs."); }
};

// A vector becomes a row, and then gets its third axis behind.
Value WithRankAtLeast(Value x, size_t rank) {
  Dims shape = x.shape();
  while (shape.size() < rank) shape.insert_at(shape.size() < 2 ? 0 : 2, 1);
  return Reshape(x, shape);
}

// Each part is first brought into shape by `prepared`.
Value Join(Values inputs, int64_t axis, const std::function<Value(Value)>& prepared) {
  std::vector<Value> parts = InCommonType(inputs);
  for (Value& part : parts) part = prepared(part);
  const size_t position = NormalizeAxis(axis, parts[0].rank());
  for (const Value part : parts) {
    Require(part.rank() == parts[0].rank() && MayEqual(WithoutAxes(part.shape(), {position}),
                                                       WithoutAxes(parts[0].shape(), {position})),
            "cannot join shapes {} and {} along axis {}", parts[0].shape(), part.shape(), axis);
  }
  return Concatenate(parts, position);
}

Value JoinWithRank(Values inputs, int64_t axis, size_t rank) {
  return Join(inputs, axis, [=](Value x) { return WithRankAtLeast(x, rank); });
}

struct ConcatenateAttrs : CountAttrs {
  std::optional<int64_t> axis;

  void Declare(Schema& s) {
    CountAttrs::Declare(s);
    s.Optional("axis", axis, "0", "The axis along which to join. None flattens the arrays.");
  }
};

struct StackAttrs : CountAttrs {
  int64_t axis;

  void Declare(Schema& s) {
    s.Optional("axis", axis, "0", "The position of the new axis in the result.");
    CountAttrs::Declare(s);
  }
};

Value LowerStack(OpBuilder& /*b*/, const StackAttrs& a, Values in) {
  Dims shape = in[0].shape();
  shape.insert_at(NormalizeAxis(a.axis, shape.size() + 1), 1);
  return Join(in, a.axis, [&](Value x) { return Reshape(x, shape); });
}

template <class A = CountAttrs>
Define<A> Joining(const std::string& name, const std::string& doc) {
  return Define<A>(name, doc).Variadic("data").Types(kCommonType);
}

void DefineAtLeast(size_t rank) {
  Define<CountAttrs>(fmt::format("_np_atleast_{}d", rank),
                     fmt::format("Each array, with axes of size 1 added until it has {}.", rank))
      .Variadic("arys")
      .Outputs({"output"}, [](const CountAttrs& a) { return static_cast<size_t>(a.num_args); })
      .Types([](const CountAttrs& /*a*/, TypeFacts& types) {
        for (size_t i = 0; i < types.inputs().size(); ++i) {
          types.SetOutput(i, types.input(i));
          types.SetInput(i, types.output(i));
        }
      })
      .Lower([rank](OpBuilder& /*b*/, const CountAttrs& /*a*/, Values in) {
        std::vector<Value> results;
        for (const Value x : in) results.push_back(WithRankAtLeast(x, rank));
        return results;
      });
}

const OperatorFamily kFamily([] {
  Joining<ConcatenateAttrs>("_npi_concatenate", "Joins arrays along an axis that they have.")
      .Outputs({"out"})
      .Shapes([](const ConcatenateAttrs& a, ShapeFacts& shapes) {
        if (a.axis) InferJoined(*a.axis, shapes);
      })
      .Lower([](OpBuilder& /*b*/, const ConcatenateAttrs& a, Values in) {
        return a.axis ? JoinWithRank(in, *a.axis, 0) : Join(in, 0, Raveled);
      });
  Joining<StackAttrs>("_npi_stack", "Joins arrays of one shape along a new axis.")
      .Shapes([](const StackAttrs& /*a*/, ShapeFacts& shapes) { shapes.TieInputs(); })
      .Lower(LowerStack);
  Joining("_npi_vstack", "Joins arrays along their first axis. Vectors count as rows.")
      .Lower([](OpBuilder& /*b*/, CountAttrs /*a*/, Values in) { return JoinWithRank(in, 0, 2); });
  Joining("_npi_hstack", "Joins arrays along their second axis, and vectors along their only one.")
      .Outputs({"out"})
      .Lower([](OpBuilder& /*b*/, CountAttrs /*a*/, Values in) {
        return JoinWithRank(in, in[0].rank() > 1 ? 1 : 0, 1);
      });
  Joining("_npi_dstack", "Joins arrays along their third axis, which is added where it lacks.")
      .Outputs({"out"})
      .Lower([](OpBuilder& /*b*/, CountAttrs /*a*/, Values in) { return JoinWithRank(in, 2, 3); });
  Joining("_npi_column_stack", "Joins arrays along their second axis. Vectors count as columns.")
      .Lower([](OpBuilder& /*b*/, CountAttrs /*a*/, Values in) {
        return Join(in, 1, [](Value x) { return x.rank() < 2 ? AlongAxis(x, 0, 2) : x; });
      });
  for (const size_t rank : {1, 2, 3}) DefineAtLeast(rank);
});

}  // namespace
}  // namespace sennit
