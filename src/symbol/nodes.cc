#include "symbol/nodes.h"

#include <algorithm>

#include "ops/registry.h"

namespace sennit {

using Entry = Symbol::Entry;
using Node = Symbol::Node;

std::vector<Entry> OutputsOf(const std::shared_ptr<Node>& node) {
  std::vector<Entry> outputs;
  for (size_t i = 0; i < node->num_outputs(); ++i) outputs.push_back({node, i});
  return outputs;
}

std::shared_ptr<Node> MakeNode(std::string_view op, std::string name, Attributes attributes,
                               std::vector<Entry> inputs, Bodies bodies) {
  auto node = std::make_shared<Node>();
  node->name = std::move(name);
  node->attributes = std::move(attributes);
  node->inputs = std::move(inputs);
  About(fmt::format("{} '{}'", op, node->name), [&] {
    node->operation =
        std::make_shared<const Operation>(GetOperator(op), node->attributes, node->inputs.size(),
                                          Operation::Scalars::kConstant, std::move(bodies));
    node->operation->RequireInputCount(node->inputs.size());
  });
  return node;
}

void SetAttribute(Node& node, std::string_view key, std::string value) {
  if (key == "name") {
    node.name = std::move(value);
    return;
  }
  const bool is_setting = !node.is_variable() && TakesSettings(node.operation->op()) &&
                          !IsAnnotation(key) && std::ranges::count(kBareAnnotations, key) == 0;
  if (is_setting && node.Attribute(key) != value) {
    Fail(
        "{}: the setting {} cannot change once the node has inputs; an annotation has the form "
        "__name__",
        node.Subject(), Excerpt(key));
  }
  node.Annotate(key, std::move(value));
}

}  // namespace sennit
