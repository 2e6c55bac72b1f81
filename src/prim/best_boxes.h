// Non-maximum suppression that stops as soon as it has enough boxes.
#pragma once

#include "prim/primitive.h"

namespace sennit {

// Takes float32 or float64 `corners` of shape (batch, boxes, 4), best first, which include their
// last pixel. Gives, as (batch, count, 1), the int64 positions of the first boxes that no earlier
// survivor overlaps by more than the threshold. Too few are repeated in turn. There must be a box.
Value FirstSurvivors(Value corners, double threshold, int64_t count);

class LimitedSuppression final : public FlatPrimitive {
 public:
  LimitedSuppression(double threshold, int64_t count) : threshold_(threshold), count_(count) {}

  double threshold() const { return threshold_; }

  std::string Describe() const override;
  std::vector<Type> Infer(std::span<const Type> inputs) const override;
  Kernel PortableKernel(const Signature& signature) const override;

 private:
  double threshold_;
  int64_t count_;
};

}  // namespace sennit
