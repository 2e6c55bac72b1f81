// The operators of mx.np.linalg. Its inverse and determinants are those of mx.nd.linalg.
#include <cmath>

#include "ops/euclidean_norm.h"
#include "ops/layers.h"
#include "ops/matrix_batch.h"
#include "ops/numpy_axes.h"
#include "prim/factorize.h"
#include "prim/markers.h"
#include "prim/matmul.h"
#include "prim/reduce.h"
#include "prim/spectra.h"

namespace sennit {
namespace {

// Integers become float64 here, as in NumPy.
DType SolvingType(DType dtype) { return IsFloat(dtype) ? dtype : DType::kFloat64; }
Value InSolvingType(Value x) { return Cast(x, SolvingType(x.dtype())); }

constexpr auto kSolvingType = [](const auto& /*attrs*/, TypeFacts& types) {
  InferFromCommonType(types, SolvingType);
};
constexpr auto kSolvingTypeOfFirst = [](const auto& /*attrs*/, TypeFacts& types) {
  if (const PartialType& dtype = types.input(0)) types.SetOutput(0, SolvingType(*dtype));
};

Batch Squares(Value x) { return Batch::OfSquares(InSolvingType(x)); }

// Of two stacks. One step of refinement gives the accuracy of an elimination.
Value Solve(Value matrices, Value sides) {
  const Value inverses = Invert(matrices);
  const Value guess = MatMul(inverses, sides);
  return guess + MatMul(inverses, sides - MatMul(matrices, guess));
}

Value LowerSolve(OpBuilder& /*b*/, NoAttrs /*a*/, Values in) {
  const std::vector<Value> x = InCommonType(in);
  const Batch squares = Squares(x[0]);
  const Dim& side = x[0].dim(-1);
  const bool has_vectors = x[1].rank() == 1 || x[1].rank() + 1 == x[0].rank();
  const Batch given =
      Batch::OfMatrices(has_vectors ? Reshape(x[1], Joined(x[1].shape(), {{1}})) : x[1]);
  Require(MayEqual(given.stack().dim(1), side), "sides of shape {} do not fit matrices of shape {}",
          x[1].shape(), x[0].shape());
  const Dims batch = BroadcastShapes(squares.shape(), given.shape());
  const auto spread = [&](const Batch& part) {
    const Dims item{side, part.stack().dim(2)};
    const Value own = Reshape(InSolvingType(part.stack()), Joined(part.shape(), item));
    return Batch::OfMatrices(Broadcast(own, Joined(batch, item)));
  };
  const Batch sides = spread(given);
  const Value solution = sides.Unstack(Solve(spread(squares).floats(), sides.floats()));
  return has_vectors ? Reshape(solution, Joined(batch, {{side}})) : solution;
}

// As a stack of one matrix, whose rows are counted by the first axes.
Value AsSquare(Value x, size_t row_axes) {
  const std::span<const Dim> shape = x.shape();
  const Dim side = Product(shape.first(row_axes));
  Require(MayEqual(side, Product(shape.subspan(row_axes))),
          "the first {} axes of the shape {} must hold as many elements as the others", row_axes,
          x.shape());
  return Widen(Reshape(InSolvingType(x), {1, side, side}));
}

struct TensorInverseAttrs {
  int64_t ind;

  void Declare(Schema& s) {
    s.Optional("ind", ind, "2", "How many of the first axes count the rows.").AtLeast(1);
  }
};

Value LowerTensorInverse(OpBuilder& /*b*/, const TensorInverseAttrs& a, Values in) {
  const std::span<const Dim> shape = in[0].shape();
  const size_t row_axes = std::min<uint64_t>(a.ind, shape.size());
  const Value inverse = Cast(Invert(AsSquare(in[0], row_axes)), SolvingType(in[0].dtype()));
  return Reshape(inverse, Joined(Joined({}, shape.subspan(row_axes)), shape.first(row_axes)));
}

struct TensorSolveAttrs {
  Shape a_axes;

  void Declare(Schema& s) {
    s.Optional("a_axes", a_axes, "()", "Axes of a that are first moved to the end.");
  }
};

Value LowerTensorSolve(OpBuilder& /*b*/, const TensorSolveAttrs& a, Values in) {
  const std::vector<Value> x = InCommonType(in);
  const size_t rank = x[0].rank();
  const Value moved = Transpose(x[0], MovingLast(NormalizeAxes(a.a_axes, rank), rank));
  // NumPy gives the result a.shape[b.ndim - a.ndim:], whatever the sign of that position.
  const size_t row_axes = std::min(x[1].rank() < rank ? x[1].rank() : x[1].rank() - rank, rank);
  const Dims shape(moved.shape().begin() + row_axes, moved.shape().end());
  const Value square = AsSquare(moved, row_axes);
  Require(MayEqual(Product(x[1].shape()), square.dim(1)), "b has the shape {}, but a has {} rows",
          x[1].shape(), square.dim(1));
  const Value solution = Solve(square, Cast(AlongAxis(x[1], 1, 3), square.dtype()));
  return Reshape(Cast(solution, SolvingType(x[0].dtype())), shape);
}

// The symmetric matrices that have x's lower triangles.
Value Mirrored(Value x) {
  const Value lower = LowerTriangle(x);
  return lower + TransposeEach(Call<fn::Select>(IdentityLike(x), 0, lower));
}

struct TriangleAttrs {
  std::string triangle;

  void Declare(Schema& s) {
    s.Optional("UPLO", triangle, "L", "Whether the lower triangle is read, or the upper one.")
        .OneOf({"L", "U"});
  }
};

std::vector<Value> LowerSymmetricEigen(OpBuilder& /*b*/, const TriangleAttrs& a, Values in) {
  const Batch batch = Squares(in[0]);
  const Value x = batch.floats();
  const std::vector<Value> parts = SymmetricEigen(a.triangle == "L" ? x : TransposeEach(x));
  return {batch.Unstack(parts[1]), batch.Unstack(TransposeEach(parts[0]))};
}

std::vector<Value> LowerEigen(OpBuilder& /*b*/, NoAttrs /*a*/, Values in) {
  const Batch batch = Squares(in[0]);
  const EigenParts parts = EigenPartsOf(batch.floats());
  return {batch.Unstack(parts.values), batch.Unstack(parts.vectors)};
}

std::vector<Value> LowerSingular(OpBuilder& /*b*/, NoAttrs /*a*/, Values in) {
  const Batch batch = Batch::OfMatrices(InSolvingType(in[0]));
  const SingularParts parts = SingularPartsOf(batch.floats());
  return {batch.Unstack(parts.left), batch.Unstack(parts.values), batch.Unstack(parts.right)};
}

struct PseudoInverseAttrs {
  bool hermitian;

  void Declare(Schema& s) {
    s.Optional("hermitian", hermitian, "False",
               "Whether the matrices are symmetric, so that only the lower triangle is read.");
  }
};

struct CutoffAttrs : PseudoInverseAttrs {
  Scalar rcond;

  void Declare(Schema& s) {
    s.Optional("rcond", rcond, "1e-15", "Values up to this share of the largest count as 0.");
    PseudoInverseAttrs::Declare(s);
  }
};

// Golub and Pereyra (1973). Unlike the way through the factors, it holds where values repeat.
Value PseudoInverseGradient(Value of_inverse, Value inverse, Values matrices) {
  const Value x = matrices[0];
  const Value turned = TransposeEach(of_inverse);
  const Value right = MatMul(MatMul(turned, inverse), inverse, {.b = true});
  const Value left = MatMul(inverse, MatMul(inverse, turned), {.a = true});
  return right - MatMul(x, MatMul(inverse, right)) + left - MatMul(MatMul(left, inverse), x) -
         MatMul(MatMul(inverse, of_inverse, {.a = true}), inverse, {.b = true});
}

Value PseudoInverse(Value matrices, Value cutoffs, const PseudoInverseAttrs& a) {
  const Value floats = InSolvingType(matrices);
  const Batch batch = a.hermitian ? Batch::OfSquares(floats) : Batch::OfMatrices(floats);
  const Value x = a.hermitian ? Mirrored(batch.floats()) : batch.floats();
  const auto [left, values, right] = SingularPartsOf(x);
  const Value share = Broadcast(Cast(StopGradient(cutoffs), x.dtype()), batch.shape());
  const Value largest = SectionOf(values, 1, {0, Min(values.dim(1), 1)});
  const Value kept = values * Call<fn::Less>(AlongAxis(share, 0, 2) * largest, values);
  const Value inverse =
      MatMul(right, left * AsRows(ReciprocalOrZero(kept)), {.a = true, .b = true});
  return batch.Unstack(WithGradient(inverse, x, {&x, 1}, "pseudo-inverse", PseudoInverseGradient));
}

struct NormAttrs {
  // The values of `flag` that do not leave the choice to `ord`.
  static constexpr int64_t kFlattened = -2, kEuclidean = 1, kNuclear = 2;

  double ord;
  std::optional<Shape> axis;
  bool keepdims;
  int64_t flag;

  void Declare(Schema& s) {
    s.Optional("ord", ord, "2", "The order of the norm.");
    s.Optional("axis", axis, "None",
               "One axis for vectors, or two for matrices. None means the last two.");
    s.Optional("keepdims", keepdims, "False", "Whether those axes stay, with a size of 1.");
    s.Optional("flag", flag, "-1",
               "-2 for the Euclidean norm over all axes, 1 for that over the given ones, 2 for the "
               "sum of the singular values, and otherwise that of the order.")
        .Within(kFlattened, kNuclear);
  }
};

// The norm of zeros has a gradient of 0.
Value VectorNorm(Value x, const Axes& axes, double order) {
  const Value magnitudes = Call<fn::Abs>(x);
  if (order == 0) return Sum(IsNonzero(x), axes);
  if (order == 1) return Sum(magnitudes, axes);
  if (std::isinf(order)) return (order > 0 ? ReduceMax : ReduceMin)(magnitudes, axes);
  if (order == 2) {
    return WithGradient(EuclideanNorm(x, axes), x, {&x, 1}, "norm or zero",
                        [](Value dy, Value y, Values extras) {
                          return dy * (extras[0] / Call<fn::Select>(y, y, 1));
                        });
  }
  const Value sum = Sum(Call<fn::Power>(magnitudes, order), axes);
  if (order < 0) return Call<fn::Power>(sum, 1 / order);
  return Call<fn::Select>(sum, Call<fn::Power>(Call<fn::Select>(sum, sum, 1), 1 / order), 0);
}

Value MatrixNorm(Value x, const Axes& axes, const NormAttrs& a) {
  const auto extreme = a.ord > 0 ? ReduceMax : ReduceMin;
  if (a.flag == NormAttrs::kNuclear || std::abs(a.ord) == 2) {
    const Batch batch = Batch::OfMatrices(Transpose(x, MovingLast(axes, x.rank())));
    const Value values = SingularPartsOf(batch.stack()).values;
    if (a.flag == NormAttrs::kNuclear || values.dim(1).Is(0)) return Sum(values, {1});
    return SectionOf(values, 1, {a.ord > 0 ? 0 : values.dim(1) - 1, 1});
  }
  Require(std::abs(a.ord) == 1 || std::isinf(a.ord),
          "ValueError: matrices have no norm of order {}", a.ord);
  const size_t summed = std::isinf(a.ord) ? 1 : 0;
  return extreme(Sum(Call<fn::Abs>(x), {axes[summed]}), {axes[1 - summed]});
}

Value LowerNorm(OpBuilder& /*b*/, const NormAttrs& a, Values in) {
  const DType dtype = FloatTypeFor(in[0].dtype());
  const Value x = Widen(Cast(in[0], dtype));
  const bool takes_all = a.flag == NormAttrs::kFlattened || (!a.axis && x.rank() < 2);
  const Axes axes = takes_all ? AxesOrAll(std::nullopt, x.rank())
                              : NormalizeAxes(a.axis.value_or(Shape{-2, -1}), x.rank());
  Value norms;
  if (a.flag == NormAttrs::kFlattened || a.flag == NormAttrs::kEuclidean) {
    norms = VectorNorm(x, axes, 2);
  } else if (axes.size() == 2) {
    norms = MatrixNorm(x, axes, a);
  } else {
    Require(axes.size() < 2 && a.flag != NormAttrs::kNuclear,
            "ValueError: there is no such norm over {} axes", axes.size());
    norms = VectorNorm(x, axes, a.ord);
  }
  Dims kept = x.shape();
  for (const size_t axis : axes) kept[axis] = 1;
  return Reshape(Cast(norms, dtype), a.keepdims ? kept : WithoutAxes(kept, axes));
}

template <class A = NoAttrs>
Define<A> OfMatrices(const std::string& name, const std::string& doc) {
  return Define<A>(name, doc).Inputs({"A"}).Types(kSolvingType);
}

const OperatorFamily kFamily([] {
  // Symbol files count three more outputs than callers get.
  Define<NormAttrs>("_npi_norm", "Norms of vectors or of matrices.")
      .Outputs({"output0", "left", "values", "right"}, [](const NormAttrs&) { return size_t{1}; })
      .Types(kFloatType)
      .Lower(LowerNorm);
  OfMatrices("_npi_cholesky", "The lower triangular L for which L times its transpose is A.")
      .Shapes(kAllAlike)
      .Lower([](OpBuilder& /*b*/, NoAttrs /*a*/, Values in) {
        const Batch batch = Squares(in[0]);
        return batch.Unstack(Cholesky(batch.floats()));
      });
  OfMatrices("_npi_svd", "U, the descending singular values s, and V, with U * diag(s) * V = A.")
      .Outputs({"output0", "output1", "output2"})
      .Lower(LowerSingular);
  OfMatrices("_npi_eig", "The eigenvalues, which must be real, and their vectors as columns.")
      .Outputs({"output0", "output1"})
      .Lower(LowerEigen);
  OfMatrices("_npi_eigvals", "The eigenvalues of each matrix, which must be real.")
      .Lower(LowerEigen);
  OfMatrices<TriangleAttrs>("_npi_eigh", "A symmetric matrix's rising eigenvalues, and vectors.")
      .Outputs({"output0", "output1"})
      .Lower(LowerSymmetricEigen);
  OfMatrices<TriangleAttrs>("_npi_eigvalsh", "The rising eigenvalues of each symmetric matrix.")
      .Lower(LowerSymmetricEigen);

  OfMatrices("_npi_solve", "The X with A * X = B. A B with one axis fewer than A holds vectors.")
      .Inputs({"A", "B"})
      .Lower(LowerSolve);
  OfMatrices<TensorSolveAttrs>("_npi_tensorsolve", "The x whose tensor product with a is b.")
      .Inputs({"a", "b"})
      .Lower(LowerTensorSolve);
  OfMatrices<TensorInverseAttrs>("_npi_tensorinv", "The inverse under the tensor product.")
      .Inputs({"a"})
      .Lower(LowerTensorInverse);
  OfMatrices<PseudoInverseAttrs>("_npi_pinv", "Pseudo-inverses, with a cutoff for each matrix.")
      .Inputs({"A", "rcond"})
      .Types(kSolvingTypeOfFirst)
      .Lower([](OpBuilder& /*b*/, const PseudoInverseAttrs& a, Values in) {
        return PseudoInverse(in[0], in[1], a);
      });
  OfMatrices<CutoffAttrs>("_npi_pinv_scalar_rcond", "The pseudo-inverse of each matrix.")
      .Lower([](OpBuilder& b, const CutoffAttrs& a, Values in) {
        return PseudoInverse(in[0], Full(b, {DType::kFloat64, {}}, a.rcond), a);
      });
});

}  // namespace
}  // namespace sennit
