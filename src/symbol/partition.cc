#include "symbol/partition.h"

#include <algorithm>
#include <unordered_set>

#include "symbol/cut.h"
#include "symbol/nodes.h"

namespace sennit {
namespace {

using Entry = Symbol::Entry;
using Node = Symbol::Node;

// The graph runs in turns: the even ones are Sennit's and the odd ones the backend's. Each node
// takes the first turn of its kind that none of its inputs comes after. So a path between two nodes
// of one turn stays within that turn.
std::vector<size_t> Turns(const NumberedSymbol& symbol, const std::vector<bool>& claimed) {
  std::vector<size_t> turns;
  for (const auto& node : symbol.nodes()) {
    size_t turn = 0;
    for (const Entry& input : node->inputs)
      turn = std::max(turn, turns[symbol.PositionOf(*input.node)]);
    const bool is_claimed = claimed[turns.size()] && !node->is_variable();
    turns.push_back(turn + ((turn % 2 == 1) == is_claimed ? 0 : 1));
  }
  return turns;
}

// Backends know a region's inputs by name, but the nodes that they stand for may share theirs.
void MakeNamesDistinct(const Symbol& region) {
  const NumberedSymbol numbered(region);
  std::unordered_set<std::string> names;
  for (const auto& node : numbered.nodes()) {
    while (node->is_variable() && !names.insert(node->name).second) node->name += '_';
  }
}

class Partition {
 public:
  Partition(const NumberedSymbol& symbol, const std::vector<bool>& claimed)
      : symbol_(symbol),
        turns_(Turns(symbol, claimed)),
        leaves_turn_(symbol.num_values()),
        copies_(symbol.num_values()) {
    for (const auto& node : symbol.nodes()) {
      for (const Entry& input : node->inputs) {
        if (TurnOf(*input.node) != TurnOf(*node)) leaves_turn_[symbol.ValueOf(input)] = true;
      }
    }
    for (const Entry& head : symbol.symbol().outputs()) leaves_turn_[symbol.ValueOf(head)] = true;
    for (const NumberedSymbol::Input& input : symbol.inputs()) {
      if (input.is_parameter) parameters_.insert(input.node);
    }
  }

  Symbol Run(const Attributes& settings) && {
    std::map<size_t, std::vector<std::shared_ptr<Node>>> by_turn;
    for (const auto& node : symbol_.nodes()) by_turn[TurnOf(*node)].push_back(node);
    for (const auto& [turn, nodes] : by_turn) {
      if (turn % 2 == 1) {
        AddRegion(nodes, settings);
      } else {
        for (const auto& node : nodes) Keep(node);
      }
    }
    return Symbol(CopiesOf(symbol_.symbol().outputs()));
  }

 private:
  size_t TurnOf(const Node& node) const { return turns_[symbol_.PositionOf(node)]; }

  std::vector<Entry> CopiesOf(std::vector<Entry> entries) const {
    for (Entry& entry : entries) entry = copies_[symbol_.ValueOf(entry)];
    return entries;
  }

  void Keep(const std::shared_ptr<Node>& node) {
    const auto copy = node->is_variable() ? node : std::make_shared<Node>(*node);
    if (copy != node) copy->inputs = CopiesOf(node->inputs);
    for (size_t i = 0; i < node->num_outputs(); ++i) copies_[symbol_.ValueOf(*node, i)] = {copy, i};
  }

  void AddRegion(const std::vector<std::shared_ptr<Node>>& nodes, Attributes settings) {
    std::vector<Entry> outputs;
    for (const auto& node : nodes) {
      for (size_t i = 0; i < node->num_outputs(); ++i) {
        if (leaves_turn_[symbol_.ValueOf(*node, i)]) outputs.push_back({node, i});
      }
    }
    const size_t turn = TurnOf(*nodes[0]);
    Subgraph part = Cut(Symbol(outputs), [&](const Node& node) { return TurnOf(node) == turn; });
    MakeNamesDistinct(part.symbol);
    Shape constants;
    for (size_t i = 0; i < part.inputs.size(); ++i) {
      if (parameters_.contains(part.inputs[i].node.get()))
        constants.push_back(static_cast<int64_t>(i));
    }
    settings["parameters"] = TupleText(constants);

    const auto region =
        MakeNode("_delegate", outputs.back().node->name, std::move(settings), CopiesOf(part.inputs),
                 {std::make_shared<const Symbol>(std::move(part.symbol))});
    for (size_t i = 0; i < outputs.size(); ++i) copies_[symbol_.ValueOf(outputs[i])] = {region, i};
  }

  const NumberedSymbol& symbol_;
  std::vector<size_t> turns_;      // By node.
  std::vector<bool> leaves_turn_;  // By value.
  std::vector<Entry> copies_;      // By value.
  std::unordered_set<const Node*> parameters_;
};

}  // namespace

Symbol Delegate(const NumberedSymbol& symbol, const std::vector<bool>& claimed,
                const Attributes& settings) {
  Require(claimed.size() == symbol.nodes().size(), "there are {} flags for {} nodes",
          claimed.size(), symbol.nodes().size());
  return Partition(symbol, claimed).Run(settings);
}

}  // namespace sennit
