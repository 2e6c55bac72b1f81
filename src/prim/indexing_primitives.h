// The primitives behind indexing.h, for the backends that give them kernels.
#pragma once

#include "prim/indexing.h"

namespace sennit {

// The errors of Flattening, and of an IndexedAccess.
[[noreturn]] void FailCoordinate(int64_t index, int64_t axis, int64_t size);
[[noreturn]] void FailPosition(int64_t index, int64_t length);

// start + i * step, in float64 for a floating-point type. Integers only count.
class Counting final : public FlatPrimitive {
 public:
  explicit Counting(Type type, double start = 0, double step = 1)
      : type_(std::move(type)), start_(start), step_(step) {}
  double start() const { return start_; }
  double step() const { return step_; }

  std::string Describe() const override;
  std::vector<Type> Infer(std::span<const Type> /*inputs*/) const override { return {type_}; }
  Kernel PortableKernel(const Signature& signature) const override;

 private:
  Type type_;
  double start_;
  double step_;
};

class Flattening final : public FlatPrimitive {
 public:
  explicit Flattening(Dims sizes) : sizes_(std::move(sizes)) {}
  const Dims& sizes() const { return sizes_; }

  std::string Describe() const override;
  std::vector<Type> Infer(std::span<const Type> inputs) const override;
  Kernel PortableKernel(const Signature& signature) const override;

 private:
  Dims sizes_;
};

class IndexedAccess : public Primitive {
 public:
  explicit IndexedAccess(Indices known) : known_(known) {}
  Indices known() const { return known_; }

 protected:
  std::string DescribeAs(const std::string& name) const {
    return known_ == Indices::kInRange ? name + " in range" : name;
  }

 private:
  Indices known_;
};

class Gathering final : public IndexedAccess {
 public:
  using IndexedAccess::IndexedAccess;

  std::string Describe() const override { return DescribeAs("gather"); }
  std::vector<Type> Infer(std::span<const Type> inputs) const override;
  Value Gradient(Builder& b, const GradientArgs& args, size_t input) const override;
  double Cost(const Signature& signature) const override;
  Kernel PortableKernel(const Signature& signature) const override;
};

class Overwriting final : public IndexedAccess {
 public:
  using IndexedAccess::IndexedAccess;

  std::string Describe() const override { return DescribeAs("scatter"); }
  std::vector<Type> Infer(std::span<const Type> inputs) const override { return {inputs[0]}; }
  Value Gradient(Builder& b, const GradientArgs& args, size_t input) const override;
  Kernel PortableKernel(const Signature& signature) const override;
};

class Scattering final : public IndexedAccess {
 public:
  Scattering(Dim length, Indices known) : IndexedAccess(known), length_(std::move(length)) {}

  std::string Describe() const override;
  std::vector<Type> Infer(std::span<const Type> inputs) const override;
  Value Gradient(Builder& b, const GradientArgs& args, size_t input) const override;
  Value Decompose(Builder& b, Values inputs) const override;
  Kernel PortableKernel(const Signature& signature) const override;

 private:
  Dim length_;
};

}  // namespace sennit
