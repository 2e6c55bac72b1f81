#include "compile/differentiate.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <ranges>

#include "base/environment.h"
#include "compile/recomputation.h"
#include "prim/map.h"
#include "prim/markers.h"

namespace sennit {
namespace {

std::vector<Value> Lookup(const std::vector<Value>& values, const ValueIds& ids) {
  std::vector<Value> result;
  for (const ValueId id : ids) result.push_back(values[id]);
  return result;
}

bool AnyOf(const ValueIds& values, const std::vector<bool>& flags) {
  return std::ranges::any_of(values, [&](ValueId value) { return flags[value]; });
}

// By value: whether it depends on a wanted input.
std::vector<bool> ActiveValues(const Graph& graph, const std::vector<bool>& wanted) {
  std::vector<bool> active(graph.types.size());
  for (size_t i = 0; i < wanted.size(); ++i) active[graph.inputs[i]] = wanted[i];
  for (const Graph::Node& node : graph.nodes) {
    const bool any = AnyOf(node.inputs, active);
    for (const ValueId output : node.outputs) active[output] = any;
  }
  return active;
}

// By value: whether a seed depends on it, be its gradient stopped or not.
std::vector<bool> ValuesBehind(const Graph& graph, std::span<const ValueId> seeds) {
  std::vector<bool> behind(graph.types.size());
  for (const ValueId seed : seeds) behind[seed] = true;
  for (const Graph::Node& node : std::views::reverse(graph.nodes)) {
    if (!AnyOf(node.outputs, behind)) continue;
    for (const ValueId input : node.inputs) behind[input] = true;
  }
  return behind;
}

// Makes each forward value available in `b`: as an input, listed in `offered`, unless it is
// made again.
std::vector<Value> OfferValues(Builder& b, const Graph& forward,
                               const std::vector<bool>& recomputed, std::vector<ValueId>& offered) {
  std::vector<Value> values(forward.types.size());
  const auto offer = [&](ValueId value) {
    values[value] = b.Input(forward.types[value]);
    offered.push_back(value);
  };
  std::ranges::for_each(forward.inputs, offer);
  for (const Graph::Node& node : forward.nodes) {
    if (recomputed[&node - forward.nodes.data()] || IsFreeToRemake(node)) {
      b.SetLabel(node.label);
      values[node.outputs[0]] = b.Apply(node.primitive, Lookup(values, node.inputs));
    } else {
      std::ranges::for_each(node.outputs, offer);
    }
  }
  return values;
}

// There is no answer if some node has no gradient, which fewer seeds may never reach.
std::optional<std::vector<ValueId>> NeededByAnySeeds(const Graph& forward,
                                                     const std::vector<bool>& wanted,
                                                     const std::vector<bool>& recomputed) {
  std::vector<ValueId> seeds(forward.types.size());
  std::iota(seeds.begin(), seeds.end(), 0);
  try {
    return Differentiate(forward, wanted, seeds, recomputed).saved;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

Pullback Differentiate(const Graph& forward, const std::vector<bool>& wanted,
                       std::span<const ValueId> seeds, const std::vector<bool>& recomputed) {
  const std::vector<bool> active = ActiveValues(forward, wanted);
  const std::vector<bool> is_behind = ValuesBehind(forward, seeds);
  Builder b;
  std::vector<ValueId> offered;
  const std::vector<Value> values = OfferValues(b, forward, recomputed, offered);
  std::vector<Value> cotangents(forward.types.size());
  const auto add = [&](ValueId value, Value term) {
    if (term) cotangents[value] = cotangents[value] ? cotangents[value] + term : term;
  };
  for (const ValueId seed : seeds) add(seed, b.Input(forward.types[seed]));

  for (size_t position = forward.nodes.size(); position-- > 0;) {
    const Graph::Node& node = forward.nodes[position];
    if (const ValueId first = node.outputs[0];
        !cotangents[first] && is_behind[first] && IsLoss(node))
      cotangents[first] = Full(b, forward.types[first], 0);
    const std::vector<Value> incoming = Lookup(cotangents, node.outputs);
    if (!active[node.outputs[0]] || std::ranges::none_of(incoming, &Value::operator bool)) continue;
    const std::string label = "the gradient of " + (node.label ? *node.label : "a graph");
    b.SetLabel(label);
    const std::vector<Value> inputs = Lookup(values, node.inputs);
    const std::vector<Value> outputs = Lookup(values, node.outputs);
    const GradientArgs args{inputs, outputs[0], incoming[0], outputs, incoming};
    About(label, [&] {
      for (size_t i = 0; i < inputs.size(); ++i) {
        if (active[node.inputs[i]]) add(node.inputs[i], node.primitive->Gradient(b, args, i));
      }
    });
  }

  Pullback pullback;
  std::vector<Value> gradients;
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (!wanted[i] || !cotangents[forward.inputs[i]]) continue;
    gradients.push_back(cotangents[forward.inputs[i]]);
    pullback.inputs.push_back(i);
  }
  pullback.graph = b.Finish(gradients);

  const std::vector<int> uses = pullback.graph.CountUses();
  const std::vector<ValueId> inputs = std::exchange(pullback.graph.inputs, {});
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (i < offered.size() && uses[inputs[i]] == 0) continue;
    if (i < offered.size()) pullback.saved.push_back(offered[i]);
    pullback.graph.inputs.push_back(inputs[i]);
  }
  return pullback;
}

std::vector<bool> OutputsAfterLosses(const Graph& forward) {
  std::vector<bool> is_after(forward.types.size());
  for (const Graph::Node& node : forward.nodes) {
    if (!IsLoss(node) && !AnyOf(node.inputs, is_after)) continue;
    for (const ValueId output : node.outputs) is_after[output] = true;
  }
  std::vector<bool> outputs;
  for (const ValueId output : forward.outputs) outputs.push_back(is_after[output]);
  return outputs;
}

Keeping ChooseWhatToKeep(const Graph& forward, const std::vector<bool>& wanted) {
  Keeping keeping{
      {}, std::vector<bool>(forward.nodes.size()), std::vector<bool>(forward.types.size())};
  const auto needed = [&] {
    std::vector<ValueId> seeds = forward.outputs;
    seeds.insert(seeds.end(), keeping.values.begin(), keeping.values.end());
    return Differentiate(forward, wanted, seeds, keeping.recomputed).saved;
  };
  std::vector<ValueId> values = needed();
  if (!IsDisabled("recomputation")) keeping.recomputed = NodesToRecompute(forward, values);
  if (std::ranges::count(keeping.recomputed, true) > 0) {
    const std::vector<bool> is_shared = SharedWithCaller(forward);
    const std::vector<ValueId> read_by_rules = std::exchange(values, needed());
    for (const ValueId value : values) keeping.copied[value] = is_shared[value];
    for (const ValueId value : read_by_rules) keeping.copied[value] = false;
  }
  // More seeds never need less. A round gets past one stopped gradient, and a chain may have many.
  constexpr int kMostRounds = 8;
  for (int round = 0; values.size() != keeping.values.size(); ++round) {
    if (auto all = round == kMostRounds ? NeededByAnySeeds(forward, wanted, keeping.recomputed)
                                        : std::nullopt) {
      keeping.values = *std::move(all);
      break;
    }
    keeping.values = std::move(values);
    values = needed();
  }
  return keeping;
}

}  // namespace sennit
