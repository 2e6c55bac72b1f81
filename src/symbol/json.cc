#include "symbol/json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/limits.h"
#include "base/numpy_shapes.h"

#include "ops/registry.h"

namespace sennit {
namespace {

using Json = nlohmann::json;
using Node = Symbol::Node;

// major * 10000 + minor * 100 + patch
constexpr int64_t kWrittenVersion = 10901;
constexpr int64_t kUnmarkedVersion = 800;

// Holds a file to the limits. The writer keeps them too, or it would save what cannot be loaded.
class Tally {
 public:
  static void CheckDepth(int depth) {
    Require(depth <= kMaxNesting, "subgraphs are nested over {} deep", kMaxNesting);
  }
  void Add(size_t nodes) {
    nodes_ += nodes;
    Require(nodes_ <= kMaxNodes,
            "the symbol has more than the limit of {} nodes, counting each once for each output",
            kMaxNodes);
  }

 private:
  size_t nodes_ = 0;
};

// MXNet's reader knows few escapes, and takes every other byte as it is.
std::string Quoted(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    const size_t special = std::string_view("\"\\\n\r\t").find(c);
    if (special != std::string_view::npos) quoted += '\\';
    quoted += special != std::string_view::npos ? "\"\\nrt"[special] : c;
  }
  return quoted + '"';
}

// Escapes the control characters that MXNet's writer, and ours, leave raw within strings.
std::string StrictJson(std::string_view text) {
  std::string strict;
  bool in_string = false;
  bool escaped = false;
  for (const char c : text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text) {
    if (in_string && static_cast<unsigned char>(c) < 0x20) {
      strict += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      Require(c != '\0', "the text holds a zero byte");
      strict += c;
    }
    if (c == '"' && !escaped) in_string = !in_string;
    escaped = c == '\\' && !escaped;
  }
  return strict;
}

class Writer {
 public:
  Writer(const Symbol& symbol, Tally& tally, int depth = 0)
      : numbered_(symbol), writes_(numbered_.nodes().size()), tally_(tally), depth_(depth) {
    Tally::CheckDepth(depth);
    for (const auto& node : numbered_.nodes()) tally.Add(std::max<size_t>(node->num_outputs(), 1));
  }

  // Only the outermost graph has a version.
  std::string Write() {
    std::vector<std::string> nodes;
    std::vector<size_t> variables;
    std::vector<size_t> first_outputs{0};
    for (const auto& node : numbered_.nodes()) {
      if (node->is_variable()) variables.push_back(nodes.size());
      first_outputs.push_back(
          first_outputs.back() +
          (node->is_variable()
               ? 1
               : std::max(node->num_outputs(), node->operation->op().outputs.size())));
      nodes.push_back(WriteNode(*node));
    }
    std::vector<std::string> heads;
    for (const Symbol::Entry& output : numbered_.symbol().outputs())
      heads.push_back(Reference(output, false));
    const std::string version =
        fmt::format(",\n  \"attrs\": {{{}\"mxnet_version\": [\"int\", {}]}}",
                    UsesNumpyShapes() ? R"("is_np_shape": ["int", 1], )" : "", kWrittenVersion);
    return fmt::format(
        "{{\n  \"nodes\": [\n{}\n  ],\n  \"arg_nodes\": [{}],\n  \"node_row_ptr\": [{}],\n"
        "  \"heads\": [{}]{}\n}}",
        fmt::join(nodes, ",\n"), fmt::join(variables, ", "), fmt::join(first_outputs, ", "),
        fmt::join(heads, ", "), depth_ == 0 ? version : "");
  }

 private:
  std::string Reference(const Symbol::Entry& entry, bool is_written) {
    const size_t position = numbered_.PositionOf(*entry.node);
    return fmt::format("[{}, {}, {}]", position, entry.index,
                       is_written && entry.node->is_variable() ? ++writes_[position] : 0);
  }

  std::string WriteNode(const Node& node) {
    std::vector<std::string> fields{
        "\"op\": " + Quoted(node.is_variable() ? "null" : node.operation->op().name),
        "\"name\": " + Quoted(node.name)};
    std::vector<std::string> items;
    for (const auto& [key, value] : node.attributes)
      items.push_back(Quoted(key) + ": " + Quoted(value));
    if (!items.empty()) fields.push_back(fmt::format("\"attrs\": {{{}}}", fmt::join(items, ", ")));
    items.clear();
    for (size_t i = 0; i < node.inputs.size(); ++i)
      items.push_back(Reference(node.inputs[i], node.operation->inputs()[i].is_state));
    fields.push_back(fmt::format("\"inputs\": [{}]", fmt::join(items, ", ")));
    items.clear();
    for (const auto& body : node.is_variable() ? Bodies() : node.operation->bodies())
      items.push_back(Writer(*body, tally_, depth_ + 1).Write());
    if (!items.empty())
      fields.push_back(fmt::format("\"subgraphs\": [{}]", fmt::join(items, ", ")));
    return fmt::format("    {{\n      {}\n    }}", fmt::join(fields, ",\n      "));
  }

  NumberedSymbol numbered_;
  std::vector<size_t> writes_;  // By node.
  Tally& tally_;
  int depth_;
};

void RequireKeysAmong(const Json& object, std::initializer_list<std::string_view> keys) {
  Require(object.is_object(), "found {} where an object belongs", object.type_name());
  for (const auto& [key, value] : object.items()) {
    if (std::ranges::find(keys, key) == keys.end())
      Fail("the key '{}' is not part of the format", Excerpt(key));
  }
}

const Json& Member(const Json& object, const char* key, Json::value_t type) {
  const auto found = object.find(key);
  Require(found != object.end(), "the key '{}' is missing", key);
  Require(found->type() == type, "'{}' has the type {}, not {}", key, found->type_name(),
          Json(type).type_name());
  return *found;
}

// Before the text is parsed, which takes many times its size.
void RequireFewNodes(std::string_view text) {
  constexpr std::string_view kKey = "\"op\":";
  Tally tally;
  for (size_t at = text.find(kKey); at != std::string_view::npos; at = text.find(kKey, at + 1))
    tally.Add(1);
}

Json Parsed(std::string_view text) {
  RequireShallowJson(text);
  RequireFewNodes(text);
  try {
    return Json::parse(StrictJson(text));
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    const size_t start = message.find("] ") + 2;
    // The rest would quote the input, which need not be text.
    Fail("not valid JSON: {}", message.substr(start, message.find("; last read") - start));
  }
}

class Reader {
 public:
  explicit Reader(Tally& tally) : tally_(tally) {}

  Symbol Read(const Json& graph) {
    RequireKeysAmong(graph, {"nodes", "arg_nodes", "heads", "node_row_ptr", "attrs"});
    ReadGraphAttributes(graph);
    for (const Json& node : Member(graph, "nodes", Json::value_t::array)) {
      nodes_.push_back(
          About(fmt::format("node {}", nodes_.size()), [&] { return ReadNode(node); }));
      tally_.Add(std::max<size_t>(nodes_.back().node->num_outputs(), 1));
    }
    for (const Json& position : Member(graph, "arg_nodes", Json::value_t::array)) {
      Require(NodeAt(position).node->is_variable() && !NodeAt(position).inlined,
              "arg_nodes lists a node that is no variable");
    }
    return Symbol(About(
        "heads", [&] { return ReadReferences(Member(graph, "heads", Json::value_t::array)); }));
  }

  bool has_numpy_shapes() const { return has_numpy_shapes_; }

 private:
  // A _CachedOp has no operation here. References to it lead into a copy of its subgraph.
  struct Listed {
    std::shared_ptr<Node> node;
    std::optional<Symbol> inlined;
  };

  // A subgraph has the version and the way of writing shapes of the graph around it, unless it
  // states its own.
  Symbol ReadSubgraph(const Json& graph) const {
    Reader inner(tally_);
    inner.version_ = version_;
    inner.has_numpy_shapes_ = has_numpy_shapes_;
    inner.depth_ = depth_ + 1;
    Tally::CheckDepth(inner.depth_);
    return inner.Read(graph);
  }

  void ReadGraphAttributes(const Json& graph) {
    if (!graph.contains("attrs")) return;
    const Json& attributes = Member(graph, "attrs", Json::value_t::object);
    const auto integer = [&](const char* key, int64_t otherwise) {
      if (!attributes.contains(key)) return otherwise;
      const Json& tagged = Member(attributes, key, Json::value_t::array);
      Require(tagged.size() == 2 && tagged[1].is_number_integer(), "{} is not a tagged integer",
              key);
      return tagged[1].get<int64_t>();
    };
    version_ = integer("mxnet_version", version_);
    has_numpy_shapes_ = integer("is_np_shape", has_numpy_shapes_ ? 1 : 0) != 0;
  }

  // Keeps the unknown sizes of a classic file unknown to a thread that uses NumPy shapes.
  void TranslateShape(Node& node, const char* key) const {
    const auto found = node.attributes.find(key);
    if (found == node.attributes.end() || has_numpy_shapes_ || !UsesNumpyShapes()) return;
    const std::optional<Shape> written =
        WrittenShape(PartialShape::FromLegacy(ParseTuple(found->second)));
    found->second = written ? TupleText(*written) : "None";
  }

  const Listed& NodeAt(const Json& position) const {
    Require(position.is_number_unsigned() && position.get<size_t>() < nodes_.size(),
            "a reference does not lead to one of the {} nodes before it", nodes_.size());
    return nodes_[position.get<size_t>()];
  }

  std::vector<Symbol::Entry> ReadReferences(const Json& references) const {
    std::vector<Symbol::Entry> entries;
    for (const Json& reference : references) {
      Require(reference.is_array() && (reference.size() == 2 || reference.size() == 3) &&
                  std::ranges::all_of(reference, &Json::is_number_unsigned),
              "a reference is not of the form [node, output, version]");
      const auto& [node, inlined] = NodeAt(reference[0]);
      const auto index = reference[1].get<size_t>();
      Require(index < (inlined ? inlined->outputs().size() : node->num_outputs()),
              "{} has no output number {}", inlined ? "a _CachedOp" : node->Subject(), index);
      entries.push_back(inlined ? inlined->outputs()[index] : Symbol::Entry{node, index});
    }
    return entries;
  }

  Listed ReadNode(const Json& object) const {
    RequireKeysAmong(object, {"op", "name", "inputs", "attrs", "attr", "param",
                              "backward_source_id", "control_deps", "subgraphs"});
    auto node = std::make_shared<Node>();
    node->name = Member(object, "name", Json::value_t::string);
    for (const char* spelling : {"param", "attr", "attrs"}) {
      if (!object.contains(spelling)) continue;
      const Json& attributes = Member(object, spelling, Json::value_t::object);
      for (const auto& [key, value] : attributes.items()) {
        if (!value.is_string()) Fail("the attribute '{}' is not a string", Excerpt(key));
        node->Annotate(key, value);
      }
    }
    node->inputs = ReadReferences(Member(object, "inputs", Json::value_t::array));
    const std::string name = Member(object, "op", Json::value_t::string);
    const bool is_inlined = name == "_CachedOp";
    const Operator* op = name == "null" || is_inlined ? nullptr : &GetOperator(name);
    Require(!object.contains("control_deps") ||
                Member(object, "control_deps", Json::value_t::array).empty(),
            "control_deps are not supported");
    if (node->inputs.empty() && !name.starts_with("_np"))
      TranslateShape(*node, op == nullptr ? "__shape__" : "shape");
    Bodies bodies;
    if (object.contains("subgraphs")) {
      for (const Json& graph : Member(object, "subgraphs", Json::value_t::array)) {
        bodies.push_back(std::make_shared<const Symbol>(
            About("a subgraph", [&] { return ReadSubgraph(graph); })));
      }
    }
    if (is_inlined) {
      return {node, About(fmt::format("_CachedOp '{}'", node->name),
                          [&] { return Inlined(*node, bodies); })};
    }
    if (op == nullptr) {
      Require(node->inputs.empty() && bodies.empty(), "the variable '{}' has inputs", node->name);
    } else {
      About(fmt::format("{} '{}'", op->name, node->name),
            [&] { Configure(*node, *op, std::move(bodies)); });
    }
    return {node, std::nullopt};
  }

  // The subgraph is the node's only body, or else its setting of that name.
  Symbol Inlined(const Node& node, const Bodies& bodies) const {
    const std::optional<std::string> text = node.Attribute("subgraph");
    Require(bodies.size() + (text ? 1 : 0) == 1, "it needs one subgraph");
    const Symbol body = text ? ReadSubgraph(Parsed(*text)) : *bodies[0];
    const size_t wanted = NumberedSymbol(body).inputs().size();
    Require(node.inputs.size() == wanted, "it has {} inputs, but needs {}", node.inputs.size(),
            wanted);
    std::vector<Symbol> inputs;
    for (const Symbol::Entry& input : node.inputs) inputs.emplace_back(std::vector{input});
    return body.WithInputs(inputs);
  }

  void Configure(Node& node, const Operator& op, Bodies bodies) const {
    if (version_ < 905 && (op.name == "argmax" || op.name == "argmin") &&
        node.Attribute("axis") == "-1") {
      node.attributes.erase("axis");  // It meant all axes.
    }
    // MXNet never looked at the attributes of an operator that takes none.
    Attributes settings = TakesSettings(op) ? node.attributes : Attributes();
    std::erase_if(settings,
                  [](const auto& item) { return SplitInputAnnotation(item.first).has_value(); });
    node.operation = std::make_shared<const Operation>(
        op, settings, node.inputs.size(), Operation::Scalars::kConstant, std::move(bodies));

    const std::vector<InputSpec>& specs = node.operation->inputs();
    const bool may_lack_states = version_ < 900 && (!op.is_variadic || op.name == "Custom");
    while (may_lack_states && node.inputs.size() < specs.size()) {
      tally_.Add(1);
      node.inputs.push_back(
          Symbol::Variable(node.name + "_" + specs[node.inputs.size()].name, node.attributes)
              .outputs()[0]);
    }
    Require(node.inputs.size() == specs.size(), "it has {} inputs, but needs {}",
            node.inputs.size(), specs.size());
    if (version_ < 904) SuggestInitializers(node);
    std::erase_if(node.attributes,
                  [&](const auto& item) { return MoveToInput(node, item.first, item.second); });
  }

  // "weight_lr_mult" is the annotation lr_mult for the input weight.
  static std::optional<std::pair<std::string_view, std::string_view>> SplitInputAnnotation(
      std::string_view key) {
    for (const std::string_view annotation : kBareAnnotations) {
      if (key.ends_with(fmt::format("_{}", annotation)))
        return std::pair(key.substr(0, key.size() - annotation.size() - 1), annotation);
    }
    return std::nullopt;
  }

  static bool MoveToInput(const Node& node, std::string_view key, const std::string& value) {
    const auto parts = SplitInputAnnotation(key);
    for (size_t i = 0; parts && i < node.inputs.size(); ++i) {
      if (node.operation->inputs()[i].name != parts->first || !node.inputs[i].node->is_variable())
        continue;
      node.inputs[i].node->Annotate(parts->second, value);
      return true;
    }
    return false;
  }

  Tally& tally_;
  int64_t version_ = kUnmarkedVersion;
  bool has_numpy_shapes_ = false;
  int depth_ = 0;
  std::vector<Listed> nodes_;
};

}  // namespace

std::string ToJson(const Symbol& symbol) {
  Tally tally;
  return Writer(symbol, tally).Write();
}

Symbol FromJson(std::string_view text) { return ReadJson(text).symbol; }

SavedSymbol ReadJson(std::string_view text) {
  Tally tally;
  Reader reader(tally);
  Symbol symbol = reader.Read(Parsed(text));
  return {std::move(symbol), reader.has_numpy_shapes()};
}

}  // namespace sennit
