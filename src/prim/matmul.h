// The product of two matrices, either of which may be stored transposed, or of two batches of them.
#pragma once

#include "prim/product.h"

namespace sennit {

struct Transposed {
  bool a = false;
  bool b = false;
};

class MatrixProduct final : public LinearProduct {
 public:
  // The factors of a batched product have a third axis, in front. It takes no epilogue.
  MatrixProduct(Transposed transposed, bool batched, Epilogue epilogue = {})
      : LinearProduct(epilogue), transposed_(transposed), batched_(batched) {}
  Transposed transposed() const { return transposed_; }

  std::string Describe() const override;
  std::vector<Type> Infer(std::span<const Type> inputs) const override;
  Value Gradient(Builder& b, const GradientArgs& args, size_t input) const override;
  Value Decompose(Builder& b, Values inputs) const override;
  Kernel PortableKernel(const Signature& signature) const override;
  double Cost(const Signature& signature) const override;
  std::shared_ptr<const LinearProduct> WithEpilogue(Epilogue epilogue) const override {
    return batched_ ? nullptr : std::make_shared<MatrixProduct>(transposed_, false, epilogue);
  }
  std::optional<size_t> WeightInput() const override {
    return batched_ ? std::nullopt : LinearProduct::WeightInput();
  }
  size_t WeightOutputAxis() const override { return (batched_ ? 1 : 0) + (transposed_.b ? 0 : 1); }

 private:
  Transposed transposed_;
  bool batched_;
};

inline Value MatMul(Value a, Value b, Transposed transposed = {}) {
  return a.builder().Make<MatrixProduct>({a, b}, transposed, a.rank() == 3);
}

}  // namespace sennit
