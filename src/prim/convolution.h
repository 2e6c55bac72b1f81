// Convolution and its two transposes. Images are channels-last, and weights have the shape
// (output channels, input channels / groups, kernel...).
#pragma once

#include "prim/product.h"
#include "prim/window.h"

namespace sennit {

// The gradient of each role is made of the other two.
class Convolution final : public LinearProduct {
 public:
  enum class Role : uint8_t {
    kForward,         // (input, weights) to output
    kInputGradient,   // (output, weights) to input
    kWeightGradient,  // (input, output) to weights
  };

  // The three arrays of a convolution, whichever of them a role computes.
  struct Arrays {
    const ArraySpec& input;
    const ArraySpec& weights;
    const ArraySpec& output;
  };

  // The role that gives a gradient, and its inputs.
  struct Step {
    Role role;
    Value first, second;
  };

  Convolution(Role role, Window window, int64_t groups, Epilogue epilogue = {})
      : LinearProduct(epilogue), role_(role), window_(std::move(window)), groups_(groups) {}

  Role role() const { return role_; }
  const Window& window() const { return window_; }
  int64_t groups() const { return groups_; }
  Arrays ArraysOf(const Signature& signature) const;
  Step GradientStep(const GradientArgs& args, size_t input) const;

  std::string Describe() const override;
  std::vector<Type> Infer(std::span<const Type> inputs) const override;
  Value Gradient(Builder& b, const GradientArgs& args, size_t input) const override;
  Kernel PortableKernel(const Signature& signature) const override;
  std::optional<size_t> WeightInput() const override;
  double Cost(const Signature& signature) const override;
  std::shared_ptr<const LinearProduct> WithEpilogue(Epilogue epilogue) const override;
  size_t WeightOutputAxis() const override { return 0; }

 private:
  Role role_;
  Window window_;
  int64_t groups_;
};

inline Value Convolve(Value input, Value weights, const Window& window, int64_t groups) {
  return input.builder().Make<Convolution>({input, weights}, Convolution::Role::kForward, window,
                                           groups);
}

}  // namespace sennit
