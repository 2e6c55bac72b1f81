// Graphs of public operators, which keep their settings as the strings that they were given.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/function_ref.h"
#include "ops/operator.h"

namespace sennit {

// Some outputs of nodes. Symbols share nodes, of which only the annotations ever change.
class Symbol {
 public:
  struct Node;

  struct Entry {
    std::shared_ptr<Node> node;
    size_t index = 0;

    // "x" for a variable, and such as "conv0_output" otherwise.
    std::string Name() const;
  };

  struct Node {
    ~Node();  // Needs no deep stack for a deep graph.

    bool is_variable() const { return !operation; }
    size_t num_outputs() const { return operation ? operation->num_outputs() : 1; }
    // Such as "Convolution 'conv0'".
    std::string Subject() const;
    // Older annotations, such as lr_mult, are stored and found as __lr_mult__.
    void Annotate(std::string_view key, std::string value);
    std::optional<std::string> Attribute(std::string_view key) const;

    std::string name;
    Attributes attributes;
    std::shared_ptr<const Operation> operation;
    std::vector<Entry> inputs;
  };

  Symbol() = default;
  explicit Symbol(std::vector<Entry> outputs) : outputs_(std::move(outputs)) {}

  static Symbol Variable(std::string name, const Attributes& attributes = {});

  // The operator's bodies come first. Inputs are given by position, or by name. Each one that is
  // missing becomes a variable named after the node and the input. As in MXNet, `annotations` must
  // have the form __name__ unless the operator takes no settings.
  static Symbol Apply(const Operator& op, std::string name, const Attributes& settings,
                      const Attributes& annotations, const std::vector<Symbol>& positional,
                      const std::map<std::string, Symbol>& named);

  const std::vector<Entry>& outputs() const { return outputs_; }
  // The node to which all outputs belong, or null.
  Node* SoleNode() const;

  // Every output of every node.
  Symbol Internals() const;
  // The inputs of the outputs' nodes.
  Symbol Children() const;

  // A copy with the variables of these names replaced. It shares the other variables, so that two
  // uses of a network have one set of weights; but without replacements it shares nothing.
  Symbol Substitute(const std::map<std::string, Symbol>& replacements) const;
  // A copy with every variable replaced, in the order of NumberedSymbol::inputs.
  Symbol WithInputs(const std::vector<Symbol>& inputs) const;
  // A copy without the nodes that mixed precision inserts.
  Symbol WithoutAmpCasts() const;

 private:
  // `replace` gets the copy of each output, whose inputs are new already, and returns what to use.
  // Variables are not copied.
  Symbol Copy(FunctionRef<Entry(const Entry&)> replace) const;

  std::vector<Entry> outputs_;
};

// The annotations that older versions wrote without underscores.
inline constexpr std::string_view kBareAnnotations[] = {
    "ctx_group", "lr_mult", "wd_mult", "force_mirroring", "mirror_stage", "profiler_scope"};

// Gives the variables among a node's inputs the initializers that its operator suggests.
void SuggestInitializers(const Symbol::Node& node);

// A symbol's nodes in the order of MXNet's lists and files, with a number for each of their
// outputs.
class NumberedSymbol {
 public:
  struct Input {
    const Symbol::Node* node;
    size_t value;
    bool is_state = false;  // Auxiliary, in MXNet's terms.
    bool is_parameter = false;
  };

  explicit NumberedSymbol(Symbol symbol);

  const Symbol& symbol() const { return symbol_; }
  // Each after its inputs.
  const std::vector<std::shared_ptr<Symbol::Node>>& nodes() const { return nodes_; }
  const std::vector<Input>& inputs() const { return inputs_; }

  size_t PositionOf(const Symbol::Node& node) const { return positions_.at(&node); }
  size_t num_values() const { return first_values_.back(); }
  size_t ValueOf(const Symbol::Node& node, size_t output) const {
    return first_values_[PositionOf(node)] + output;
  }
  size_t ValueOf(const Symbol::Entry& entry) const { return ValueOf(*entry.node, entry.index); }

 private:
  Symbol symbol_;
  std::vector<std::shared_ptr<Symbol::Node>> nodes_;
  std::unordered_map<const Symbol::Node*, size_t> positions_;
  std::vector<size_t> first_values_ = {0};
  std::vector<Input> inputs_;
};

}  // namespace sennit
