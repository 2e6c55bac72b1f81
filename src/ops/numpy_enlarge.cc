// mx.np's operators that add elements to an array: insert, pad and resize.
#include "ops/indices.h"
#include "ops/numpy_axes.h"
#include "prim/check.h"
#include "prim/extend.h"
#include "prim/indexing.h"
#include "prim/reduce.h"
#include "prim/sort.h"

namespace sennit {
namespace {

struct InsertAttrs : PositionsAttrs {
  std::optional<double> val;

  void Declare(Schema& s) {
    s.Optional("val", val, "None", "A number to insert, in place of the input `values`.");
    PositionsAttrs::Declare(s);
  }

  bool TakesValues() const { return !val; }
};

// As int64, from 0 up to the size.
Value PlacesFrom(Value given, const Dim& size) {
  Require(given.rank() <= 1, "the positions must be a vector, not of shape {}", given.shape());
  const Value end = SizeValue(given.builder(), DType::kInt64, size);
  const Value whole = AsIndices(given);
  const Value places = whole + Call<fn::Less>(whole, 0) * end;
  const Value nearest = Clamp(places, 0, end);
  return Checked(
      nearest, Call<fn::Equal>(places, nearest),
      Error(fmt::format("a position is outside an axis of size {}", size), ErrorKind::kIndex));
}

// With sizes of 1 added in front, or dropped from there.
Value WithRank(Value x, size_t rank) {
  Dims shape = x.shape();
  while (shape.size() < rank) shape.insert_at(0, 1);
  while (shape.size() > rank && MayEqual(shape[0], 1)) shape.erase_at(0);
  Require(shape.size() == rank, "values of shape {} do not fit an array with {} axes", x.shape(),
          rank);
  return Reshape(x, shape);
}

Value LowerInsert(OpBuilder& b, const InsertAttrs& a, Values in) {
  const Value x = a.axis ? in[0] : Raveled(in[0]);
  const size_t axis = NormalizeAxis(a.axis.value_or(0), x.rank());
  const Dim& size = x.shape()[axis];
  Value values = WithRank(a.val ? Full(b, {x.dtype(), {}}, *a.val) : in[1], x.rank());
  const bool lists_positions = in.size() > (a.val ? 1 : 2);
  Require(lists_positions == a.TakesPositions(),
          "it needs either int_ind, or a slice with its step, or the input obj");
  Value places;
  if (lists_positions) {
    places = PlacesFrom(in.back(), size);
  } else {
    const Range range = a.Chosen(size.value(), 1);
    places = Iota(b, range.count) * SizeValue(b, DType::kInt64, range.step) +
             SizeValue(b, DType::kInt64, range.start);
  }
  if (a.int_ind || places.rank() == 0) {  // The values' first axis runs along the array's axis.
    Axes order = MovingLast({0}, x.rank());
    order.pop_back();
    order.insert_at(axis, 0);
    values = Transpose(values, order);
  }
  // A single position takes any number of values.
  Dims shape = x.shape();
  const int64_t count = Product(places.shape()).value();
  shape[axis] = count == 1 ? values.shape()[axis] : count;
  const Dim& added = shape[axis];
  places = AlongAxis(Broadcast(Raveled(places), {added}), 1, 3);

  // Each element moves up by the number of new ones before it.
  const Value order = SortOrder(places, added, true);
  const Value sorted = Gather(places, order, Indices::kInRange);
  const Value ranks = AlongAxis(Iota(b, added), 1, 3);
  const Value old = AlongAxis(Iota(b, size), 1, 3);
  const Value targets = Concatenate({{old + CountUpTo(Raveled(sorted), old),
                                      Scatter(places, order, sorted + ranks, Indices::kInRange)}},
                                    1);
  const Value whole = Concatenate({{x, Broadcast(Cast(values, x.dtype()), shape)}}, axis);
  const Value sources =
      Scatter(targets, targets, AlongAxis(Iota(b, size + added), 1, 3), Indices::kInRange);
  return Reshape(Gather(AroundAxis(whole, axis), sources, Indices::kInRange), whole.shape());
}

void DefineInsert(const char* kind, const char* where, std::vector<InputSpec> more = {}) {
  more.insert(more.begin(), {"arr", When(&InsertAttrs::TakesValues, "values")});
  Define<InsertAttrs>(fmt::format("_npi_insert_{}", kind),
                      fmt::format("The array, with values inserted before {}.", where))
      .Inputs(std::move(more))
      .Types(kLikeFirstInput)
      .Lower(LowerInsert);
}

struct PadAttrs {
  std::string pad_width, mode, reflect_type;
  double constant_value;

  void Declare(Schema& s) {
    s.Required("pad_width", pad_width,
               "How much to add before and after each axis, as pairs. One pair serves all axes.");
    s.Optional("mode", mode, "constant", "What is added, as in NumPy.")
        .OneOf({"constant", "edge", "maximum", "minimum", "reflect", "symmetric", "wrap"});
    s.Optional("constant_value", constant_value, "0", "The constant.");
    s.Optional("reflect_type", reflect_type, "even", "The kind of mirror image.").OneOf({"even"});
  }

  // The numbers in the pairs.
  Shape Widths() const {
    std::string list;
    for (const char c : pad_width) {
      const bool is_separator = c == '(' || c == ')' || c == '[' || c == ']' || c == ',';
      if (is_separator && !list.empty() && list.back() != ',') list += ',';
      if (!is_separator && c != ' ') list += c;
    }
    return About("pad_width", [&] { return ParseTuple("(" + list + ")"); });
  }

  Border BorderKind() const {
    if (mode == "constant") return Border::kConstant;
    if (mode == "edge") return Border::kEdge;
    if (mode == "wrap") return Border::kWrap;
    return mode == "reflect" ? Border::kMirrorPastEdge : Border::kMirror;
  }
};

Value LowerPad(OpBuilder& /*b*/, const PadAttrs& a, Values in) {
  Value x = in[0];
  const Shape widths = a.Widths();
  Require((widths.size() == 2 || widths.size() == 2 * x.rank()) &&
              std::ranges::all_of(widths, [](int64_t width) { return width >= 0; }),
          "pad_width={} must be one pair of counts, or one for each of {} axes",
          Excerpt(a.pad_width), x.rank());
  Shape before, after;
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    before.push_back(widths[2 * axis % widths.size()]);
    after.push_back(widths[(2 * axis + 1) % widths.size()]);
  }
  if (a.mode != "maximum" && a.mode != "minimum")
    return x.rank() == 0 ? x : Extend(x, before, after, a.BorderKind(), a.constant_value);
  const auto extreme = a.mode == "maximum" ? ReduceMax : ReduceMin;
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    if (before[axis] == 0 && after[axis] == 0) continue;
    Require(!x.shape()[axis].Is(0), "an empty axis has no {} to pad with", a.mode);
    const auto margin = [&](int64_t width) {
      Dims shape = x.shape();
      shape[axis] = width;
      return Broadcast(extreme(x, {axis}), shape);
    };
    x = Concatenate({{margin(before[axis]), x, margin(after[axis])}}, axis);
  }
  return x;
}

struct ResizeAttrs {
  Shape new_shape;

  void Declare(Schema& s) {
    s.Required("new_shape", new_shape, "The shape of the result.").AtLeast(0);
  }
};

Value LowerResize(OpBuilder& b, const ResizeAttrs& a, Values in) {
  const Value x = Raveled(in[0]);
  const Dims shape = ToDims(a.new_shape);
  const int64_t size = x.dim(0).value();
  if (size == 0) return Full(b, {x.dtype(), shape}, 0);
  const int64_t count = Product(shape).value();
  return Reshape(
      count <= size ? Slice(x, {{0, count}}) : Extend(x, {0}, {count - size}, Border::kWrap),
      shape);
}

const OperatorFamily kFamily([] {
  DefineInsert("scalar", "one position");
  DefineInsert("slice", "the positions of a slice");
  DefineInsert("tensor", "the positions that `obj` lists", {"obj"});
  Define<PadAttrs>("_npi_pad", "Extends an array at both ends of its axes.").Lower(LowerPad);
  Define<ResizeAttrs>("_npi_resize",
                      "The elements, repeated until they fill a shape; zeros if there are none.")
      .Lower(LowerResize);
});

}  // namespace
}  // namespace sennit
