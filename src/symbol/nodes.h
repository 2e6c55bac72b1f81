// Reading, making and changing single nodes of symbols.
#pragma once

#include "symbol/symbol.h"

namespace sennit {

// The name of its operator, or "" for a variable.
inline std::string_view OperatorName(const Symbol::Node& node) {
  return node.is_variable() ? std::string_view() : node.operation->op().name;
}

std::vector<Symbol::Entry> OutputsOf(const std::shared_ptr<Symbol::Node>& node);

// A node as given, without the checks and the new variables of Symbol::Apply.
std::shared_ptr<Symbol::Node> MakeNode(std::string_view op, std::string name, Attributes attributes,
                                       std::vector<Symbol::Entry> inputs, Bodies bodies = {});

// For programs: annotates the node, or with the key "name" renames it. It refuses what the operator
// would read as a new setting, since the node would then compute one thing and save another.
void SetAttribute(Symbol::Node& node, std::string_view key, std::string value);

}  // namespace sennit
