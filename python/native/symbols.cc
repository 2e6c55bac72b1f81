// The handle inside mxnet.symbol.Symbol.
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "array_type.h"
#include "base/numpy_shapes.h"
#include "bytes.h"
#include "c_api/objects.h"
#include "io/files.h"
#include "symbol/cut.h"
#include "symbol/inference.h"
#include "symbol/json.h"
#include "symbol/nodes.h"
#include "symbol/text.h"

namespace sennit::python {
namespace {

Symbol::Node& NodeOf(const Symbol& symbol) {
  Symbol::Node* node = symbol.SoleNode();
  Require(node != nullptr, "a group of symbols has no attributes of its own");
  return *node;
}

// The facts about the inputs, and those about the outputs, as two lists.
template <class T, class Convert>
nb::tuple Report(const NumberedSymbol& numbered, const std::vector<T>& facts, Convert convert) {
  nb::list inputs;
  nb::list outputs;
  for (const NumberedSymbol::Input& input : numbered.inputs())
    inputs.append(convert(facts[input.value]));
  for (const Symbol::Entry& output : numbered.symbol().outputs())
    outputs.append(convert(facts[numbered.ValueOf(output)]));
  return nb::make_tuple(inputs, outputs);
}

// `known` maps names of inputs to facts.
template <class T, class Convert>
std::vector<T> FactsFrom(const NumberedSymbol& numbered, const nb::dict& known, Convert convert) {
  std::vector<T> facts;
  for (const NumberedSymbol::Input& input : numbered.inputs()) {
    const nb::str name(input.node->name.data(), input.node->name.size());
    facts.push_back(known.contains(name) ? convert(known[name]) : T());
  }
  return facts;
}

nb::tuple ShapesOf(const Symbol& symbol, const nb::dict& known) {
  const NumberedSymbol numbered(symbol);
  const auto given = FactsFrom<PartialShape>(
      numbered, known, [](nb::handle shape) { return ReadShape(ShapeFrom(shape)); });
  return Report(numbered, InferShapes(numbered, given), [](const PartialShape& shape) {
    const std::optional<Shape> written = WrittenShape(shape);
    return nb::make_tuple(written ? nb::object(TupleOf(*written)) : nb::none(),
                          shape.Complete().has_value());
  });
}

nb::tuple DTypesOf(const Symbol& symbol, const nb::dict& known, bool with_defaults) {
  const NumberedSymbol numbered(symbol);
  const auto given = FactsFrom<PartialType>(
      numbered, known, [](nb::handle dtype) { return PartialType(DTypeFrom(dtype)); });
  return Report(numbered,
                with_defaults ? CompleteTypes(numbered, given) : InferTypes(numbered, given),
                [](const PartialType& type) {
                  return type ? Package().dtypes[static_cast<int>(*type)] : nb::handle(Py_None);
                });
}

// For each node: its outputs, operator, inputs and bodies. An entry is (node's position, output).
nb::tuple NodesOf(const Symbol& symbol) {
  const NumberedSymbol numbered(symbol);
  const auto numbers = [&](const std::vector<Symbol::Entry>& entries) {
    std::vector<std::pair<size_t, size_t>> pairs;
    for (const Symbol::Entry& entry : entries)
      pairs.emplace_back(numbered.PositionOf(*entry.node), entry.index);
    return pairs;
  };
  nb::list nodes;
  for (const auto& node : numbered.nodes()) {
    std::vector<Symbol> bodies;
    for (const auto& body : node->is_variable() ? Bodies() : node->operation->bodies())
      bodies.push_back(*body);
    nodes.append(nb::make_tuple(Symbol(OutputsOf(node)),
                                node->is_variable() ? "null" : node->operation->op().name,
                                numbers(node->inputs), bodies));
  }
  return nb::make_tuple(nodes, numbers(symbol.outputs()));
}

}  // namespace

void BindSymbols(nb::module_& m) {
  nb::class_<Symbol>(m, "Symbol")
      .def_static("variable", Symbol::Variable)
      .def_static("group",
                  [](const std::vector<Symbol>& parts) {
                    std::vector<Symbol::Entry> outputs;
                    for (const Symbol& part : parts)
                      outputs.insert(outputs.end(), part.outputs().begin(), part.outputs().end());
                    return Symbol(std::move(outputs));
                  })
      .def_static("from_json",
                  [](const nb::bytes& text) { return FromJson({text.c_str(), text.size()}); })
      .def_static("load",
                  [](const nb::bytes& path) {
                    const std::string name = PathIn(path);
                    const std::string text = ReadFile(name);
                    const SavedSymbol saved = About(name, [&] { return ReadJson(text); });
                    return std::pair(saved.symbol, saved.has_numpy_shapes);
                  })
      .def_static("of_c_handle",
                  [](uintptr_t handle) { return c_api::SymbolOf(reinterpret_cast<void*>(handle)); })
      // ctypes passes this in the place of the object.
      .def_prop_ro("_as_parameter_",
                   [](const Symbol& symbol) {
                     return nb::module_::import_("mxnet._c_api")
                         .attr("OwnedSymbolHandle")(reinterpret_cast<uintptr_t>(
                             c_api::NewHandle<c_api::SymbolObject>(symbol)));
                   })
      .def("to_json", ToJson)
      .def("to_text", TextOf)
      .def("without_amp_casts", &Symbol::WithoutAmpCasts)
      .def("__len__", [](const Symbol& symbol) { return symbol.outputs().size(); })
      .def("output",
           [](const Symbol& symbol, size_t index) { return Symbol({symbol.outputs().at(index)}); })
      .def("nodes", NodesOf)
      .def("internals", &Symbol::Internals)
      .def("children", &Symbol::Children)
      .def("substitute", &Symbol::Substitute)
      .def("cut",
           [](const Symbol& symbol, const std::string& subgraph_name) {
             Subgraph part = Cut(symbol, [&](const Symbol::Node& node) {
               return node.Attribute("__subgraph_name__") == subgraph_name;
             });
             std::vector<Symbol> inputs;
             for (Symbol::Entry& input : part.inputs) inputs.push_back(Symbol({std::move(input)}));
             return std::pair(part.symbol, inputs);
           })
      .def("identity",  // The same for two symbols if their first outputs are.
           [](const Symbol& symbol) {
             const Symbol::Entry& output = symbol.outputs().at(0);
             return std::pair(reinterpret_cast<uintptr_t>(output.node.get()), output.index);
           })
      .def("name",
           [](const Symbol& symbol) {
             return symbol.SoleNode() != nullptr ? std::optional(symbol.SoleNode()->name)
                                                 : std::nullopt;
           })
      .def("rename",
           [](const Symbol& symbol, std::string name) { NodeOf(symbol).name = std::move(name); })
      .def("attributes", [](const Symbol& symbol) { return NodeOf(symbol).attributes; })
      .def("annotate",
           [](const Symbol& symbol, std::string_view key, std::string value) {
             SetAttribute(NodeOf(symbol), key, std::move(value));
           })
      .def("node_attributes",
           [](const Symbol& symbol) {
             const NumberedSymbol numbered(symbol);
             std::vector<std::pair<std::string, Attributes>> all;
             for (const auto& node : numbered.nodes())
               all.emplace_back(node->name, node->attributes);
             return all;
           })
      .def("output_names",
           [](const Symbol& symbol) {
             std::vector<std::string> names;
             for (const Symbol::Entry& output : symbol.outputs()) names.push_back(output.Name());
             return names;
           })
      .def("inputs",
           [](const Symbol& symbol) {
             const NumberedSymbol numbered(symbol);
             std::vector<std::pair<std::string, bool>> inputs;
             for (const NumberedSymbol::Input& input : numbered.inputs())
               inputs.emplace_back(input.node->name, input.is_state);
             return inputs;
           })
      .def("infer_shapes", ShapesOf)
      .def("infer_types", DTypesOf);

  m.attr("bare_annotations") =
      std::vector(std::begin(kBareAnnotations), std::end(kBareAnnotations));
}

}  // namespace sennit::python
