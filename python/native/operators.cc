// The registry, and the calling convention that the functions of mx.nd, mx.sym and mx.np share.
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <span>

#include "array_type.h"
#include "base/numpy_shapes.h"
#include "bytes.h"
#include "ops/registry.h"
#include "runtime/extension.h"
#include "runtime/invoke.h"
#include "symbol/mixed_precision.h"

namespace sennit::python {
namespace {

std::string_view TextIn(nb::handle string) {
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(string.ptr(), &size);
  if (text == nullptr) throw nb::python_error();
  return {text, static_cast<size_t>(size)};
}

// As `str` gives it, except that only the strings in a sequence are shown by their `repr`.
void AppendText(nb::handle value, std::string& text) {
  const bool is_tuple = PyTuple_Check(value.ptr());
  if (int64_t integer = 0; PyLong_CheckExact(value.ptr()) && nb::try_cast(value, integer)) {
    text += fmt::format_int(integer).c_str();
  } else if (value.is_none() || PyBool_Check(value.ptr())) {
    text += value.is_none() ? "None" : value.is(Py_True) ? "True" : "False";
  } else if (is_tuple || PyList_Check(value.ptr())) {
    text += is_tuple ? '(' : '[';
    size_t count = 0;
    for (const nb::handle item : value) {
      if (count++ > 0) text += ", ";
      if (PyLong_CheckExact(item.ptr())) {
        AppendText(item, text);
      } else {
        text += TextIn(PyUnicode_Check(item.ptr()) ? nb::repr(nb::str(item)) : nb::str(item));
      }
    }
    text += !is_tuple ? "]" : count == 1 ? ",)" : ")";
  } else {
    text += TextIn(nb::str(value));
  }
}

std::string SettingText(std::string_view name, nb::handle value) {
  if (name == "dtype" && !value.is_none()) {
    try {
      return std::string(NameOf(DTypeFrom(value)));
    } catch (const nb::python_error&) {
      if (!PyUnicode_Check(value.ptr())) throw;  // A word is left for the operator to judge.
    }
  }
  std::string text;
  AppendText(value, text);
  return text;
}

// The functions of mx.np pass on their defaults, which would lengthen every call.
bool IsDefault(const Attribute& attribute, nb::handle value) {
  return value.is_none() ? attribute.default_text() == "None"
                         : value.is(Py_False) && attribute.default_text() == "False";
}

using Positionals = std::span<PyObject* const>;

Positionals ItemsOf(const nb::tuple& tuple) {
  return {PySequence_Fast_ITEMS(tuple.ptr()), tuple.size()};
}

// One call, sorted. Positional arguments are the inputs, then the settings in their order, and then
// `out` and `name`.
struct Arguments {
  Arguments(const Operator& op, const nb::tuple& args, const nb::dict& kwargs)
      : Arguments(op, ItemsOf(args), Flavor::kClassic) {
    for (const auto [key, value] : kwargs) AddKeyword(TextIn(key), value);
  }

  Arguments(const Operator& op, Positionals args, Flavor flavor)
      : op(op), flavor(flavor), num_positional(args.size()) {
    const size_t num_inputs = op.is_variadic ? args.size() : op.inputs.size();
    const std::deque<Attribute>& attributes = op.schema.attributes();
    if (args.size() > num_inputs + attributes.size() + 2) {
      throw nb::type_error(fmt::format("{} takes at most {} positional arguments", op.name,
                                       num_inputs + attributes.size() + 2)
                               .c_str());
    }
    inputs.resize(num_inputs, nb::handle(Py_None));
    for (size_t i = 0; i < args.size(); ++i) {
      if (i < num_inputs) {
        inputs[i] = args[i];
      } else if (const size_t setting = i - num_inputs; setting < attributes.size()) {
        if (flavor == Flavor::kClassic || !IsDefault(attributes[setting], args[i]))
          AddSetting(attributes[setting].name(), args[i]);
      } else if (setting == attributes.size()) {
        out = args[i];
      } else if (args[i] != Py_None && !PyUnicode_Check(args[i])) {
        throw nb::type_error(
            fmt::format("the last positional argument of {} is a name", op.name).c_str());
      }
    }
  }

  void AddKeyword(std::string_view name, nb::handle value) {
    const auto input = static_cast<size_t>(std::ranges::find(op.inputs, name, &InputSpec::name) -
                                           op.inputs.begin());
    const bool is_input = !op.is_variadic && input < inputs.size();
    const bool is_out = name == "out";
    if (is_input ? input < num_positional
        : is_out ? !out.is_none()
                 : std::ranges::count(settings, name, &Setting::name) > 0) {
      throw nb::type_error(fmt::format("{} got two values for '{}'", op.name, name).c_str());
    }
    if (is_input) {
      inputs[input] = value;
    } else if (is_out) {
      out = value;
    } else if (name == "like" && flavor == Flavor::kNumpy) {
      like = value;
    } else if (name != "name") {
      AddSetting(name, value);
    }
  }

  void AddSetting(std::string_view name, nb::handle value) {
    const bool is_default =
        value.is(Package().omitted) ||
        (value.is_none() && (name == "ctx" || name == "dtype" || name == "attr"));
    if (!is_default) settings.push_back({name, value});
  }

  struct Setting {
    std::string_view name;
    nb::handle value;
  };

  const Operator& op;
  Flavor flavor;
  size_t num_positional;
  SmallVector<nb::handle, 6> inputs;  // None where one is not given.
  SmallVector<Setting, 12> settings;
  nb::handle out = Py_None;
  nb::handle like = Py_None;  // Stands for the inputs of a call that has none.
};

void Warn(const std::string& message) {
  if (PyErr_WarnEx(PyExc_UserWarning, message.c_str(), 2) != 0) throw nb::python_error();
}

// For some operators MXNet passes over unknown settings, and programs rely on that.
bool MayPassOver(const Operator& op) {
  return !TakesSettings(op) || (op.schema.takes_others() && op.prepare == nullptr);
}

bool IsPassedOver(const Operator& op, std::string_view name) {
  if (!MayPassOver(op) || IsAnnotation(name) ||
      std::ranges::count(op.schema.attributes(), name, &Attribute::name) > 0)
    return false;
  Warn(fmt::format("{} takes no {}, so '{}' has no effect", op.name,
                   TakesSettings(op) ? "such setting" : "settings", name));
  return true;
}

Context ContextWithoutInputs(const Arguments& arguments) {
  const auto* named = std::ranges::find(arguments.settings, "ctx", &Arguments::Setting::name);
  if (named != arguments.settings.end() && nb::isinstance(named->value, Package().context_class))
    return ContextFrom(named->value);
  const Tensor* model = TensorIn(arguments.like);
  return model != nullptr ? model->array.context() : ContextFrom(Package().current_context());
}

// The arrays of a call decide its device, whatever `ctx` names. MXNet documents that for inputs, so
// there a mismatch gets only a warning.
void CheckNamedDevice(const Operator& op, nb::handle ctx, TensorRefs inputs, TensorRefs targets) {
  if (inputs.empty() && targets.empty()) return;
  const std::string text = SettingText("ctx", ctx);
  if (text.empty() || std::ranges::count(op.schema.attributes(), "ctx", &Attribute::name) == 0)
    return;
  const Context named = About(op.name, [&] { return ParseContext(text); });
  const Context actual = (targets.empty() ? inputs : targets)[0]->array.context();
  if (named == actual || (named.is_host() && actual.is_host())) return;
  Require(targets.empty(), "{}: ctx is {}, but `out` is on {}", op.name, named, actual);
  Warn(fmt::format("{} runs where its inputs are, on {}, so ctx={} has no effect", op.name, actual,
                   named));
}

// The results are mx.np's if the function, or else its first input, is.
nb::object CallOnArrays(const Arguments& arguments) {
  const Operator& op = arguments.op;
  Flavor flavor = arguments.flavor;
  if (flavor == Flavor::kClassic && !arguments.inputs.empty())
    flavor = FlavorOf(arguments.inputs[0]);
  std::optional<NumpyShapeScope> numpy_shapes;
  if (flavor == Flavor::kNumpy) numpy_shapes.emplace(true);
  SmallVector<Tensor*, 6> inputs;
  for (size_t i = 0; i < arguments.inputs.size(); ++i) {
    const nb::handle input = arguments.inputs[i];
    if (input.is_none() && !op.is_variadic) continue;
    for (size_t earlier = 0; inputs.size() < i && earlier < i; ++earlier) {
      if (arguments.inputs[earlier].is_none() && !op.inputs[earlier].is_present)
        Fail("{}: the input {} is missing", op.name, op.inputs[earlier].name);
    }
    Tensor* tensor = TensorIn(input);
    inputs.push_back(tensor != nullptr
                         ? tensor
                         : &RequireTensor(input, fmt::format("input {} of {}", i, op.name)));
  }
  // The tuple keeps the arrays alive, whatever other threads do to a list.
  const nb::object out =
      PyList_Check(arguments.out.ptr()) ? nb::tuple(arguments.out) : nb::borrow(arguments.out);
  const auto targets = TensorsIn(out, "out");
  OperatorCall call(op);
  if (inputs.empty()) call.On(ContextWithoutInputs(arguments));
  for (const auto& [name, value] : arguments.settings) {
    if (MayPassOver(op)) {
      Require(TensorIn(value) == nullptr, "{} has no input '{}'", op.name, name);
      if (IsPassedOver(op, name)) continue;
    }
    if (name == "ctx") CheckNamedDevice(op, value, inputs, targets);
    const std::optional<double> number = op.scalars.empty() ? std::nullopt : NumberIn(value);
    if (!number || !call.SetScalar(name, *number)) call.Set(name, SettingText(name, value));
  }
  Tensors results = call.Run(inputs, targets);
  return targets.empty() ? WrapResults(std::move(results), flavor) : nb::borrow(arguments.out);
}

nb::object CallOnSymbols(const Operator& op, std::string name, Attributes annotations,
                         const nb::tuple& args, const nb::dict& kwargs) {
  const Arguments arguments(op, args, kwargs);
  if (!arguments.out.is_none())  // MXNet passes over it.
    Warn("a symbol cannot be written to, so `out` has no effect");
  const auto is_symbol = [](nb::handle object) {
    return nb::isinstance(object, Package().symbol_class);
  };
  const auto symbol_in = [&](nb::handle object) {
    if (is_symbol(object)) return nb::cast<Symbol>(object.attr("handle"));
    throw nb::type_error(fmt::format("the inputs of {} must be Symbols, not {}", op.name,
                                     nb::inst_name(object).c_str())
                             .c_str());
  };
  std::vector<Symbol> positional;
  std::map<std::string, Symbol> named;
  for (size_t i = 0; i < arguments.inputs.size(); ++i) {
    if (op.is_variadic) {
      positional.push_back(symbol_in(arguments.inputs[i]));
    } else if (!arguments.inputs[i].is_none()) {
      named[op.inputs[i].name] = symbol_in(arguments.inputs[i]);
    }
  }
  Attributes settings;
  for (const auto& [key, value] : arguments.settings) {
    if (is_symbol(value)) {
      named[std::string(key)] = symbol_in(value);
    } else if (std::ranges::count(kBareAnnotations, key) == 0 && IsPassedOver(op, key)) {
      annotations[std::string(key)] = SettingText(key, value);
    } else {
      settings[std::string(key)] = SettingText(key, value);
    }
  }
  Symbol result = Symbol::Apply(op, std::move(name), settings, annotations, positional, named);
  if (const PrecisionPolicy* policy = AutomaticPrecision(); policy && result.SoleNode())
    InsertCasts(*result.SoleNode(), *policy);
  const bool is_numpy = Package().numpy_symbol_class && !arguments.inputs.empty() &&
                        nb::isinstance(arguments.inputs[0], Package().numpy_symbol_class);
  return (is_numpy ? Package().numpy_symbol_class : Package().symbol_class)(std::move(result));
}

// Set while a function of mx.sym.np or mx.sym.npx runs.
thread_local bool prefers_symbols = false;

// An operator as the functions of mx.np call it: on arrays or on symbols, whichever it is given.
struct NumpyOperator {
  // Python's vector call: the values of the keywords in `names` follow the positional arguments.
  // The functions of mx.np make this call on top of their own, so it builds no tuple or dict.
  nb::object Call(Positionals args, PyObject* names) const {
    const auto pass_to = [&](nb::handle function) {
      PyObject* result = PyObject_Vectorcall(function.ptr(), args.data(), args.size(), names);
      if (result == nullptr) throw nb::python_error();
      return nb::steal(result);
    };
    if (!on_constants.is_none() && NeedsConversion(args)) return pass_to(on_constants);
    Arguments arguments(*op, args, Flavor::kNumpy);
    PyObject* const* values = args.data() + args.size();
    for (Py_ssize_t i = 0; names != nullptr && i < PyTuple_GET_SIZE(names); ++i)
      arguments.AddKeyword(TextIn(PyTuple_GET_ITEM(names, i)), values[i]);
    const auto* given = std::ranges::find_if_not(arguments.inputs, &nb::handle::is_none);
    const nb::handle model = given != arguments.inputs.end() ? *given : arguments.like;
    const bool is_symbolic = model.is_none() ? prefers_symbols
                                             : TensorIn(model) == nullptr &&
                                                   nb::isinstance(model, Package().symbol_class);
    return is_symbolic ? pass_to(on_symbols) : CallOnArrays(arguments);
  }

  // Whether a positional input is neither an array nor a symbol, or a list of inputs is empty.
  bool NeedsConversion(Positionals args) const {
    const size_t count = op->is_variadic ? args.size() : std::min(args.size(), op->inputs.size());
    for (size_t i = 0; i < count; ++i) {
      const nb::handle input = args[i];
      if (!input.is_none() && TensorIn(input) == nullptr &&
          !nb::isinstance(input, Package().symbol_class))
        return true;
    }
    return op->is_variadic && count == 0;
  }

  const Operator* op;
  nb::object on_symbols;
  nb::object on_constants;  // None if lists and numbers are refused as inputs.
};

PyObject* CallNumpyOperator(PyObject* self, PyObject* const* args, Py_ssize_t count,
                            PyObject* names) {
  return Guarded([&] {
    return nb::inst_ptr<NumpyOperator>(self)->Call({args, static_cast<size_t>(count)}, names);
  });
}

nb::object NumpyFunction(const Operator* op, nb::object on_symbols, nb::object on_constants) {
  static PyMethodDef definition{
      "call", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(CallNumpyOperator)),
      METH_FASTCALL | METH_KEYWORDS, nullptr};
  const nb::object self =
      nb::cast(NumpyOperator{op, std::move(on_symbols), std::move(on_constants)});
  PyObject* function = PyCFunction_New(&definition, self.ptr());
  if (function == nullptr) throw nb::python_error();
  return nb::steal(function);
}

}  // namespace

void BindOperators(nb::module_& m) {
  nb::class_<Attribute>(m, "Attribute")
      .def_prop_ro("name", &Attribute::name)
      .def_prop_ro("type", &Attribute::TypeName)
      .def_prop_ro("default", &Attribute::default_text)
      .def_prop_ro("doc", &Attribute::doc);

  nb::class_<Operator>(m, "Operator")
      .def_ro("name", &Operator::name)
      .def_ro("aliases", &Operator::aliases)
      .def_ro("doc", &Operator::doc)
      .def_ro("is_variadic", &Operator::is_variadic)
      .def_ro("num_bodies", &Operator::num_bodies)
      .def_prop_ro("is_driven", [](const Operator& op) { return op.drive != nullptr; })
      .def_prop_ro(
          "has_one_output",
          [](const Operator& op) { return !op.count_visible_outputs && op.outputs.size() == 1; })
      .def_prop_ro("inputs",
                   [](const Operator& op) {
                     std::vector<std::string_view> names;
                     for (const InputSpec& input : op.inputs) names.push_back(input.name);
                     return names;
                   })
      .def_prop_ro("attributes",
                   [](const Operator& op) {
                     return std::vector(op.schema.attributes().begin(),
                                        op.schema.attributes().end());
                   })
      .def("on_arrays", [](const Operator& op, const nb::tuple& args,
                           const nb::dict& kwargs) { return CallOnArrays({op, args, kwargs}); })
      .def("on_symbols", CallOnSymbols);

  [[maybe_unused]] const nb::class_<NumpyOperator> holder(m, "_NumpyOperator");
  m.def("numpy_function", NumpyFunction, nb::arg("operator"), nb::arg("on_symbols"),
        nb::arg("on_constants").none());
  m.def("prefer_symbols", [](bool on) { return std::exchange(prefers_symbols, on); });

  m.def("find_operator", GetOperator, nb::rv_policy::reference);
  m.def("load_operator_library", [](const nb::bytes& path) {
    const LoadedLibrary loaded = LoadOperatorLibrary(PathIn(path));
    return nb::make_tuple(loaded.operators, loaded.warning);
  });
  m.def("list_operators", [] {
    std::vector<std::string_view> names;
    for (const Operator* op : ListOperators()) names.push_back(op->name);
    return names;
  });
}

}  // namespace sennit::python
