#include "ops/operator.h"

#include <algorithm>

namespace sennit {

Operation::Operation(const Operator& op, const Attributes& attributes, size_t num_inputs,
                     Scalars scalars)
    : op_(&op) {
  Schema schema;
  attrs_ = op.declare(schema);
  if (op.is_variadic) {
    Require(num_inputs > 0, "at least one input is needed");
    Attributes counted = attributes;
    const std::string& count =
        counted.try_emplace("num_args", std::to_string(num_inputs)).first->second;
    schema.Store(counted);
    Require(ParseInteger(count) == static_cast<int64_t>(num_inputs),
            "num_args is {}, but there are {} inputs", count, num_inputs);
    for (size_t i = 0; i < num_inputs; ++i) inputs_.emplace_back(fmt::format("arg{}", i));
  } else {
    schema.Store(attributes);
    for (const InputSpec& input : op.inputs) {
      if (!input.is_present || input.is_present(attrs_.get())) inputs_.push_back(input);
    }
  }
  size_t slot = 0;
  for (const Attribute& attribute : schema.attributes()) {
    if (scalars == Scalars::kFromRunSettings && attribute.scalar() != nullptr)
      attribute.scalar()->slot = slot++;
  }
  num_outputs_ =
      op.count_visible_outputs ? op.count_visible_outputs(attrs_.get()) : op.outputs.size();
}

void Operation::Infer(ShapeFacts& shapes) const {
  if (op_->infer_shapes) op_->infer_shapes(attrs_.get(), shapes);
  if (std::ranges::all_of(shapes.inputs(), &PartialShape::Ranked)) InferOutputsByLowering(shapes);
}

// The lowering is the one definition of the outputs' shapes. Unknown sizes go in as names.
void Operation::InferOutputsByLowering(ShapeFacts& shapes) const {
  TypeFacts types(*this, std::vector<PartialType>(inputs_.size()),
                  std::vector<PartialType>(num_outputs_));
  OpBuilder b;
  if (inputs_.empty()) b.inferred_shape = shapes.output().Complete();
  std::vector<Value> inputs;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    Infer(types);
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

std::vector<Value> Operation::Lower(OpBuilder& b, Values inputs) const {
  if (inputs.size() != inputs_.size()) {
    std::vector<std::string_view> names;
    for (const InputSpec& input : inputs_) names.push_back(input.name);
    Fail("with these settings it takes {} inputs ({}), not {}", names.size(),
         fmt::join(names, ", "), inputs.size());
  }
  std::vector<PartialShape> input_shapes;
  std::vector<PartialType> input_types;
  for (const Value input : inputs) {
    input_shapes.push_back(KnownPartOf(input.shape()));
    input_types.emplace_back(input.dtype());
  }
  ShapeFacts shapes(*this, std::move(input_shapes), std::vector<PartialShape>(num_outputs_));
  if (op_->infer_shapes) op_->infer_shapes(attrs_.get(), shapes);
  TypeFacts types(*this, std::move(input_types), std::vector<PartialType>(num_outputs_));
  Infer(types);

  std::vector<Value> outputs = op_->lower(b, attrs_.get(), inputs);
  outputs.resize(num_outputs_);
  return outputs;
}

}  // namespace sennit
