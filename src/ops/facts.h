// What inference knows about one operator's inputs and outputs, and the rules that many share.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/dim.h"
#include "base/dtype.h"
#include "base/partial_shape.h"

namespace sennit {

class Operation;

using PartialType = std::optional<DType>;

// T is PartialShape or PartialType. A rule can only add knowledge; a contradiction throws.
template <class T>
class Facts {
 public:
  Facts(const Operation& operation, std::vector<T> inputs, std::vector<T> outputs)
      : operation_(operation), inputs_(std::move(inputs)), outputs_(std::move(outputs)) {}

  const std::vector<T>& inputs() const { return inputs_; }
  const std::vector<T>& outputs() const { return outputs_; }
  const T& input(size_t i) const { return inputs_[i]; }
  const T& output(size_t i = 0) const { return outputs_[i]; }

  // These do nothing for a position that this use of the operator does not have.
  void SetInput(size_t i, const T& fact);
  void SetOutput(size_t i, const T& fact);

  // The inputs from `first` to `last` are all alike.
  void TieInputs(size_t first, size_t last);
  void TieInputs() { TieInputs(0, inputs_.size() - 1); }
  // So is the first output.
  void Tie(size_t first, size_t last);
  void TieAll() { Tie(0, inputs_.size() - 1); }

 private:
  const Operation& operation_;
  std::vector<T> inputs_;
  std::vector<T> outputs_;
};

using ShapeFacts = Facts<PartialShape>;
using TypeFacts = Facts<PartialType>;

// Symbolic sizes are unknown.
PartialShape KnownPartOf(const Dims& dims);

// Adds `other` to `known`. Returns false if they contradict.
bool MergeFact(PartialShape& known, const PartialShape& other);
bool MergeFact(PartialType& known, const PartialType& other);
std::string DescribeFact(const PartialShape& shape);
std::string DescribeFact(const PartialType& type);

// Rules, for operators with any settings.
inline constexpr auto kAllAlike = [](const auto& /*attrs*/, auto& facts) { facts.TieAll(); };
inline constexpr auto kLikeFirstInput = [](const auto& /*attrs*/, auto& facts) { facts.Tie(0, 0); };

// The first input and the first output have the same size along their first axes.
void ShareBatchSize(ShapeFacts& shapes);

}  // namespace sennit
