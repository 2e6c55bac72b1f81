// Convolutions and matrix products of 8-bit integers.
#pragma once

#include "prim/product.h"

namespace sennit {

struct IntegerActivation {
  enum class Kind : uint8_t { kNone, kRelu, kClip, kGelu };

  Kind kind = Kind::kNone;
  double low = 0, high = 0;  // For kClip.
};

// What becomes of the int32 sums. Without a scale they are the result, and are exact. With one,
//   activation(sums * scale + bias + residual) / step
// is computed in float32, and then rounded and clamped if the result is an integer.
struct IntegerTail {
  Value scale, bias;  // float32, with an entry for each channel of the result.
  Value step;         // One float32.
  Value residual;     // Optional: 8-bit integers in the result's shape.
  IntegerActivation activation;
  DType result = DType::kInt32;
  // Lets a CPU whose 8-bit instructions overflow use the weights rounded to 7 bits.
  bool may_round_weights = false;
};

// Takes data of int8 or uint8, weights of int8, and then the values of its tail in their order.
// Where a backend does not take it whole, it becomes a product of floats.
class IntegerProduct final : public FlatPrimitive {
 public:
  enum Input : uint8_t { kData, kWeights, kScale, kBias, kStep, kResidual };

  IntegerProduct(std::shared_ptr<const LinearProduct> product, const IntegerTail& tail)
      : product_(std::move(product)),
        activation_(tail.activation),
        result_(tail.result),
        may_round_weights_(tail.may_round_weights) {}

  // The same product of floats, without an epilogue.
  const LinearProduct& product() const { return *product_; }
  const IntegerActivation& activation() const { return activation_; }
  bool may_round_weights() const { return may_round_weights_; }

  std::string Describe() const override;
  std::vector<Type> Infer(std::span<const Type> inputs) const override;
  Value Decompose(Builder& b, Values inputs) const override;
  std::optional<size_t> WeightInput() const override { return kWeights; }
  double Cost(const Signature& signature) const override { return product_->Cost(signature) / 2; }

 private:
  std::shared_ptr<const LinearProduct> product_;
  IntegerActivation activation_;
  DType result_;
  bool may_round_weights_;
};

Value MultiplyIntegers(std::shared_ptr<const LinearProduct> product, Value data, Value weights,
                       const IntegerTail& tail);

// The nearest integer of the type to each float32, with ties to even.
Value Saturate(Value x, DType dtype);

}  // namespace sennit
