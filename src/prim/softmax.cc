#include "prim/softmax.h"

#include "base/environment.h"
#include "prim/map.h"
#include "prim/pull_back.h"
#include "prim/reduce.h"
#include "prim/softmax_kernel.h"

namespace sennit {
namespace {

class SoftmaxPass : public Primitive {
 public:
  SoftmaxPass(SoftmaxKind kind, size_t axis) : kind_(kind), axis_(axis) {}

  std::vector<Type> Infer(std::span<const Type> inputs) const override { return {inputs[0]}; }
  Value Decompose(Builder& /*b*/, Values inputs) const override {
    // A longer line leaves the cache, and needs the threads and the pairwise sums of a reduction.
    constexpr int64_t kMaxRow = 1 << 18;
    constexpr int64_t kMaxColumn = 1 << 13;
    const AxisSplit split(ToShape(inputs[0].shape()), axis_);
    const bool has_kernel = inputs[0].dtype() == DType::kFloat32 &&
                            split.length <= (split.inner == 1 ? kMaxRow : kMaxColumn);
    return has_kernel && !IsDisabled("fusion") ? Value() : Composed(inputs);
  }
  double Cost(const Signature& signature) const override { return 4 * Primitive::Cost(signature); }

 protected:
  virtual Value Composed(Values inputs) const = 0;

  SoftmaxKind kind() const { return kind_; }
  size_t axis() const { return axis_; }
  std::string DescribeAs(std::string_view name) const {
    return fmt::format("{} {} {}", name, static_cast<int>(kind_), axis_);
  }

 private:
  SoftmaxKind kind_;
  size_t axis_;
};

// Takes the result of a softmax and its cotangent.
class SoftmaxGradient final : public SoftmaxPass {
 public:
  using SoftmaxPass::SoftmaxPass;

  std::string Describe() const override { return DescribeAs("softmax gradient"); }
  Value Gradient(Builder& /*b*/, const GradientArgs& args, size_t input) const override {
    return PullBack([&](Values in) { return std::vector{Composed(in)}; }, args.inputs,
                    args.cotangents)[input];
  }
  Kernel PortableKernel(const Signature& signature) const override {
    return SoftmaxGradientKernel(kind(), {signature.inputs[0].shape, axis()});
  }

 private:
  Value Composed(Values inputs) const override {
    const Value y = inputs[0];
    const Value dy = inputs[1];
    if (kind() == SoftmaxKind::kLog) return dy - Call<fn::Exp>(y) * Sum(dy, {axis()});
    const Value dx = y * (dy - Sum(y * dy, {axis()}));
    return kind() == SoftmaxKind::kMin ? -dx : dx;
  }
};

class Softmax final : public SoftmaxPass {
 public:
  using SoftmaxPass::SoftmaxPass;

  std::string Describe() const override { return DescribeAs("softmax"); }
  std::vector<Type> Infer(std::span<const Type> inputs) const override {
    Require(!inputs[0].shape[axis()].Is(0), "axis {} of shape {} has no elements to choose from",
            axis(), inputs[0].shape);
    return {inputs[0]};
  }
  Value Gradient(Builder& b, const GradientArgs& args, size_t /*input*/) const override {
    return b.Make<SoftmaxGradient>({args.output, args.cotangent}, kind(), axis());
  }
  std::shared_ptr<const Primitive> Permuted(const Axes& order) const override {
    return std::make_shared<Softmax>(kind(), Inverse(order)[axis()]);
  }
  Kernel PortableKernel(const Signature& signature) const override {
    return SoftmaxKernel(kind(), {signature.inputs[0].shape, axis()});
  }

 private:
  Value Composed(Values inputs) const override {
    const Value x = kind() == SoftmaxKind::kMin ? -inputs[0] : inputs[0];
    const Value shifted = x - ReduceMax(x, {axis()});  // This keeps exp from overflowing.
    const Value weights = Call<fn::Exp>(shifted);
    const Value total = Sum(weights, {axis()});
    return kind() == SoftmaxKind::kLog ? shifted - Call<fn::Log>(total) : weights / total;
  }
};

}  // namespace

Value SoftmaxAlong(Value x, size_t axis) {
  return x.builder().Make<Softmax>({x}, SoftmaxKind::kMax, axis);
}
Value SoftminAlong(Value x, size_t axis) {
  return x.builder().Make<Softmax>({x}, SoftmaxKind::kMin, axis);
}
Value LogSoftmaxAlong(Value x, size_t axis) {
  return x.builder().Make<Softmax>({x}, SoftmaxKind::kLog, axis);
}

}  // namespace sennit
