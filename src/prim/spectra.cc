#include "prim/spectra.h"

#include <lapacke.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <new>

#include "base/thread_pool.h"
#include "prim/factorize.h"
#include "prim/gemm.h"
#include "prim/map.h"
#include "prim/matmul.h"
#include "prim/movement.h"

namespace sennit {
namespace {

// LAPACK counts its working memory, a few times the matrix, in 32 bits.
constexpr int64_t kMostElements = std::numeric_limits<lapack_int>::max() / 8;

// `status` is from a LAPACKE routine that allocates its own working memory.
void RequireFound(lapack_int status, std::string_view sought) {
  if (status == LAPACK_WORK_MEMORY_ERROR || status == LAPACK_TRANSPOSE_MEMORY_ERROR)
    throw std::bad_alloc();
  Require(status == 0, "the search for {} did not converge", sought);
}

// Shares the matrices among the threads.
class Spectrum : public Primitive {
 public:
  double Cost(const Signature& signature) const final {
    return Primitive::Cost(signature) * static_cast<double>(signature.inputs[0].shape[1]);
  }
  Kernel PortableKernel(const Signature& signature) const final;

 private:
  // May overwrite the matrix, which is finite and not empty.
  virtual void Run(lapack_int rows, lapack_int columns, double* matrix,
                   std::span<double* const> results) const = 0;
};

Kernel Spectrum::PortableKernel(const Signature& signature) const {
  const Shape shape = signature.inputs[0].shape;
  const int64_t size = shape[1] * shape[2];
  Require(size <= kMostElements, "a matrix of {} by {} is more than LAPACK takes", shape[1],
          shape[2]);
  const auto self = std::static_pointer_cast<const Spectrum>(shared_from_this());
  const auto run = [=, outputs = signature.outputs](const KernelArgs& args, int64_t item) {
    const double* source = args.In<double>(0) + item * size;
    std::vector<double*> results;
    for (size_t i = 0; i < outputs.size(); ++i) {
      const int64_t count = outputs[i].size() / shape[0];
      results.push_back(args.Out<double>(i) + item * count);
      std::fill_n(results[i], count, std::numeric_limits<double>::quiet_NaN());
    }
    std::vector<double> matrix(source, source + size);
    if (!std::ranges::all_of(matrix, [](double x) { return std::isfinite(x); })) return;
    ReserveBlasBuffer();
    self->Run(static_cast<lapack_int>(shape[1]), static_cast<lapack_int>(shape[2]), matrix.data(),
              results);
  };
  return {[=](const KernelArgs& args) {
    ParallelFor(shape[0], GrainFor(size * shape[1]), [&](int64_t begin, int64_t end) {
      for (int64_t item = begin; item < end; ++item) run(args, item);
    });
  }};
}

void Accumulate(Value& sum, Value term) { sum = sum ? sum + term : term; }

// Element (i, j) is 1 / (values[j] - values[i]).
Value InverseGaps(Value values) {
  return ReciprocalOrZero(AsRows(values) - TransposeEach(AsRows(values)));
}

class SingularSpectrum final : public Spectrum {
 public:
  std::string Describe() const override { return "singular values"; }
  std::vector<Type> Infer(std::span<const Type> inputs) const override {
    const auto& [dtype, shape] = inputs[0];
    const Dim count = Min(shape[1], shape[2]);
    return {{dtype, {shape[0], shape[1], count}},
            {dtype, {shape[0], count}},
            {dtype, {shape[0], count, shape[2]}}};
  }

  // Townsend, "Differentiating the singular value decomposition" (2016).
  Value Gradient(Builder& /*b*/, const GradientArgs& args, size_t /*input*/) const override {
    const Value u = args.outputs[0];
    const Value row = AsRows(args.outputs[1]);
    const Value column = TransposeEach(row);
    const Value v = args.outputs[2];
    const auto turning = [&](Value overlap) {
      return (overlap - TransposeEach(overlap)) * InverseGaps(args.outputs[1] * args.outputs[1]);
    };
    Value before_v;
    Value sum;
    if (args.cotangents[1]) before_v = u * AsRows(args.cotangents[1]);
    if (const Value of_u = args.cotangents[0]) {
      const Value overlap = MatMul(u, of_u, {.a = true});
      Accumulate(before_v, MatMul(u, turning(overlap) * row));
      if (u.dim(1) != u.dim(2))
        before_v = before_v + (of_u - MatMul(u, overlap)) * ReciprocalOrZero(row);
    }
    if (const Value of_v = args.cotangents[2]) {
      const Value overlap = MatMul(v, of_v, {.b = true});
      Accumulate(before_v, MatMul(u, column * turning(overlap)));
      if (v.dim(1) != v.dim(2))
        sum = MatMul(u, (of_v - MatMul(overlap, v, {.a = true})) * ReciprocalOrZero(column));
    }
    Accumulate(sum, MatMul(before_v, v));
    return sum;
  }

 private:
  void Run(lapack_int rows, lapack_int columns, double* matrix,
           std::span<double* const> results) const override {
    const lapack_int count = std::min(rows, columns);
    const lapack_int failed =
        scipy_LAPACKE_dgesdd(LAPACK_ROW_MAJOR, 'S', rows, columns, matrix, columns, results[1],
                             results[0], count, results[2], columns);
    RequireFound(failed, "singular values");
    for (int64_t i = 0; i < count; ++i) {
      const std::span<double> row(results[2] + i * columns, columns);
      if (*std::ranges::max_element(row, {}, [](double x) { return std::abs(x); }) >= 0) continue;
      for (double& x : row) x = -x;
      for (int64_t j = 0; j < rows; ++j) results[0][j * count + i] *= -1;
    }
  }
};

class RealSpectrum final : public Spectrum {
 public:
  std::string Describe() const override { return "real eigenvalues"; }
  std::vector<Type> Infer(std::span<const Type> inputs) const override {
    return {{inputs[0].dtype, {inputs[0].shape[0], inputs[0].shape[1]}}, inputs[0]};
  }

  Value Gradient(Builder& /*b*/, const GradientArgs& args, size_t /*input*/) const override {
    const Value vectors = args.outputs[1];
    Value middle;
    if (args.cotangents[0]) middle = IdentityLike(vectors) * AsRows(args.cotangents[0]);
    if (args.cotangents[1]) {
      const Value overlap = MatMul(vectors, args.cotangents[1], {.a = true});
      const Value stretch = MatMul(MatMul(vectors, vectors, {.a = true}),
                                   overlap * IdentityLike(vectors));  // The lengths stay 1.
      Accumulate(middle, (overlap - stretch) * InverseGaps(args.outputs[0]));
    }
    return MatMul(Invert(vectors), MatMul(middle, vectors, {.b = true}), {.a = true});
  }

 private:
  void Run(lapack_int side, lapack_int /*columns*/, double* matrix,
           std::span<double* const> results) const override {
    std::vector<double> imaginary(side);
    const lapack_int failed =
        scipy_LAPACKE_dgeev(LAPACK_ROW_MAJOR, 'N', 'V', side, matrix, side, results[0],
                            imaginary.data(), nullptr, side, results[1], side);
    RequireFound(failed, "eigenvalues");
    Require(std::ranges::count(imaginary, 0.0) == side,
            "the matrix has complex eigenvalues, and arrays hold no complex numbers");
  }
};

template <class P>
std::vector<Value> PartsBy(Value x) {
  const Value wide = Cast(x, DType::kFloat64);
  std::vector<Value> parts = x.builder().ApplyAll(std::make_shared<P>(), {&wide, 1});
  for (Value& part : parts) part = Cast(part, x.dtype());
  return parts;
}

}  // namespace

SingularParts SingularPartsOf(Value x) {
  const std::vector<Value> parts = PartsBy<SingularSpectrum>(x);
  return {parts[0], parts[1], parts[2]};
}

EigenParts EigenPartsOf(Value x) {
  const std::vector<Value> parts = PartsBy<RealSpectrum>(x);
  return {parts[0], parts[1]};
}

Value AsRows(Value vectors) { return Reshape(vectors, {vectors.dim(0), 1, vectors.dim(1)}); }

Value ReciprocalOrZero(Value x) { return Call<fn::Select>(x, 1 / Call<fn::Select>(x, x, 1), 0); }

}  // namespace sennit
