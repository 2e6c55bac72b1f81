#include "symbol/layer_fusion.h"

#include <algorithm>
#include <unordered_set>

#include "symbol/nodes.h"

namespace sennit {
namespace {

using Entry = Symbol::Entry;
using Node = Symbol::Node;

bool IsActivation(const Node& node) {
  const std::string_view name = OperatorName(node);
  const std::string kind = node.Attribute("act_type").value_or("leaky");
  if (name == "Activation") return kind != "softsign";
  if (name == "LeakyReLU") return kind == "leaky" || kind == "gelu";
  return name == "clip" && ParseNumber(node.Attribute("a_min").value_or("-1")) == 0;
}

bool IsUnaryAfterDense(const Node& node) {
  constexpr std::string_view kNames[] = {"abs", "exp", "sqrt", "square"};
  return IsActivation(node) || std::ranges::count(kNames, OperatorName(node)) > 0;
}

// The names and the flags are those that MXNet gives, since programs exclude layers by them.
struct Chain {
  std::vector<const Node*> nodes;
  std::string name;
  Attributes flags;
};

class Fusion {
 public:
  Fusion(const Symbol& symbol, FunctionRef<bool(const Node&)> is_excluded)
      : symbol_(symbol),
        is_excluded_(is_excluded),
        users_(symbol_.num_values()),
        copies_(symbol_.num_values()) {
    for (const auto& node : symbol_.nodes()) {
      for (const Entry& input : node->inputs) users_[symbol_.ValueOf(input)].push_back(node.get());
    }
    for (const Entry& output : symbol.outputs()) users_[symbol_.ValueOf(output)].push_back(nullptr);
  }

  FusedSymbol Run() {
    FindChains();
    FusedSymbol result;
    for (const auto& node : symbol_.nodes()) {
      std::shared_ptr<Node> copy = node;
      if (const auto chain = chains_.find(node.get()); chain != chains_.end()) {
        copy = Fuse(chain->second);
        result.old_names[copy.get()] = Entry{node}.Name();
      } else if (claimed_.contains(node.get())) {
        continue;
      } else if (!node->is_variable()) {
        copy = std::make_shared<Node>(*node);
        for (Entry& input : copy->inputs) input = copies_[symbol_.ValueOf(input)];
      }
      for (size_t i = 0; i < node->num_outputs(); ++i)
        copies_[symbol_.ValueOf(*node, i)] = {copy, i};
    }
    std::vector<Entry> outputs;
    for (const Entry& output : symbol_.symbol().outputs())
      outputs.push_back(copies_[symbol_.ValueOf(output)]);
    result.symbol = Symbol(std::move(outputs));
    return result;
  }

 private:
  // Adds the only user of the chain's result, if it passes the test.
  bool Extend(Chain& chain, FunctionRef<bool(const Node&)> test, const char* suffix) {
    const std::vector<const Node*>& users = users_[symbol_.ValueOf(*chain.nodes.back(), 0)];
    if (users.size() != 1 || users[0] == nullptr) return false;
    const Node& user = *users[0];
    if (claimed_.contains(&user) || is_excluded_(user) || user.num_outputs() != 1 || !test(user) ||
        user.Attribute("ctx_group") != chain.nodes[0]->Attribute("ctx_group"))
      return false;
    chain.nodes.push_back(&user);
    chain.name += suffix;
    return true;
  }

  Chain FromConvolution(const Node& layer) {
    Chain chain{{&layer}, "sg_mkldnn_conv"};
    const auto is_batch_norm = [&](const Node& node) {
      return OperatorName(node) == "BatchNorm" && node.inputs[0].node.get() == &layer &&
             ParseInteger(node.Attribute("axis").value_or("1")) == 1;
    };
    const auto is_sum = [](const Node& node) { return OperatorName(node) == "elemwise_add"; };
    if (Extend(chain, is_batch_norm, "_bn")) chain.flags["with_bn"] = "true";
    const bool has_sum = Extend(chain, is_sum, "_add");
    if (has_sum) chain.flags["with_sum"] = "true";
    if (Extend(chain, [](const Node& node) { return IsActivation(node); }, "_act"))
      chain.flags[has_sum ? "with_postsum_act" : "with_act"] = "true";
    return chain;
  }

  Chain FromDense(const Node& layer) {
    Chain chain{{&layer}, "sg_mkldnn_fully_connected"};
    if (Extend(chain, [](const Node& node) { return IsUnaryAfterDense(node); }, "_eltwise"))
      chain.flags["with_eltwise"] = "True";
    return chain;
  }

  void FindChains() {
    size_t convolutions = 0;
    size_t dense_layers = 0;
    for (const auto& node : symbol_.nodes()) {
      const std::string_view name = OperatorName(*node);
      // An earlier fusion's nodes keep their numbers to themselves.
      const bool is_convolution = name == "Convolution" || name == kFusedConvolution;
      if (!is_convolution && name != "FullyConnected" && name != kFusedDense) continue;
      const size_t number = is_convolution ? convolutions++ : dense_layers++;
      if (!node->operation->bodies().empty() || is_excluded_(*node)) continue;
      Chain chain = is_convolution ? FromConvolution(*node) : FromDense(*node);
      chain.name += fmt::format("_{}", number);
      claimed_.insert(chain.nodes.begin(), chain.nodes.end());
      chains_[chain.nodes.back()] = chain;
    }
  }

  std::shared_ptr<Node> Fuse(const Chain& chain) {
    std::vector<Entry> inputs;
    std::map<std::string, int> repeats;
    Entry result;
    for (size_t link = 0; link < chain.nodes.size(); ++link) {
      const auto copy = std::make_shared<Node>(*chain.nodes[link]);
      // MXNet needs the body's variables in the order of the inputs, so the term comes second.
      if (OperatorName(*copy) == "elemwise_add" &&
          copy->inputs[1].node.get() == chain.nodes[link - 1])
        std::swap(copy->inputs[0], copy->inputs[1]);
      for (Entry& input : copy->inputs) {
        if (link > 0 && input.node.get() == chain.nodes[link - 1]) {
          input = result;
          continue;
        }
        inputs.push_back(copies_[symbol_.ValueOf(input)]);
        const std::string name = input.Name();
        input = Symbol::Variable(name + std::to_string(repeats[name]++)).outputs()[0];
      }
      result = {copy};
    }
    Attributes attributes = chain.flags;
    if (const auto group = chain.nodes[0]->Attribute("ctx_group"))
      attributes["__ctx_group__"] = *group;
    const bool is_convolution = OperatorName(*chain.nodes[0]) == "Convolution";
    return MakeNode(is_convolution ? kFusedConvolution : kFusedDense, chain.name, attributes,
                    std::move(inputs), {std::make_shared<const Symbol>(std::vector{result})});
  }

  const NumberedSymbol symbol_;
  FunctionRef<bool(const Node&)> is_excluded_;
  std::vector<std::vector<const Node*>> users_;    // By value. Null stands for an output.
  std::vector<Entry> copies_;                      // By value.
  std::unordered_map<const Node*, Chain> chains_;  // By their last nodes.
  std::unordered_set<const Node*> claimed_;
};

}  // namespace

FusedSymbol FuseLayers(const Symbol& symbol, FunctionRef<bool(const Node&)> is_excluded) {
  return Fusion(symbol, is_excluded).Run();
}

}  // namespace sennit
