#include "symbol/quantization.h"

#include <algorithm>
#include <cmath>

#include "symbol/inference.h"
#include "symbol/layer_fusion.h"
#include "symbol/nodes.h"

namespace sennit {
namespace {

using Entry = Symbol::Entry;
using Node = Symbol::Node;

// On a node that waits for a range: the name of the original value that has it.
constexpr const char* kCalibratedBy = "__calibrated_by__";

// The quantized form of an operator.
struct Form {
  std::string_view op;
  std::vector<size_t> inputs = {0};  // Those in 8 bits, in the order of their ranges.
  bool gives_int32 = false;
  enum class Use : uint8_t { kAlways, kBetweenQuantized, kOnRequest } use = Use::kOnRequest;
};

const Node& FirstInBody(const Node& fused) {
  const NumberedSymbol body(*fused.operation->bodies()[0]);
  return **std::ranges::find_if_not(body.nodes(), &Node::is_variable);
}

std::optional<Form> FormOf(const Node& node, bool channel_wise) {
  using enum Form::Use;
  const std::string_view name = OperatorName(node);
  if (name == kFusedConvolution || name == kFusedDense) {
    const std::vector<InputSpec>& specs = node.operation->inputs();
    if (std::ranges::count(specs, "min_data", &InputSpec::name) > 0) return std::nullopt;
    Form form{name, {0}, true, kAlways};
    for (size_t i = 1; i < specs.size(); ++i) {
      if (name == kFusedDense ? !channel_wise : specs[i].name == "sum") form.inputs.push_back(i);
    }
    return form;
  }
  if (name == "Pooling") {
    const std::string kind = node.Attribute("pool_type").value_or("max");
    // An average is often far below the range of its terms, and so would lose most of its bits.
    if (kind == "max" || kind == "avg")
      return Form{
          "_contrib_quantized_pooling", {0}, false, kind == "max" ? kBetweenQuantized : kOnRequest};
  }
  if (name == "Flatten") return Form{"_contrib_quantized_flatten", {0}, false, kBetweenQuantized};
  if (name == "Activation" && node.Attribute("act_type") == "relu")
    return Form{"_contrib_quantized_act", {0}, false, kBetweenQuantized};
  if (name == "Concat") {
    Form form{"_contrib_quantized_concat", {}, false, kBetweenQuantized};
    for (size_t i = 0; i < node.inputs.size(); ++i) form.inputs.push_back(i);
    return form;
  }
  if (name == "elemwise_add") return Form{"_contrib_quantized_elemwise_add", {0, 1}, true};
  if (name == "BatchNorm" && node.num_outputs() == 1) return Form{"_contrib_quantized_batch_norm"};
  if (name == "Embedding") return Form{"_contrib_quantized_embedding", {1}};
  return std::nullopt;
}

bool IsExcluded(const Node& node, const QuantizationOptions& options) {
  if (options.excluded_nodes.contains(node.name) ||
      options.excluded_operators.contains(std::string(OperatorName(node))))
    return true;
  const bool is_fused =
      OperatorName(node) == kFusedConvolution || OperatorName(node) == kFusedDense;
  return is_fused && IsExcluded(FirstInBody(node), options);
}

std::shared_ptr<Node> WithRange(const Node& node, const std::string& min, const std::string& max) {
  Attributes attributes = node.attributes;
  attributes["min_calib_range"] = min;
  attributes["max_calib_range"] = max;
  return MakeNode(OperatorName(node), node.name, attributes, node.inputs, node.operation->bodies());
}

// Whether the node would give uint8 for any calibrated range, as after a ReLU.
bool IsNeverNegative(const Node& quantized) {
  if (quantized.operation->bodies().empty()) return false;
  const std::shared_ptr<Node> calibrated = WithRange(quantized, "0", "1");
  TypeFacts types(*calibrated->operation, std::vector<PartialType>(quantized.inputs.size()),
                  std::vector<PartialType>(calibrated->num_outputs()));
  calibrated->operation->Infer(types);
  return types.output() == DType::kUInt8;
}

class Quantization {
 public:
  Quantization(const FusedSymbol& fused, const QuantizationOptions& options)
      : symbol_(fused.symbol),
        old_names_(fused.old_names),
        options_(options),
        forms_(symbol_.nodes().size()),
        is_needed_in_bytes_(symbol_.num_values()),
        floats_(symbol_.num_values()),
        bytes_(symbol_.num_values()) {}

  Symbol Run() {
    ChooseNodes();
    for (const auto& node : symbol_.nodes()) {
      const std::optional<Form>& form = forms_[symbol_.PositionOf(*node)];
      form ? CopyQuantized(node, *form) : CopyPlain(node);
    }
    std::vector<Entry> outputs;
    for (const Entry& output : symbol_.symbol().outputs()) outputs.push_back(Floats(output));
    return Symbol(std::move(outputs));
  }

 private:
  void ChooseNodes() {
    const std::vector<PartialType> types =
        CompleteTypes(symbol_, std::vector<PartialType>(symbol_.inputs().size()));
    for (const auto& node : symbol_.nodes()) {
      std::optional<Form> form = FormOf(*node, options_.channel_wise);
      if (!form || IsExcluded(*node, options_) ||
          types[symbol_.ValueOf(*node, 0)].value_or(DType::kFloat32) != DType::kFloat32)
        continue;
      const bool follows_quantized = std::ranges::all_of(form->inputs, [&](size_t i) {
        return forms_[symbol_.PositionOf(*node->inputs[i].node)].has_value();
      });
      if (options_.everything || form->use == Form::Use::kAlways ||
          (form->use == Form::Use::kBetweenQuantized && follows_quantized))
        forms_[symbol_.PositionOf(*node)] = std::move(form);
    }
    for (size_t position = forms_.size(); position-- > 0;) {
      const Node& node = *symbol_.nodes()[position];
      std::optional<Form>& form = forms_[position];
      if (form && !options_.everything && form->use != Form::Use::kAlways &&
          !is_needed_in_bytes_[symbol_.ValueOf(node, 0)])
        form.reset();
      if (!form) continue;
      for (const size_t i : form->inputs)
        is_needed_in_bytes_[symbol_.ValueOf(node.inputs[i])] = true;
    }
  }

  Attributes WaitingFor(const Entry& value, Attributes attributes) const {
    const auto old = old_names_.find(value.node.get());
    if (options_.will_be_calibrated)
      attributes[kCalibratedBy] = old != old_names_.end() ? old->second : value.Name();
    return attributes;
  }

  void CopyPlain(const std::shared_ptr<Node>& node) {
    const auto copy = std::make_shared<Node>(*node);
    for (Entry& input : copy->inputs) input = Floats(input);
    std::ranges::copy(OutputsOf(copy), &floats_[symbol_.ValueOf(*node, 0)]);
  }

  void CopyQuantized(const std::shared_ptr<Node>& node, const Form& form) {
    std::vector<Entry> inputs;
    std::vector<Entry> ranges;
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      if (std::ranges::count(form.inputs, i) == 0) {
        inputs.push_back(Floats(node->inputs[i]));
        continue;
      }
      const std::vector<Entry> bytes = node->operation->inputs()[i].is_parameter
                                           ? ParameterBytes(node->inputs[i])
                                           : Bytes(node->inputs[i]);
      inputs.push_back(bytes[0]);
      ranges.insert(ranges.end(), bytes.begin() + 1, bytes.end());
    }
    inputs.insert(inputs.end(), ranges.begin(), ranges.end());

    const size_t value = symbol_.ValueOf(*node, 0);
    // What a node without settings carries need not suit its new operator.
    Attributes attributes =
        node->operation->op().schema.attributes().empty() ? Attributes() : node->attributes;
    const bool gives_floats = form.op == kFusedDense && !is_needed_in_bytes_[value];
    if (form.op == kFusedConvolution) attributes["quantized"] = "true";
    if (form.op == kFusedDense) attributes["quantized"] = "True";
    if (form.op == kFusedDense && options_.channel_wise)
      attributes["channel_wise_quantize"] = "True";
    if (gives_floats) attributes["enable_float_output"] = "True";
    if (OperatorName(*node) == "BatchNorm") attributes = WaitingFor({node}, attributes);
    const auto copy = MakeNode(form.op, "quantized_" + node->name, attributes, std::move(inputs),
                               node->operation->bodies());
    if (gives_floats) {
      floats_[value] = {copy};
    } else if (form.gives_int32) {
      const char* dtype = IsNeverNegative(*copy) ? "uint8" : "auto";
      bytes_[value] =
          OutputsOf(MakeNode("_contrib_requantize", "requantize_" + node->name,
                             WaitingFor({node}, {{"out_type", dtype}}), OutputsOf(copy)));
    } else {
      bytes_[value] = OutputsOf(copy);
    }
  }

  Entry Floats(const Entry& old) {
    const size_t value = symbol_.ValueOf(old);
    if (!floats_[value].node) {
      floats_[value] = {
          MakeNode("_contrib_dequantize", old.node->name + "_dequantize", {}, bytes_[value])};
    }
    return floats_[value];
  }

  // The data and the ends of their range.
  const std::vector<Entry>& Bytes(const Entry& old) {
    std::vector<Entry>& bytes = bytes_[symbol_.ValueOf(old)];
    if (bytes.empty()) {
      bytes = OutputsOf(MakeNode("_contrib_quantize_v2", old.Name() + "_quantize",
                                 WaitingFor(old, {{"out_type", options_.dtype}}), {Floats(old)}));
    }
    return bytes;
  }

  const std::vector<Entry>& ParameterBytes(const Entry& old) {
    std::vector<Entry>& bytes = parameters_[symbol_.ValueOf(old)];
    if (!bytes.empty()) return bytes;
    if (old.node->is_variable() && options_.stored.contains(old.node->name)) {
      for (const char* suffix : {"_quantize", "_quantize_min", "_quantize_max"})
        bytes.push_back(Symbol::Variable(old.node->name + suffix).outputs()[0]);
    } else {
      bytes = OutputsOf(MakeNode("_contrib_quantize_v2", old.Name() + "_int8",
                                 {{"out_type", "int8"}}, {Floats(old)}));
    }
    return bytes;
  }

  const NumberedSymbol symbol_;
  const std::unordered_map<const Node*, std::string>& old_names_;
  const QuantizationOptions& options_;
  std::vector<std::optional<Form>> forms_;  // By node.
  // By value. The last two are filled as they are needed.
  std::vector<bool> is_needed_in_bytes_;
  std::vector<Entry> floats_;
  std::vector<std::vector<Entry>> bytes_;
  std::map<size_t, std::vector<Entry>> parameters_;
};

// Whether the node is a calibrated requantize whose input could give that result itself.
bool IsFoldable(const Node& node, const NumberedSymbol& symbol, const std::vector<int>& uses) {
  if (OperatorName(node) != "_contrib_requantize" || !node.Attribute("min_calib_range"))
    return false;
  const std::shared_ptr<Node>& source = node.inputs[0].node;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i].node != source || node.inputs[i].index != i ||
        uses[symbol.ValueOf(node.inputs[i])] != 1)
      return false;
  }
  return OperatorName(*source).starts_with("_sg_mkldnn_") ||
         OperatorName(*source) == "_contrib_quantized_elemwise_add";
}

// A copy in which `change` has replaced each node other than the variables. It gets the old node,
// and a copy of it with new inputs.
Symbol Transform(const NumberedSymbol& symbol,
                 FunctionRef<std::shared_ptr<Node>(const Node&, std::shared_ptr<Node>)> change) {
  std::vector<std::shared_ptr<Node>> copies;
  const auto copy_of = [&](const Entry& entry) {
    return Entry{copies[symbol.PositionOf(*entry.node)], entry.index};
  };
  for (const auto& node : symbol.nodes()) {
    auto copy = node->is_variable() ? node : std::make_shared<Node>(*node);
    for (Entry& input : copy->inputs) input = copy_of(input);
    copies.push_back(node->is_variable() ? node : change(*node, copy));
  }
  std::vector<Entry> outputs;
  for (const Entry& output : symbol.symbol().outputs()) outputs.push_back(copy_of(output));
  return Symbol(std::move(outputs));
}

Symbol FoldRequantization(const NumberedSymbol& symbol) {
  std::vector<int> uses(symbol.num_values());
  for (const auto& node : symbol.nodes()) {
    for (const Entry& input : node->inputs) ++uses[symbol.ValueOf(input)];
  }
  for (const Entry& output : symbol.symbol().outputs()) ++uses[symbol.ValueOf(output)];
  return Transform(symbol, [&](const Node& old, std::shared_ptr<Node> node) {
    if (!IsFoldable(old, symbol, uses)) return node;
    return WithRange(*node->inputs[0].node, old.Attribute("min_calib_range").value_or(""),
                     old.Attribute("max_calib_range").value_or(""));
  });
}

}  // namespace

Symbol QuantizeSymbol(const Symbol& symbol, const QuantizationOptions& options) {
  QuantizationOptions checked = options;
  checked.excluded_operators.clear();
  for (const std::string& name : options.excluded_operators)
    checked.excluded_operators.insert(GetOperator(name).name);
  const FusedSymbol fused =
      FuseLayers(symbol, [&](const Node& node) { return IsExcluded(node, checked); });
  return Quantization(fused, checked).Run();
}

std::vector<std::string> ValuesToCalibrate(const Symbol& quantized) {
  const NumberedSymbol symbol(quantized);
  std::vector<std::string> names;
  for (const auto& node : symbol.nodes()) {
    if (auto name = node->Attribute(kCalibratedBy)) names.push_back(*std::move(name));
  }
  return names;
}

Symbol Calibrate(const Symbol& quantized,
                 const std::map<std::string, std::pair<double, double>>& ranges) {
  const auto calibrate = [&](const Node& /*old*/, std::shared_ptr<Node> node) {
    const auto range = ranges.find(node->Attribute(kCalibratedBy).value_or(""));
    if (range == ranges.end()) return node;
    const auto [min, max] = range->second;
    Require(std::isfinite(min) && std::isfinite(max), "the range of {} is from {} to {}",
            range->first, min, max);
    node->attributes.erase(kCalibratedBy);
    return WithRange(*node, fmt::format("{}", static_cast<float>(min)),
                     fmt::format("{}", static_cast<float>(max)));
  };
  return FoldRequantization(NumberedSymbol(Transform(NumberedSymbol(quantized), calibrate)));
}

}  // namespace sennit
