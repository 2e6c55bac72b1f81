#include "prim/primitive.h"

#include <algorithm>

#include "prim/map.h"

namespace sennit {

Kernel Primitive::PortableKernel(const Signature& /*signature*/) const {
  Fail("{} has no kernel and should have been decomposed", Describe());
}

double Primitive::Cost(const Signature& signature) const {
  double elements = 0;
  for (const ArraySpec& input : signature.inputs) elements += static_cast<double>(input.size());
  for (const ArraySpec& output : signature.outputs) elements += static_cast<double>(output.size());
  return elements;
}

Value Primitive::Widened(Builder& b, Values inputs) const {
  const DType dtype = inputs[0].dtype();
  if (ComputeType(dtype) == dtype) return {};
  std::vector<Value> wide;
  for (const Value input : inputs) wide.push_back(Widen(input));
  return Cast(b.Apply(shared_from_this(), wide), dtype);
}

Value Primitive::ZerosIfEmpty(Builder& b, Values inputs) const {
  if (std::ranges::none_of(inputs, [](Value input) { return Product(input.shape()).Is(0); }))
    return {};
  return Full(b, Infer(TypesOf(inputs))[0], 0);
}

Axes Inverse(const Axes& order) {
  Axes inverse(order.size());
  for (size_t i = 0; i < order.size(); ++i) inverse[order[i]] = i;
  return inverse;
}

}  // namespace sennit
