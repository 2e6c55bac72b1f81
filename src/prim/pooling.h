// Maxima and sums over windows of channels-last, floating-point images. Padding takes no part.
#pragma once

#include "prim/primitive.h"
#include "prim/window.h"

namespace sennit {

class Pooling final : public Primitive {
 public:
  // "The winner" is the first NaN of a window of the image x, or else its first maximum.
  enum class Mode : uint8_t {
    kSum,          // (x): the sum of each window.
    kSpread,       // (v): adds each v to its whole window.
    kMax,          // (x): the winner, or the lowest number for a window of padding alone.
    kToWinners,    // (x, v): adds each v to the place of its window's winner.
    kFromWinners,  // (x, u): u at the place of each window's winner.
  };

  Pooling(Mode mode, Window window) : mode_(mode), window_(std::move(window)) {}

  std::string Describe() const override;
  std::vector<Type> Infer(std::span<const Type> inputs) const override;
  Value Gradient(Builder& b, const GradientArgs& args, size_t input) const override;
  Value Decompose(Builder& b, Values inputs) const override;
  Kernel PortableKernel(const Signature& signature) const override;

 private:
  Mode mode_;
  Window window_;
};

inline Value SumPool(Value x, const Window& window) {
  return x.builder().Make<Pooling>({x}, Pooling::Mode::kSum, window);
}
inline Value MaxPool(Value x, const Window& window) {
  return x.builder().Make<Pooling>({x}, Pooling::Mode::kMax, window);
}

}  // namespace sennit
