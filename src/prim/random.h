// Random numbers. Each is a function of the run's key, its node and its position, so neither
// threads nor scheduling change it.
#pragma once

#include "prim/primitive.h"

namespace sennit {

// Makes float32 or float64 values.
class RandomDraw final : public FlatPrimitive {
 public:
  enum class Distribution : uint8_t { kUniform, kNormal };  // On [0, 1); standard.

  RandomDraw(Distribution distribution, Type type, uint32_t stream)
      : distribution_(distribution), type_(std::move(type)), stream_(stream) {}
  Distribution distribution() const { return distribution_; }
  uint32_t stream() const { return stream_; }

  std::string Describe() const override;
  std::vector<Type> Infer(std::span<const Type> /*inputs*/) const override { return {type_}; }
  Kernel PortableKernel(const Signature& signature) const override;
  double Cost(const Signature& signature) const override { return 16 * Primitive::Cost(signature); }

 private:
  Distribution distribution_;
  Type type_;
  uint32_t stream_;
};

inline Value Draw(Builder& b, RandomDraw::Distribution distribution, const Type& type) {
  return b.Make<RandomDraw>({}, distribution, type, b.NewRandomStream());
}

}  // namespace sennit
