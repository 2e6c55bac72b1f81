#include "prim/matmul.h"

#include "base/thread_pool.h"
#include "prim/gemm.h"
#include "prim/map.h"
#include "prim/movement.h"

namespace sennit {
namespace {

// Each thread takes whole matrices of the result, or bands across their longer side.
template <class T>
Kernel BandedProduct(Transposed transposed, const Signature& signature) {
  constexpr int64_t kBandUnit = 16;
  constexpr int64_t kProductsWorthAThread = 1 << 18;
  const Shape& shape = signature.outputs[0].shape;
  const int64_t batch = shape.size() == 3 ? shape[0] : 1;
  const int64_t rows = shape[shape.size() - 2];
  const int64_t columns = shape.back();
  const int64_t depth = signature.inputs[0].size() / batch / rows;
  const int64_t side = std::max(rows, columns);
  const int64_t threads = std::clamp<int64_t>(
      batch * rows * columns / CeilDiv(kProductsWorthAThread, depth), 1, ProductThreads());
  const int64_t band = CeilDiv(CeilDiv(side, CeilDiv(threads, batch)), kBandUnit) * kBandUnit;
  const int64_t bands = CeilDiv(side, band);
  const auto multiply = [=](const KernelArgs& args, int64_t matrix, int64_t first) {
    MatrixView<T> a{args.In<T>(0) + matrix * rows * depth, transposed.a ? rows : depth,
                    transposed.a};
    MatrixView<T> b{args.In<T>(1) + matrix * depth * columns, transposed.b ? depth : columns,
                    transposed.b};
    T* result = args.Out<T>(0) + matrix * rows * columns;
    const int64_t count = std::min(band, side - first);
    if (side == rows) {
      a.data += first * (a.transposed ? 1 : depth);
      Gemm(count, columns, depth, a, b, result + first * columns, columns);
    } else {
      b.data += first * (b.transposed ? depth : 1);
      Gemm(rows, count, depth, a, b, result + first, columns);
    }
  };
  return {[=](const KernelArgs& args) {
    const int64_t tasks = batch * bands;
    const int64_t pieces = std::min(threads, tasks);
    ParallelPieces(pieces, [&](int64_t piece) {
      for (int64_t task = tasks * piece / pieces; task < tasks * (piece + 1) / pieces; ++task)
        multiply(args, task / bands, task % bands * band);
    });
  }};
}

}  // namespace

std::string MatrixProduct::Describe() const {
  return fmt::format("matmul {}{}{}", transposed_.a ? 'T' : 'N', transposed_.b ? 'T' : 'N',
                     epilogue());
}

std::vector<Type> MatrixProduct::Infer(std::span<const Type> inputs) const {
  RequireSameFloatType(inputs);
  const Dims& a = inputs[0].shape;
  const Dims& b = inputs[1].shape;
  const size_t first = batched_ ? 1 : 0;
  const Dim& a_depth = a[first + (transposed_.a ? 0 : 1)];
  const Dim& b_depth = b[first + (transposed_.b ? 1 : 0)];
  Require(MayEqual(a_depth, b_depth), "cannot multiply rows of length {} by columns of length {}",
          a_depth, b_depth);
  Dims shape{a[first + (transposed_.a ? 1 : 0)], b[WeightOutputAxis()]};
  if (batched_) shape.insert_at(0, a[0]);
  return {{inputs[0].dtype, shape}};
}

Value MatrixProduct::Gradient(Builder& /*b*/, const GradientArgs& args, size_t input) const {
  const Value a = args.inputs[0];
  const Value b = args.inputs[1];
  const Value dy = args.cotangent;
  const Transposed t = transposed_;
  if (input == 0) return t.a ? MatMul(b, dy, {t.b, true}) : MatMul(dy, b, {false, !t.b});
  return t.b ? MatMul(dy, a, {true, t.a}) : MatMul(a, dy, {!t.a, false});
}

// An outer product, such as the weight gradient for one sample, only has to be written once.
Value MatrixProduct::Decompose(Builder& b, Values inputs) const {
  constexpr int64_t kLongRow = 256;
  if (const Value simpler = LinearProduct::Decompose(b, inputs)) return simpler;
  const Dims shape = Infer(TypesOf(inputs))[0].shape;
  if (batched_ || inputs.size() > 2 || epilogue().relu || shape[1].IsBelow(kLongRow) ||
      Product(inputs[1].shape()) != shape[1])
    return {};
  return Reshape(inputs[0], {shape[0], 1}) * Reshape(inputs[1], {1, shape[1]});
}

Kernel MatrixProduct::PortableKernel(const Signature& signature) const {
  return WithFloatType(signature.outputs[0].dtype, [&]<class T>(T /*zero*/) {
    return FollowedByEpilogue(BandedProduct<T>(transposed_, signature), signature);
  });
}

double MatrixProduct::Cost(const Signature& signature) const {
  return Primitive::Cost(signature) + static_cast<double>(signature.inputs[0].size()) *
                                          static_cast<double>(signature.outputs[0].shape.back()) /
                                          kProductsPerElementMoved;
}

}  // namespace sennit
