#include "runtime/executor.h"

#include <algorithm>

#include "runtime/arithmetic.h"
#include "runtime/backward.h"
#include "runtime/sparse_fallback.h"
#include "runtime/storage_inference.h"
#include "symbol/inference.h"

namespace sennit {

Executor::Executor(const Symbol& symbol, Context context, std::span<const Binding> bindings,
                   const DeviceGroups& groups, std::span<const NDArray> spare,
                   const Executor* relative)
    : graph_(
          symbol,
          groups.empty() ? std::vector<Context>() : Place(NumberedSymbol(symbol), groups, context),
          relative != nullptr ? &relative->graph_ : nullptr),
      context_(context) {
  const NumberedSymbol& numbered = graph_.symbol();
  const std::vector<NumberedSymbol::Input>& inputs = numbered.inputs();
  Require(bindings.size() == inputs.size(), "the symbol has {} inputs, not {}", inputs.size(),
          bindings.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    About(inputs[i].node->Subject(), [&] {
      const Binding& binding = bindings[i];
      Require(!groups.empty() || &binding.value.device() == &DeviceFor(context),
              "its array is on {}, not {}", binding.value.context(), context);
      inputs_.push_back({binding.value});
      if (binding.request != GradReq::kNull)
        AttachGradient(inputs_.back(), binding.gradient, binding.request);
    });
  }
  input_refs_ = RefsTo(inputs_);

  const std::vector<Context> places = Place(numbered, groups, context);
  const std::vector<Storage> storages = InferStorage(numbered, input_refs_, context).values;
  for (const ArraySpec& spec : OutputSpecs()) {
    const size_t i = outputs_.size();
    const Context place = places[numbered.PositionOf(*symbol.outputs()[i].node)];
    const Storage storage = storages[numbered.ValueOf(symbol.outputs()[i])];
    const bool can_serve = i < spare.size() && storage == Storage::kDense &&
                           !spare[i].is_sparse() && spare[i].dtype() == spec.dtype &&
                           spare[i].context() == place && spare[i].size() >= spec.size();
    outputs_.push_back(can_serve ? spare[i].View(spec.shape) : NewArray(storage, spec, place));
  }
}

std::vector<ArraySpec> Executor::OutputSpecs() {
  if (!graph_.is_staged(false)) return graph_.Compile(input_refs_, context_, false)->outputs();
  const NumberedSymbol& numbered = graph_.symbol();
  std::vector<PartialShape> shapes;
  std::vector<PartialType> types;
  for (const Tensor& input : inputs_) {
    shapes.emplace_back(input.array.shape());
    types.emplace_back(input.array.dtype());
  }
  shapes = InferShapes(numbered, shapes);
  types = InferTypes(numbered, types);
  std::vector<ArraySpec> specs;
  for (const Symbol::Entry& output : numbered.symbol().outputs()) {
    const std::optional<Shape> shape = shapes[numbered.ValueOf(output)].Complete();
    const PartialType type = types[numbered.ValueOf(output)];
    has_fixed_outputs_ &= shape && type;
    specs.push_back({type.value_or(DType::kFloat32), shape.value_or(Shape{0})});
  }
  return specs;
}

void Executor::Run(Modes modes, bool into_outputs) {
  const ModeScope scope(modes);
  heads_.clear();
  std::vector<Tensor> results(outputs_.size());
  if (into_outputs && !graph_.IsStagedFor(input_refs_)) {
    std::vector<Tensor*> targets;
    for (size_t i = 0; i < results.size(); ++i) {
      results[i].array = outputs_[i];
      targets.push_back(&results[i]);
    }
    graph_.Run(input_refs_, targets, context_);
  } else {
    std::ranges::move(graph_.Run(input_refs_, {}, context_), results.begin());
    for (size_t i = 0; into_outputs && i < results.size(); ++i) {
      if (has_fixed_outputs_) {
        CopyValues(results[i].array, outputs_[i]);
      } else {
        outputs_[i] = results[i].array;
      }
    }
  }
  if (modes.recording) heads_ = std::move(results);
}

void Executor::Forward(bool training) {
  // A pass that draws random numbers or runs foreign code could not be repeated for Backward.
  const bool recording = training || graph_.is_staged(false) ||
                         graph_.Compile(input_refs_, context_, false)->is_random();
  Run({recording, training}, true);
}

void Executor::Backward(std::span<const Tensor> head_gradients) {
  if (std::ranges::none_of(inputs_, [](const Tensor& input) { return input.entry.is_live(); }))
    return;
  // Prediction keeps nothing for a backward pass, and so is repeated.
  if (heads_.empty()) Run({.recording = true, .training = false}, false);
  Require(head_gradients.size() <= outputs_.size(),
          "there are {} outputs but {} gradients for them", outputs_.size(), head_gradients.size());
  std::vector<Tensor> gradients(head_gradients.begin(), head_gradients.end());
  gradients.resize(outputs_.size());
  for (size_t i = 0; i < outputs_.size() && !head_gradients.empty(); ++i) {
    Tensor& given = gradients[i];
    const NDArray& head = heads_[i].array;
    if (i >= head_gradients.size()) {
      Require(IgnoresItsGradient(i), "output {} is no loss, and so needs a gradient", i);
    } else if (given.array && given.array.shape() != head.shape() && IgnoresItsGradient(i)) {
      given = {};
    } else if (given.array) {
      given = InType(given, head.dtype());
    }
  }
  sennit::Backward(heads_, gradients, {.retain_graph = true});
}

std::optional<size_t> Executor::HeldBytes() {
  if (graph_.is_staged(true)) return std::nullopt;
  std::vector<bool> wanted;
  for (const Tensor& input : inputs_) wanted.push_back(input.entry.is_live());
  const bool trains = std::ranges::count(wanted, true) > 0;
  const std::shared_ptr<const Program> program = graph_.Compile(input_refs_, context_, trains);
  const Program& forward = trains ? program->DerivativeFor(wanted).forward() : *program;
  size_t bytes = 0;
  for (const ArraySpec& spec : forward.outputs()) bytes += ByteSize(spec.shape, spec.dtype);
  return bytes;
}

bool Executor::IgnoresItsGradient(size_t output) const {
  const TapeEntry& entry = heads_[output].entry;
  return !entry.node->ReadsCotangent(entry.index);
}

}  // namespace sennit
