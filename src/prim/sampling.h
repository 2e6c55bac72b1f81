// Draws that take more than a formula. Each is a function of uniform draws, so it too depends only
// on the run's key, its node and its position. None has a gradient.
#pragma once

#include "prim/primitive.h"
#include "prim/samplers.h"

namespace sennit {

// These give float64, from a float64 parameter that is broadcast to `shape`. A negative parameter
// fails the run; 0, infinity and NaN give themselves.
Value DrawGamma(Value concentration, const Dims& shape);  // With a scale of 1.
Value DrawPoisson(Value rate, const Dims& shape);

// int64 values from `low` up to, but without, `high`, which must be greater.
Value DrawIntegers(Builder& b, int64_t low, int64_t high, const Dims& shape);

// 0, 1, ..., count - 1 as int64, in any order with equal probability.
Value DrawPermutation(Builder& b, const Dim& count);

// For each row of a matrix, `count` int64 positions drawn in proportion to its values. A row fails
// the run unless those are finite, none is negative and one is positive.
Value DrawCategories(Value weights, const Dim& count);

// Rows of `count` different int64 values below `range`, which must not be less than `count`.
// A trial gives k with a probability of log((k + 2) / (k + 1)) / log(range + 1). The second result
// is the number of trials that each row took.
std::vector<Value> DrawDistinctZipfian(Builder& b, int64_t range, const Dim& rows, int64_t count);

// Its first input is the uniform draws.
class Sampling : public FlatPrimitive {
 public:
  std::vector<Type> Infer(std::span<const Type> inputs) const override;
  double Cost(const Signature& signature) const final;
};

class Variates final : public Sampling {
 public:
  explicit Variates(VariateKind kind) : kind_(kind) {}

  VariateKind kind() const { return kind_; }
  static void CheckParameter(VariateKind kind, double parameter);

  std::string Describe() const override;
  std::vector<Type> Infer(std::span<const Type> inputs) const override { return {inputs[0]}; }
  Kernel PortableKernel(const Signature& signature) const override;

 private:
  VariateKind kind_;
};

class IntegerDraw final : public Sampling {
 public:
  IntegerDraw(int64_t low, int64_t high) : low_(low), high_(high) {}

  int64_t low() const { return low_; }
  int64_t high() const { return high_; }

  std::string Describe() const override;
  Kernel PortableKernel(const Signature& signature) const override;

 private:
  int64_t low_;
  int64_t high_;
};

class PermutationDraw final : public Sampling {
 public:
  std::string Describe() const override;
  Kernel PortableKernel(const Signature& signature) const override;
};

class CategoryDraw final : public Sampling {
 public:
  static void CheckWeight(double weight);
  static void CheckTotal(double total);

  std::string Describe() const override;
  Kernel PortableKernel(const Signature& signature) const override;
};

class DistinctZipfian final : public Sampling {
 public:
  DistinctZipfian(int64_t range, int64_t count) : range_(range), count_(count) {}

  int64_t range() const { return range_; }

  std::string Describe() const override;
  std::vector<Type> Infer(std::span<const Type> inputs) const override;
  Kernel PortableKernel(const Signature& signature) const override;

 private:
  int64_t range_;
  int64_t count_;
};

}  // namespace sennit
