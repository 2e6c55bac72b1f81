#include "ops/box_geometry.h"

#include "prim/map.h"
#include "prim/movement.h"

namespace sennit {
namespace {

Value FirstPair(Value boxes) { return Fields(boxes, 0, 2); }
Value SecondPair(Value boxes) { return Fields(boxes, 2, 2); }

}  // namespace

void RequireShape(std::string_view name, Value x, const Dims& shape, std::string_view layout) {
  Require(x.rank() == shape.size() && MayEqual(x.shape(), shape),
          "{} has the shape {}, not {}, which is {}", name, x.shape(), layout, shape);
}

Value Fields(Value x, int64_t first, int64_t count) {
  Ranges ranges = WholeOf(x.shape());
  ranges.back() = {first, count};
  return Slice(x, ranges);
}

Value JoinFields(std::initializer_list<Value> parts) {
  return Concatenate(parts, parts.begin()->rank() - 1);
}

Value ConstantFields(Builder& b, DType dtype, std::span<const double> numbers) {
  std::vector<Value> parts;
  for (const double number : numbers) parts.push_back(Full(b, {dtype, {1}}, number));
  return Concatenate(parts, 0);
}

Value ToCorners(Value centers) {
  const Value half = SecondPair(centers) * 0.5;
  return JoinFields({FirstPair(centers) - half, FirstPair(centers) + half});
}

Value ToCenters(Value corners) {
  const Value size = SecondPair(corners) - FirstPair(corners);
  return JoinFields({FirstPair(corners) + size * 0.5, size});
}

Value Overlaps(Value a, Value b) {
  const auto shared_length = [&](int64_t axis) {
    return Call<fn::Relu>(Call<fn::Minimum>(Fields(a, axis + 2), Fields(b, axis + 2)) -
                          Call<fn::Maximum>(Fields(a, axis), Fields(b, axis)));
  };
  const auto area = [](Value x) {
    return (Fields(x, 2) - Fields(x, 0)) * (Fields(x, 3) - Fields(x, 1));
  };
  const Value shared = shared_length(0) * shared_length(1);
  return Call<fn::Select>(shared, shared / (area(a) + area(b) - shared), 0);
}

Value OffsetsTo(Value boxes, Value anchors) {
  const Value centers = ToCenters(boxes);
  return JoinFields({(FirstPair(centers) - FirstPair(anchors)) / SecondPair(anchors),
                     Call<fn::Log>(SecondPair(centers) / SecondPair(anchors))});
}

Value BoxesAt(Value offsets, Value anchors) {
  return ToCorners(JoinFields({FirstPair(anchors) + FirstPair(offsets) * SecondPair(anchors),
                               Call<fn::Exp>(SecondPair(offsets)) * SecondPair(anchors)}));
}

}  // namespace sennit
