// Chooses where to clip a distribution before it is quantized.
#pragma once

#include "prim/primitive.h"

namespace sennit {

class ThresholdSearch final : public FlatPrimitive {
 public:
  explicit ThresholdSearch(int64_t levels) : levels_(levels) {}
  int64_t levels() const { return levels_; }
  int64_t CountCuts(int64_t bins) const { return (bins - levels_) / 2 + 1; }

  std::string Describe() const override { return fmt::format("best threshold {}", levels_); }
  std::vector<Type> Infer(std::span<const Type> /*inputs*/) const override {
    return {{DType::kFloat32, {1}}, {DType::kFloat32, {1}}};
  }
  double Cost(const Signature& signature) const override {
    return std::pow(static_cast<double>(signature.inputs[0].size()), 2);
  }

  Kernel PortableKernel(const Signature& signature) const override;

 private:
  int64_t levels_;
};

// From a float32 histogram with an odd number of bins around 0, and their edges: the threshold at
// which `levels` bins lose the least information, and that Kullback-Leibler divergence.
std::vector<Value> BestThreshold(Value counts, Value edges, int64_t levels);

}  // namespace sennit
