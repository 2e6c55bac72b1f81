// Operators whose results depend on the shape of their input, and not on its values.
#include "ops/define.h"
#include "prim/indexing.h"
#include "prim/map.h"
#include "prim/movement.h"

namespace sennit {
namespace {

constexpr auto kGivesInt64 = [](const auto& /*attrs*/, TypeFacts& types) {
  types.SetOutput(0, DType::kInt64);
};

Value SizesAsVector(Builder& b, const Dims& sizes) {
  if (sizes.empty()) return Iota(b, 0);
  std::vector<Value> items;
  for (const Dim& size : sizes) items.push_back(Reshape(SizeValue(b, DType::kInt64, size), {1}));
  return Concatenate(items, 0);
}

struct RangeLikeAttrs {
  double start, step;
  int64_t repeat;
  std::string ctx;
  std::optional<int64_t> axis;

  void Declare(Schema& s) {
    s.Optional("start", start, "0", "The first value.");
    s.Optional("step", step, "1", "The distance between values.");
    s.Optional("repeat", repeat, "1", "How many times each value appears.").AtLeast(1);
    s.Optional("ctx", ctx, "",
               "As in MXNet, the result is on the data's device whatever this says.");
    s.Optional("axis", axis, "None",
               "The axis whose size the result, a vector, has. None gives the data's whole shape.");
  }
};

Value LowerRangeLike(OpBuilder& b, const RangeLikeAttrs& a, Values in) {
  const Dims shape = a.axis ? Dims{in[0].dim(*a.axis)} : in[0].shape();
  return Reshape(Progression(b, in[0].dtype(), Product(shape), a.start, a.step, a.repeat), shape);
}

struct IndexArrayAttrs {
  std::optional<Shape> axes;

  void Declare(Schema& s) {
    s.Optional("axes", axes, "None",
               "The axes whose coordinates are given, modulo their number. None means all.");
  }
};

Value LowerIndexArray(OpBuilder& b, const IndexArrayAttrs& a, Values in) {
  const size_t rank = in[0].rank();
  Dims shape = in[0].shape();
  shape.push_back(1);
  std::vector<Value> coordinates;
  for (size_t i = 0; i < (a.axes ? a.axes->size() : rank); ++i) {
    // MXNet wraps any axis around, and Sockeye relies on that.
    const int64_t period = std::max<int64_t>(std::ssize(in[0].shape()), 1);
    const size_t axis = a.axes ? NormalizeAxis((*a.axes)[i] % period, rank) : i;
    coordinates.push_back(Broadcast(AlongAxis(Iota(b, shape[axis]), axis, rank + 1), shape));
  }
  if (!coordinates.empty()) return Concatenate(coordinates, rank);
  shape.back() = 0;
  return Full(b, {DType::kInt64, shape}, 0);
}

const OperatorFamily kFamily([] {
  Define("shape_array", "The shape, as a vector of int64.")
      .Types(kGivesInt64)
      .Lower(
          [](OpBuilder& b, NoAttrs /*a*/, Values in) { return SizesAsVector(b, in[0].shape()); });

  Define("size_array", "The number of elements, as one int64.")
      .Shapes([](const NoAttrs& /*a*/, ShapeFacts& shapes) { shapes.SetOutput(0, Shape{1}); })
      .Types(kGivesInt64)
      .Lower([](OpBuilder& b, NoAttrs /*a*/, Values in) {
        return SizesAsVector(b, {Product(in[0].shape())});
      });

  Define<RangeLikeAttrs>("_contrib_arange_like",
                         "Evenly spaced values, as many as the data or one of its axes has.")
      .Lower(LowerRangeLike);

  Define<IndexArrayAttrs>("_contrib_index_array",
                          "The coordinates of each element, as int64 along a new last axis.")
      .Types(kGivesInt64)
      .Lower(LowerIndexArray);
});

}  // namespace
}  // namespace sennit
