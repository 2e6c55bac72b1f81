// What a file of operators needs in order to define them. See docs/adding-an-operator.md.
#pragma once

#include <type_traits>

#include "ops/operator.h"

namespace sennit {

// A file of operators holds one of these as a global. `define` runs when the registry is first
// used.
struct OperatorFamily {
  explicit OperatorFamily(void (*define)()) noexcept;

  void (*define)();
  const OperatorFamily* next;
};

// Adds an operator to the registry. For use while a family is being defined.
Operator& NewOperator(std::string name, std::string doc);

// A learned input. Inference caches what it derives from these, such as packed weights.
inline InputSpec Parameter(std::string name, std::string_view initializer = {}) {
  InputSpec input(std::move(name));
  input.initializer = initializer;
  input.is_parameter = true;
  return input;
}

// An input that exists only when a setting is true, or only when it is false.
template <class A, class Flag>
InputSpec When(Flag A::* flag, bool value, InputSpec input) {
  input.is_present = [=](const void* attrs) {
    return (static_cast<const A*>(attrs)->*flag == true) == value;
  };
  return input;
}

// An input that exists only when `test(attrs)` holds.
template <class A>
InputSpec When(bool (A::*test)() const, InputSpec input) {
  input.is_present = [=](const void* attrs) { return (static_cast<const A*>(attrs)->*test)(); };
  return input;
}

// An input that the operator updates, with Builder::Assign.
inline InputSpec State(std::string name, std::string_view initializer = {}) {
  InputSpec input = Parameter(std::move(name), initializer);
  input.is_state = true;
  return input;
}

// Unless told otherwise, an operator has one input, "data", and one output, all of one type.
template <class A = NoAttrs>
class Define {
 public:
  Define(std::string name, std::string doc) : op_(NewOperator(std::move(name), std::move(doc))) {
    op_.declare = [](Schema& schema) {
      auto attrs = std::make_shared<A>();
      attrs->Declare(schema);
      return attrs;
    };
    Inputs({"data"}).Types(kAllAlike);
  }

  Define& Aliases(std::vector<std::string> aliases) {
    op_.aliases = std::move(aliases);
    return *this;
  }

  // Completes and checks the settings once they are parsed. A symbol's first `num_bodies` inputs
  // are not inputs but bodies.
  Define& Prepare(void (*prepare)(A&, const Bodies&), size_t num_bodies = 0) {
    op_.num_bodies = num_bodies;
    op_.prepare = [=](void* attrs, const Bodies& bodies) {
      prepare(*static_cast<A*>(attrs), bodies);
    };
    return *this;
  }

  Define& Inputs(std::vector<InputSpec> inputs) {
    op_.inputs = std::move(inputs);
    return *this;
  }

  // Any number of inputs. The settings must include num_args.
  Define& Variadic(const char* name) {
    op_.is_variadic = true;
    return Inputs({name});
  }

  // A number of inputs that the settings give. `input(attrs, i)` describes each.
  Define& Variadic(const char* name, size_t (*count)(const A&),
                   InputSpec (*input)(const A&, size_t)) {
    op_.count_inputs = [=](const void* attrs) { return count(*static_cast<const A*>(attrs)); };
    op_.variadic_input = [=](const void* attrs, size_t i) {
      return input(*static_cast<const A*>(attrs), i);
    };
    return Variadic(name);
  }

  Define& Outputs(std::vector<std::string> names) {
    op_.outputs = std::move(names);
    return *this;
  }

  // Outputs named output0, output1 and so on.
  Define& NumberedOutputs(size_t (*count)(const A&)) { return Outputs({}, count); }

  // Outputs whose names depend on the settings.
  Define& NamedOutputs(size_t (*count)(const A&), std::string (*name)(const A&, size_t)) {
    op_.output_name = [=](const void* attrs, size_t i) {
      return name(*static_cast<const A*>(attrs), i);
    };
    return NumberedOutputs(count);
  }

  // `count_visible(attrs)` says how many of the outputs callers get.
  Define& Outputs(std::vector<std::string> names, size_t (*count_visible)(const A&)) {
    op_.outputs = std::move(names);
    op_.count_visible_outputs = [=](const void* attrs) {
      return count_visible(*static_cast<const A*>(attrs));
    };
    return *this;
  }

  // States how the inputs' shapes follow from each other and from the outputs'. It also checks
  // them before every lowering. The outputs' shapes need no rule: the lowering gives them.
  Define& Shapes(void (*rule)(const A&, ShapeFacts&)) {
    op_.infer_shapes = [=](const void* attrs, ShapeFacts& facts) {
      rule(*static_cast<const A*>(attrs), facts);
    };
    return *this;
  }

  Define& Types(void (*rule)(const A&, TypeFacts&)) {
    op_.infer_types = [=](const void* attrs, TypeFacts& facts) {
      rule(*static_cast<const A*>(attrs), facts);
    };
    return *this;
  }

  // `lowering(builder, attrs, inputs)` returns a Value, or a vector of them.
  template <class Lowering>
  Define& Lower(Lowering lowering) {
    op_.lower = [lowering = std::move(lowering)](OpBuilder& b, const void* attrs, Values inputs) {
      return std::vector<Value>{lowering(b, *static_cast<const A*>(attrs), inputs)};
    };
    return *this;
  }

  // In place of a lowering, for what no straight-line program can do: branch on values, give a
  // shape that depends on them, or call foreign code. `driver(attrs, tensors, context)` runs on the
  // calling thread, may wait, and returns a vector of tensors that it made by recorded calls. The
  // rule for shapes must cover the outputs.
  template <class Driver>
  Define& Drive(Driver driver) {
    op_.drive = [driver = std::move(driver)](const void* attrs, auto inputs, Context context) {
      return driver(*static_cast<const A*>(attrs), inputs, context);
    };
    return *this;
  }

 private:
  Operator& op_;
};

// The axes named, in the order given. Refuses repeats.
Axes NormalizeAxes(const Shape& axes, size_t rank);

// MXNet's arrays have at least one axis, so a single number has the shape (1,).
inline Dims AtLeastOneAxis(Dims shape) { return shape.empty() ? Dims{1} : std::move(shape); }

}  // namespace sennit
