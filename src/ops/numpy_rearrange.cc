// mx.np's operators that reorder elements, or keep a diagonal or a triangle of them.
#include <limits>

#include "ops/layers.h"
#include "ops/numpy_axes.h"
#include "prim/contract.h"
#include "prim/indexing.h"
#include "prim/reduce.h"

namespace sennit {
namespace {

Value Flip(Value x, const Axes& axes) {
  Ranges ranges = WholeOf(x.shape());
  for (const size_t axis : axes) ranges[axis] = {Max(x.shape()[axis] - 1, 0), x.shape()[axis], -1};
  return axes.empty() ? x : Slice(x, ranges);
}

struct FlipAttrs {
  std::optional<Shape> axis;

  void Declare(Schema& s) { s.Required("axis", axis, "The axes to reverse. None means all."); }
};

struct RollAttrs {
  std::optional<Shape> shift, axis;

  void Declare(Schema& s) {
    s.Optional("shift", shift, "None", "How far the elements move along each axis, or along all.");
    s.Optional("axis", axis, "None", "The axes. None moves them along the flattened array.");
  }
};

Value LowerRoll(OpBuilder& /*b*/, const RollAttrs& a, Values in) {
  const Shape shifts = a.shift.value_or(Shape{0});
  const Shape axes = a.axis.value_or(Shape{0});
  Require(shifts.size() == axes.size() || shifts.size() == 1 || axes.size() == 1,
          "the shifts {} do not match the axes {}", shifts, axes);
  Value x = a.axis ? in[0] : Raveled(in[0]);
  for (size_t i = 0; i < (axes.size() == 1 ? shifts.size() : axes.size()); ++i) {
    const size_t axis = NormalizeAxis(axes[i % axes.size()], x.rank());
    const int64_t size = x.shape()[axis].value();
    const int64_t moved = size == 0 ? 0 : (shifts[i % shifts.size()] % size + size) % size;
    if (moved == 0) continue;
    x = Concatenate(
        {{SectionOf(x, axis, {size - moved, moved}), SectionOf(x, axis, {0, size - moved})}}, axis);
  }
  return Reshape(x, in[0].shape());
}

struct TurnAttrs {
  int64_t k;
  std::optional<Shape> axes;

  void Declare(Schema& s) {
    s.Optional("k", k, "1", "The number of quarter turns.");
    s.Optional("axes", axes, "None", "They go from the first of these two towards the second.");
  }
};

Value LowerTurn(OpBuilder& /*b*/, const TurnAttrs& a, Values in) {
  const Axes plane = NormalizeAxes(a.axes.value_or(Shape{0, 1}), in[0].rank());
  Require(plane.size() == 2, "a turn needs two axes, not {}", plane);
  const int64_t turns = (a.k % 4 + 4) % 4;
  if (turns % 2 == 0) return turns == 0 ? in[0] : Flip(in[0], plane);
  return Transpose(Flip(in[0], {plane[turns == 1 ? 1 : 0]}),
                   Exchange(plane[0], plane[1], in[0].rank()));
}

struct MoveAttrs {
  Shape source, destination;

  void Declare(Schema& s) {
    s.Required("source", source, "The axes to move.");
    s.Required("destination", destination, "Their positions in the result.");
  }
};

Value LowerMove(OpBuilder& /*b*/, const MoveAttrs& a, Values in) {
  Require(a.source.size() == a.destination.size(),
          "the source {} and the destination {} differ in length", a.source, a.destination);
  const size_t rank = in[0].rank();
  return Transpose(in[0], Permute(MovingLast(NormalizeAxes(a.source, rank), rank),
                                  Inverse(MovingLast(NormalizeAxes(a.destination, rank), rank))));
}

constexpr auto kOffsetDoc = "How far the diagonal lies above the main one; below it if negative.";

struct OffsetAttrs {
  int64_t k;

  void Declare(Schema& s) {
    constexpr double kFarthest = std::numeric_limits<int32_t>::max();
    s.Optional("k", k, "0", kOffsetDoc).Within(-kFarthest, kFarthest);
  }
};

Value LowerDiagonalMatrix(OpBuilder& b, const OffsetAttrs& a, Values in) {
  const Value x = Raveled(in[0]);
  const Dim side = x.dim(0) + std::abs(a.k);
  const Dim first = x.dim(0).Is(0) ? 0 : (a.k < 0 ? side * -a.k : a.k);
  const Value zeros = Full(b, {x.dtype(), {side * side}}, 0);
  return Reshape(ReplaceSlice(zeros, {{first, x.dim(0), side.value() + 1}}, x), {side, side});
}

Value LowerDiag(OpBuilder& b, const OffsetAttrs& a, Values in) {
  Require(in[0].rank() == 1 || in[0].rank() == 2, "it takes a vector or a matrix, not the shape {}",
          in[0].shape());
  return in[0].rank() == 1 ? LowerDiagonalMatrix(b, a, in) : DiagonalOf(in[0], 0, 1, a.k);
}

struct DiagonalAttrs {
  int64_t offset, axis1, axis2;

  void Declare(Schema& s) {
    s.Optional("offset", offset, "0", kOffsetDoc);
    s.Optional("axis1", axis1, "0", "The axis that counts the rows.");
    s.Optional("axis2", axis2, "1", "The axis that counts the columns.");
  }

  Value Of(Value x) const {
    return DiagonalOf(x, NormalizeAxis(axis1, x.rank()), NormalizeAxis(axis2, x.rank()), offset);
  }
};

// Booleans are counted.
DType TraceType(DType dtype) { return dtype == DType::kBool ? DType::kInt64 : dtype; }

Value LowerTrace(OpBuilder& /*b*/, const DiagonalAttrs& a, Values in) {
  const Value diagonals = Cast(a.Of(in[0]), TraceType(in[0].dtype()));
  const Axes last{diagonals.rank() - 1};
  return Reshape(Sum(diagonals, last), WithoutAxes(diagonals.shape(), last));
}

void DefineTriangle(const char* name, bool is_lower) {
  Define<OffsetAttrs>(name, fmt::format("Each matrix, with zeros {} a diagonal. A vector stands "
                                        "for the square that has it as every row.",
                                        is_lower ? "above" : "below"))
      .Lower([is_lower](OpBuilder& b, const OffsetAttrs& a, Values in) {
        const Value x = in[0];
        const Value columns = Iota(b, x.dim(-1));
        const Value edge =
            AlongAxis(Iota(b, x.dim(x.rank() > 1 ? -2 : -1)), 0, 2) + static_cast<double>(a.k);
        const Value kept =
            is_lower ? Call<fn::LessEqual>(columns, edge) : Call<fn::LessEqual>(edge, columns);
        return Call<fn::Select>(Cast(kept, x.dtype()), x, 0);
      });
}

Value LowerDiagonalIndices(OpBuilder& b, NoAttrs /*a*/, Values in) {
  const Dims& shape = in[0].shape();
  Require(shape.size() >= 2 && MayEqual(shape, Dims(shape.size(), shape[0])),
          "it needs at least two axes, all of one size, not the shape {}", shape);
  return Broadcast(Iota(b, shape[0]), {std::ssize(shape), shape[0]});
}

const OperatorFamily kFamily([] {
  Define<FlipAttrs>("_npi_flip", "Reverses the order of the elements along some axes.")
      .Shapes(kAllAlike)
      .Lower([](OpBuilder& /*b*/, const FlipAttrs& a, Values in) {
        return Flip(in[0], AxesOrAll(a.axis, in[0].rank()));
      });
  Define<RollAttrs>("_np_roll", "Moves the elements up; those that leave come in at the start.")
      .Shapes(kAllAlike)
      .Lower(LowerRoll);
  Define<TurnAttrs>("_npi_rot90", "Turns the array in the plane of two axes.").Lower(LowerTurn);
  Define<MoveAttrs>("_np_moveaxis", "Moves some axes. The others keep their order.")
      .Inputs({"a"})
      .Lower(LowerMove);

  Define<OffsetAttrs>("_np_diag", "A diagonal of a matrix, or the square with a vector as one.")
      .Lower(LowerDiag);
  Define<OffsetAttrs>("_np_diagflat", "The square that has all the elements as a diagonal.")
      .Lower(LowerDiagonalMatrix);
  Define<DiagonalAttrs>("_np_diagonal", "A diagonal in the plane of two axes, as the last axis.")
      .Lower([](OpBuilder& /*b*/, const DiagonalAttrs& a, Values in) { return a.Of(in[0]); });
  Define<DiagonalAttrs>("_np_trace", "The sum of a diagonal in the plane of two axes.")
      .Types([](const DiagonalAttrs& /*a*/, TypeFacts& types) {
        InferFromCommonType(types, TraceType);
      })
      .Lower(LowerTrace);
  DefineTriangle("_npi_tril", true);
  DefineTriangle("_npi_triu", false);
  Define("_npi_diag_indices_from", "For each axis, the positions of the main diagonal along it.")
      .Types(kAlways<DType::kInt64>)
      .Lower(LowerDiagonalIndices);
});

}  // namespace
}  // namespace sennit
