// The tools with which passes copy and examine graphs.
#pragma once

#include <vector>

#include "base/function_ref.h"
#include "prim/builder.h"

namespace sennit {

// Copies a graph node by node. `replace` gets each old node and its new inputs, and returns its
// new output, or nothing to keep the node.
Graph Rewrite(const Graph& graph, FunctionRef<Value(Builder&, const Graph::Node&, Values)> replace);

// For rewrites that look further back or have several outputs: `replace` gets each old node and the
// new form of every earlier value, and returns all of its new outputs, or none to keep the node.
using WideReplacement =
    FunctionRef<std::vector<Value>(Builder&, const Graph::Node&, Values copies)>;
Graph RewriteWidely(const Graph& graph, WideReplacement replace);

// The new forms of a node's inputs.
std::vector<Value> InputsOf(const Graph::Node& node, Values copies);

// Appends the node as it is, and enters its outputs among the copies.
void AppendCopy(Builder& b, const Graph::Node& node, std::span<Value> copies);

// Ends a copy of `graph`, given the new form of each old value.
Graph FinishCopy(const Graph& graph, Builder& b, FunctionRef<Value(ValueId)> copy_of);

// Finds the values that change only when a parameter does, in a graph whose inputs come first.
class Constancy {
 public:
  explicit Constancy(const std::vector<bool>& parameters) : constant_(parameters) {}

  bool IsConstant(const Graph& graph, ValueId value);
  // In a graph that is being built.
  bool IsConstant(Value value);

 private:
  bool IsConstant(ValueId value, FunctionRef<const Graph::Node*(ValueId)> producer_of);

  std::vector<bool> constant_;  // For the values looked at so far.
};

}  // namespace sennit
