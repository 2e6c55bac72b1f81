// Operators that address elements by several coordinates, or write through indices.
#include "ops/define.h"
#include "ops/indices.h"
#include "ops/positions.h"
#include "prim/indexing.h"
#include "prim/map.h"
#include "prim/markers.h"
#include "prim/movement.h"
#include "prim/split.h"

namespace sennit {
namespace {

// What an array of coordinates selects. Its first axis runs over the leading axes of the shape.
class Addressing {
 public:
  Addressing(const Dims& shape, Value coordinates) : whole_(shape) {
    Require(coordinates.rank() > 1, "the indices need at least two axes, but have the shape {}",
            coordinates.shape());
    const auto depth = static_cast<size_t>(coordinates.dim(0).value());
    Require(depth > 0 && depth <= shape.size(), "cannot index {} axes of the shape {}", depth,
            shape);
    const Dims indexed(shape.begin(), shape.begin() + depth);
    selected_ = {coordinates.shape().begin() + 1, coordinates.shape().end()};
    const Value columns = Reshape(AsIndices(coordinates), {coordinates.dim(0), Product(selected_)});
    positions_ = AlongAxis(FlatPositions(columns, indexed), 1, 3);
    selected_.append(shape.begin() + depth, shape.end());
    rows_ = {1, Product(indexed), Product(std::span(shape).subspan(depth))};
  }

  Value Read(Value x) const {
    return Reshape(Gather(Reshape(x, rows_), positions_, Indices::kInRange), selected_);
  }

  Value Write(Value x, Value updates) const {
    const Value rows = RowsOf(updates);
    return Reshape(Scatter(Reshape(x, rows_), positions_, rows, Indices::kInRange), whole_);
  }

  Value Add(Value x, Value updates) const {
    const Value sums = ScatterAdd(Widen(RowsOf(updates)), positions_, rows_[1], Indices::kInRange);
    return Cast(Widen(x) + Reshape(sums, whole_), x.dtype());
  }

 private:
  Value RowsOf(Value updates) const {
    Require(MayEqual(updates.shape(), selected_),
            "the values have the shape {}, but the indices select {}", updates.shape(), selected_);
    return Reshape(updates, {1, positions_.dim(1), rows_[2]});
  }

  Dims whole_;
  Dims selected_;
  Dims rows_;
  Value positions_;
};

struct ScatterAttrs {
  Shape shape;

  void Declare(Schema& s) { s.Required("shape", shape, "The shape of the result.").AtLeast(0); }
};

Value LowerScatter(OpBuilder& b, const ScatterAttrs& a, Values in) {
  const Dims shape = ToDims(a.shape);
  return Addressing(shape, in[1]).Write(Full(b, {in[0].dtype(), shape}, 0), in[0]);
}

Addressing RowsAt(Value x, Value indices) {
  Require(x.rank() > 0 && indices.rank() == 1,
          "cannot index the shape {} with indices of shape {}, which must be a vector", x.shape(),
          indices.shape());
  return {x.shape(), AlongAxis(indices, 1, 2)};
}

void InferRowTypes(const NoAttrs& /*a*/, TypeFacts& types) {
  types.SetInput(0, types.input(2));
  types.Tie(0, 0);
  types.SetInput(2, types.input(0));
}

// 1 where an element of a matrix lies in the column that `columns` gives for its row.
Value MarkColumns(Value matrix, Value columns) {
  Require(matrix.rank() == 2 && MayEqual(columns.shape(), Dims{matrix.dim(0)}),
          "a matrix and one index for each row are needed, not the shapes {} and {}",
          matrix.shape(), columns.shape());
  const Value wanted = Reshape(AsIndices(columns), {matrix.dim(0), 1});
  return Cast(Call<fn::Equal>(wanted, Iota(matrix.builder(), matrix.dim(1))), matrix.dtype());
}

Value LowerFillElement(OpBuilder& /*b*/, NoAttrs /*a*/, Values in) {
  const Value marks = MarkColumns(in[0], in[2]);
  Require(MayEqual(in[1].shape(), in[2].shape()), "there are values of shape {} for {} rows",
          in[1].shape(), in[0].dim(0));
  return Call<fn::Select>(marks, AlongAxis(in[1], 0, 2), in[0]);
}

constexpr int64_t kMostPositions = int64_t{1} << 53;

struct RavelAttrs {
  Shape shape;

  void Declare(Schema& s) {
    s.Optional("shape", shape, "None",
               "The shape of the indexed array. Its first size does not matter, and may be -1.")
        .AtLeast(-1);
  }

  // The strides, which are all that matters of the shape.
  Shape Strides() const {
    Require(!shape.empty(), "the attribute shape is required");
    Shape strides(shape.size(), 1);
    for (size_t axis = shape.size() - 1; axis > 0; --axis) {
      Require(shape[axis] > 0, "the sizes of the shape {} must be positive", shape);
      strides[axis - 1] = CheckedMul(strides[axis], shape[axis]);
    }
    Require(strides[0] <= kMostPositions, "the shape {} is too large", shape);
    return strides;
  }
};

Value LowerRavel(OpBuilder& b, const RavelAttrs& a, Values in) {
  const Shape strides = a.Strides();
  Require(in[0].rank() == 2 && MayEqual(in[0].dim(0), std::ssize(strides)),
          "the data has the shape {}, but needs a row for each axis of {}", in[0].shape(), a.shape);
  const std::vector<Value> rows = Split(AsIndices(in[0]), 0, Dims(strides.size(), 1));
  Value flat = rows.back();
  for (size_t axis = 0; axis + 1 < rows.size(); ++axis)
    flat = flat + rows[axis] * SizeValue(b, DType::kInt64, strides[axis]);
  const int64_t most_rows = kMostPositions / strides[0];
  const int64_t count = strides[0] * (a.shape[0] > 0 ? std::min(a.shape[0], most_rows) : most_rows);
  return StopGradient(PositionsAs(in[0].dtype(), Reshape(flat, {in[0].dim(1)}), count));
}

Value LowerUnravel(OpBuilder& b, const RavelAttrs& a, Values in) {
  Dims shape = in[0].shape();
  shape.insert_at(0, 1);
  Value rest = Reshape(AsIndices(in[0]), shape);
  std::vector<Value> rows;
  for (const int64_t size : a.Strides()) {
    const Value stride = SizeValue(b, DType::kInt64, size);
    rows.push_back(rest / stride);
    rest = rest - rows.back() * stride;
  }
  return StopGradient(Cast(Concatenate(rows, 0), in[0].dtype()));
}

const OperatorFamily kFamily([] {
  Define("gather_nd",
         "The parts of the data at some coordinates. indices[i] holds those for axis i; a "
         "negative one counts from the end.")
      .Inputs({"data", "indices"})
      .Types(kLikeFirstInput)
      .Lower([](OpBuilder& /*b*/, NoAttrs /*a*/, Values in) {
        return Addressing(in[0].shape(), in[1]).Read(in[0]);
      });

  Define<ScatterAttrs>("scatter_nd",
                       "Zeros, with the data in the places that gather_nd would read. Where "
                       "indices repeat, the last value stays.")
      .Inputs({"data", "indices"})
      .Shapes([](const ScatterAttrs& a, ShapeFacts& shapes) { shapes.SetOutput(0, a.shape); })
      .Types(kLikeFirstInput)
      .Lower(LowerScatter);

  Define<ScatterAttrs>("_scatter_set_nd", "As scatter_nd of rhs, but into lhs instead of zeros.")
      .Inputs({"lhs", "rhs", "indices"})
      .Shapes([](const ScatterAttrs& a, ShapeFacts& shapes) {
        shapes.SetInput(0, a.shape);
        shapes.Tie(0, 0);
      })
      .Types([](const ScatterAttrs& /*a*/, TypeFacts& types) { types.Tie(0, 1); })
      .Lower([](OpBuilder& /*b*/, const ScatterAttrs& /*a*/, Values in) {
        return Addressing(in[0].shape(), in[2]).Write(in[0], in[1]);
      });

  Define("_contrib_index_copy", "old_tensor, with the rows of new_tensor at the indices.")
      .Inputs({"old_tensor", "index_vector", "new_tensor"})
      .Shapes(kLikeFirstInput)
      .Types(InferRowTypes)
      .Lower([](OpBuilder& /*b*/, NoAttrs /*a*/, Values in) {
        return RowsAt(in[0], in[1]).Write(in[0], in[2]);
      });

  Define("_index_add", "The data, with each of the rows added at its index. MXNet lacks it.")
      .Inputs({"data", "indices", "rows"})
      .Shapes(kLikeFirstInput)
      .Types(InferRowTypes)
      .Lower([](OpBuilder& /*b*/, NoAttrs /*a*/, Values in) {
        return RowsAt(in[0], in[1]).Add(in[0], in[2]);
      });

  Define("fill_element_0index",
         "The matrix lhs, with mhs[i] in row i at the column rhs[i], if there is such a column.")
      .Inputs({"lhs", "mhs", "rhs"})
      .Types([](const NoAttrs& /*a*/, TypeFacts& types) { types.Tie(0, 1); })
      .Lower(LowerFillElement);

  Define("_onehot_encode", "A matrix like rhs, with 1 in row i at the column lhs[i], and else 0.")
      .Inputs({"lhs", "rhs"})
      .Types([](const NoAttrs& /*a*/, TypeFacts& types) { types.Tie(1, 1); })
      .Lower([](OpBuilder& /*b*/, NoAttrs /*a*/, Values in) { return MarkColumns(in[1], in[0]); });

  Define<RavelAttrs>("_ravel_multi_index",
                     "The position in a flattened array of each column of coordinates.")
      .Aliases({"ravel_multi_index"})
      .Lower(LowerRavel);

  Define<RavelAttrs>("_unravel_index",
                     "The coordinates, along a new first axis, of positions in a flattened array.")
      .Aliases({"unravel_index"})
      .Lower(LowerUnravel);
});

}  // namespace
}  // namespace sennit
