#include "runtime/tape.h"

#include <algorithm>

#include "base/teardown.h"
#include "runtime/backward_pieces.h"
#include "runtime/execute.h"
#include "runtime/invoke.h"
#include "runtime/random_state.h"
#include "runtime/sparse_fallback.h"

namespace sennit {
namespace {

using Arrays = SmallVector<NDArray, 4>;

class ProgramNode final : public TapeNode {
 public:
  ProgramNode(const Program& program, const Derivative& derivative, std::vector<TapeEntry> entries,
              const Arrays& inputs, const Arrays& outputs, NDArray slab, RunSettings settings)
      : TapeNode(std::move(entries), outputs.size()),
        owner_(program.shared_from_this()),
        derivative_(derivative),
        slab_(std::move(slab)),
        settings_(std::move(settings)) {
    for (const Derivative::Saved& place : derivative.saved()) {
      saved_.push_back((place.area == Location::Area::kInput ? inputs : outputs)[place.index]);
    }
  }

  std::vector<Tensor> Pull(std::span<Tensor> cotangents,
                           std::span<const NDArray> targets) override {
    std::vector<bool> seeded;
    for (const Tensor& cotangent : cotangents) seeded.push_back(static_cast<bool>(cotangent.array));
    Require(!is_spent_,
            "another backward pass has used up this part of the graph; give that pass "
            "retain_graph=True");
    // A new tape, or another thread's pass, may go on reading the saved values.
    if (CurrentModes().recording || !expects_release_) slab_ = {};
    is_spent_ = static_cast<bool>(slab_);
    const Derivative::Backward& backward = derivative_.BackwardFor(seeded, is_spent_);
    std::vector<Tensor> gradients(inputs().size());
    if (backward.inputs.empty()) return gradients;

    std::vector<Tensor> operands;
    for (const size_t i : backward.saved) {
      const Derivative::Saved& place = derivative_.saved()[i];
      operands.push_back({saved_[i], place.area == Location::Area::kInput
                                         ? inputs()[place.index]
                                         : TapeEntry{shared_from_this(), place.index}});
    }
    std::ranges::copy_if(cotangents, std::back_inserter(operands),
                         [](const Tensor& t) { return static_cast<bool>(t.array); });
    if (is_spent_) operands.push_back({slab_});
    const std::vector<Tensor*> operand_refs = RefsTo(operands);
    std::vector<Tensor*> gradient_refs;
    for (const size_t input : backward.inputs) {
      gradients[input].array = targets[input];
      gradient_refs.push_back(&gradients[input]);
    }
    if (OverlapsGradients() && !CurrentModes().recording) {
      RunInPieces(*backward.program, operand_refs, gradient_refs, settings_.scalars);
    } else {
      RunProgram(*backward.program, operand_refs, gradient_refs, settings_.scalars);
    }
    return gradients;
  }

  void ExpectRelease() override { expects_release_ = true; }
  void Release() override {
    TapeNode::Release();
    slab_ = {};
  }

  bool ReadsCotangent(size_t output) const override {
    std::vector<bool> seeded(num_outputs());
    seeded[output] = true;
    const Graph& backward = derivative_.BackwardFor(seeded).program->graph();
    return backward.CountUses()[backward.inputs.back()] > 0;
  }

  Tensor DefaultCotangent(size_t output) const override {
    if (!derivative_.IsAfterLoss(output)) return {};
    const ArraySpec& spec = owner_->outputs()[output];
    return Filled(spec.shape, spec.dtype, owner_->context(), 0);
  }

  Symbol AsSymbol(const std::string& name, const std::vector<Symbol>& inputs) const override {
    Require(owner_->source() != nullptr, "a symbol cannot express {}", owner_->name());
    return owner_->source()(name, inputs, settings_);
  }

 private:
  std::shared_ptr<const Program> owner_;
  const Derivative& derivative_;
  NDArray slab_;  // Null if there is none that may be destroyed.
  bool expects_release_ = false;
  bool is_spent_ = false;
  RunSettings settings_;
};

Symbol Applied(std::string_view op, std::string name, const Symbol& input,
               const Attributes& settings = {}) {
  return Symbol::Apply(GetOperator(op), std::move(name), settings, {}, {input}, {});
}

class ViewNode final : public TapeNode {
 public:
  ViewNode(const Tensor& whole, Shape part, int64_t first)
      : TapeNode({whole.entry}, 1),
        whole_(whole.array.shape()),
        part_(std::move(part)),
        first_(first) {}

  std::vector<Tensor> Pull(std::span<Tensor> cotangents,
                           std::span<const NDArray> /*targets*/) override {
    const Tensor& cotangent = cotangents[0];
    if (is_whole()) return {ViewOf(cotangent, whole_)};
    Tensor zeros =
        Filled({NumElements(whole_)}, cotangent.array.dtype(), cotangent.array.context(), 0);
    Tensor part = ViewOf(cotangent, {NumElements(part_)});
    return {ViewOf(Invoke("_slice_assign", {&zeros, &part}, Range()), whole_)};
  }

  Symbol AsSymbol(const std::string& name, const std::vector<Symbol>& inputs) const override {
    Symbol part = inputs[0];
    if (!is_whole()) {
      part = Applied("Reshape", name + "_flat", part, {{"shape", "(-1,)"}});
      part = Applied("slice", name + "_part", part, Range());
    }
    return Applied("Reshape", name, part, {{"shape", TupleText(part_)}});
  }

 private:
  bool is_whole() const { return NumElements(part_) == NumElements(whole_); }
  Attributes Range() const {
    return {{"begin", TupleText(Shape{first_})},
            {"end", TupleText(Shape{first_ + NumElements(part_)})}};
  }

  Shape whole_;
  Shape part_;
  int64_t first_;
};

class CopyNode final : public TapeNode {
 public:
  explicit CopyNode(const Tensor& source)
      : TapeNode({source.entry}, 1), home_(source.array.context()) {}

  bool TakesSparse() const override { return true; }

  std::vector<Tensor> Pull(std::span<Tensor> cotangents,
                           std::span<const NDArray> /*targets*/) override {
    return {CopyOf(cotangents[0], home_)};
  }

  Symbol AsSymbol(const std::string& name, const std::vector<Symbol>& inputs) const override {
    return Applied("_copy", name, inputs[0]);
  }

 private:
  Context home_;
};

bool IsRecorded(const Tensor& input) {
  return input.entry.node && CurrentModes().recording && input.entry.is_live();
}

// The array that a view is part of would not learn of its history.
void RequireOwnHistory(const Tensor& target) {
  Require(!target.is_recorded_view,
          "a recorded value cannot be written through a view, as in x[i][j] = y; index in one "
          "step, as in x[i, j] = y");
}

void RunRecorded(const Program& program, TensorRefs inputs, TensorRefs targets,
                 const RunSettings& settings) {
  // Sorted by buffer, so that a large graph need not compare each input with each output.
  SmallVector<const NDArray*, 4> written;
  for (const Tensor* target : targets) {
    RequireOwnHistory(*target);
    if (target->array) written.push_back(&target->array);
  }
  const auto buffer_of = [](const NDArray* array) { return array->buffer().id(); };
  std::ranges::sort(written, {}, buffer_of);
  std::vector<bool> wanted;
  std::vector<TapeEntry> entries;
  Arrays in;
  for (const Tensor* input : inputs) {
    wanted.push_back(input->entry.is_live());
    entries.push_back(wanted.back() ? input->entry : TapeEntry{});
    const bool is_overwritten = std::ranges::any_of(
        std::ranges::equal_range(written, buffer_of(&input->array), {}, buffer_of),
        [&](const NDArray* target) { return target->Overlaps(input->array); });
    in.push_back(is_overwritten ? input->array.Copy(program.context()) : input->array);
  }
  const Derivative& derivative = program.DerivativeFor(wanted);
  Arrays out(derivative.forward().outputs().size());
  for (size_t i = 0; i < targets.size(); ++i) out[i] = targets[i]->array;
  NDArray slab = derivative.ProvideSlab(out);
  Execute(derivative.forward(), in, out, settings);

  const auto node = std::make_shared<ProgramNode>(program, derivative, std::move(entries), in, out,
                                                  std::move(slab), settings);
  for (const Derivative::Saved& place : derivative.saved()) {
    if (place.area == Location::Area::kInput) inputs[place.index]->reader = node;
  }
  for (size_t i = 0; i < targets.size(); ++i)
    *targets[i] = {std::move(out[i]), {node, i}, {}, true};
}

Tensors RunOnDenseCopies(const Program& program, TensorRefs inputs, TensorRefs targets,
                         const decltype(RunSettings::scalars)& scalars) {
  WarnOfDensifying(program.name(), inputs);
  const auto is_state = [&](size_t input) {
    return std::ranges::count(program.graph().updates, input, &Graph::Update::input) > 0;
  };
  return RunDensified(inputs, targets, is_state, [&](TensorRefs in, TensorRefs out) {
    return RunProgram(program, in, out, scalars);
  });
}

}  // namespace

Modes& CurrentModes() {
  thread_local Modes modes;
  return modes;
}

std::vector<Tensor*> RefsTo(std::span<Tensor> tensors) {
  std::vector<Tensor*> refs;
  for (Tensor& tensor : tensors) refs.push_back(&tensor);
  return refs;
}

bool TapeEntry::is_live() const {
  const Leaf* leaf = LeafOf(*this);
  return leaf != nullptr ? leaf->request != GradReq::kNull : node && !node->is_released();
}

TapeNode::~TapeNode() { TearDown(inputs_, &TapeNode::inputs_); }

Symbol TapeNode::AsSymbol(const std::string& /*name*/,
                          const std::vector<Symbol>& /*inputs*/) const {
  Fail("a symbol cannot express a recorded Function, custom operator or loop");
}

void TapeNode::Release() {
  released_ = true;
  saved_.clear();
  inputs_.clear();
}

Leaf* LeafOf(const TapeEntry& entry) { return dynamic_cast<Leaf*>(entry.node.get()); }

void AttachGradient(Tensor& tensor, NDArray gradient, GradReq request) {
  const NDArray& array = tensor.array;
  if (request != GradReq::kNull) {
    Require(static_cast<bool>(gradient), "an array for the gradient is needed");
    Require(gradient.shape() == array.shape() && gradient.dtype() == array.dtype() &&
                &gradient.device() == &array.device(),
            "a {}{} array on {} cannot hold the gradient of a {}{} array on {}", gradient.dtype(),
            gradient.shape(), gradient.context(), array.dtype(), array.shape(), array.context());
  }
  tensor.has_sparse_gradient = request != GradReq::kNull && gradient.is_sparse();
  tensor.entry = {std::make_shared<Leaf>(std::move(gradient), request)};
}

void RequireWritable(const Tensor& tensor) {
  if (!CurrentModes().recording) return;
  const std::shared_ptr<const TapeNode> reader = tensor.reader.lock();
  Require(!tensor.entry.is_live() && (!reader || reader->is_released()),
          "an array that autograd has recorded cannot be changed in place (by +=, x[:] = or out=) "
          "while recording; make a new array instead");
}

Tensors RunProgram(const Program& program, TensorRefs inputs, TensorRefs targets,
                   const decltype(RunSettings::scalars)& scalars) {
  const size_t num_outputs = program.outputs().size();
  Require(targets.empty() || targets.size() == num_outputs,
          "{}: it has {} outputs, but {} arrays were given for them", program.name(), num_outputs,
          targets.size());
  if (AnySparse(inputs) || AnySparse(targets)) [[unlikely]]
    return RunOnDenseCopies(program, inputs, targets, scalars);
  const bool recording = CurrentModes().recording;
  for (const Tensor* target : targets) RequireWritable(*target);
  Tensors results;
  while (targets.empty() && results.size() < num_outputs) {
    Tensor blank;  // Value-initializing it would zero the room for its shape.
    results.push_back(std::move(blank));
  }
  SmallVector<Tensor*, 4> outputs(targets.begin(), targets.end());
  for (Tensor& result : results) outputs.push_back(&result);
  RunSettings settings;
  settings.scalars = scalars;
  if (program.is_random()) settings.random = NextRandomKey(program.context());

  if (std::ranges::any_of(inputs, [](const Tensor* input) { return IsRecorded(*input); })) {
    RunRecorded(program, inputs, outputs, settings);
    return results;
  }
  Arrays in;
  Arrays out;
  // Appending copies each array once, where push_back would also move it.
  for (const Tensor* input : inputs) in.append(&input->array, &input->array + 1);
  for (const Tensor* output : outputs) out.append(&output->array, &output->array + 1);
  Execute(program, in, out, settings);
  for (size_t i = 0; i < num_outputs; ++i) {
    outputs[i]->array = std::move(out[i]);
    outputs[i]->is_recorded |= recording;
  }
  return results;
}

Tensor ViewOf(const Tensor& tensor, Shape shape, int64_t first) {
  Tensor view{tensor.array.View(std::move(shape), first), {}, tensor.reader};
  view.is_recorded = view.is_recorded_view = CurrentModes().recording;
  if (IsRecorded(tensor))
    view.entry.node = std::make_shared<ViewNode>(tensor, view.array.shape(), first);
  return view;
}

void CopyInto(const Tensor& source, Tensor& target) {
  RequireWritable(target);
  if (IsRecorded(source)) RequireOwnHistory(target);
  CopyValues(source.array, target.array);
  target.is_recorded |= CurrentModes().recording;
  if (IsRecorded(source)) target.entry = {std::make_shared<CopyNode>(source)};
}

Tensor CopyOf(const Tensor& source, Context context) {
  const NDArray& array = source.array;
  Tensor copy{NewArray(array.storage(), {array.dtype(), array.shape()}, context)};
  CopyInto(source, copy);
  return copy;
}

}  // namespace sennit
