// Conditions on the values in arrays, which can only be tested as a program runs.
#pragma once

#include <string>

#include "prim/primitive.h"

namespace sennit {

// Takes a number of faults, as one int64, and hands it on if it is 0.
class FaultCheck final : public FlatPrimitive {
 public:
  explicit FaultCheck(Error error) : error_(std::move(error)) {}

  void Judge(int64_t faults) const;

  std::string Describe() const override { return fmt::format("check {}", error_.what()); }
  std::vector<Type> Infer(std::span<const Type> inputs) const override { return {inputs[0]}; }
  Kernel PortableKernel(const Signature& signature) const override;

 private:
  Error error_;
};

// x, whose computation fails with the error if any element of `holds` is 0. A GPU is waited for.
Value Checked(Value x, Value holds, Error error);

}  // namespace sennit
