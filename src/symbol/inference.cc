#include "symbol/inference.h"

#include <algorithm>
#include <set>

#include "base/numpy_shapes.h"

namespace sennit {
namespace {

void ReadAnnotation(const Symbol::Node& variable, PartialShape& shape) {
  const auto text = variable.Attribute("__shape__");
  if (text && *text != "None") shape = ReadShape(ParseTuple(*text));
}

void ReadAnnotation(const Symbol::Node& variable, PartialType& type) {
  const auto text = variable.Attribute("__dtype__");
  if (text && ParseInteger(*text) != -1) type = DTypeFromFlag(ParseInteger(*text));
}

// A rule that has no lowering behind it, or that works backwards, may give what no array can be.
void RequirePossible(const PartialShape& shape) {
  if (shape.Ranked() == nullptr) return;
  Shape least;
  for (const PartialSize& size : *shape.Ranked()) least.push_back(size.value_or(0));
  ByteSize(least, DType::kUInt8);
}

void RequirePossible(const PartialType& /*type*/) {}

// Applies the operators' rules, forwards and backwards, until none has anything to add.
template <class T>
class Propagation {
 public:
  Propagation(const NumberedSymbol& symbol, std::span<const T> inputs)
      : symbol_(symbol), values_(symbol.num_values()), users_(symbol.num_values()) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      const NumberedSymbol::Input& input = symbol.inputs()[i];
      T annotated;
      About(input.node->Subject(), [&] { ReadAnnotation(*input.node, annotated); });
      values_[input.value] = MergeFact(annotated, inputs[i]) ? annotated : inputs[i];
      About(input.node->Subject(), [&] { RequirePossible(values_[input.value]); });
    }
    for (size_t position = 0; position < symbol.nodes().size(); ++position) {
      const Symbol::Node& node = *symbol.nodes()[position];
      if (node.is_variable()) continue;
      stale_.insert(stale_.end(), position);
      for (const Symbol::Entry& input : node.inputs)
        users_[symbol.ValueOf(input)].push_back(position);
      for (size_t i = 0; i < node.num_outputs(); ++i)
        users_[symbol.ValueOf(node, i)].push_back(position);
    }
  }

  std::vector<T> Run() && {
    // A sweep visits only the stale nodes, since a graph may need as many sweeps as it has nodes.
    while (!stale_.empty()) {
      for (auto next = stale_.begin(); next != stale_.end();)
        next = stale_.upper_bound(Refresh(next));
      for (auto last = stale_.end(); last != stale_.begin();)
        last = stale_.lower_bound(Refresh(std::prev(last)));
    }
    return std::move(values_);
  }

 private:
  // Returns the node's position.
  size_t Refresh(std::set<size_t>::iterator stale) {
    const size_t position = stale_.extract(stale).value();
    const Symbol::Node& node = *symbol_.nodes()[position];
    std::vector<T> inputs;
    for (const Symbol::Entry& input : node.inputs)
      inputs.push_back(values_[symbol_.ValueOf(input)]);
    const auto outputs = values_.begin() + static_cast<ptrdiff_t>(symbol_.ValueOf(node, 0));
    Facts<T> facts(*node.operation, std::move(inputs),
                   {outputs, outputs + static_cast<ptrdiff_t>(node.num_outputs())});
    About(node.Subject(), [&] {
      node.operation->Infer(facts);
      for (size_t i = 0; i < node.inputs.size(); ++i)
        Learn(symbol_.ValueOf(node.inputs[i]), facts.input(i));
      for (size_t i = 0; i < node.num_outputs(); ++i)
        Learn(symbol_.ValueOf(node, i), facts.output(i));
    });
    return position;
  }

  void Learn(size_t value, const T& fact) {
    const T before = values_[value];
    if (!MergeFact(values_[value], fact))
      Fail("one input needs both {} and {}", DescribeFact(before), DescribeFact(fact));
    if (values_[value] == before) return;
    RequirePossible(values_[value]);
    stale_.insert(users_[value].begin(), users_[value].end());
  }

  const NumberedSymbol& symbol_;
  std::vector<T> values_;
  std::vector<std::vector<size_t>> users_;  // By value: the nodes that read or make it.
  std::set<size_t> stale_;                  // The positions of nodes.
};

// Only operators without inputs depend on inference, so most symbols do without.
std::vector<PartialShape> ShapesForSources(const NumberedSymbol& symbol,
                                           std::span<const Type> inputs) {
  const auto is_source = [](const auto& node) {
    return !node->is_variable() && node->inputs.empty();
  };
  if (std::ranges::none_of(symbol.nodes(), is_source)) return {};
  std::vector<PartialShape> shapes;
  for (const Type& input : inputs) shapes.push_back(KnownPartOf(input.shape));
  return InferShapes(symbol, shapes);
}

}  // namespace

std::vector<PartialShape> InferShapes(const NumberedSymbol& symbol,
                                      std::span<const PartialShape> inputs) {
  return Propagation<PartialShape>(symbol, inputs).Run();
}

std::vector<PartialType> InferTypes(const NumberedSymbol& symbol,
                                    std::span<const PartialType> inputs) {
  return Propagation<PartialType>(symbol, inputs).Run();
}

std::vector<PartialType> CompleteTypes(const NumberedSymbol& symbol,
                                       std::vector<PartialType> inputs) {
  // The data get their default first, since the parameters' types may follow from theirs.
  for (const bool parameters_too : {false, true}) {
    const std::vector<PartialType> types = InferTypes(symbol, inputs);
    for (size_t i = 0; i < inputs.size(); ++i) {
      inputs[i] = types[symbol.inputs()[i].value];
      if (!inputs[i] && (parameters_too || !symbol.inputs()[i].is_parameter))
        inputs[i] = DType::kFloat32;
    }
  }
  return InferTypes(symbol, inputs);
}

Graph Lower(const NumberedSymbol& symbol, std::span<const Type> inputs, bool training) {
  const std::vector<PartialShape> shapes = ShapesForSources(symbol, inputs);
  OpBuilder b;
  b.training = training;
  std::vector<Value> values(symbol.num_values());
  for (size_t i = 0; i < inputs.size(); ++i) values[symbol.inputs()[i].value] = b.Input(inputs[i]);
  const auto read = [&](const std::vector<Symbol::Entry>& entries) {
    std::vector<Value> result;
    for (const Symbol::Entry& entry : entries) {
      const Value value = values[symbol.ValueOf(entry)];
      result.push_back(entry.node->is_variable() ? b.Latest(value) : value);
    }
    return result;
  };
  for (const auto& node : symbol.nodes()) {
    if (node->is_variable()) continue;
    const size_t first = symbol.ValueOf(*node, 0);
    const std::string subject = node->Subject();
    b.SetLabel(subject);
    b.inferred_shape = node->inputs.empty() ? shapes[first].Complete() : std::nullopt;
    About(subject, [&] {
      std::ranges::copy(node->operation->Lower(b, read(node->inputs)), &values[first]);
    });
  }
  return b.Finish(read(symbol.symbol().outputs()));
}

}  // namespace sennit
