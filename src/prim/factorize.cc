#include "prim/factorize.h"

#include <algorithm>

#include "base/thread_pool.h"
#include "prim/indexing.h"
#include "prim/lapack.h"
#include "prim/map.h"
#include "prim/matmul.h"
#include "prim/movement.h"

namespace sennit {
namespace {

// F(column, row) for the elements of one of x's square matrices, in x's dtype.
template <class F>
Value PositionMask(Value x) {
  const Value positions = Iota(x.builder(), x.dim(1));
  return Cast(Call<F>(AlongAxis(positions, 2, 3), AlongAxis(positions, 1, 3)), x.dtype());
}

// The symmetric matrices that have x's lower triangles.
Value MirrorLower(Value x) {
  return Call<fn::Select>(PositionMask<fn::LessEqual>(x), x, TransposeEach(x));
}

// The sum of two cotangents, of which one may be empty.
Value Either(Value a, Value b) { return a && b ? a + b : (a ? a : b); }

// Where one matrix of the batch lies in a kernel's arrays.
template <class T>
struct Item {
  const KernelArgs& args;
  const Signature& signature;
  int64_t index;

  int64_t rows() const { return signature.inputs[0].shape[1]; }
  int64_t columns() const { return signature.inputs[0].shape[2]; }
  const T* In(size_t i) const { return args.In<T>(i) + Offset(signature.inputs[i]); }
  T* Out(size_t i) const { return args.Out<T>(i) + Offset(signature.outputs[i]); }
  // The first output, filled with the first input for LAPACK to work on.
  T* Copied() const {
    std::copy_n(In(0), rows() * columns(), Out(0));
    return Out(0);
  }
  int64_t Offset(const ArraySpec& array) const { return index * (array.size() / array.shape[0]); }
};

// Shares the batch among the threads. `Derived::Run(item)` handles one matrix.
template <class Derived>
class MatrixWise : public Primitive {
 public:
  std::vector<Type> Infer(std::span<const Type> inputs) const override { return {inputs[0]}; }
  double Cost(const Signature& signature) const override {
    return Primitive::Cost(signature) * static_cast<double>(signature.inputs[0].shape[1]);
  }
  Kernel PortableKernel(const Signature& signature) const override {
    const Shape& shape = signature.inputs[0].shape;
    const int64_t grain = GrainFor(shape[1] * shape[1] * shape[2]);
    const auto self = std::static_pointer_cast<const Derived>(shared_from_this());
    return WithFloatType(signature.inputs[0].dtype, [&]<class T>(T /*zero*/) {
      return Kernel{[self, signature, grain](const KernelArgs& args) {
        ParallelFor(signature.inputs[0].shape[0], grain, [&](int64_t begin, int64_t end) {
          for (int64_t i = begin; i < end; ++i) self->Run(Item<T>{args, signature, i});
        });
      }};
    });
  }

 private:
  MatrixWise() = default;
  friend Derived;
};

class CholeskyFactor final : public MatrixWise<CholeskyFactor> {
 public:
  CholeskyFactor() = default;

  std::string Describe() const override { return "cholesky"; }
  Value Gradient(Builder& /*b*/, const GradientArgs& args, size_t /*input*/) const override {
    const Value lower = args.output;
    const Value middle = MirrorLower(MatMul(lower, LowerTriangle(args.cotangent), {.a = true}));
    return SolveLower(lower, TransposeEach(SolveLower(lower, middle, true)), true) * 0.5;
  }
  template <class T>
  void Run(const Item<T>& item) const {
    Lapack<T>::Cholesky(item.rows(), item.Copied());
  }
};

// Its inputs are the right-hand sides, and then the triangle.
class TriangularSolution final : public MatrixWise<TriangularSolution> {
 public:
  explicit TriangularSolution(bool transposed) : transposed_(transposed) {}

  std::string Describe() const override { return fmt::format("solve lower {}", transposed_); }
  Value Gradient(Builder& /*b*/, const GradientArgs& args, size_t input) const override {
    const Value of_sides = SolveLower(args.inputs[1], args.cotangent, !transposed_);
    if (input == 0) return of_sides;
    return LowerTriangle(-(transposed_ ? MatMul(args.output, of_sides, {.b = true})
                                       : MatMul(of_sides, args.output, {.b = true})));
  }
  template <class T>
  void Run(const Item<T>& item) const {
    Lapack<T>::SolveLower(item.rows(), item.columns(), item.In(1), transposed_, item.Copied());
  }

 private:
  bool transposed_;
};

class Inversion final : public MatrixWise<Inversion> {
 public:
  explicit Inversion(bool zero_if_singular) : zero_if_singular_(zero_if_singular) {}

  std::string Describe() const override { return fmt::format("invert {}", zero_if_singular_); }
  Value Gradient(Builder& /*b*/, const GradientArgs& args, size_t /*input*/) const override {
    return -MatMul(MatMul(args.output, args.cotangent, {.a = true}), args.output, {.b = true});
  }
  template <class T>
  void Run(const Item<T>& item) const {
    const bool inverted = Lapack<T>::Invert(item.rows(), item.Copied());
    Require(inverted || zero_if_singular_, "the matrix is singular, so it has no inverse");
  }

 private:
  bool zero_if_singular_;
};

class Determination final : public MatrixWise<Determination> {
 public:
  enum Output : uint8_t { kValue, kSign, kLogMagnitude };

  Determination() = default;

  std::string Describe() const override { return "determinant"; }
  std::vector<Type> Infer(std::span<const Type> inputs) const override {
    const Type vector{inputs[0].dtype, {inputs[0].shape[0]}};
    return {vector, vector, vector};
  }
  Value Gradient(Builder& b, const GradientArgs& args, size_t /*input*/) const override {
    const Value of_value = args.cotangents[kValue];
    const Value scale = Either(of_value ? of_value * args.outputs[kValue] : Value(),
                               args.cotangents[kLogMagnitude]);
    if (!scale) return {};
    return TransposeEach(b.Make<Inversion>({args.inputs[0]}, true)) * AlongAxis(scale, 0, 3);
  }
  template <class T>
  void Run(const Item<T>& item) const {
    std::vector<T> matrix(item.In(0), item.In(0) + item.rows() * item.columns());
    const Determinant<T> result = Lapack<T>::DeterminantOf(item.rows(), matrix.data());
    *item.Out(kValue) = result.value;
    *item.Out(kSign) = result.sign;
    *item.Out(kLogMagnitude) = result.log_magnitude;
  }
};

class EigenDecomposition final : public MatrixWise<EigenDecomposition> {
 public:
  EigenDecomposition() = default;

  std::string Describe() const override { return "symmetric eigen"; }
  std::vector<Type> Infer(std::span<const Type> inputs) const override {
    return {inputs[0], {inputs[0].dtype, {inputs[0].shape[0], inputs[0].shape[1]}}};
  }
  Value Gradient(Builder& /*b*/, const GradientArgs& args, size_t /*input*/) const override {
    const Value vectors = args.outputs[0];
    const auto as_column = [](Value x) { return Reshape(x, {x.dim(0), x.dim(1), 1}); };
    Value turned;
    if (args.cotangents[0]) {
      const Value overlap = MatMul(args.cotangents[0], vectors, {.b = true});
      const Value values = as_column(args.outputs[1]);
      const Value gap = values - TransposeEach(values);
      const Value rate = (overlap - TransposeEach(overlap)) / (2 * Call<fn::Select>(gap, gap, 1));
      turned = MatMul(Call<fn::Select>(gap, rate, 0), vectors);
    }
    const Value stretched = args.cotangents[1] ? as_column(args.cotangents[1]) * vectors : Value();
    return MatMul(vectors, Either(turned, stretched), {.a = true});
  }
  template <class T>
  void Run(const Item<T>& item) const {
    Lapack<T>::Eigen(item.rows(), item.Copied(), item.Out(1));
  }
};

class LqFactors final : public MatrixWise<LqFactors> {
 public:
  LqFactors() = default;

  std::string Describe() const override { return "lq"; }
  std::vector<Type> Infer(std::span<const Type> inputs) const override {
    const Dims& shape = inputs[0].shape;
    Require(!(shape[2] - shape[1]).IsBelow(0),
            "a matrix needs at least as many columns as rows, but has {} rows and {} columns",
            shape[1], shape[2]);
    return {inputs[0], {inputs[0].dtype, {shape[0], shape[1], shape[1]}}};
  }
  Value Gradient(Builder& /*b*/, const GradientArgs& args, size_t /*input*/) const override {
    const Value q = args.outputs[0];
    const Value lower = args.outputs[1];
    const Value of_q = args.cotangents[0];
    const Value of_lower = args.cotangents[1];
    const Value middle =
        Either(of_lower ? MatMul(lower, LowerTriangle(of_lower), {.a = true}) : Value(),
               of_q ? -MatMul(of_q, q, {.b = true}) : Value());
    return SolveLower(lower, Either(of_q, MatMul(MirrorLower(middle), q)), true);
  }
  template <class T>
  void Run(const Item<T>& item) const {
    Lapack<T>::Lq(item.rows(), item.columns(), item.Copied(), item.Out(1));
  }
};

template <class P>
std::vector<Value> OutputsOf(Value x) {
  return x.builder().ApplyAll(std::make_shared<P>(), {&x, 1});
}

}  // namespace

Value TransposeEach(Value x) { return Transpose(x, Exchange(1, 2, 3)); }

Value LowerTriangle(Value x) { return Call<fn::Select>(PositionMask<fn::LessEqual>(x), x, 0); }

Value IdentityLike(Value x) { return Broadcast(PositionMask<fn::Equal>(x), x.shape()); }

Value Cholesky(Value x) { return x.builder().Make<CholeskyFactor>({x}); }

std::vector<Value> SymmetricEigen(Value x) { return OutputsOf<EigenDecomposition>(x); }

Value SolveLower(Value lower, Value right_sides, bool transposed) {
  return lower.builder().Make<TriangularSolution>({right_sides, lower}, transposed);
}

Value Invert(Value x) { return x.builder().Make<Inversion>({x}, false); }

std::vector<Value> FactorLq(Value x) { return OutputsOf<LqFactors>(x); }

Determinants DeterminantsOf(Value x) {
  const std::vector<Value> outputs = OutputsOf<Determination>(x);
  return {outputs[Determination::kValue], outputs[Determination::kSign],
          outputs[Determination::kLogMagnitude]};
}

}  // namespace sennit
