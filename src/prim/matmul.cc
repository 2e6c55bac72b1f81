#include "prim/matmul.h"

#include "base/thread_pool.h"
#include "prim/gemm.h"

namespace sennit {
namespace {

// Each thread takes a band of the result, across its longer side.
template <class T>
Kernel BandedProduct(Transposed transposed, const Signature& signature) {
  constexpr int64_t kBandUnit = 16;
  constexpr int64_t kProductsWorthAThread = 1 << 18;
  const int64_t rows = signature.outputs[0].shape[0];
  const int64_t columns = signature.outputs[0].shape[1];
  const int64_t depth = signature.inputs[0].size() / rows;
  const int64_t side = std::max(rows, columns);
  const int64_t threads =
      std::clamp<int64_t>(rows * columns / CeilDiv(kProductsWorthAThread, depth), 1, NumThreads());
  const int64_t band = CeilDiv(CeilDiv(side, threads), kBandUnit) * kBandUnit;
  return {[=](const KernelArgs& args) {
    ParallelPieces(CeilDiv(side, band), [&](int64_t piece) {
      MatrixView<T> a{args.In<T>(0), transposed.a ? rows : depth, transposed.a};
      MatrixView<T> b{args.In<T>(1), transposed.b ? depth : columns, transposed.b};
      const int64_t first = piece * band;
      const int64_t count = std::min(band, side - first);
      if (side == rows) {
        a.data += first * (a.transposed ? 1 : depth);
        Gemm(count, columns, depth, a, b, args.Out<T>(0) + first * columns, columns);
      } else {
        b.data += first * (b.transposed ? depth : 1);
        Gemm(rows, count, depth, a, b, args.Out<T>(0) + first, columns);
      }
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
  const size_t a_rows = transposed_.a ? 1 : 0;
  Require(MayEqual(a[1 - a_rows], b[1 - WeightOutputAxis()]),
          "cannot multiply rows of length {} by columns of length {}", a[1 - a_rows],
          b[1 - WeightOutputAxis()]);
  return {{inputs[0].dtype, {a[a_rows], b[WeightOutputAxis()]}}};
}

Value MatrixProduct::Gradient(Builder& /*b*/, const GradientArgs& args, size_t input) const {
  const Value a = args.inputs[0];
  const Value b = args.inputs[1];
  const Value dy = args.cotangent;
  const Transposed t = transposed_;
  if (input == 0) return t.a ? MatMul(b, dy, {t.b, true}) : MatMul(dy, b, {false, !t.b});
  return t.b ? MatMul(dy, a, {true, t.a}) : MatMul(a, dy, {!t.a, false});
}

Kernel MatrixProduct::PortableKernel(const Signature& signature) const {
  return WithFloatType(signature.outputs[0].dtype, [&]<class T>(T /*zero*/) {
    return FollowedByEpilogue(BandedProduct<T>(transposed_, signature), signature);
  });
}

double MatrixProduct::Cost(const Signature& signature) const {
  return Primitive::Cost(signature) + static_cast<double>(signature.inputs[0].size()) *
                                          static_cast<double>(signature.outputs[0].shape[1]) /
                                          kProductsPerElementMoved;
}

}  // namespace sennit
