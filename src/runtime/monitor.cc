#include "runtime/monitor.h"

#include <algorithm>

#include "runtime/invoke.h"

namespace sennit {
namespace {

// MXNet's monitors know no name for the input of these operators.
bool HasNumberedInput(const Operator& op) {
  return op.name == "Activation" || op.name == "SoftmaxActivation" || op.name.ends_with("_scalar");
}

// Passes gradients on unchanged, and reports them.
class TapNode final : public TapeNode {
 public:
  TapNode(std::shared_ptr<const Monitor> monitor, const Symbol::Node& node,
          const std::vector<TapeEntry>& entries, std::vector<NDArray> arrays)
      : TapeNode(entries, entries.size()),
        monitor_(std::move(monitor)),
        prefix_(node.name + "_backward_output"),
        op_(node.operation->op().name) {
    saved_ = std::move(arrays);
  }

  std::vector<Tensor> Pull(std::span<Tensor> cotangents,
                           std::span<const NDArray> /*targets*/) override {
    for (size_t i = 0; i < cotangents.size(); ++i) {
      const NDArray& like = saved_[i];
      monitor_->report(cotangents.size() == 1 ? prefix_ : prefix_ + std::to_string(i), op_,
                       cotangents[i].array
                           ? cotangents[i].array
                           : Filled(like.shape(), like.dtype(), like.context(), 0).array);
    }
    return {cotangents.begin(), cotangents.end()};
  }

 private:
  std::shared_ptr<const Monitor> monitor_;
  std::string prefix_;
  std::string op_;
};

}  // namespace

std::vector<Tensor> Monitor::Before(const Symbol::Node& node, TensorRefs inputs) const {
  const Operator& op = node.operation->op();
  std::vector<Tensor> used;
  std::vector<size_t> tapped;
  std::vector<TapeEntry> entries;
  std::vector<NDArray> arrays;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const InputSpec& spec = node.operation->inputs()[i];
    const Tensor& input = used.emplace_back(*inputs[i]);
    if (shows_inputs && shows_variables && node.inputs[i].node->is_variable())
      report(node.inputs[i].node->name, op.name, input.array);
    if (shows_inputs) {
      const std::string name = HasNumberedInput(op) ? fmt::format("input{}", i) : spec.name;
      report(node.name + "_" + name, op.name, input.array);
    }
    if (spec.is_state) continue;
    tapped.push_back(i);
    entries.push_back(input.entry.IfLive());
    arrays.push_back(input.array);
  }
  if (shows_gradients && CurrentModes().recording &&
      std::ranges::any_of(entries, &TapeEntry::is_live)) {
    const auto tap =
        std::make_shared<TapNode>(shared_from_this(), node, entries, std::move(arrays));
    for (size_t i = 0; i < tapped.size(); ++i) used[tapped[i]].entry = {tap, i};
  }
  return used;
}

void Monitor::After(const Symbol::Node& node, std::span<const Tensor> outputs) const {
  for (size_t i = 0; i < outputs.size(); ++i)
    report(node.name + "_" + node.operation->OutputName(i), node.operation->op().name,
           outputs[i].array);
}

}  // namespace sennit
