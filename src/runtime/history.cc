#include "runtime/history.h"

#include <algorithm>

namespace sennit {

Symbol HistoryOf(const Tensor& tensor) {
  Require(tensor.entry.node != nullptr, "the array was not computed inside autograd.record()");
  std::unordered_map<const TapeNode*, Symbol> symbols;
  const auto symbol_of = [&](const TapeEntry& entry) {
    const std::vector<Symbol::Entry>& outputs = symbols.at(entry.node.get()).outputs();
    Require(entry.index < outputs.size(), "a symbol cannot express a backward pass");
    return Symbol({outputs[entry.index]});
  };
  size_t leaves = 0;
  size_t constants = 0;
  size_t calls = 0;
  std::vector<std::pair<const TapeNode*, size_t>> stack{{tensor.entry.node.get(), 0}};
  while (!stack.empty()) {
    const TapeNode& node = *stack.back().first;
    Require(!node.is_released(), "a backward pass has freed the array's history");
    if (stack.back().second < node.inputs().size()) {
      const TapeNode* input = node.inputs()[stack.back().second++].node.get();
      if (input != nullptr && !symbols.contains(input)) stack.emplace_back(input, 0);
      continue;
    }
    stack.pop_back();
    std::vector<Symbol> inputs;
    for (const TapeEntry& input : node.inputs()) {
      inputs.push_back(input.node ? symbol_of(input)
                                  : Symbol::Variable(fmt::format("null{}", constants++)));
    }
    symbols[&node] = inputs.empty() ? Symbol::Variable(fmt::format("var{}", leaves++))
                                    : node.AsSymbol(fmt::format("node_{}", calls++), inputs);
  }
  return symbol_of(tensor.entry);
}

}  // namespace sennit
