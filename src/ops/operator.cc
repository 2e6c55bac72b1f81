#include "ops/operator.h"

#include <algorithm>

#include "base/limits.h"

namespace sennit {
namespace {

// False if the rule asks inference to wait for a size, by throwing NeedsConcreteSize.
bool ApplyShapeRule(const Operator& op, const void* attrs, ShapeFacts& shapes) {
  try {
    if (op.infer_shapes) op.infer_shapes(attrs, shapes);
  } catch (const NeedsConcreteSize&) {
    return false;
  }
  return true;
}

}  // namespace

Operation::Operation(const Operator& op, const Attributes& attributes, size_t num_inputs,
                     Scalars scalars, Bodies bodies)
    : op_(&op), bodies_(std::move(bodies)) {
  Require(bodies_.size() == op.num_bodies, "it takes {} subgraphs, not {}", op.num_bodies,
          bodies_.size());
  Schema schema;
  const std::shared_ptr<void> attrs = op.declare(schema);
  attrs_ = attrs;
  Attributes counted = attributes;
  if (op.counts_its_inputs)
    counted.try_emplace("num_args", std::to_string(num_inputs + bodies_.size()));
  schema.Store(counted);
  if (op.prepare) op.prepare(attrs.get(), bodies_);
  if (op.is_variadic) {
    const uint64_t needed =
        op.count_inputs ? op.count_inputs(attrs_.get()) : ParseInteger(counted.at("num_args"));
    // A symbol makes variables for the inputs that have names of their own, or that num_args
    // counts.
    const size_t most_missing = op.variadic_input || op.counts_its_inputs ? kMaxMadeInputs : 0;
    Require(needed > 0 || op.drive, "at least one input is needed");
    Require(most_missing == 0 || needed <= num_inputs + most_missing,
            "{} of its {} inputs are missing, over the limit of {}", needed - num_inputs, needed,
            most_missing);
    Require(needed >= num_inputs && needed - num_inputs <= most_missing,
            "with these settings it takes {} inputs, not {}", needed, num_inputs);
    for (size_t i = 0; i < needed; ++i) {
      inputs_.push_back(op.variadic_input ? op.variadic_input(attrs_.get(), i)
                                          : fmt::format("arg{}", i));
    }
  } else {
    for (const InputSpec& input : op.inputs) {
      if (!input.is_present || input.is_present(attrs_.get())) inputs_.push_back(input);
    }
  }
  size_t slot = 0;
  for (const Attribute& attribute : schema.attributes()) {
    if (scalars == Scalars::kConstant) break;
    if (auto* scalar = attribute.FieldAs<Scalar>()) scalar->slot = slot++;
    auto* tuple = attribute.FieldAs<ScalarTuple>();
    if (tuple == nullptr || !attributes.contains(attribute.name())) continue;
    for (Scalar& item : *tuple) item.slot = static_cast<size_t>(item.value);
  }
  num_outputs_ =
      op.count_visible_outputs ? op.count_visible_outputs(attrs_.get()) : op.outputs.size();
  Require(num_outputs_ <= kMaxOutputs, "{} outputs are too many: the limit is {}", num_outputs_,
          kMaxOutputs);
}

std::string Operation::OutputName(size_t index) const {
  if (op_->output_name) return op_->output_name(attrs_.get(), index);
  // Outputs are numbered unless each has a name.
  return op_->outputs.size() < num_outputs_ ? fmt::format("output{}", index) : op_->outputs[index];
}

void Operation::Infer(ShapeFacts& shapes) const {
  if (!ApplyShapeRule(*op_, attrs_.get(), shapes)) return;
  if (op_->lower && std::ranges::all_of(shapes.inputs(), &PartialShape::Ranked))
    InferOutputsByLowering(shapes);
}

// The lowering is the one definition of the outputs' shapes. Unknown sizes go in as names.
void Operation::InferOutputsByLowering(ShapeFacts& shapes) const {
  TypeFacts types(*this, std::vector<PartialType>(inputs_.size()),
                  std::vector<PartialType>(num_outputs_));
  OpBuilder b;
  b.only_shapes = true;
  if (inputs_.empty()) b.inferred_shape = shapes.output().Complete();
  std::vector<Value> inputs;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (!types.input(i)) Infer(types);
    types.SetInput(i, types.input(i).value_or(DType::kFloat32));
    Dims dims;
    for (const PartialSize& size : *shapes.input(i).Ranked()) {
      dims.push_back(size ? Dim(*size)
                          : Dim::Named(fmt::format("{}[{}]", inputs_[i].name, dims.size())));
    }
    inputs.push_back(b.Input({types.input(i).value_or(DType::kFloat32), dims}));
  }
  try {
    const std::vector<Value> outputs = op_->lower(b, attrs_.get(), inputs);
    for (size_t i = 0; i < num_outputs_; ++i) shapes.SetOutput(i, KnownPartOf(outputs[i].shape()));
  } catch (const NeedsConcreteSize&) {  // NOLINT(bugprone-empty-catch): a later pass may know more
  }
}

void Operation::RequireInputCount(size_t count) const {
  if (count == inputs_.size()) return;
  std::vector<std::string_view> names;
  for (const InputSpec& input : inputs_) names.push_back(input.name);
  Fail("with these settings it takes {} inputs ({}), not {}", names.size(), fmt::join(names, ", "),
       count);
}

std::vector<Value> Operation::Lower(OpBuilder& b, Values inputs) const {
  Require(op_->lower != nullptr, "it cannot be part of a straight-line program");
  RequireInputCount(inputs.size());
  std::vector<PartialShape> input_shapes;
  std::vector<PartialType> input_types;
  for (const Value input : inputs) {
    input_shapes.push_back(KnownPartOf(input.shape()));
    input_types.emplace_back(input.dtype());
  }
  ShapeFacts shapes(*this, std::move(input_shapes), std::vector<PartialShape>(num_outputs_));
  ApplyShapeRule(*op_, attrs_.get(), shapes);
  TypeFacts types(*this, std::move(input_types), std::vector<PartialType>(num_outputs_));
  Infer(types);

  std::vector<Value> outputs = op_->lower(b, attrs_.get(), inputs);
  outputs.resize(num_outputs_);
  return outputs;
}

}  // namespace sennit
