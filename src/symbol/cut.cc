#include "symbol/cut.h"

namespace sennit {

Subgraph Cut(const Symbol& outputs, FunctionRef<bool(const Symbol::Node&)> is_inside) {
  using Node = Symbol::Node;
  std::map<std::pair<const Node*, size_t>, std::shared_ptr<Node>> copies;
  std::unordered_map<const Node*, Symbol::Entry> originals;
  std::vector<Node*> unfinished;  // Copies whose inputs are still those of the original.
  const auto redirect = [&](Symbol::Entry& entry) {
    const Node& node = *entry.node;
    const bool is_copied = !node.is_variable() && is_inside(node);
    std::shared_ptr<Node>& copy = copies[{&node, is_copied ? 0 : entry.index}];
    if (!copy && is_copied) {
      copy = std::make_shared<Node>(node);
      unfinished.push_back(copy.get());
    } else if (!copy) {
      copy = Symbol::Variable(entry.Name(), node.is_variable() ? node.attributes : Attributes())
                 .outputs()[0]
                 .node;
      originals[copy.get()] = entry;
    }
    entry = {copy, is_copied ? entry.index : 0};
  };

  std::vector<Symbol::Entry> heads = outputs.outputs();
  for (Symbol::Entry& head : heads) redirect(head);
  while (!unfinished.empty()) {
    Node* node = unfinished.back();
    unfinished.pop_back();
    for (Symbol::Entry& input : node->inputs) redirect(input);
  }
  const NumberedSymbol numbered{Symbol(std::move(heads))};
  Subgraph part{numbered.symbol(), {}};
  for (const NumberedSymbol::Input& input : numbered.inputs())
    part.inputs.push_back(originals.at(input.node));
  return part;
}

}  // namespace sennit
