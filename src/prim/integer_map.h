// Bitwise functions and common multiples, element by element.
#pragma once

#include "prim/integer_functions.h"
#include "prim/primitive.h"

namespace sennit {

// Of two int64 arrays of one shape.
class IntegerMap final : public FlatPrimitive {
 public:
  explicit IntegerMap(IntegerFunction function) : function_(function) {}
  IntegerFunction function() const { return function_; }

  std::string Describe() const override;
  std::vector<Type> Infer(std::span<const Type> inputs) const override { return {inputs[0]}; }
  Kernel PortableKernel(const Signature& signature) const override;

 private:
  IntegerFunction function_;
};

// With broadcasting. The result has the type of `a`.
Value OfIntegers(IntegerFunction function, Value a, Value b);

}  // namespace sennit
