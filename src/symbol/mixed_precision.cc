#include "symbol/mixed_precision.h"

#include <algorithm>
#include <map>

#include "symbol/inference.h"
#include "symbol/nodes.h"

namespace sennit {
namespace {

using Entry = Symbol::Entry;
using Node = Symbol::Node;

// A cast belongs to the loop body and the device of the node that it serves.
Attributes PlaceOf(const Node& node) {
  Attributes place;
  for (const char* key : {"__subgraph_name__", "__ctx_group__"}) {
    if (const auto value = node.Attribute(key)) place[key] = *value;
  }
  return place;
}

Entry CastEntry(const Entry& input, DType dtype, std::string name, const Attributes& place) {
  return Symbol::Apply(GetOperator("amp_cast"), std::move(name),
                       {{"dtype", std::string(NameOf(dtype))}}, place, {Symbol({input})}, {})
      .outputs()[0];
}

void StateType(Node& variable, DType dtype) {
  variable.Annotate("__dtype__", std::to_string(static_cast<int>(dtype)));
}

class Conversion {
 public:
  Conversion(const Symbol& symbol, const PrecisionPolicy& policy, const ConversionOptions& options)
      : symbol_(symbol),
        policy_(policy),
        options_(options),
        copies_(symbol_.num_values()),
        wanted_(symbol_.nodes().size()) {
    for (const PartialType& type :
         CompleteTypes(symbol_, std::vector<PartialType>(symbol_.inputs().size())))
      old_types_.push_back(type.value_or(DType::kFloat32));
    types_ = old_types_;
  }

  Symbol Run() {
    ChooseTypes();
    if (options_.narrows_variables && NarrowVariables()) ChooseTypes();
    for (const auto& node : symbol_.nodes()) Copy(*node);
    std::vector<Entry> outputs;
    for (const Entry& output : symbol_.symbol().outputs()) {
      const size_t value = symbol_.ValueOf(output);
      // The result of a cast that the symbol already had is as narrow as it was meant to be.
      const bool is_cast = OperatorName(*output.node) == "amp_multicast";
      outputs.push_back(As(output, is_cast ? types_[value] : old_types_[value], {}));
    }
    return Symbol(std::move(outputs));
  }

 private:
  std::vector<DType> InputTypes(const Node& node, const std::vector<DType>& by_value) const {
    std::vector<DType> types;
    for (const Entry& input : node.inputs) types.push_back(by_value[symbol_.ValueOf(input)]);
    return types;
  }

  void ChooseTypes() {
    for (const auto& node : symbol_.nodes()) {
      if (node->is_variable()) continue;
      const Operation& operation = *node->operation;
      std::vector<DType>& wanted = wanted_[symbol_.PositionOf(*node)];
      wanted = options_.excluded_nodes.contains(node->name) || !operation.bodies().empty()
                   ? InputTypes(*node, old_types_)
                   : policy_.CastsFor(operation, node->attributes).Apply(InputTypes(*node, types_));
      TypeFacts facts(operation, {wanted.begin(), wanted.end()},
                      std::vector<PartialType>(node->num_outputs()));
      try {
        operation.Infer(facts);
      } catch (const Error&) {  // The operator has no 16-bit form.
        wanted = InputTypes(*node, old_types_);
        std::copy_n(&old_types_[symbol_.ValueOf(*node, 0)], node->num_outputs(),
                    &types_[symbol_.ValueOf(*node, 0)]);
        continue;
      }
      for (size_t i = 0; i < node->num_outputs(); ++i) {
        const size_t value = symbol_.ValueOf(*node, i);
        types_[value] = facts.output(i).value_or(old_types_[value]);
      }
    }
  }

  bool WantsLow(const Node& node, size_t input) const {
    if (OperatorName(node) == "amp_cast") return types_[symbol_.ValueOf(node, 0)] == policy_.low();
    if (OperatorName(node) != "amp_multicast")
      return wanted_[symbol_.PositionOf(node)][input] == policy_.low();
    // Stored arrays that only meet each other need not be wider than the narrowest.
    const auto is_typed_variable = [](const Entry& entry) {
      return entry.node->is_variable() && entry.node->Attribute("__dtype__");
    };
    return std::ranges::all_of(node.inputs, is_typed_variable) &&
           std::ranges::count(InputTypes(node, old_types_), policy_.low()) > 0;
  }

  bool NarrowVariables() {
    std::vector<bool> stays(symbol_.num_values());
    for (const Entry& output : symbol_.symbol().outputs()) stays[symbol_.ValueOf(output)] = true;
    for (const auto& node : symbol_.nodes()) {
      for (size_t i = 0; i < node->inputs.size(); ++i) {
        if (!WantsLow(*node, i)) stays[symbol_.ValueOf(node->inputs[i])] = true;
      }
    }
    bool changed = false;
    for (const NumberedSymbol::Input& input : symbol_.inputs()) {
      if (stays[input.value] || types_[input.value] != DType::kFloat32 ||
          options_.data_names.contains(input.node->name))
        continue;
      types_[input.value] = policy_.low();
      changed = true;
    }
    return changed;
  }

  void Copy(const Node& node) {
    const auto copy = std::make_shared<Node>(node);
    const size_t first = symbol_.ValueOf(node, 0);
    if (node.is_variable() && types_[first] != old_types_[first]) StateType(*copy, types_[first]);
    const std::vector<DType>& wanted = wanted_[symbol_.PositionOf(node)];
    const bool is_mixed = std::ranges::count(wanted, policy_.low()) > 0;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      Node& input = *(copy->inputs[i] = As(node.inputs[i], wanted[i], PlaceOf(node))).node;
      // Inference would otherwise give a parameter or a length the type of the data beside it.
      if (is_mixed && input.is_variable()) StateType(input, wanted[i]);
    }
    for (size_t i = 0; i < node.num_outputs(); ++i) copies_[first + i] = {copy, i};
  }

  // The copy of an old value, in this type.
  Entry As(const Entry& old, DType dtype, const Attributes& place) {
    const size_t value = symbol_.ValueOf(old);
    if (types_[value] == dtype) return copies_[value];
    Entry& cast = casts_[{value, dtype}];
    if (!cast.node) {
      cast =
          CastEntry(copies_[value], dtype, fmt::format("{}_amp_cast_{}", old.Name(), dtype), place);
    }
    return cast;
  }

  const NumberedSymbol symbol_;
  const PrecisionPolicy& policy_;
  const ConversionOptions& options_;
  std::vector<DType> old_types_, types_;    // By value.
  std::vector<Entry> copies_;               // By value.
  std::vector<std::vector<DType>> wanted_;  // By node: the types of its inputs.
  std::map<std::pair<size_t, DType>, Entry> casts_;
};

}  // namespace

void InsertCasts(Node& node, const PrecisionPolicy& policy) {
  const InputCasts casts = policy.CastsFor(*node.operation, node.attributes);
  if (KeepsFloat32Parameters(node.operation->op())) {
    for (const Entry& input : std::span(node.inputs).subspan(1)) {
      if (input.node->is_variable() && !input.node->Attribute("__dtype__"))
        StateType(*input.node, DType::kFloat32);
    }
  }
  if (casts.target == InputCasts::Target::kFixed) {
    for (const size_t i : casts.inputs) {
      node.inputs[i] = CastEntry(node.inputs[i], casts.dtype,
                                 fmt::format("{}_amp_cast{}", node.name, i), PlaceOf(node));
    }
    return;
  }
  std::vector<Symbol> inputs;
  for (const size_t i : casts.inputs) inputs.push_back(Symbol({node.inputs[i]}));
  if (inputs.empty()) return;
  Attributes settings{{"num_outputs", std::to_string(inputs.size())}};
  if (casts.target == InputCasts::Target::kNarrowest) settings["cast_narrow"] = "True";
  const Symbol common = Symbol::Apply(GetOperator("amp_multicast"), node.name + "_amp_multicast",
                                      settings, PlaceOf(node), inputs, {});
  for (size_t i = 0; i < inputs.size(); ++i) node.inputs[casts.inputs[i]] = common.outputs()[i];
}

Symbol ToMixedPrecision(const Symbol& symbol, const PrecisionPolicy& policy,
                        const ConversionOptions& options) {
  return Conversion(symbol, policy, options).Run();
}

}  // namespace sennit
