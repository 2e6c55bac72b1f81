// Sorting, and searching what is sorted. Positions are int64, and NaN is greater than any number.
#pragma once

#include "prim/primitive.h"

namespace sennit {

class Sorting final : public FlatPrimitive {
 public:
  Sorting(Dim count, bool ascending) : count_(std::move(count)), ascending_(ascending) {}
  bool ascending() const { return ascending_; }

  std::string Describe() const override;
  std::vector<Type> Infer(std::span<const Type> inputs) const override;
  double Cost(const Signature& signature) const override;
  Kernel PortableKernel(const Signature& signature) const override;

 private:
  Dim count_;
  bool ascending_;
};

class SortedSearch final : public FlatPrimitive {
 public:
  std::string Describe() const override { return "count_up_to"; }
  std::vector<Type> Infer(std::span<const Type> inputs) const override;
  Kernel PortableKernel(const Signature& signature) const override;
};

// For x of shape (outer, length, inner): the positions of the first `count` elements of each line
// along the middle axis, once it is sorted. Equal elements keep their order in both directions.
Value SortOrder(Value x, const Dim& count, bool ascending);

// For each element of x, how many items of an ascending vector do not exceed it.
Value CountUpTo(Value sorted, Value x);

}  // namespace sennit
