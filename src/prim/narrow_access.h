// Spares a float32 primitive the casts from and to 16-bit floats around it.
#pragma once

#include "prim/primitive.h"

namespace sennit {

// Only the compiler makes these, after differentiation, and where a device takes them whole.
// Inputs that are 16-bit floats are widened as they are read, and the outputs have `dtypes`.
class NarrowAccess final : public Primitive {
 public:
  NarrowAccess(std::shared_ptr<const Primitive> wide, std::vector<DType> dtypes)
      : wide_(std::move(wide)), dtypes_(std::move(dtypes)) {}
  const Primitive& wide() const { return *wide_; }

  std::string Describe() const override {
    return fmt::format("{} as {}", wide_->Describe(), fmt::join(dtypes_, ", "));
  }
  std::vector<Type> Infer(std::span<const Type> inputs) const override {
    std::vector<Type> types(inputs.begin(), inputs.end());
    for (Type& type : types) type.dtype = ComputeType(type.dtype);
    types = wide_->Infer(types);
    for (size_t i = 0; i < types.size(); ++i) types[i].dtype = dtypes_[i];
    return types;
  }
  Value Gradient(Builder& /*b*/, const GradientArgs& /*args*/, size_t /*input*/) const override {
    Fail("a node that has absorbed casts has no gradient");
  }
  double Cost(const Signature& signature) const override { return wide_->Cost(signature); }

 private:
  std::shared_ptr<const Primitive> wide_;
  std::vector<DType> dtypes_;
};

}  // namespace sennit
