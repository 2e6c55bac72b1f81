// What matrix products and convolutions have in common.
#pragma once

#include "prim/primitive.h"

namespace sennit {

// Work that a product does on its result, in this order, while that is still in the cache.
// Its operands follow the product's two inputs.
struct Epilogue {
  bool bias = false;      // Adds a vector along the last axis.
  bool residual = false;  // Adds an array of the result's shape.
  bool relu = false;

  size_t residual_input() const { return bias ? 3 : 2; }
};

std::string format_as(const Epilogue& epilogue);

// A primitive that is linear in each of two floating-point inputs, the second being the weights.
// The compiler adds epilogues after differentiation, so gradient rules need not know of them.
class LinearProduct : public Primitive {
 public:
  const Epilogue& epilogue() const { return epilogue_; }
  // Null if this product takes none.
  virtual std::shared_ptr<const LinearProduct> WithEpilogue(Epilogue epilogue) const = 0;
  // The axis of the weights that becomes the last axis of the result.
  virtual size_t WeightOutputAxis() const = 0;

  Value Decompose(Builder& b, Values inputs) const override;
  std::optional<size_t> WeightInput() const override { return 1; }

 protected:
  static constexpr double kProductsPerElementMoved = 8;  // For Cost.

  explicit LinearProduct(Epilogue epilogue) : epilogue_(epilogue) {}

  static void RequireSameFloatType(std::span<const Type> inputs);
  // A portable kernel followed by the epilogue.
  Kernel FollowedByEpilogue(Kernel product, const Signature& signature) const;

 private:
  Epilogue epilogue_;
};

}  // namespace sennit
