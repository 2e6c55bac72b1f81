#include "runtime/executor.h"

#include <algorithm>

#include "runtime/backward.h"
#include "runtime/invoke.h"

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

void Executor::Run(Modes modes, const std::vector<NDArray>& outputs) {
  const ModeScope scope(modes);
  heads_.clear();
  training_ = modes.training;
  std::vector<Tensor> results;
  for (const NDArray& output : outputs) results.push_back({output});
  std::vector<Tensor*> targets;
  for (Tensor& result : results) targets.push_back(&result);
  graph_.Run(input_refs_, targets, context_);
  if (modes.recording) heads_ = std::move(results);
}

void Executor::Forward(bool training) {
  // A pass that draws random numbers could not be repeated for Backward.
  const bool recording = training || graph_.Compile(input_refs_, context_, false)->is_random();
  Run({recording, training}, outputs_);
}

void Executor::Backward(std::span<const Tensor> head_gradients) {
  if (std::ranges::none_of(inputs_, [](const Tensor& input) { return input.entry.is_live(); }))
    return;
  // Prediction keeps nothing for a backward pass, and so is repeated.
  if (heads_.empty())
    Run({.recording = true, .training = false}, std::vector<NDArray>(outputs_.size()));
  Require(head_gradients.size() <= outputs_.size(),
          "there are {} outputs but {} gradients for them", outputs_.size(), head_gradients.size());
  std::vector<Tensor> gradients(head_gradients.begin(), head_gradients.end());
  gradients.resize(outputs_.size());
  for (size_t i = 0; i < outputs_.size() && !head_gradients.empty(); ++i) {
    Tensor& given = gradients[i];
    if (i >= head_gradients.size()) {
      Require(IgnoresItsGradient(i), "output {} is no loss, and so needs a gradient", i);
    } else if (given.array && given.array.shape() != outputs_[i].shape() && IgnoresItsGradient(i)) {
      given = {};
    } else if (given.array && given.array.dtype() != outputs_[i].dtype()) {
      given = Invoke("Cast", {&given}, {{"dtype", std::string(NameOf(outputs_[i].dtype()))}});
    }
  }
  sennit::Backward(heads_, gradients, {.retain_graph = true});
}

bool Executor::IgnoresItsGradient(size_t output) {
  std::vector<bool> wanted;
  for (const Tensor& input : inputs_) wanted.push_back(input.entry.is_live());
  const std::shared_ptr<const Program> program = graph_.Compile(input_refs_, context_, training_);
  const Derivative& derivative = program->DerivativeFor(wanted);
  std::vector<bool> seeded(derivative.forward().outputs().size());
  seeded[output] = true;
  const Graph& backward = derivative.BackwardFor(seeded).program->graph();
  return backward.CountUses()[backward.inputs.back()] == 0;
}

}  // namespace sennit
