#include "prim/markers.h"

#include "prim/derivative.h"
#include "prim/movement.h"

namespace sennit {
namespace {

// Its inputs are the result, the source and the extras.
class GradientOverride final : public Primitive {
 public:
  enum class Kind : uint8_t { kPlain, kDerivative, kLoss };

  GradientOverride(std::string name, GradientRule rule, Kind kind = Kind::kPlain)
      : name_(std::move(name)), rule_(std::move(rule)), kind_(kind) {}

  Kind kind() const { return kind_; }

  std::string Describe() const override { return "gradient " + name_; }
  std::vector<Type> Infer(std::span<const Type> inputs) const override { return {inputs[0]}; }
  Value Gradient(Builder& /*b*/, const GradientArgs& args, size_t input) const override {
    if (input != 1) return {};
    return kind_ == Kind::kDerivative
               ? rule_(args.cotangent, args.output, args.inputs.subspan(1))
               : rule_(args.cotangent, args.inputs[0], args.inputs.subspan(2));
  }
  Value Decompose(Builder& /*b*/, Values inputs) const override { return inputs[0]; }
  std::shared_ptr<const Primitive> Permuted(const Axes& /*order*/) const override {
    return rule_ && kind_ != Kind::kDerivative ? nullptr : shared_from_this();
  }

 private:
  std::string name_;
  GradientRule rule_;
  Kind kind_;
};

Value Overridden(Value result, Value source, Values extras, GradientOverride by) {
  std::vector<Value> inputs{result, source};
  inputs.insert(inputs.end(), extras.begin(), extras.end());
  return result.builder().Apply(std::make_shared<GradientOverride>(std::move(by)), inputs);
}

class Failing final : public FlatPrimitive {
 public:
  Failing(Type type, std::string message) : type_(std::move(type)), message_(std::move(message)) {}

  std::string Describe() const override { return fmt::format("fail {} {}", type_, message_); }
  std::vector<Type> Infer(std::span<const Type> /*inputs*/) const override { return {type_}; }
  Kernel PortableKernel(const Signature& /*signature*/) const override {
    return {[message = message_](const KernelArgs& /*args*/) { throw Error(message); }};
  }

 private:
  Type type_;
  std::string message_;
};

}  // namespace

bool IsAlias(const Graph::Node& node) {
  return node.As<Reshaping>() != nullptr ||
         (node.As<GradientOverride>() != nullptr && node.inputs.size() == 1);
}

Value StopGradient(Value x) { return x.builder().Make<GradientOverride>({x}, "stopped", nullptr); }

Value WithGradient(Value result, Value source, Values extras, std::string name, GradientRule rule) {
  return Overridden(result, source, extras, {std::move(name), std::move(rule)});
}

Value WithLossGradient(Value result, Value source, Values extras, std::string name,
                       GradientRule rule) {
  return Overridden(result, source, extras,
                    {std::move(name), std::move(rule), GradientOverride::Kind::kLoss});
}

bool IsLoss(const Graph::Node& node) {
  const auto* marker = node.As<GradientOverride>();
  return marker != nullptr && marker->kind() == GradientOverride::Kind::kLoss;
}

Value WithDerivative(Value y, Value x, std::string name, DerivativeRule rule) {
  const auto adapted = [rule = std::move(rule)](Value dy, Value result, Values source) {
    return rule(dy, source[0], result);
  };
  return Overridden(y, x, {}, {std::move(name), adapted, GradientOverride::Kind::kDerivative});
}

Value DeferredError(Builder& b, const Type& type, std::string message) {
  return b.Make<Failing>({}, type, std::move(message));
}

}  // namespace sennit
