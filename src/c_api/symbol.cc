// Building, reading and saving symbols.
#include <mxnet/c_api/symbol.h>

#include "c_api/objects.h"
#include "io/files.h"
#include "symbol/backends.h"
#include "symbol/json.h"
#include "symbol/nodes.h"
#include "symbol/text.h"

namespace sennit::c_api {
namespace {

Symbol Applied(const SymbolObject& pending, const char* name, const std::vector<Symbol>& positional,
               const std::map<std::string, Symbol>& named) {
  const Symbol::Node& node = *pending.symbol.SoleNode();
  return Symbol::Apply(*pending.op, name != nullptr ? name : node.name, node.attributes, {},
                       positional, named);
}

Symbol WithReplacements(const Symbol& symbol, const char* name,
                        const std::vector<Symbol>& positional,
                        std::map<std::string, Symbol> named) {
  const NumberedSymbol numbered(symbol);
  Require(positional.size() <= numbered.inputs().size(),
          "{} inputs were given, but the symbol has {}", positional.size(),
          numbered.inputs().size());
  for (size_t i = 0; i < positional.size(); ++i)
    named[numbered.inputs()[i].node->name] = positional[i];
  Symbol result = symbol.Substitute(named);
  // In the place of a variable stands its replacement, which others share.
  if (name != nullptr && symbol.SoleNode() != nullptr && !symbol.SoleNode()->is_variable())
    result.SoleNode()->name = name;
  return result;
}

void* NewPendingNode(const Operator& op, const std::string& name, const Attributes& attributes) {
  auto object = std::make_unique<SymbolObject>(Symbol::Variable(name, attributes));
  object->op = &op;
  return AddObject(std::move(object));
}

// The body of the functions that make a symbol.
int GiveSymbol(void** out, FunctionRef<Symbol()> make) {
  return Guarded([&] {
    NOT_NULL(out);
    *out = NewHandle<SymbolObject>(make());
  });
}

int GiveCopy(const void* handle, void** out, bool shares_nodes) {
  return Guarded([&] {
    const auto& object = ObjectOf<SymbolObject>(handle);
    const Symbol::Node* node = object.symbol.SoleNode();
    NOT_NULL(out);
    *out =
        object.op != nullptr
            ? NewPendingNode(*object.op, node->name, node->attributes)
            : NewHandle<SymbolObject>(shares_nodes ? object.symbol : object.symbol.Substitute({}));
  });
}

// Null for a group.
Symbol::Node* NodeOf(const void* handle) {
  return ObjectOf<SymbolObject>(handle).symbol.SoleNode();
}

// Annotations such as __lr_mult__ also come under their older names.
void AppendPairs(const Symbol::Node& node, const std::string& prefix,
                 std::vector<std::string>& pairs) {
  Attributes all = node.attributes;
  for (const std::string_view key : kBareAnnotations) {
    if (const auto value = node.Attribute(key)) all.emplace(key, *value);
  }
  for (const auto& [key, value] : all) pairs.insert(pairs.end(), {prefix + key, value});
}

enum InputKind : uint8_t { kAllInputs, kArguments, kStates };

std::vector<std::string> InputNames(const void* handle, int kind) {
  Require(kind >= kAllInputs && kind <= kStates, "the kind must be 0, 1 or 2, not {}", kind);
  const NumberedSymbol numbered(SymbolOf(handle));
  std::vector<std::string> names;
  for (const NumberedSymbol::Input& input : numbered.inputs()) {
    if (kind == kAllInputs || input.is_state == (kind == kStates))
      names.push_back(input.node->name);
  }
  return names;
}

}  // namespace

Symbol SymbolOf(const void* handle) {
  const auto& object = ObjectOf<SymbolObject>(handle);
  return object.op != nullptr ? Applied(object, nullptr, {}, {}) : object.symbol;
}

extern "C" {

int MXSymbolCreateVariable(const char* name, SymbolHandle* out) {
  return GiveSymbol(out, [&] { return Symbol::Variable(NOT_NULL(name)); });
}

int MXSymbolCreateGroup(uint32_t count, SymbolHandle* symbols, SymbolHandle* out) {
  return GiveSymbol(out, [&] {
    std::vector<Symbol::Entry> outputs;
    for (const void* handle : LIST(symbols, count)) {
      const Symbol part = SymbolOf(handle);
      outputs.insert(outputs.end(), part.outputs().begin(), part.outputs().end());
    }
    return Symbol(std::move(outputs));
  });
}

int MXSymbolCreateAtomicSymbol(AtomicSymbolCreator op, uint32_t num_settings, const char** keys,
                               const char** values, SymbolHandle* out) {
  return Guarded([&] {
    const Operator& definition = OperatorOf(op);
    const Attributes settings = SettingsAt(num_settings, keys, values);
    // The settings of the others can be checked only along with their inputs.
    if (!definition.is_variadic) Symbol::Apply(definition, "", settings, {}, {}, {});
    NOT_NULL(out);
    *out = NewPendingNode(definition, "", settings);
  });
}

int MXSymbolCompose(SymbolHandle symbol, const char* name, uint32_t num_inputs, const char** keys,
                    SymbolHandle* inputs) {
  return Guarded([&] {
    auto& object = ObjectOf<SymbolObject>(symbol);
    std::vector<Symbol> positional;
    std::map<std::string, Symbol> named;
    for (uint32_t i = 0; i < num_inputs; ++i) {
      const Symbol input = SymbolOf(NOT_NULL(inputs)[i]);
      if (keys == nullptr) {
        positional.push_back(input);
      } else {
        Require(named.emplace(NOT_NULL(keys[i]), input).second, "the input {} is given twice",
                keys[i]);
      }
    }
    object.symbol = object.op != nullptr ? Applied(object, name, positional, named)
                                         : WithReplacements(object.symbol, name, positional, named);
    object.op = nullptr;
  });
}

int NNSymbolCompose(SymbolHandle symbol, const char* name, unsigned num_inputs, const char** keys,
                    SymbolHandle* inputs) {
  return MXSymbolCompose(symbol, name, num_inputs, keys, inputs);
}

int MXGenAtomicSymbolFromSymbol(SymbolHandle symbol, SymbolHandle* out) {
  return Guarded([&] {
    const Symbol whole = SymbolOf(symbol);
    const Symbol::Node* node = whole.SoleNode();
    Require(node != nullptr && !node->is_variable(),
            "the symbol is not the result of one operator");
    NOT_NULL(out);
    *out = NewPendingNode(node->operation->op(), "", node->attributes);
  });
}

int MXSymbolCopy(SymbolHandle symbol, SymbolHandle* out) { return GiveCopy(symbol, out, false); }

int MXShallowCopySymbol(SymbolHandle symbol, SymbolHandle* out) {
  return GiveCopy(symbol, out, true);
}

int MXSymbolFree(SymbolHandle symbol) { return Free<SymbolObject>(symbol); }

int NNSymbolFree(SymbolHandle symbol) { return MXSymbolFree(symbol); }

int MXSymbolCreateFromFile(const char* path, SymbolHandle* out) {
  return GiveSymbol(out, [&] {
    const std::string text = ReadFile(NOT_NULL(path));
    return About(path, [&] { return FromJson(text); });
  });
}

int MXSymbolCreateFromJSON(const char* json, SymbolHandle* out) {
  return GiveSymbol(out, [&] { return FromJson(NOT_NULL(json)); });
}

int MXSymbolSaveToFile(SymbolHandle symbol, const char* path) {
  return Guarded(
      [&] { WriteAtomically(NOT_NULL(path), std::string_view(ToJson(SymbolOf(symbol)))); });
}

int MXSymbolSaveToJSON(SymbolHandle symbol, const char** json) {
  return Guarded([&] {
    thread_local auto& kept = NewForThisThread<std::string>();
    kept = ToJson(SymbolOf(symbol));
    *NOT_NULL(json) = kept.c_str();
  });
}

int MXSymbolPrint(SymbolHandle symbol, const char** text) {
  return Guarded([&] {
    thread_local auto& kept = NewForThisThread<std::string>();
    kept = TextOf(SymbolOf(symbol));
    *NOT_NULL(text) = kept.c_str();
  });
}

int MXSymbolRemoveAmpCast(SymbolHandle symbol, SymbolHandle* out) {
  return GiveSymbol(out, [&] { return SymbolOf(symbol).WithoutAmpCasts(); });
}

int MXGenBackendSubgraph(SymbolHandle symbol, const char* backend, SymbolHandle* out) {
  return GiveSymbol(
      out, [&] { return GetSubgraphBackend(NOT_NULL(backend)).partition(SymbolOf(symbol)); });
}

int MXSymbolGetName(SymbolHandle symbol, const char** name, int* found) {
  return Guarded([&] {
    const Symbol::Node* node = NodeOf(symbol);
    thread_local auto& kept = NewForThisThread<std::string>();
    kept = node != nullptr ? node->name : "";
    *NOT_NULL(found) = node != nullptr;
    *NOT_NULL(name) = node != nullptr ? kept.c_str() : nullptr;
  });
}

int MXSymbolGetAttr(SymbolHandle symbol, const char* key, const char** value, int* found) {
  return Guarded([&] {
    const Symbol::Node* node = NodeOf(symbol);
    const bool is_name = NOT_NULL(key) == std::string_view("name");
    thread_local auto& kept = NewForThisThread<std::optional<std::string>>();
    kept = node == nullptr ? std::nullopt : is_name ? node->name : node->Attribute(key);
    *NOT_NULL(found) = kept.has_value();
    *NOT_NULL(value) = kept ? kept->c_str() : nullptr;
  });
}

int MXSymbolSetAttr(SymbolHandle symbol, const char* key, const char* value) {
  return Guarded([&] {
    Symbol::Node* node = NodeOf(symbol);
    Require(node != nullptr, "a group of symbols has no attributes of its own");
    SetAttribute(*node, NOT_NULL(key), NOT_NULL(value));
  });
}

int MXSymbolListAttrShallow(SymbolHandle symbol, uint32_t* count, const char*** pairs) {
  return Guarded([&] {
    std::vector<std::string> texts;
    if (const Symbol::Node* node = NodeOf(symbol)) AppendPairs(*node, "", texts);
    thread_local auto& kept = NewForThisThread<TextList>();
    *NOT_NULL(pairs) = kept.Keep(std::move(texts));
    *NOT_NULL(count) = kept.size() / 2;
  });
}

int MXSymbolListAttr(SymbolHandle symbol, uint32_t* count, const char*** pairs) {
  return Guarded([&] {
    const NumberedSymbol numbered(ObjectOf<SymbolObject>(symbol).symbol);
    std::vector<std::string> texts;
    for (const auto& node : numbered.nodes()) AppendPairs(*node, node->name + "$", texts);
    thread_local auto& kept = NewForThisThread<TextList>();
    *NOT_NULL(pairs) = kept.Keep(std::move(texts));
    *NOT_NULL(count) = kept.size() / 2;
  });
}

int MXSymbolListArguments(SymbolHandle symbol, uint32_t* count, const char*** names) {
  return Guarded([&] {
    thread_local auto& kept = NewForThisThread<TextList>();
    *NOT_NULL(names) = kept.Keep(InputNames(symbol, kArguments));
    *NOT_NULL(count) = kept.size();
  });
}

int MXSymbolListAuxiliaryStates(SymbolHandle symbol, uint32_t* count, const char*** names) {
  return Guarded([&] {
    thread_local auto& kept = NewForThisThread<TextList>();
    *NOT_NULL(names) = kept.Keep(InputNames(symbol, kStates));
    *NOT_NULL(count) = kept.size();
  });
}

int NNSymbolListInputNames(SymbolHandle symbol, int kind, unsigned* count, const char*** names) {
  return Guarded([&] {
    thread_local auto& kept = NewForThisThread<TextList>();
    *NOT_NULL(names) = kept.Keep(InputNames(symbol, kind));
    *NOT_NULL(count) = kept.size();
  });
}

int NNSymbolListOutputNames(SymbolHandle symbol, unsigned* count, const char*** names) {
  return MXSymbolListOutputs(symbol, count, names);
}

int MXSymbolListOutputs(SymbolHandle symbol, uint32_t* count, const char*** names) {
  return Guarded([&] {
    const Symbol whole = SymbolOf(symbol);
    std::vector<std::string> texts;
    for (const Symbol::Entry& output : whole.outputs()) texts.push_back(output.Name());
    thread_local auto& kept = NewForThisThread<TextList>();
    *NOT_NULL(names) = kept.Keep(std::move(texts));
    *NOT_NULL(count) = kept.size();
  });
}

int MXSymbolGetNumOutputs(SymbolHandle symbol, uint32_t* count) {
  return Guarded([&] { *NOT_NULL(count) = SymbolOf(symbol).outputs().size(); });
}

int MXSymbolGetOutput(SymbolHandle symbol, uint32_t index, SymbolHandle* out) {
  return GiveSymbol(out, [&] {
    const Symbol whole = SymbolOf(symbol);
    Require(index < whole.outputs().size(), "there is no output {}; the symbol has {}", index,
            whole.outputs().size());
    return Symbol({whole.outputs()[index]});
  });
}

int MXSymbolGetInternals(SymbolHandle symbol, SymbolHandle* out) {
  return GiveSymbol(out, [&] { return SymbolOf(symbol).Internals(); });
}

int MXSymbolGetChildren(SymbolHandle symbol, SymbolHandle* out) {
  return GiveSymbol(out, [&] { return SymbolOf(symbol).Children(); });
}

int MXSymbolGetInputSymbols(SymbolHandle symbol, SymbolHandle** inputs, int* count) {
  return Guarded([&] {
    NOT_NULL(inputs), NOT_NULL(count);
    const NumberedSymbol numbered(SymbolOf(symbol));
    thread_local auto& handles = NewForThisThread<std::vector<void*>>();
    handles.clear();
    for (const auto& node : numbered.nodes()) {
      if (node->is_variable()) handles.push_back(NewHandle<SymbolObject>(Symbol({{node}})));
    }
    *inputs = handles.data();
    *count = static_cast<int>(handles.size());
  });
}

}  // extern "C"
}  // namespace sennit::c_api
