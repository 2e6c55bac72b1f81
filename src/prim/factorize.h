// Factorizations and solvers. Each takes a stack of float32 or float64 matrices, of the shape
// (batch, rows, columns). prim/lapack.h says what is computed for each matrix.
#pragma once

#include "prim/primitive.h"

namespace sennit {

Value TransposeEach(Value x);
// Zeros above the diagonal, whatever was there.
Value LowerTriangle(Value x);
// Identity matrices with the type of a stack of square ones.
Value IdentityLike(Value x);

// These two read the lower triangle, but have the symmetric gradient of a symmetric matrix.
Value Cholesky(Value x);
// The vectors, and the values as (batch, side). Turning vectors that share a value has no gradient.
std::vector<Value> SymmetricEigen(Value x);

// A singular matrix fails the run.
Value SolveLower(Value lower, Value right_sides, bool transposed = false);
Value Invert(Value x);

// Q and L.
std::vector<Value> FactorLq(Value x);

// Vectors of the length of the batch. A singular matrix gets a gradient of 0.
struct Determinants {
  Value value;
  Value sign;
  Value log_magnitude;
};
Determinants DeterminantsOf(Value x);

}  // namespace sennit
