#include "runtime/sparse_forms.h"

#include <map>

#include "runtime/arithmetic.h"
#include "runtime/driving.h"

namespace sennit {
namespace {

std::map<std::string_view, SparseRule>& Rules() {
  static auto* const rules = new std::map<std::string_view, SparseRule>;
  return *rules;
}

class SparseNode final : public TapeNode {
 public:
  SparseNode(std::vector<TapeEntry> entries, std::shared_ptr<const NamedSettings> settings,
             const SparseCall& call, const SparseForm& form)
      : TapeNode(std::move(entries), 1),
        settings_(std::move(settings)),
        result_(call.result),
        form_(form) {
    // A sparse input may be given other parts before the backward pass.
    for (const Tensor* input : call.inputs) saved_.push_back(Snapshot(input->array));
  }

  bool TakesSparse() const override { return true; }

  std::vector<Tensor> Pull(std::span<Tensor> cotangents,
                           std::span<const NDArray> /*targets*/) override {
    std::vector<Tensor> operands;
    for (size_t i = 0; i < saved_.size(); ++i) operands.push_back({saved_[i], inputs()[i]});
    const std::vector<Tensor*> refs = RefsTo(operands);
    const SparseCall call{*settings_, refs, result_, form_.StorageOf(0)};
    std::vector<Tensor> gradients(operands.size());
    for (size_t i = 0; i < operands.size(); ++i) {
      if (!operands[i].entry.node) continue;
      gradients[i] = form_.gradient(call, cotangents[0], i);
      // Mixed precision may have chosen another type.
      if (gradients[i].array) gradients[i] = InType(gradients[i], operands[i].array.dtype());
    }
    return gradients;
  }

  Symbol AsSymbol(const std::string& name, const std::vector<Symbol>& inputs) const override {
    return Symbol::Apply(settings_->op(), name, settings_->given(), {}, inputs, {});
  }

 private:
  std::shared_ptr<const NamedSettings> settings_;
  ArraySpec result_;
  SparseForm form_;
};

// Gives the result the storage that the form promises.
Tensors RunOnCopies(const NamedSettings& settings, Storage storage, TensorRefs inputs,
                    TensorRefs targets) {
  const Operation operation(settings.op(), settings.given(), inputs.size());
  Tensors results = RunDensified(
      inputs, targets, [&](size_t i) { return operation.inputs()[i].is_state; },
      [&](TensorRefs in, TensorRefs out) {
        return CallWith(settings.op(), settings.given()).RunDense(in, out);
      });
  for (Tensor& result : results) result.array = InStorage(result.array, storage);
  return results;
}

}  // namespace

NamedSettings::NamedSettings(const Operator& op, Attributes given, size_t num_inputs)
    : op_(op), given_(std::move(given)), fields_(op.declare(schema_)) {
  if (op.counts_its_inputs) given_["num_args"] = std::to_string(num_inputs);
  if (!schema_.attributes().empty()) schema_.Store(given_);
}

NDArray SparseCall::ApplyTo(std::span<const NDArray> operands) const {
  std::vector<Tensor> tensors;
  for (const NDArray& operand : operands) tensors.push_back({operand});
  return CallWith(settings.op(), settings.given()).RunDense(RefsTo(tensors))[0].array;
}

SparseRuleFor::SparseRuleFor(std::string_view names, SparseRule rule) noexcept {
  for (size_t start = 0, end = 0; end != std::string_view::npos; start = end + 1) {
    end = names.find(' ', start);
    Rules()[names.substr(start, end - start)] = rule;
  }
}

bool HasSparseRule(const Operator& op) { return Rules().contains(op.name); }

std::optional<SparseForm> FormFor(const SparseQuery& query) {
  const auto found = Rules().find(query.settings.op().name);
  return found == Rules().end() ? std::nullopt : found->second(query);
}

OperatorCall CallWith(const Operator& op, const Attributes& settings) {
  OperatorCall call(op);
  for (const auto& [name, text] : settings) {
    if (!IsAnnotation(name) && !op.schema.attributes().empty()) call.Set(name, text);
  }
  return call;
}

std::optional<Tensors> RunSparseForm(const Operator& op, const Attributes& attributes,
                                     TensorRefs inputs, TensorRefs targets) {
  if (op.drive || !HasSparseRule(op)) return std::nullopt;
  // The dense program is never run here. It checks the call, and says what the result is.
  const ArraySpec spec = CallWith(op, attributes).Compile(inputs, targets)->outputs()[0];
  std::vector<Storage> storages;
  std::vector<TapeEntry> entries;
  for (const Tensor* input : inputs) {
    storages.push_back(input->array.storage());
    entries.push_back(input->entry.is_live() ? input->entry : TapeEntry{});
  }
  const bool recording = CurrentModes().recording;
  const bool needs_gradient = recording && std::ranges::any_of(entries, &TapeEntry::is_live);
  const bool in_place =
      !needs_gradient && targets.size() == 1 && targets[0]->array.IsSameMemory(inputs[0]->array);
  const auto settings = std::make_shared<const NamedSettings>(op, attributes, inputs.size());
  const std::optional<SparseForm> form =
      FormFor({*settings, storages, !inputs[0]->array.context().is_host(), in_place});
  if (!form) return std::nullopt;

  for (const Tensor* target : targets) RequireWritable(*target);
  const SparseCall call{*settings, inputs, spec, form->StorageOf(0), in_place};
  Tensor result{.is_recorded = recording};
  if (form->run != nullptr) result.array = About(op.name, [&] { return form->run(call); });
  if (!result.array) {
    if (form->run != nullptr) WarnOfDensifying(op.name, inputs);
    return RunOnCopies(*settings, call.storage, inputs, targets);
  }
  if (targets.empty()) result.array = InStorage(result.array, call.storage);
  if (needs_gradient && form->gradient != nullptr) {
    result.entry = {std::make_shared<SparseNode>(std::move(entries), settings, call, *form)};
    for (Tensor* input : inputs) input->reader = result.entry.node;
  } else if (needs_gradient) {
    WarnOfDensifying("the gradient of " + op.name, inputs);
    result.entry = RunOnCopies(*settings, Storage::kDense, inputs, {})[0].entry;
  }
  return Deliver(op.name, {std::move(result)}, targets);
}

}  // namespace sennit
