#include "runtime/executor.h"

#include <algorithm>

#include "runtime/backward.h"

namespace sennit {

Executor::Executor(Symbol symbol, Context context, std::span<const Binding> bindings)
    : graph_(std::move(symbol)), context_(context) {
  const std::vector<NumberedSymbol::Input>& inputs = graph_.symbol().inputs();
  Require(bindings.size() == inputs.size(), "the symbol has {} inputs, not {}", inputs.size(),
          bindings.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    About(inputs[i].node->Subject(), [&] {
      const Binding& binding = bindings[i];
      Require(&binding.value.device() == &DeviceFor(context), "its array is on {}, not {}",
              binding.value.context(), context);
      inputs_.push_back({binding.value});
      if (binding.request != GradReq::kNull)
        AttachGradient(inputs_.back(), binding.gradient, binding.request);
    });
  }
  for (Tensor& input : inputs_) input_refs_.push_back(&input);
  const std::shared_ptr<const Program> program = graph_.Compile(input_refs_, context, false);
  for (const ArraySpec& output : program->outputs())
    outputs_.emplace_back(output.shape, output.dtype, context);
}

void Executor::Run(Modes modes) {
  const ModeScope scope(modes);
  heads_.clear();
  std::vector<Tensor> results;
  for (const NDArray& output : outputs_) results.push_back({output});
  std::vector<Tensor*> targets;
  for (Tensor& result : results) targets.push_back(&result);
  graph_.Run(input_refs_, targets, context_);
  if (modes.recording) heads_ = std::move(results);
}

void Executor::Forward(bool training) { Run({.recording = training, .training = training}); }

void Executor::Backward(std::span<const Tensor> head_gradients) {
  if (std::ranges::none_of(inputs_, [](const Tensor& input) { return input.entry.is_live(); }))
    return;
  // Prediction keeps nothing for a backward pass, and so is repeated.
  if (heads_.empty()) Run({.recording = true, .training = false});
  sennit::Backward(heads_, head_gradients, {.retain_graph = true});
}

}  // namespace sennit
