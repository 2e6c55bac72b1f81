// The diagonals and triangles of square matrices.
#include <cmath>
#include <limits>

#include "ops/matrix_batch.h"
#include "prim/indexing.h"
#include "prim/reduce.h"

namespace sennit {
namespace {

struct DiagonalAttrs {
  int64_t offset;

  void Declare(Schema& s) {
    constexpr double kFarthest = std::numeric_limits<int32_t>::max();
    s.Optional("offset", offset, "0", "How far above the main diagonal; below it if negative.")
        .Within(-kFarthest, kFarthest);
  }
  int64_t distance() const { return std::abs(offset); }

  Dim Length(const Dim& side) const {
    const Dim length = side - distance();
    Require(offset == 0 || !length.IsBelow(1), "the offset {} lies outside a matrix of side {}",
            offset, side);
    return length;
  }
  // In a flattened matrix.
  Value Positions(Builder& b, const Dim& side) const {
    const Dim first = offset < 0 ? side * distance() : Dim(offset);
    return Iota(b, Length(side)) * SizeValue(b, DType::kInt64, side + 1) +
           SizeValue(b, DType::kInt64, first);
  }
  Dim SideFor(const Dim& count) const { return count + distance(); }
};

// A lower triangle is listed row by row, and an upper one column by column.
struct TriangleAttrs : DiagonalAttrs {
  bool lower;

  void Declare(Schema& s) {
    DiagonalAttrs::Declare(s);
    s.Optional(
        "lower", lower, "True",
        "Whether the triangle is the lower one. An offset other than 0 decides by its sign.");
  }

  Value Positions(Builder& b, const Dim& side) const {
    const Dim length = Length(side);
    // Line i begins with item i (i + 1) / 2.
    const Value item = Iota(b, length * (length + 1) / 2);
    const Value line =
        Cast((Call<fn::Sqrt>(Cast(item, DType::kFloat64) * 8 + 1) - 1) / 2, DType::kInt64);
    const Value along = item - line * (line + 1) / 2;
    const Value across = line + static_cast<double>(distance());
    const Value pitch = SizeValue(b, DType::kInt64, side);
    return (offset == 0 ? lower : offset < 0) ? across * pitch + along : along * pitch + across;
  }
  Dim SideFor(const Dim& count) const {
    const auto length = static_cast<int64_t>(std::sqrt(2 * static_cast<double>(count.value())));
    Require(length * (length + 1) / 2 == count.value(),
            "{} elements do not fill a triangle, as 1, 3, 6, 10 and so on do", count);
    return length + distance();
  }
};

// From a stack of square matrices to a stack of vectors.
Value Pick(Value squares, Value positions) {
  const Value flat = Reshape(squares, {squares.dim(0), squares.dim(1) * squares.dim(2), 1});
  return Reshape(Gather(flat, AlongAxis(positions, 1, 3)), {squares.dim(0), positions.dim(0)});
}

template <class Part>
Value LowerExtract(OpBuilder& b, const Part& part, Values in) {
  const Batch batch = Batch::OfSquares(in[0]);
  return batch.Unstack(Pick(batch.stack(), part.Positions(b, in[0].dim(-1))));
}

template <class Part>
Value LowerMake(OpBuilder& b, const Part& part, Values in) {
  const Batch batch = Batch::OfVectors(in[0]);
  const Value items = batch.stack();
  const Dim side = part.SideFor(items.dim(1));
  const Value flat = ScatterAdd(Reshape(items, {items.dim(0), items.dim(1), 1}),
                                AlongAxis(part.Positions(b, side), 1, 3), side * side);
  return batch.Unstack(Reshape(flat, {items.dim(0), side, side}));
}

Value LowerSumLogDiagonal(OpBuilder& b, const NoAttrs& /*a*/, Values in) {
  const Batch batch = Batch::OfSquares(in[0]);
  const Value diagonal = Pick(batch.floats(), DiagonalAttrs{0}.Positions(b, in[0].dim(-1)));
  return batch.Unstack(Reshape(Sum(Call<fn::Log>(diagonal), {1}), {diagonal.dim(0)}));
}

const OperatorFamily kFamily([] {
  Define<DiagonalAttrs>("_linalg_extractdiag", "A diagonal of each square matrix.")
      .Aliases({"linalg_extractdiag"})
      .Inputs({"A"})
      .Lower(LowerExtract<DiagonalAttrs>);

  Define<DiagonalAttrs>("_linalg_makediag",
                        "For each vector, a square matrix that has it as a diagonal among zeros.")
      .Aliases({"linalg_makediag"})
      .Inputs({"A"})
      .Lower(LowerMake<DiagonalAttrs>);

  Define<TriangleAttrs>("_linalg_extracttrian",
                        "A triangle of each square matrix, as a vector: a lower one row by row, "
                        "an upper one column by column.")
      .Aliases({"linalg_extracttrian"})
      .Inputs({"A"})
      .Lower(LowerExtract<TriangleAttrs>);

  Define<TriangleAttrs>("_linalg_maketrian",
                        "Puts back what extracttrian took, in square matrices of zeros.")
      .Aliases({"linalg_maketrian"})
      .Inputs({"A"})
      .Lower(LowerMake<TriangleAttrs>);

  Define("_linalg_sumlogdiag", "The sum of the logarithms of each square matrix's diagonal.")
      .Aliases({"linalg_sumlogdiag"})
      .Inputs({"A"})
      .Lower(LowerSumLogDiagonal);
});

}  // namespace
}  // namespace sennit
