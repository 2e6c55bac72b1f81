// Public operators, with MXNet's names and settings, and the registry that holds them.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "device/context.h"
#include "ops/attributes.h"
#include "ops/facts.h"
#include "prim/builder.h"

namespace sennit {

// These belong to later layers, as do the operators that use them.
class Symbol;
struct Tensor;

// The graphs inside a node, such as the body of a loop.
using Bodies = std::vector<std::shared_ptr<const Symbol>>;

// A builder that also knows the circumstances of the operator being lowered.
class OpBuilder : public Builder {
 public:
  bool training = false;
  // Whether only the outputs' shapes will be read. A lowering that writes out many steps skips
  // them then, so that a small file cannot keep shape inference busy.
  bool only_shapes = false;
  // In a graph, a size of 0 in an operator's settings is open. In an eager call it is 0.
  bool sizes_may_be_open = true;
  // What inference found for an operator without inputs, whose settings may leave sizes open.
  std::optional<Shape> inferred_shape;
};

struct InputSpec {
  InputSpec(const char* name) : name(name) {}
  InputSpec(std::string name) : name(std::move(name)) {}

  std::string name;
  bool is_parameter = false;  // Whether it tends to keep its values from one inference to the next.
  bool is_state = false;      // Whether the operator writes to it.
  std::string_view initializer;  // For the __init__ annotation of its variable.
  std::function<bool(const void* attrs)> is_present;  // Always, if empty.
};

// Write these with Define, in "ops/define.h". The hooks take the operator's own struct of settings.
struct Operator {
  std::string name;
  std::vector<std::string> aliases;
  std::string doc;
  std::vector<InputSpec> inputs;
  bool is_variadic = false;        // Whether the one input stands for any number of them.
  bool counts_its_inputs = false;  // Whether its setting num_args is that number.
  std::vector<std::string> outputs = {"output"};  // Empty if they are numbered.
  size_t num_bodies = 0;
  Schema schema;  // For reference only: it fills the fields of `prototype`.
  std::shared_ptr<void> prototype;
  std::vector<const Attribute*> scalars;  // In the order of their slots.
  std::vector<std::string_view> scalar_tuples;

  std::function<std::shared_ptr<void>(Schema&)> declare;
  std::function<void(void*, const Bodies&)> prepare;
  std::function<InputSpec(const void*, size_t)> variadic_input;
  std::function<std::string(const void*, size_t)> output_name;
  std::function<size_t(const void*)> count_inputs;
  std::function<size_t(const void*)> count_visible_outputs;
  std::function<void(const void*, ShapeFacts&)> infer_shapes;
  std::function<void(const void*, TypeFacts&)> infer_types;
  // An operator has one of these two.
  std::function<std::vector<Value>(OpBuilder&, const void*, Values)> lower;
  std::function<std::vector<Tensor>(const void*, std::span<Tensor* const>, Context)> drive;
};

// Looks up names and aliases. Operators live as long as the process.
const Operator* FindOperator(std::string_view name);
const Operator& GetOperator(std::string_view name);  // Throws if there is none.
std::vector<const Operator*> ListOperators();

// An operator with parsed settings. Its errors do not name it; callers know more, and do.
class Operation {
 public:
  // With kFromRunSettings, each Scalar setting gets the next slot, and the text of a ScalarTuple
  // lists its slots.
  enum class Scalars : uint8_t { kConstant, kFromRunSettings };

  // `num_inputs` matters to variadic operators only.
  Operation(const Operator& op, const Attributes& attributes, size_t num_inputs,
            Scalars scalars = Scalars::kConstant, Bodies bodies = {});

  const Operator& op() const { return *op_; }
  const Bodies& bodies() const { return bodies_; }
  // For the operator's own hooks.
  const void* attrs() const { return attrs_.get(); }
  const std::vector<InputSpec>& inputs() const { return inputs_; }
  size_t num_outputs() const { return num_outputs_; }
  std::string OutputName(size_t index) const;

  // Each adds what follows from the facts so far, in any direction.
  void Infer(ShapeFacts& shapes) const;
  void Infer(TypeFacts& types) const { op_->infer_types(attrs_.get(), types); }

  // Checks the inputs, and appends the primitives that compute the outputs and update the states.
  std::vector<Value> Lower(OpBuilder& b, Values inputs) const;

  // Throws unless there are as many inputs as these settings need.
  void RequireInputCount(size_t count) const;

 private:
  void InferOutputsByLowering(ShapeFacts& shapes) const;

  const Operator* op_;
  std::shared_ptr<const void> attrs_;
  Bodies bodies_;
  std::vector<InputSpec> inputs_;
  size_t num_outputs_;
};

}  // namespace sennit
