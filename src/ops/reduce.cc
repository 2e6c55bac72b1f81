// Reductions.
#include "prim/reduce.h"

#include <algorithm>

#include "ops/define.h"
#include "prim/map.h"
#include "prim/movement.h"

namespace sennit {
namespace {

bool Contains(const Axes& axes, size_t axis) { return std::ranges::find(axes, axis) != axes.end(); }

Value WithoutAxes(Value x, const Axes& axes) {
  Dims shape;
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    if (!Contains(axes, axis)) shape.push_back(x.shape()[axis]);
  }
  return Reshape(x, AtLeastOneAxis(shape));
}

struct ReduceAttrs {
  std::optional<Shape> axis;
  bool keepdims, exclude;

  void Declare(Schema& s) {
    s.Optional("axis", axis, "None", "The axes to reduce. None or () means all of them.");
    s.Optional("keepdims", keepdims, "False", "Whether the reduced axes stay, with a size of 1.");
    s.Optional("exclude", exclude, "False",
               "Whether to reduce the axes that `axis` does not name instead.");
  }

  Axes ReducedAxes(size_t rank) const {
    const Axes named = NormalizeAxes(axis.value_or(Shape()), rank);
    Axes axes;
    for (size_t i = 0; i < rank; ++i) {
      if (named.empty() || Contains(named, i) != exclude) axes.push_back(i);
    }
    return axes;
  }
};

Define<ReduceAttrs> Reduction(const char* name, const char* doc,
                              Value (*reduce)(Value, const Axes&)) {
  return Define<ReduceAttrs>(name, doc).Lower(
      [=](OpBuilder& /*b*/, const ReduceAttrs& a, Values in) {
        const Axes axes = a.ReducedAxes(in[0].rank());
        const Value result = reduce(in[0], axes);
        return a.keepdims ? result : WithoutAxes(result, axes);
      });
}

struct ArgMaxAttrs {
  std::optional<int64_t> axis;
  bool keepdims;

  void Declare(Schema& s) {
    s.Optional("axis", axis, "None", "The axis to search. None searches the flattened array.");
    s.Optional("keepdims", keepdims, "False", "Whether the searched axes stay, with a size of 1.");
  }
};

Value LowerArgMax(OpBuilder& /*b*/, const ArgMaxAttrs& a, Values in) {
  const Value x = in[0];
  if (!a.axis) {
    const Value position = Cast(ArgMax(Reshape(x, {Product(x.shape())}), 0), x.dtype());
    return Reshape(position, Dims(a.keepdims ? x.rank() : 1, 1));
  }
  const size_t axis = NormalizeAxis(*a.axis, x.rank());
  const Value positions = Cast(ArgMax(x, axis), x.dtype());
  return a.keepdims ? positions : WithoutAxes(positions, {axis});
}

const OperatorFamily kFamily([] {
  Reduction("sum", "Adds the elements along some axes.", Sum).Aliases({"sum_axis"});
  Reduction("mean", "Averages the elements along some axes.", Mean);
  Reduction("max", "The greatest element along some axes.", ReduceMax).Aliases({"max_axis"});
  Reduction("min", "The least element along some axes.", ReduceMin).Aliases({"min_axis"});
  Define<ArgMaxAttrs>("argmax",
                      "The position of the first greatest element, in the array's own type.")
      .Lower(LowerArgMax);
});

}  // namespace
}  // namespace sennit
