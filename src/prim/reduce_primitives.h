// The primitives behind reduce.h, for the backends that give them kernels.
#pragma once

#include <algorithm>

#include "prim/functors.h"
#include "prim/primitive.h"

namespace sennit {

class Reduction final : public Primitive {
 public:
  Reduction(fn::Id function, Axes axes) : function_(function), axes_(std::move(axes)) {
    std::ranges::sort(axes_);
  }
  fn::Id function() const { return function_; }
  // Of a node that has been decomposed: the reduced axes as one.
  AxisSplit SplitOf(const Shape& shape) const;

  std::string Describe() const override;
  std::vector<Type> Infer(std::span<const Type> inputs) const override;
  Value Gradient(Builder& b, const GradientArgs& args, size_t input) const override;
  Value Decompose(Builder& b, Values inputs) const override;
  std::shared_ptr<const Primitive> Permuted(const Axes& order) const override;
  Kernel PortableKernel(const Signature& signature) const override;

 private:
  bool is_sum() const { return function_ == fn::kId<fn::Add>; }
  bool is_product() const { return function_ == fn::kId<fn::Multiply>; }

  fn::Id function_;
  Axes axes_;
};

class ExtremeSearch final : public FlatPrimitive {
 public:
  ExtremeSearch(size_t axis, bool greatest) : axis_(axis), greatest_(greatest) {}
  size_t axis() const { return axis_; }
  bool greatest() const { return greatest_; }

  std::string Describe() const override;
  std::vector<Type> Infer(std::span<const Type> inputs) const override;

  Kernel PortableKernel(const Signature& signature) const override;

 private:
  size_t axis_;
  bool greatest_;
};

}  // namespace sennit
