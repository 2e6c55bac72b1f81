#include "runtime/invoke.h"

#include <algorithm>
#include <cstring>

#include "base/numpy_shapes.h"
#include "ops/shape_setting.h"
#include "ops/shared_batch.h"
#include "runtime/driving.h"
#include "runtime/sparse_forms.h"
#include "symbol/precision_policy.h"

namespace sennit {
namespace {

constexpr size_t kCachedPrograms = 2048;

Attributes AttributesIn(std::string_view settings) {
  const auto next = [&] {
    uint32_t length = 0;
    std::memcpy(&length, settings.data(), sizeof length);
    std::string text(settings.substr(sizeof length, length));
    settings.remove_prefix(sizeof length + length);
    return text;
  };
  Attributes attributes;
  while (!settings.empty()) {
    std::string name = next();
    attributes[std::move(name)] = next();
  }
  return attributes;
}

// An operator without inputs takes the sizes and the type that it is not given from its target.
// Returns whether the shape is now the target's, in which () and 0 do not mean "unknown".
bool DefaultToTarget(const Operator& op, const NDArray& target, Attributes& attributes) {
  if (std::ranges::count(op.schema.attributes(), "dtype", &Attribute::name) > 0)
    attributes.try_emplace("dtype", NameOf(target.dtype()));
  if (!HasShapeSetting(op)) return false;
  const auto given = attributes.find("shape");
  if (given != attributes.end() && given->second != "None" &&
      !ReadShape(ParseTuple(given->second)).Merge(target.shape()))
    return false;
  attributes["shape"] = TupleText(target.shape());
  return true;
}

// Puts the numbers of one run into the settings that hold only their places.
Attributes WithScalars(const Operator& op, Attributes attributes, const RunSettings& settings) {
  for (size_t slot = 0; slot < op.scalars.size(); ++slot) {
    const auto given = attributes.find(op.scalars[slot]->name());
    if (given != attributes.end()) given->second = fmt::format("{}", settings.scalars[slot]);
  }
  for (auto& [name, text] : attributes) {
    if (std::ranges::count(op.scalar_tuples, name) == 0) continue;
    Numbers numbers;
    for (const int64_t slot : ParseTuple(text)) numbers.push_back(settings.scalars[slot]);
    text = fmt::format("[{}]", fmt::join(numbers, ", "));
  }
  return attributes;
}

std::vector<DType> DTypesUnder(const PrecisionPolicy& policy, const Operation& operation,
                               const Attributes& attributes, TensorRefs inputs) {
  operation.RequireInputCount(inputs.size());
  std::vector<DType> dtypes;
  for (const Tensor* input : inputs) dtypes.push_back(input->array.dtype());
  return policy.CastsFor(operation, attributes).Apply(std::move(dtypes));
}

// Where the policy changes the type of a computation, the results still fit their targets.
std::vector<Value> LowerInTypes(OpBuilder& b, const Operation& operation, std::vector<Value> inputs,
                                const std::vector<DType>& dtypes, TensorRefs targets) {
  bool is_changed = false;
  for (size_t i = 0; i < inputs.size(); ++i) {
    is_changed |= inputs[i].dtype() != dtypes[i];
    inputs[i] = Cast(inputs[i], dtypes[i]);
  }
  std::vector<Value> outputs = operation.Lower(b, inputs);
  for (size_t i = 0; is_changed && i < std::min(outputs.size(), targets.size()); ++i) {
    const DType wanted = targets[i]->array.dtype();
    if (IsFloat(outputs[i].dtype()) && IsFloat(wanted)) outputs[i] = Cast(outputs[i], wanted);
  }
  return outputs;
}

std::vector<Tensor> DriveUnder(const PrecisionPolicy& policy, const Operation& operation,
                               const Attributes& attributes, TensorRefs inputs, Context context) {
  const std::vector<DType> dtypes = DTypesUnder(policy, operation, attributes, inputs);
  std::vector<Tensor> copies(inputs.size());
  std::vector<Tensor*> converted(inputs.begin(), inputs.end());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i]->array.dtype() == dtypes[i]) continue;
    copies[i] = Invoke("amp_cast", {inputs[i]}, {{"dtype", std::string(NameOf(dtypes[i]))}});
    converted[i] = &copies[i];
  }
  return Drive(operation, converted, context);
}

std::shared_ptr<const Program> CompileCall(const Operator& op, const Attributes& attributes,
                                           TensorRefs inputs, TensorRefs targets, Context context,
                                           bool training, const PrecisionPolicy* policy) {
  const Operation operation(op, attributes, inputs.size(), Operation::Scalars::kFromRunSettings);
  OpBuilder b;
  b.training = training;
  b.sizes_may_be_open = false;
  b.SetLabel(op.name);
  std::vector<Value> values;
  for (Type& type : TypesOf(inputs)) values.push_back(b.Input(std::move(type)));
  const Graph graph =
      b.Finish(policy == nullptr
                   ? operation.Lower(b, values)
                   : LowerInTypes(b, operation, values,
                                  DTypesUnder(*policy, operation, attributes, inputs), targets));
  std::vector<bool> parameters;
  for (const InputSpec& input : operation.inputs()) parameters.push_back(input.is_parameter);
  return Program::Compile(
      op.name, graph, context, std::move(parameters),
      [&op, attributes](const std::string& name, const std::vector<Symbol>& given,
                        const RunSettings& settings) {
        return Symbol::Apply(op, name, WithScalars(op, attributes, settings), {}, given, {});
      });
}

}  // namespace

OperatorCall::OperatorCall(const Operator& op) : op_(op) {
  key_.Add(&op);
  for (const Attribute* attribute : op.scalars)
    scalars_.push_back(attribute->FieldAs<Scalar>()->value);
}

void OperatorCall::AddToKey(std::string_view name, std::string_view text) {
  for (const std::string_view part : {name, text}) {
    key_.Add(static_cast<uint32_t>(part.size()));
    key_.AddText(part);
  }
}

OperatorCall& OperatorCall::Set(std::string_view name, std::string_view text) {
  try {
    if (std::ranges::count(op_.scalars, name, &Attribute::name) > 0) {
      SetScalar(name, ParseNumber(text));
    } else if (std::ranges::count(op_.scalar_tuples, name) > 0) {
      Shape slots;
      for (const double number : ParseNumbers(text)) {
        slots.push_back(std::ssize(scalars_));
        scalars_.push_back(number);
      }
      AddToKey(name, TupleText(slots));
    } else {
      const bool may_lack_inputs = op_.inputs.empty() || op_.inputs[0].is_present;
      if (name == "ctx" && may_lack_inputs && !text.empty()) context_ = ParseContext(text);
      names_storage_ |= name == "forward_stype";
      AddToKey(name, text);
    }
  } catch (const Error&) {
    RethrowAbout(fmt::format("{}: {}", op_.name, name));
  }
  return *this;
}

bool OperatorCall::SetScalar(std::string_view name, double value) {
  const auto found = std::ranges::find(op_.scalars, name, &Attribute::name);
  if (found == op_.scalars.end()) return false;
  scalars_[found - op_.scalars.begin()] = value;
  AddToKey(name, "0");
  return true;
}

std::shared_ptr<const Program> OperatorCall::Compile(TensorRefs inputs, TensorRefs targets) {
  static auto* const cache = new ProgramCache(kCachedPrograms);
  const Context context =
      ContextOfCall(op_.name, inputs, targets.empty() ? context_ : targets[0]->array.context());
  const bool training = CurrentModes().training;
  const size_t settings_size = key_.text().size() - sizeof(const Operator*);
  const PrecisionPolicy* policy = inputs.empty() ? nullptr : AutomaticPrecision();
  // No text is this long, so the settings end here.
  key_.Add(UINT32_MAX - (inputs.empty() ? 0 : policy == nullptr ? 1 : 2));
  if (policy != nullptr) {
    key_.Add(policy);
    key_.Add(static_cast<uint32_t>(targets.size()));
    for (const Tensor* target : targets) key_.Add(target->array.dtype());
  }
  key_.AddCall(inputs.empty() ? targets : inputs, context, training);
  return cache->Get(key_, [&] {
    Attributes attributes =
        AttributesIn(key_.text().substr(sizeof(const Operator*), settings_size));
    return About(op_.name, [&] {
      std::optional<NumpyShapeScope> numpy_shapes;
      if (op_.inputs.empty() && !targets.empty() &&
          DefaultToTarget(op_, targets[0]->array, attributes))
        numpy_shapes.emplace(true);
      return CompileCall(op_, attributes, inputs, targets, context, training, policy);
    });
  });
}

Tensors OperatorCall::Run(TensorRefs inputs, TensorRefs targets) {
  if (names_storage_ || InvolvesSparse(inputs)) [[unlikely]] {
    const Attributes given = AttributesIn(key_.text().substr(sizeof(const Operator*)));
    if (auto results = RunSparseForm(op_, WithScalars(op_, given, {scalars_}), inputs, targets))
      return *std::move(results);
  }
  return RunDense(inputs, targets);
}

Tensors OperatorCall::RunDense(TensorRefs inputs, TensorRefs targets) {
  const auto given = [&] { return AttributesIn(key_.text().substr(sizeof(const Operator*))); };
  const auto parse = [&] {
    return Operation(op_, WithScalars(op_, given(), {scalars_}), inputs.size());
  };
  const bool shares_batch = &op_ == &SyncBatchNormOperator() && CurrentModes().training &&
                            SharedBatchOf(About(op_.name, parse));
  if (!op_.drive && !shares_batch)
    return RunProgram(*Compile(inputs, targets), inputs, targets, scalars_);
  const Context context = ContextOfCall(op_.name, inputs, context_);
  const auto run = [&] {
    const PrecisionPolicy* policy = AutomaticPrecision();
    return policy == nullptr ? Drive(parse(), inputs, context)
                             : DriveUnder(*policy, parse(), given(), inputs, context);
  };
  return Deliver(op_.name, About(op_.name, run), targets);
}

Tensor Invoke(std::string_view name, std::initializer_list<Tensor*> inputs,
              const Attributes& attributes) {
  const UnlistedScope own_types;
  OperatorCall call(GetOperator(name));
  for (const auto& [key, text] : attributes) call.Set(key, text);
  return std::move(call.Run(inputs)[0]);
}

Tensor Filled(const Shape& shape, DType dtype, Context context, double value) {
  OperatorCall call(GetOperator("_full"));
  call.Set("shape", TupleText(shape))
      .Set("dtype", NameOf(dtype))
      .On(context)
      .SetScalar("value", value);
  return {call.Run({})[0].array.View(shape)};
}

Context ParseContext(std::string_view text) {
  for (const DeviceType type :
       {DeviceType::kCpu, DeviceType::kGpu, DeviceType::kCpuPinned, DeviceType::kCpuShared}) {
    const std::string example = format_as(Context{type, 0});
    const std::string_view opening = std::string_view(example).substr(0, example.find('(') + 1);
    if (!text.starts_with(opening) || !text.ends_with(')')) continue;
    const int64_t id = ParseInteger(text.substr(opening.size(), text.size() - opening.size() - 1));
    if (id >= 0 && id <= INT32_MAX) return {type, static_cast<int>(id)};
  }
  Fail("'{}' is not a device such as cpu(0) or gpu(1)", Excerpt(text));
}

}  // namespace sennit
