// Factorizations, inverses and determinants, and products with triangular matrices.
#include "ops/matrix_batch.h"
#include "prim/factorize.h"
#include "prim/matmul.h"

namespace sennit {
namespace {

Value TransposeIf(bool wanted, Value x) { return wanted ? TransposeEach(x) : x; }

Value Scaled(Value x, double alpha) { return alpha == 1 ? x : x * alpha; }

struct CholeskyAttrs {
  bool lower;

  void Declare(Schema& s) {
    s.Optional("lower", lower, "True",
               "Whether the factor is L, or else its transpose. Only that triangle of A is read.");
  }
};

Value LowerCholesky(OpBuilder& /*b*/, const CholeskyAttrs& a, Values in) {
  const Batch batch = Batch::OfSquares(in[0]);
  return batch.Unstack(TransposeIf(!a.lower, Cholesky(TransposeIf(!a.lower, batch.floats()))));
}

Value LowerInverseFromCholesky(OpBuilder& /*b*/, const CholeskyAttrs& a, Values in) {
  const Batch batch = Batch::OfSquares(in[0]);
  const Value lower = TransposeIf(!a.lower, batch.floats());
  const Value inverse = SolveLower(lower, IdentityLike(lower));
  return batch.Unstack(MatMul(inverse, inverse, {.a = true}));
}

struct TriangularAttrs {
  bool transpose, rightside, lower;
  double alpha;

  void Declare(Schema& s) {
    s.Optional("transpose", transpose, "False", "Whether to transpose the triangle.");
    s.Optional("rightside", rightside, "False", "Whether the triangle stands on the right.");
    s.Optional("lower", lower, "True", "Whether A's lower triangle is used, or its upper one.");
    s.Optional("alpha", alpha, "1", "The factor of the result.");
  }
};

void InferTriangular(const TriangularAttrs& a, ShapeFacts& shapes) {
  shapes.Tie(1, 1);
  const PartialSizes* other = shapes.input(1).Ranked();
  if (other == nullptr || other->size() < 2) return;
  PartialSizes square = *other;
  const size_t last = square.size() - 1;
  square[last] = square[last - 1] = square[a.rightside ? last : last - 1];
  shapes.SetInput(0, square);
}

// The operands of trmm or trsm, rearranged so that a lower triangle stands on the left.
struct TriangularProblem {
  TriangularProblem(const TriangularAttrs& a, Values in)
      : batch(Batch::OfMatrices(in[1])),
        lower(TransposeIf(!a.lower, Batch::OfSquares(in[0]).floats())),
        other(TransposeIf(a.rightside, batch.floats())),
        transposed((a.transpose != a.rightside) == a.lower) {}

  Value Finish(const TriangularAttrs& a, Value result) const {
    return batch.Unstack(TransposeIf(a.rightside, Scaled(result, a.alpha)));
  }

  Batch batch;
  Value lower;
  Value other;
  bool transposed;
};

Value LowerTriangularProduct(OpBuilder& /*b*/, const TriangularAttrs& a, Values in) {
  const TriangularProblem p(a, in);
  return p.Finish(a, MatMul(LowerTriangle(p.lower), p.other, {.a = p.transposed}));
}

Value LowerTriangularSolution(OpBuilder& /*b*/, const TriangularAttrs& a, Values in) {
  const TriangularProblem p(a, in);
  return p.Finish(a, SolveLower(p.lower, p.other, p.transposed));
}

struct GramAttrs {
  bool transpose;
  double alpha;

  void Declare(Schema& s) {
    s.Optional("transpose", transpose, "False", "Whether the transpose comes first.");
    s.Optional("alpha", alpha, "1", "The factor of the product.");
  }
};

Value LowerGram(OpBuilder& /*b*/, const GramAttrs& a, Values in) {
  const Batch batch = Batch::OfMatrices(in[0]);
  const Value x = batch.floats();
  return batch.Unstack(Scaled(MatMul(x, x, {a.transpose, !a.transpose}), a.alpha));
}

Value LowerInverse(OpBuilder& /*b*/, const NoAttrs& /*a*/, Values in) {
  const Batch batch = Batch::OfSquares(in[0]);
  return batch.Unstack(Invert(batch.floats()));
}

// Symbol files count two more outputs for a determinant than callers get.
template <size_t kCount>
size_t CountVisible(const NoAttrs& /*a*/) {
  return kCount;
}

Value LowerDeterminant(OpBuilder& /*b*/, const NoAttrs& /*a*/, Values in) {
  const Batch batch = Batch::OfSquares(in[0]);
  return batch.Unstack(DeterminantsOf(batch.floats()).value);
}

void InferPairTypes(const NoAttrs& /*a*/, TypeFacts& types) {
  types.SetInput(0, types.output(1));
  types.TieAll();
  types.SetOutput(1, types.input(0));
}

std::vector<Value> LowerLogDeterminant(OpBuilder& /*b*/, const NoAttrs& /*a*/, Values in) {
  const Batch batch = Batch::OfSquares(in[0]);
  const Determinants result = DeterminantsOf(batch.floats());
  return {batch.Unstack(result.sign), batch.Unstack(result.log_magnitude)};
}

std::vector<Value> LowerEigen(OpBuilder& /*b*/, const NoAttrs& /*a*/, Values in) {
  const Batch batch = Batch::OfSquares(in[0]);
  const std::vector<Value> parts = SymmetricEigen(batch.floats());
  return {batch.Unstack(parts[0]), batch.Unstack(parts[1])};
}

std::vector<Value> LowerLq(OpBuilder& /*b*/, const NoAttrs& /*a*/, Values in) {
  const Batch batch = Batch::OfMatrices(in[0]);
  const std::vector<Value> parts = FactorLq(batch.floats());
  return {batch.Unstack(parts[0]), batch.Unstack(parts[1])};
}

const OperatorFamily kFamily([] {
  Define<CholeskyAttrs>("_linalg_potrf",
                        "The Cholesky factor of each positive definite matrix: the lower "
                        "triangular L for which L times its transpose is A.")
      .Aliases({"linalg_potrf"})
      .Inputs({"A"})
      .Shapes(kAllAlike)
      .Lower(LowerCholesky);

  Define<CholeskyAttrs>("_linalg_potri", "The inverse of each matrix whose Cholesky factor is A.")
      .Aliases({"linalg_potri"})
      .Inputs({"A"})
      .Shapes(kAllAlike)
      .Lower(LowerInverseFromCholesky);

  Define<TriangularAttrs>("_linalg_trmm", "alpha * A * B, where only a triangle of each A counts.")
      .Aliases({"linalg_trmm"})
      .Inputs({"A", "B"})
      .Shapes(InferTriangular)
      .Lower(LowerTriangularProduct);

  Define<TriangularAttrs>("_linalg_trsm",
                          "The X with A * X = alpha * B, where only a triangle of each A counts.")
      .Aliases({"linalg_trsm"})
      .Inputs({"A", "B"})
      .Shapes(InferTriangular)
      .Lower(LowerTriangularSolution);

  Define<GramAttrs>("_linalg_syrk", "Each matrix times its own transpose, and times alpha.")
      .Aliases({"linalg_syrk"})
      .Inputs({"A"})
      .Lower(LowerGram);

  Define("_linalg_inverse", "The inverse of each square matrix. A singular one is an error.")
      .Aliases({"linalg_inverse"})
      .Inputs({"A"})
      .Shapes(kAllAlike)
      .Lower(LowerInverse);

  Define("_linalg_det", "The determinant of each matrix. A singular one gets a gradient of 0.")
      .Aliases({"linalg_det"})
      .Inputs({"A"})
      .Outputs({"output0", "lu", "pivots"}, CountVisible<1>)
      .Lower(LowerDeterminant);

  Define("_linalg_slogdet",
         "The sign of each determinant, and the logarithm of its magnitude. A singular matrix "
         "gives 0 and negative infinity, and gets a gradient of 0.")
      .Aliases({"linalg_slogdet"})
      .Inputs({"A"})
      .Outputs({"output0", "output1", "lu", "pivots"}, CountVisible<2>)
      .Types(InferPairTypes)
      .Lower(LowerLogDeterminant);

  Define("_linalg_syevd",
         "The eigenvectors of each symmetric matrix, as rows, and its eigenvalues in ascending "
         "order. Only the lower triangle is read. A vector's largest element is positive.")
      .Inputs({"A"})
      .Outputs({"output0", "output1"})
      .Types(InferPairTypes)
      .Shapes(kAllAlike)
      .Lower(LowerEigen);

  Define("_linalg_gelqf",
         "Q with orthonormal rows, and the lower triangular L with L * Q = A, for each matrix. "
         "None may have more rows than columns.")
      .Aliases({"linalg_gelqf"})
      .Inputs({"A"})
      .Outputs({"output0", "output1"})
      .Types(InferPairTypes)
      .Shapes(kAllAlike)
      .Lower(LowerLq);
});

}  // namespace
}  // namespace sennit
