// The greedy choices that object detectors make. They take float32 or float64, and have no
// gradient.
#pragma once

#include "prim/overlap.h"
#include "prim/primitive.h"

namespace sennit {

// Takes `corners` of shape (batch, boxes, 4), best first, and two arrays of shape (batch, boxes,
// 1). Gives 1 for each candidate that no earlier survivor of its group suppresses, and 0 elsewhere.
Value Survivors(Value corners, Value groups, Value is_candidate, OverlapLimit limit);

// For scores of shape (batch, rows, columns): pairs the free row and column with the best score
// above the threshold, at most `max_pairs` times if that is positive. Ties go in row-major order.
// Gives the int64 partners of the rows and of the columns, with -1 for none.
std::vector<Value> GreedyPairs(Value scores, double threshold, int64_t max_pairs);

class Suppression final : public FlatPrimitive {
 public:
  explicit Suppression(OverlapLimit limit) : limit_(limit) {}

  OverlapLimit limit() const { return limit_; }

  std::string Describe() const override;
  std::vector<Type> Infer(std::span<const Type> inputs) const override { return {inputs[2]}; }
  Kernel PortableKernel(const Signature& signature) const override;

 private:
  OverlapLimit limit_;
};

class Pairing final : public FlatPrimitive {
 public:
  Pairing(double threshold, int64_t max_pairs) : threshold_(threshold), max_pairs_(max_pairs) {}

  double threshold() const { return threshold_; }
  int64_t max_pairs() const { return max_pairs_; }

  std::string Describe() const override;
  std::vector<Type> Infer(std::span<const Type> inputs) const override;
  Kernel PortableKernel(const Signature& signature) const override;

 private:
  double threshold_;
  int64_t max_pairs_;
};

}  // namespace sennit
