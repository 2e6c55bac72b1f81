#include "compile/program.h"

#include <algorithm>

#include "base/environment.h"
#include "compile/passes.h"
#include "compile/recomputation.h"
#include "prim/random.h"

namespace sennit {

std::shared_ptr<const Program> Program::Compile(std::string name, const Graph& graph,
                                                Context context, std::vector<bool> parameters,
                                                Source source) {
  Graph arranged = IsDisabled("attention") ? graph : FuseAttention(graph, DeviceFor(context));
  if (!IsDisabled("layer-norm")) arranged = RecognizeLayerNorms(arranged);
  if (!IsDisabled("layout")) arranged = PropagateLayouts(arranged);
  if (!IsDisabled("selection")) arranged = SelectEarly(arranged);
  if (context.is_host() && !IsDisabled("layout")) arranged = TileConvolutions(arranged);
  auto program = std::make_shared<Program>(std::move(name), std::move(arranged), context,
                                           std::move(parameters));
  program->source_ = std::move(source);
  return program;
}

Program::Program(std::string name, Graph graph, Context context, std::vector<bool> parameters,
                 Slab slab)
    : name_(std::move(name)),
      graph_(std::move(graph)),
      context_(context),
      parameters_(std::move(parameters)),
      slab_(std::move(slab)),
      is_random_(std::ranges::any_of(
          graph_.nodes, [](const Graph::Node& node) { return node.As<RandomDraw>() != nullptr; })) {
  // A program that updates its states is training, and its parameters will not last.
  if (!graph_.updates.empty() || IsDisabled("weight-cache")) parameters_.clear();
  parameters_.resize(graph_.inputs.size());
  for (const ValueId output : graph_.outputs)
    outputs_.push_back({graph_.types[output].dtype, ToShape(graph_.types[output].shape)});
}

const Plan& Program::PlanFor(const Aliasing& aliasing) const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [known, plan] : plans_) {
    if (known == aliasing) return plan;
  }
  Graph graph =
      Decompose(IsDisabled("epilogues") ? graph_ : FoldIntoNarrowProducts(graph_, parameters_),
                DeviceFor(context_));
  if (!IsDisabled("epilogues")) graph = AttachEpilogues(graph, parameters_, DeviceFor(context_));
  if (!IsDisabled("fusion")) {
    const bool is_gpu = !DeviceFor(context_).is_host();
    if (is_gpu) graph = AbsorbCasts(graph, DeviceFor(context_));
    graph = GroupMaps(FuseMaps(graph));
    graph = is_gpu ? BatchMaps(graph, parameters_) : FuseReductions(graph);
  }
  return plans_
      .emplace_back(aliasing, Plan(graph, DeviceFor(context_), parameters_, aliasing, slab_))
      .second;
}

const Derivative& Program::DerivativeFor(const std::vector<bool>& wanted) const {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<const Derivative>& derivative = derivatives_[wanted];
  if (!derivative) derivative = std::make_shared<Derivative>(*this, wanted);
  return *derivative;
}

Derivative::Derivative(const Program& program, std::vector<bool> wanted)
    : wanted_(std::move(wanted)),
      keeping_(ChooseWhatToKeep(program.graph(), wanted_)),
      is_after_loss_(OutputsAfterLosses(program.graph())) {
  Graph graph = program.graph();
  // Where the caller has a value already. An input that the program overwrites is saved as a copy.
  std::vector<std::optional<Saved>> places(graph.types.size());
  for (size_t i = graph.outputs.size(); i-- > 0;)
    places[graph.outputs[i]] = {Location::Area::kOutput, i};
  std::vector<bool> is_updated(graph.inputs.size());
  for (const Graph::Update& update : graph.updates) is_updated[update.input] = true;
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    if (!is_updated[i]) places[graph.inputs[i]] = {Location::Area::kInput, i};
  }
  for (const ValueId value : keeping_.values) {
    const Saved appended{Location::Area::kOutput, graph.outputs.size()};
    saved_.push_back(keeping_.copied[value] ? appended : places[value].value_or(appended));
    if (saved_.back() == appended) graph.outputs.push_back(value);
  }
  forward_ = std::make_shared<Program>(program.name(), std::move(graph), program.context());
  LayOutSlab(program.outputs().size());
}

void Derivative::LayOutSlab(size_t first_saved_output) {
  constexpr size_t kLeastBytes = 1 << 14;
  // A GPU has to provide all the memory up to which its pool rounds so large a block.
  if (!forward_->context().is_host() || IsDisabled("memory-reuse")) return;
  const std::vector<ArraySpec>& specs = forward_->outputs();
  for (size_t i = first_saved_output; i < specs.size(); ++i) {
    if (specs[i].bytes() >= kLeastBytes) slab_outputs_.push_back(i);
  }
  if (slab_outputs_.size() == 1) slab_outputs_.clear();
  for (const size_t output : slab_outputs_) slab_.Append(specs[output].bytes());
}

NDArray Derivative::ProvideSlab(std::span<NDArray> outputs) const {
  if (slab_.parts.empty()) return {};
  const auto buffer = std::make_shared<Buffer>(forward_->context(), slab_.bytes);
  const auto elements = [](size_t bytes, DType dtype) {
    return static_cast<int64_t>(bytes / SizeOf(dtype));
  };
  const auto whole = [&](DType dtype) {
    return NDArray({elements(slab_.bytes, dtype)}, dtype, buffer);
  };
  for (size_t i = 0; i < slab_outputs_.size(); ++i) {
    const ArraySpec& spec = forward_->outputs()[slab_outputs_[i]];
    outputs[slab_outputs_[i]] =
        whole(spec.dtype).View(spec.shape, elements(slab_.parts[i].offset, spec.dtype));
  }
  return whole(DType::kUInt8);
}

const Derivative::Backward& Derivative::BackwardFor(const std::vector<bool>& seeded,
                                                    bool takes_slab) const {
  const std::scoped_lock lock(mutex_);
  const std::pair key(seeded, takes_slab);
  if (const auto known = backwards_.find(key); known != backwards_.end()) return known->second;
  std::vector<ValueId> seeds;
  for (size_t i = 0; i < seeded.size(); ++i) {
    if (seeded[i]) seeds.push_back(forward_->graph().outputs[i]);
  }
  Pullback pullback = Differentiate(forward_->graph(), wanted_, seeds, keeping_.recomputed);
  Graph graph = std::ranges::count(keeping_.recomputed, true) > 0
                    ? DelayRecomputation(pullback.graph, pullback.saved.size())
                    : std::move(pullback.graph);

  Backward backward{.inputs = std::move(pullback.inputs)};
  std::vector<size_t> positions(forward_->graph().types.size());
  for (size_t i = 0; i < keeping_.values.size(); ++i) positions[keeping_.values[i]] = i;
  std::vector<std::optional<size_t>> input_of_output(forward_->outputs().size());
  for (const ValueId value : pullback.saved) {
    const Saved& place = saved_[positions[value]];
    if (place.area == Location::Area::kOutput) input_of_output[place.index] = backward.saved.size();
    backward.saved.push_back(positions[value]);
  }
  Slab slab = takes_slab ? slab_ : Slab();
  for (size_t i = 0; i < slab.parts.size(); ++i)
    slab.parts[i].input = input_of_output[slab_outputs_[i]];
  if (takes_slab) {
    graph.inputs.push_back(static_cast<ValueId>(graph.types.size()));
    graph.types.push_back({DType::kUInt8, {static_cast<int64_t>(slab.bytes)}});
    graph.producers.push_back(Graph::kNoNode);
  }
  backward.program =
      std::make_shared<Program>("the gradient of " + forward_->name(), std::move(graph),
                                forward_->context(), std::vector<bool>(), std::move(slab));
  return backwards_.emplace(key, std::move(backward)).first->second;
}

}  // namespace sennit
