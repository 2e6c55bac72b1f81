// Mixed precision: which inputs of which operators are converted, and to what.
#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "ops/operator.h"

namespace sennit {

// An operator, one of its settings, and the values for which it needs float32.
using PrecisionCondition = std::tuple<std::string, std::string, std::vector<std::string>>;

struct PrecisionLists {
  std::vector<std::string> low;
  std::vector<std::string> float32;
  std::vector<PrecisionCondition> conditional;
};

// By the operators' own names, without aliases.
PrecisionLists DefaultPrecisionLists();

// The operators in no default list that convert their inputs to the widest among them, as far as
// their default settings show.
std::vector<std::string> OperatorsThatWiden();

// Whether the operator normalizes 16-bit data with float32 parameters.
bool KeepsFloat32Parameters(const Operator& op);

// What happens before one use of an operator. Only float32 and 16-bit floats are ever converted.
struct InputCasts {
  enum class Target : uint8_t { kFixed, kWidest, kNarrowest };

  // The types of all inputs afterwards.
  std::vector<DType> Apply(std::vector<DType> types) const;

  std::vector<size_t> inputs;
  Target target = Target::kFixed;
  DType dtype = DType::kFloat32;  // If the target is fixed.
};

// For an operator in no list: the inputs that must agree get the widest of their types.
InputCasts CastsToAgree(const Operation& operation);

class PrecisionPolicy {
 public:
  // An operator that is in several lists counts for the first of: low, float32, conditional.
  PrecisionPolicy(DType low, const PrecisionLists& lists);

  DType low() const { return low_; }
  InputCasts CastsFor(const Operation& operation, const Attributes& settings) const;

 private:
  bool MeetsCondition(const Operator& op, const Attributes& settings) const;

  DType low_;
  std::unordered_map<const Operator*, DType> fixed_;
  std::unordered_multimap<const Operator*, PrecisionCondition> conditions_;
};

// The policy for eager calls and new symbols in all threads, or null. No policy that has been set
// is ever freed, so its address identifies it.
const PrecisionPolicy* AutomaticPrecision();
void SetAutomaticPrecision(std::optional<PrecisionPolicy> policy);

// While one exists, this thread's automatic precision has empty lists. That is for the operators
// that Sennit calls as its own steps, such as the sum of two gradients, whose types must not depend
// on what a program has listed.
class UnlistedScope {
 public:
  UnlistedScope();
  UnlistedScope(const UnlistedScope&) = delete;
  UnlistedScope& operator=(const UnlistedScope&) = delete;
  ~UnlistedScope();

 private:
  bool outer_;
};

}  // namespace sennit
