// The product of two matrices, either of which may be stored transposed.
#pragma once

#include "prim/product.h"

namespace sennit {

struct Transposed {
  bool a = false;
  bool b = false;
};

class MatrixProduct final : public LinearProduct {
 public:
  explicit MatrixProduct(Transposed transposed, Epilogue epilogue = {})
      : LinearProduct(epilogue), transposed_(transposed) {}
  Transposed transposed() const { return transposed_; }

  std::string Describe() const override;
  std::vector<Type> Infer(std::span<const Type> inputs) const override;
  Value Gradient(Builder& b, const GradientArgs& args, size_t input) const override;
  Kernel PortableKernel(const Signature& signature) const override;
  double Cost(const Signature& signature) const override;
  std::shared_ptr<const LinearProduct> WithEpilogue(Epilogue epilogue) const override {
    return std::make_shared<MatrixProduct>(transposed_, epilogue);
  }
  size_t WeightOutputAxis() const override { return transposed_.b ? 0 : 1; }

 private:
  Transposed transposed_;
};

inline Value MatMul(Value a, Value b, Transposed transposed = {}) {
  return a.builder().Make<MatrixProduct>({a, b}, transposed);
}

}  // namespace sennit
