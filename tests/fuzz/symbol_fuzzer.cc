// libFuzzer's entry for symbols. Changed bytes are seldom JSON, so most changes go by the structure
// of a graph, and by what the registry says of its operators.
#include <algorithm>
#include <nlohmann/json.hpp>
#include <random>

#include "ops/registry.h"
#include "parsers.h"
#include "watchdog.h"

extern "C" size_t LLVMFuzzerMutate(char* data, size_t size, size_t max_size);

namespace sennit::fuzz {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kWildIntegers[] = {"31",
                                              "32",
                                              "33",
                                              "64",
                                              "100",
                                              "256",
                                              "4096",
                                              "65537",
                                              "1000000",
                                              "-100",
                                              "2147483647",
                                              "2147483648",
                                              "-2147483648",
                                              "4294967296",
                                              "1099511627776",
                                              "9007199254740992",
                                              "4611686018427387904",
                                              "9223372036854775807",
                                              "-9223372036854775807",
                                              "-9223372036854775808"};
constexpr std::string_view kWildFloats[] = {"0.5",   "-0.5",  "1e-30", "1e-320", "1e10", "1e19",
                                            "-1e19", "1e300", "inf",   "-inf",   "nan"};

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  size_t Below(size_t count) { return count == 0 ? 0 : random_() % count; }

  // Throws Json::exception if the graph lacks the usual structure.
  void Change(Json& graph) {
    Json& nodes = graph.at("nodes");
    Json& node = nodes.at(Below(nodes.size()));
    const size_t choice = Below(32);
    if (node.contains("subgraphs") && choice % 2 == 0) {
      Change(node["subgraphs"].at(Below(node["subgraphs"].size())));
    } else if (choice == 0) {
      graph["attrs"]["mxnet_version"] = {"int", Below(2) == 0 ? 800 + Below(110) : 10901};
    } else if (choice == 1) {
      if (graph["attrs"].erase("is_np_shape") == 0) graph["attrs"]["is_np_shape"] = {"int", 1};
    } else if (choice == 2) {
      Append(graph, GetOperator("elemwise_add"));  // Its other input gives the result a shape.
    } else if (choice == 3) {
      Append(graph, *Pick(operators()));
    } else if (choice == 4) {
      Rewire(node.at("inputs"), nodes.size());
    } else {
      ChangeAttribute(choice % 2 == 0 ? node : nodes.back());
    }
  }

  // An output of `first` replaces an input of the last node of `second`.
  Json Join(Json first, Json second) {
    const size_t offset = first.at("nodes").size();
    const auto shift = [&](Json& references) {
      for (Json& reference : references) reference.at(0) = reference.at(0).get<size_t>() + offset;
    };
    for (Json& node : second.at("nodes")) {
      shift(node.at("inputs"));
      first["nodes"].push_back(node);
    }
    Json& inputs = first["nodes"].back().at("inputs");
    inputs.at(Below(inputs.size())) = first.at("heads").at(0);
    shift(first["heads"] = second.at("heads"));
    return first;
  }

 private:
  static const std::vector<const Operator*>& operators() {
    static const std::vector<const Operator*> kOperators = ListOperators();
    return kOperators;
  }

  template <class Range>
  auto Pick(const Range& items) -> decltype(items[0]) {
    return items[Below(std::size(items))];
  }

  std::string Integer() {
    if (Below(2) == 0) return std::string(Pick(kWildIntegers));
    return std::to_string(Below(4) == 0 ? -static_cast<int>(Below(7)) : static_cast<int>(Below(6)));
  }

  std::string Item(std::string_view type) {
    if (type.find("None") != type.npos && Below(5) == 0) return "None";
    const bool is_float = type.find("float") != type.npos && Below(3) != 0;
    return is_float ? std::string(Pick(kWildFloats)) : Integer();
  }

  static std::vector<std::string> Split(std::string_view text, std::string_view separators) {
    std::vector<std::string> items;
    for (size_t at = 0; (at = text.find_first_not_of(separators, at)) != text.npos;) {
      items.emplace_back(text.substr(at, text.find_first_of(separators, at) - at));
      at += items.back().size();
    }
    return items;
  }

  std::string Tuple(std::string_view type, std::string_view old) {
    std::vector<std::string> items = Split(old, "()[], ");
    const size_t choice = Below(16);
    if (choice == 0) {
      items.assign(Below(8) == 0 ? 28 + Below(8) : Below(6), Item(type));
    } else if (choice < 3 || items.empty()) {
      items.insert(items.begin() + static_cast<ptrdiff_t>(Below(items.size() + 1)), Item(type));
    } else if (choice < 5) {
      items.erase(items.begin() + static_cast<ptrdiff_t>(Below(items.size())));
    } else {
      items[Below(items.size())] = Item(type);
    }
    return TupleText(items);
  }

  std::string Setting(const Attribute& attribute, std::string old) {
    const std::string type = attribute.TypeName();
    if (type.starts_with('{')) return Pick(Split(type.substr(0, type.find('}')), "{', "));
    if (type.starts_with("tuple")) return Tuple(type, old);
    if (type.starts_with("bool")) return Below(2) == 0 ? "True" : "False";
    if (type.starts_with("dtype"))
      return fmt::format("{}", DTypeFromFlag(static_cast<int64_t>(Below(kNumDTypes))));
    if (!type.starts_with("str")) return Item(type);
    const size_t length = old.size();
    old.resize(length + 16);
    return old.substr(0, LLVMFuzzerMutate(old.data(), length, old.size()));
  }

  void ChangeAttribute(Json& node) {
    Json& settings = node["attrs"];
    if (!settings.is_object()) settings = Json::object();
    const Operator* op = FindOperator(node.at("op").get<std::string>());
    if (op == nullptr) {
      const size_t choice = Below(8);
      if (choice == 0) settings.erase("__shape__");
      if (choice == 1) settings["__dtype__"] = std::to_string(Below(kNumDTypes));
      if (choice > 1) settings["__shape__"] = Tuple("int", settings.value("__shape__", ""));
    } else if (!op->schema.attributes().empty()) {
      const Attribute& attribute = Pick(op->schema.attributes());
      const std::string name(attribute.name());
      settings[name] = Setting(attribute, settings.value(name, ""));
      if (Below(8) == 0 && attribute.default_text()) settings.erase(name);
    }
  }

  void Rewire(Json& inputs, size_t num_nodes) {
    const size_t place = Below(inputs.size() + 1);
    if (place < inputs.size() && Below(3) == 0) {
      inputs.erase(place);
    } else {
      inputs[place] = {Below(num_nodes), Below(4) == 0 ? Below(4) : 0, 0};
    }
  }

  void Append(Json& graph, const Operator& op) {
    Json& nodes = graph.at("nodes");
    Json node{{"op", op.name}, {"name", "added"}, {"inputs", Json::array()}};
    for (const Attribute& attribute : op.schema.attributes()) {
      if (!attribute.default_text() && attribute.name() != "num_args")
        node["attrs"][attribute.name()] = Setting(attribute, "");
    }
    if (!op.inputs.empty()) node["inputs"].push_back(graph.at("heads").at(0));
    for (size_t i = 1; i < op.inputs.size(); ++i) {
      node["inputs"].push_back({nodes.size(), 0, 0});
      Json variable{{"op", "null"}, {"name", "other"}, {"inputs", Json::array()}};
      if (Below(4) != 0) variable["attrs"]["__shape__"] = Tuple("int", Tuple("int", "(2,)"));
      nodes.push_back(std::move(variable));
    }
    graph["heads"][0] = {nodes.size(), 0, 0};
    nodes.push_back(std::move(node));
  }

  std::minstd_rand random_;
};

// The size of the text, or 0 if there is none or it does not fit.
template <class Make>
size_t Store(char* target, size_t room, const Make& make) {
  try {
    const std::string text = make().dump();
    return text.size() <= room ? text.copy(target, room) : 0;
  } catch (const Json::exception&) {
    return 0;
  }
}

}  // namespace

extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t room, unsigned seed) {
  Mutator mutator(seed);
  const auto changed = [&] {
    Json graph = Json::parse(data, data + size);
    for (size_t i = mutator.Below(2); i < 2; ++i) mutator.Change(graph);
    return graph;
  };
  const size_t stored = mutator.Below(16) == 0 ? 0 : Store(data, room, changed);
  return stored > 0 ? stored : LLVMFuzzerMutate(data, size, room);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const char* first, size_t first_size,
                                            const char* second, size_t second_size, char* target,
                                            size_t room, unsigned seed) {
  Mutator mutator(seed);
  if (mutator.Below(8) != 0) return 0;  // Most faults take one node, and small graphs run faster.
  return Store(target, room, [&] {
    return mutator.Join(Json::parse(first, first + first_size),
                        Json::parse(second, second + second_size));
  });
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  ResetWatchdog(120);  // With sanitizers, kMaxUnrolledSteps of an RNN take much of that.
  FeedSymbol({data, size});
  return 0;
}

}  // namespace sennit::fuzz
