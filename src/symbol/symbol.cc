#include "symbol/symbol.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "base/teardown.h"

namespace sennit {
namespace {

std::string StoredKey(std::string_view key) {
  return std::ranges::find(kBareAnnotations, key) != std::end(kBareAnnotations)
             ? fmt::format("__{}__", key)
             : std::string(key);
}

const Symbol::Entry& SoleOutput(const Symbol& symbol, std::string_view input) {
  Require(symbol.outputs().size() == 1, "the input {} needs a symbol with one output, not {}",
          input, symbol.outputs().size());
  return symbol.outputs()[0];
}

void Connect(Symbol::Node& node, std::span<const Symbol> positional,
             std::map<std::string, Symbol> named) {
  const std::vector<InputSpec>& specs = node.operation->inputs();
  Require(positional.size() <= specs.size(), "with these settings it takes {} inputs, not {}",
          specs.size(), positional.size());
  for (const InputSpec& spec : specs) {
    Symbol input;
    if (node.inputs.size() < positional.size()) {
      Require(!named.contains(spec.name), "the input {} is given twice", spec.name);
      input = positional[node.inputs.size()];
    } else if (auto given = named.extract(spec.name)) {
      input = given.mapped();
    } else {
      input = Symbol::Variable(node.name.empty() ? spec.name : node.name + "_" + spec.name,
                               node.attributes);
    }
    node.inputs.push_back(SoleOutput(input, spec.name));
  }
  if (!named.empty()) Fail("with these settings it has no input named {}", named.begin()->first);
}

}  // namespace

std::string Symbol::Entry::Name() const {
  if (node->is_variable()) return node->name;
  const std::string output = node->operation->OutputName(index);
  return node->name.empty() ? output : node->name + "_" + output;
}

Symbol::Node::~Node() { TearDown(inputs, &Node::inputs); }

std::string Symbol::Node::Subject() const {
  return fmt::format("{} '{}'", operation ? operation->op().name : "variable", name);
}

void Symbol::Node::Annotate(std::string_view key, std::string value) {
  attributes[StoredKey(key)] = std::move(value);
}

std::optional<std::string> Symbol::Node::Attribute(std::string_view key) const {
  const auto found = attributes.find(StoredKey(key));
  return found == attributes.end() ? std::nullopt : std::optional(found->second);
}

Symbol Symbol::Variable(std::string name, const Attributes& attributes) {
  auto node = std::make_shared<Node>();
  node->name = std::move(name);
  for (const auto& [key, value] : attributes) node->Annotate(key, value);
  return Symbol({{std::move(node)}});
}

Symbol Symbol::Apply(const Operator& op, std::string name, const Attributes& settings,
                     const Attributes& annotations, const std::vector<Symbol>& positional,
                     const std::map<std::string, Symbol>& named) {
  const std::shared_ptr<Node> node = Variable(std::move(name), settings).outputs_[0].node;
  const Attributes own_settings = node->attributes;
  for (const auto& [key, value] : annotations) node->attributes.try_emplace(StoredKey(key), value);
  const size_t num_inputs = positional.size() + named.size();
  if (op.counts_its_inputs) node->attributes.try_emplace("num_args", std::to_string(num_inputs));
  Bodies bodies;
  for (size_t i = 0; i < std::min(op.num_bodies, positional.size()); ++i)
    bodies.push_back(std::make_shared<const Symbol>(positional[i]));
  About(fmt::format("{} '{}'", op.name, node->name), [&] {
    node->operation = std::make_shared<const Operation>(
        op, op.schema.attributes().empty() ? own_settings : node->attributes,
        num_inputs - bodies.size(), Operation::Scalars::kConstant, bodies);
    Connect(*node, std::span(positional).subspan(bodies.size()), named);
  });
  SuggestInitializers(*node);
  Symbol result;
  for (size_t i = 0; i < node->num_outputs(); ++i) result.outputs_.push_back({node, i});
  return result;
}

Symbol::Node* Symbol::SoleNode() const {
  const auto is_elsewhere = [&](const Entry& entry) { return entry.node != outputs_[0].node; };
  return outputs_.empty() || std::ranges::any_of(outputs_, is_elsewhere) ? nullptr
                                                                         : outputs_[0].node.get();
}

Symbol Symbol::Internals() const {
  const NumberedSymbol numbered(*this);
  Symbol result;
  for (const auto& node : numbered.nodes()) {
    for (size_t i = 0; i < node->num_outputs(); ++i) result.outputs_.push_back({node, i});
  }
  return result;
}

Symbol Symbol::Children() const {
  std::unordered_set<const Node*> seen;
  Symbol result;
  for (const Entry& output : outputs_) {
    if (seen.insert(output.node.get()).second)
      std::ranges::copy(output.node->inputs, std::back_inserter(result.outputs_));
  }
  return result;
}

Symbol Symbol::Copy(FunctionRef<Entry(const Entry&)> replace) const {
  const NumberedSymbol numbered(*this);
  std::vector<Entry> copies(numbered.num_values());
  for (const auto& node : numbered.nodes()) {
    const auto copy = node->is_variable() ? node : std::make_shared<Node>(*node);
    for (Entry& input : copy->inputs) input = copies[numbered.ValueOf(input)];
    for (size_t i = 0; i < node->num_outputs(); ++i)
      copies[numbered.ValueOf(*node, i)] = replace({copy, i});
  }
  Symbol result;
  for (const Entry& output : outputs_) result.outputs_.push_back(copies[numbered.ValueOf(output)]);
  return result;
}

Symbol Symbol::Substitute(const std::map<std::string, Symbol>& replacements) const {
  std::set<std::string> replaced;
  Symbol result = Copy([&](const Entry& entry) {
    if (replacements.empty() && entry.node->is_variable())
      return Entry{std::make_shared<Node>(*entry.node)};
    const auto found = replacements.find(entry.node->name);
    if (!entry.node->is_variable() || found == replacements.end()) return entry;
    replaced.insert(found->first);
    return SoleOutput(found->second, found->first);
  });
  for (const auto& [name, symbol] : replacements)
    Require(replaced.contains(name), "the symbol has no input named {}", name);
  return result;
}

Symbol Symbol::WithInputs(const std::vector<Symbol>& inputs) const {
  size_t next = 0;
  return Copy([&](const Entry& entry) {
    return entry.node->is_variable() ? SoleOutput(inputs.at(next++), entry.node->name) : entry;
  });
}

Symbol Symbol::WithoutAmpCasts() const {
  return Copy([](const Entry& entry) {
    const bool is_cast =
        !entry.node->is_variable() && entry.node->operation->op().name.starts_with("amp_");
    return is_cast ? entry.node->inputs[entry.index] : entry;
  });
}

void SuggestInitializers(const Symbol::Node& node) {
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const std::string_view initializer = node.operation->inputs()[i].initializer;
    Symbol::Node& input = *node.inputs[i].node;
    if (input.is_variable() && !initializer.empty())
      input.attributes.try_emplace("__init__", initializer);
  }
}

NumberedSymbol::NumberedSymbol(Symbol symbol) : symbol_(std::move(symbol)) {
  struct Visit {
    const std::shared_ptr<Symbol::Node>* node;
    size_t next_input = 0;
  };
  std::vector<Visit> stack;
  const auto enter = [&](const Symbol::Entry& entry) {
    if (positions_.emplace(entry.node.get(), 0).second) stack.push_back({&entry.node});
  };
  for (const Symbol::Entry& output : symbol_.outputs()) {
    for (enter(output); !stack.empty();) {
      const std::shared_ptr<Symbol::Node>& node = *stack.back().node;
      if (stack.back().next_input < node->inputs.size()) {
        enter(node->inputs[stack.back().next_input++]);
        continue;
      }
      stack.pop_back();
      positions_[node.get()] = nodes_.size();
      nodes_.push_back(node);
      if (node->is_variable()) inputs_.push_back({node.get(), num_values()});
      first_values_.push_back(num_values() + node->num_outputs());
    }
  }
  // What is only converted, reshaped and joined into a parameter, as the weights of RNN are, is one
  // too.
  constexpr std::string_view kPreparations[] = {"Reshape",
                                                "Concat",
                                                "_rnn_param_concat",
                                                "amp_cast",
                                                "_contrib_quantize_v2",
                                                "_contrib_intgemm_prepare_weight"};
  std::vector<bool> makes_parameter(nodes_.size());
  for (size_t position = nodes_.size(); position-- > 0;) {
    const auto& node = nodes_[position];
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      const std::string& name = node->operation->op().name;
      const bool is_parameter =
          node->operation->inputs()[i].is_parameter ||
          (makes_parameter[position] && std::ranges::count(kPreparations, name) > 0);
      if (is_parameter) makes_parameter[positions_.at(node->inputs[i].node.get())] = true;
      if (!node->inputs[i].node->is_variable()) continue;
      Input& input =
          *std::ranges::lower_bound(inputs_, ValueOf(node->inputs[i]), {}, &Input::value);
      input.is_state |= node->operation->inputs()[i].is_state;
      input.is_parameter |= is_parameter;
    }
  }
}

}  // namespace sennit
