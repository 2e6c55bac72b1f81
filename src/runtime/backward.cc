#include "runtime/backward.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "engine/pacing.h"
#include "runtime/arithmetic.h"
#include "runtime/backward_pieces.h"
#include "runtime/invoke.h"
#include "runtime/sparse_entries.h"
#include "runtime/sparse_fallback.h"
#include "symbol/precision_policy.h"

namespace sennit {
namespace {

Tensor FilledLike(const NDArray& model, double value) {
  return Filled(model.shape(), model.dtype(), model.context(), value);
}

std::unordered_set<const Buffer*> BuffersOf(std::span<const Tensor> tensors) {
  std::unordered_set<const Buffer*> buffers;
  for (const Tensor& tensor : tensors) {
    if (tensor.array) buffers.insert(&tensor.array.buffer());
  }
  return buffers;
}

// Keeps a constant gradient differentiable, with a derivative of 0.
class ConstantNode final : public TapeNode {
 public:
  explicit ConstantNode(const TapeEntry& input) : TapeNode({input}, 1) {}
  std::vector<Tensor> Pull(std::span<Tensor> /*cotangents*/,
                           std::span<const NDArray> /*targets*/) override {
    return {Tensor{}};
  }
};

class Walk {
 public:
  struct Visit {
    std::shared_ptr<TapeNode> node;
    std::vector<Tensor> cotangents;
    SmallVector<size_t, 2> uses;  // The output that each of its readers has.
    bool is_kept = false;         // Whether the caller wants the cotangents.
  };

  Walk(std::span<const Tensor> heads, std::span<const Tensor> head_gradients,
       BackwardOptions options)
      : options_(options), modes_({options.create_graph, CurrentModes().training}) {
    Require(head_gradients.empty() || head_gradients.size() == heads.size(),
            "there are {} heads but {} head gradients", heads.size(), head_gradients.size());
    for (size_t i = 0; i < heads.size(); ++i) {
      if (heads[i].entry.node && heads[i].entry.node->is_released()) FailReleased();
      Require(heads.size() == 1 || heads[i].entry.node || heads[i].is_recorded,
              "head {} was not computed inside autograd.record()", i);
      if (!heads[i].entry.is_live()) continue;
      Discover(heads[i].entry);
      const bool is_given = !head_gradients.empty() && head_gradients[i].array;
      Add(heads[i].entry,
          is_given ? Fitted(head_gradients[i], heads[i].array) : FilledLike(heads[i].array, 1));
    }
    Require(!order_.empty(),
            "there is nothing to differentiate: compute the result inside autograd.record(), from "
            "arrays on which attach_grad() was called");
  }

  const std::vector<Visit*>& order() const { return order_; }
  Visit* Find(const TapeEntry& entry) {
    const auto found = visits_.find(entry.node.get());
    return found == visits_.end() ? nullptr : &found->second;
  }

  void Run(bool into_leaves) {
    for (size_t position = order_.size(); position-- > 0;) {
      Visit& visit = *order_[position];
      TapeNode& node = *visit.node;
      // Another thread may walk the same tape while this one waits for the engine.
      if (node.is_released()) FailReleased();
      const std::vector<TapeEntry> inputs = node.inputs();
      if (inputs.empty()) continue;
      for (const size_t output : visit.uses) {
        Tensor& cotangent = visit.cotangents[output];
        if (!cotangent.array) cotangent = node.DefaultCotangent(output);
      }
      if (std::ranges::any_of(visit.cotangents,
                              [](const Tensor& t) { return static_cast<bool>(t.array); })) {
        std::vector<NDArray> targets;
        for (const TapeEntry& input : inputs)
          targets.push_back(into_leaves ? DirectTarget(input) : NDArray());
        for (Tensor& cotangent : visit.cotangents) {
          if (cotangent.array.is_sparse() && !node.TakesSparse())
            cotangent.array = InStorage(cotangent.array, Storage::kDense);
        }
        if (!options_.retain_graph) node.ExpectRelease();
        std::vector<Tensor> gradients = node.Pull(visit.cotangents, targets);
        for (size_t i = 0; i < gradients.size(); ++i) Add(inputs[i], std::move(gradients[i]));
      }
      if (!visit.is_kept) visit.cotangents.clear();
      if (!options_.retain_graph) node.Release();
    }
  }

 private:
  [[noreturn]] static void FailReleased() {
    Fail(
        "an earlier backward pass has freed this part of the graph; give that pass "
        "retain_graph=True");
  }

  Tensor Fitted(const Tensor& given, const NDArray& head) {
    Require(NumElements(given.array.shape()) == NumElements(head.shape()) &&
                given.array.dtype() == head.dtype(),
            "a head is {}{}, but its gradient is {}{}", head.dtype(), head.shape(),
            given.array.dtype(), given.array.shape());
    in_use_.insert(&given.array.buffer());
    Tensor fitted = &given.array.device() == &head.device() ? given : CopyOf(given, head.context());
    if (fitted.array.shape() == head.shape()) return fitted;
    // Programs give (n) for (n, 1), and (1) for ().
    fitted.array = InStorage(fitted.array, Storage::kDense);
    return ViewOf(fitted, head.shape());
  }

  // Lists the nodes behind an entry, each after its inputs.
  void Discover(const TapeEntry& head) {
    std::vector<std::pair<Visit*, size_t>> stack;
    const auto enter = [&](const TapeEntry& entry) {
      if (!entry.node) return;
      Visit& visit = visits_[entry.node.get()];
      visit.uses.push_back(entry.index);
      if (visit.uses.size() > 1) return;
      if (entry.node->is_released()) FailReleased();
      visit.node = entry.node;
      visit.cotangents.resize(entry.node->num_outputs());
      for (const NDArray& array : entry.node->saved()) in_use_.insert(&array.buffer());
      stack.emplace_back(&visit, 0);
    };
    for (enter(head); !stack.empty();) {
      auto& [visit, next_input] = stack.back();
      if (next_input < visit->node->inputs().size()) {
        enter(visit->node->inputs()[next_input++]);
      } else {
        order_.push_back(visit);
        stack.pop_back();
      }
    }
  }

  // A leaf's own array, if its whole gradient can be computed straight into that.
  NDArray DirectTarget(const TapeEntry& entry) {
    const Leaf* leaf = LeafOf(entry);
    const bool is_safe = leaf != nullptr && leaf->request == GradReq::kWrite &&
                         !leaf->gradient.is_sparse() && Find(entry)->uses.size() == 1 &&
                         in_use_.insert(&leaf->gradient.buffer()).second;
    return is_safe ? leaf->gradient : NDArray();
  }

  void Add(const TapeEntry& entry, Tensor term) {
    if (!entry.node || !term.array) return;
    Tensor& sum = Find(entry)->cotangents[entry.index];
    sum = sum.array ? Invoke("elemwise_add", {&sum, &term}) : std::move(term);
  }

  BackwardOptions options_;
  ModeScope modes_;
  std::unordered_map<const TapeNode*, Visit> visits_;
  std::vector<Visit*> order_;
  std::unordered_set<const Buffer*> in_use_;
};

// A view hands a head gradient on as it is, and that may be the array of another leaf's gradient.
void SeparateFromHeads(const Walk& walk, std::span<const Tensor> head_gradients) {
  const std::unordered_set<const Buffer*> given = BuffersOf(head_gradients);
  for (Walk::Visit* visit : walk.order()) {
    if (LeafOf({visit->node}) == nullptr) continue;
    NDArray& gradient = visit->cotangents[0].array;
    if (gradient && given.contains(&gradient.buffer()))
      gradient = gradient.Copy(gradient.context());
  }
}

void Deliver(Leaf& leaf, Tensor& gradient) {
  const NDArray& array = leaf.gradient;
  if (leaf.request == GradReq::kWrite) {
    CopyValues(gradient.array
                   ? gradient.array
                   : Zeros(array.storage(), {array.dtype(), array.shape()}, array.context()),
               array);
  } else if (gradient.array) {
    Tensor stored{array};
    const UnlistedScope own_types;
    OperatorCall(GetOperator("elemwise_add")).Run({{&stored, &gradient}}, {{&stored}});
  }
  leaf.is_fresh = true;
}

}  // namespace

void Backward(std::span<const Tensor> heads, std::span<const Tensor> head_gradients,
              BackwardOptions options) {
  // The caller must get to push the gradients' transfers while the pass is still running.
  const PacingScope pacing(OverlapsGradients() ? Pacing::kUnbounded : CurrentPacing());
  Walk walk(heads, head_gradients, options);
  walk.Run(!options.create_graph);
  const ModeScope unrecorded({false, CurrentModes().training});
  if (!head_gradients.empty()) SeparateFromHeads(walk, head_gradients);
  for (Walk::Visit* visit : walk.order()) {
    if (Leaf* leaf = LeafOf({visit->node})) Deliver(*leaf, visit->cotangents[0]);
  }
}

std::vector<Tensor> Gradients(std::span<const Tensor> heads, std::span<const Tensor> head_gradients,
                              std::span<const Tensor> variables, BackwardOptions options) {
  Walk walk(heads, head_gradients, options);
  for (size_t i = 0; i < variables.size(); ++i) {
    Walk::Visit* visit = walk.Find(variables[i].entry);
    Require(
        visit != nullptr,
        "the heads do not depend on variable {}; was attach_grad() called on it before recording?",
        i);
    visit->is_kept = true;
  }
  walk.Run(false);

  std::vector<Tensor> gradients;
  std::unordered_set<const Buffer*> taken = BuffersOf(head_gradients);
  for (const Tensor& variable : variables) {
    Tensor gradient = walk.Find(variable.entry)->cotangents[variable.entry.index];
    if (!gradient.array) gradient = FilledLike(variable.array, 0);
    if (!taken.insert(&gradient.array.buffer()).second)
      gradient = CopyOf(gradient, variable.array.context());
    if (options.create_graph && !gradient.entry.is_live())
      gradient.entry = {std::make_shared<ConstantNode>(variable.entry)};
    gradients.push_back(std::move(gradient));
  }
  return gradients;
}

}  // namespace sennit
