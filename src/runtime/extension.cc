#include "runtime/extension.h"

#include <algorithm>

#include "base/os_libraries.h"
#include "ops/registry.h"
#include "runtime/extension_library.h"
#include "runtime/invoke.h"
#include "runtime/random_state.h"

namespace sennit {
namespace {

using extension::Definition;
using extension::Library;
using Arrays = std::vector<NDArray>;

// An operator with its settings: what a node, or an eager call, holds.
struct Use : std::enable_shared_from_this<Use> {
  Use(const Library& library, Definition op) : library(library), op(std::move(op)) {}

  bool Mutates(size_t input) const { return std::ranges::count(mutated, input) > 0; }

  const Library& library;
  Definition op;
  Attributes settings;
  size_t num_inputs = 0;
  size_t num_outputs = 0;
  std::vector<int> mutated;

  // The last state serves again for inputs like its own, unless a backward pass may still need it.
  mutable std::mutex mutex;
  mutable std::shared_ptr<void> state;
  mutable std::string state_forms;
};

const Use& UseOf(const void* attrs) { return *static_cast<const Use*>(attrs); }

// A library's rule may count on its first input, and fail for as long as another is unknown.
template <class T>
void Infer(Facts<T>& facts, FunctionRef<bool(const T&)> is_known, FunctionRef<void()> ask) {
  if (!facts.inputs().empty() && !is_known(facts.input(0))) return;
  const bool knows_all = std::ranges::all_of(facts.inputs(), is_known);
  try {
    ask();
  } catch (const Error&) {
    if (knows_all) throw;
  }
}

void InferShapes(const Use& use, ShapeFacts& facts) {
  Infer<PartialShape>(
      facts, [](const PartialShape& shape) { return shape.Complete().has_value(); },
      [&] {
        std::vector<Shape> inputs;
        std::vector<Shape> outputs(use.num_outputs);
        for (const PartialShape& shape : facts.inputs()) inputs.push_back(shape.ToLegacy());
        use.library.InferShapes(use.op, use.settings, inputs, outputs);
        for (size_t i = 0; i < inputs.size(); ++i)
          facts.SetInput(i, PartialShape::FromLegacy(inputs[i]));
        for (size_t i = 0; i < outputs.size(); ++i)
          facts.SetOutput(i, PartialShape::FromLegacy(outputs[i]));
      });
}

void InferTypes(const Use& use, TypeFacts& facts) {
  Infer<PartialType>(
      facts, [](const PartialType& type) { return type.has_value(); },
      [&] {
        std::vector<int> inputs;
        std::vector<int> outputs(use.num_outputs, -1);
        for (const PartialType& type : facts.inputs())
          inputs.push_back(type ? static_cast<int>(*type) : -1);
        use.library.InferNumbers("_opCallInferType", use.op.infer_types, use.settings, inputs,
                                 outputs);
        const auto read = [](int flag) { return flag < 0 ? PartialType() : DTypeFromFlag(flag); };
        for (size_t i = 0; i < inputs.size(); ++i) facts.SetInput(i, read(inputs[i]));
        for (size_t i = 0; i < outputs.size(); ++i) facts.SetOutput(i, read(outputs[i]));
      });
}

Arrays NewOutputs(const Use& use, const Arrays& inputs, Context host) {
  std::vector<Shape> shapes;
  std::vector<int> dtypes;
  for (const NDArray& input : inputs) {
    shapes.push_back(input.shape());
    dtypes.push_back(static_cast<int>(input.dtype()));
  }
  std::vector<Shape> output_shapes(use.num_outputs);
  std::vector<int> output_dtypes(use.num_outputs, -1);
  use.library.InferShapes(use.op, use.settings, shapes, output_shapes);
  use.library.InferNumbers("_opCallInferType", use.op.infer_types, use.settings, dtypes,
                           output_dtypes);
  for (size_t i = 0; i < inputs.size(); ++i) {
    Require(shapes[i] == inputs[i].shape() && dtypes[i] == static_cast<int>(inputs[i].dtype()),
            "input {} is {}{}, but the library needs {}{}", i, inputs[i].dtype(), inputs[i].shape(),
            DTypeFromFlag(dtypes[i]), shapes[i]);
  }
  if (use.op.infer_storage != nullptr) {
    std::vector<int> dense(inputs.size());
    std::vector<int> storages(use.num_outputs);
    use.library.InferNumbers("_opCallInferSType", use.op.infer_storage, use.settings, dense,
                             storages);
    Require(std::ranges::max(storages) <= 0, "a library's operator cannot have sparse outputs");
  }
  Arrays outputs;
  for (size_t i = 0; i < use.num_outputs; ++i)
    outputs.push_back(Filled(output_shapes[i], DTypeFromFlag(output_dtypes[i]), host, 0).array);
  return outputs;
}

std::shared_ptr<void> StateFor(const Use& use, const Arrays& inputs) {
  if (use.op.create_state == nullptr) return nullptr;
  std::string forms;
  for (const NDArray& input : inputs) forms += fmt::format("{}{}", input.dtype(), input.shape());
  const std::scoped_lock lock(use.mutex);
  if (use.state.use_count() != 1 || use.state_forms != forms) {
    use.state = use.library.NewState(use.op, use.settings, inputs);
    use.state_forms = forms;
  }
  return use.state;
}

void Compute(const Use& use, void* state, bool is_forward, const Arrays& inputs,
             const Arrays& outputs) {
  Access access;
  for (size_t i = 0; i < inputs.size(); ++i) {
    Var* const buffer = &inputs[i].buffer();
    if (is_forward && use.Mutates(i)) {
      access.writes.push_back(buffer);
    } else {
      access.reads.push_back(buffer);
    }
  }
  for (const NDArray& output : outputs) access.writes.push_back(&output.buffer());
  const RandomKey key = NextRandomKey(Context{});
  Engine::Get().RunAndWait(access, [&] {
    use.library.Compute(use.op, use.settings, state, is_forward, inputs, outputs,
                        key.seed ^ (key.run * 0x9E3779B97F4A7C15U));
  });
}

NDArray On(Context context, const NDArray& array) {
  return &array.device() == &DeviceFor(context) ? array : array.Copy(context);
}

class ExtensionNode final : public TapeNode {
 public:
  ExtensionNode(std::vector<TapeEntry> entries, const Use& use, std::shared_ptr<void> state,
                const Arrays& inputs, const Arrays& outputs, Context context)
      : TapeNode(std::move(entries), outputs.size()),
        use_(use.shared_from_this()),
        state_(std::move(state)),
        context_(context) {
    saved_ = inputs;
    saved_.insert(saved_.end(), outputs.begin(), outputs.end());
  }

  // The library gets the outputs' gradients, the inputs and the outputs.
  std::vector<Tensor> Pull(std::span<Tensor> cotangents,
                           std::span<const NDArray> /*targets*/) override {
    return About(use_->op.name, [&] {
      Require(state_ || use_->op.backward, "the library has no backward pass for the CPU");
      Require(!CurrentModes().recording, "a library's operator cannot be differentiated twice");
      const auto zeros_like = [&](size_t i) {
        return Filled(saved_[i].shape(), saved_[i].dtype(), Context{}, 0).array;
      };
      Arrays operands;
      for (const Tensor& given : cotangents) {
        operands.push_back(given.array ? On(Context{}, given.array)
                                       : zeros_like(use_->num_inputs + operands.size()));
      }
      operands.insert(operands.end(), saved_.begin(), saved_.end());
      Arrays results;
      for (size_t i = 0; i < use_->num_inputs; ++i) results.push_back(zeros_like(i));
      Compute(*use_, state_.get(), false, operands, results);
      std::vector<Tensor> gradients;
      for (const NDArray& result : results) gradients.push_back({On(context_, result)});
      return gradients;
    });
  }

  void Release() override {
    TapeNode::Release();
    state_.reset();
  }

 private:
  std::shared_ptr<const Use> use_;
  std::shared_ptr<void> state_;
  Context context_;
};

// Arrays on a GPU take the way through the host.
std::vector<Tensor> Run(const Use& use, TensorRefs operands, Context context) {
  Require(use.op.forward || use.op.create_state, "the library has no forward pass for the CPU");
  const Context host = context.is_host() ? context : Context{};
  Arrays inputs;
  std::vector<TapeEntry> entries;
  for (const Tensor* operand : operands) {
    inputs.push_back(On(host, operand->array));
    entries.push_back(operand->entry.is_live() ? operand->entry : TapeEntry{});
  }
  const Arrays outputs = NewOutputs(use, inputs, host);
  const std::shared_ptr<void> state = StateFor(use, inputs);
  Compute(use, state.get(), true, inputs, outputs);
  for (const int input : use.mutated) inputs[input].CopyTo(operands[input]->array);

  const bool recording = CurrentModes().recording;
  std::shared_ptr<TapeNode> node;
  if (recording && std::ranges::any_of(entries, &TapeEntry::is_live)) {
    node =
        std::make_shared<ExtensionNode>(std::move(entries), use, state, inputs, outputs, context);
    for (Tensor* operand : operands) operand->reader = node;
  }
  std::vector<Tensor> results;
  for (const NDArray& output : outputs)
    results.push_back({On(context, output), {node, results.size()}, {}, recording});
  return results;
}

Operator OperatorFor(const Library& library, const Definition& definition) {
  Require(definition.count_arrays && definition.infer_types && definition.infer_shapes,
          "its operator {} lacks parseAttrs, inferType or inferShape", definition.name);
  Operator op{.name = definition.name,
              .doc = "An operator from a library, which gets all settings as strings.",
              .inputs = {"data"},
              .is_variadic = true};
  op.declare = [&library, definition](Schema& schema) {
    const auto use = std::make_shared<Use>(library, definition);
    schema.Others(use->settings);
    return use;
  };
  op.prepare = [](void* attrs, const Bodies& /*bodies*/) {
    Use& use = *static_cast<Use*>(attrs);
    std::tie(use.num_inputs, use.num_outputs) = use.library.CountArrays(use.op, use.settings);
    use.mutated = use.library.MutatedInputs(use.op, use.settings);
    for (const int input : use.mutated)
      Require(input >= 0 && std::cmp_less(input, use.num_inputs), "there is no input {} to mutate",
              input);
  };
  op.count_inputs = [](const void* attrs) { return UseOf(attrs).num_inputs; };
  op.count_visible_outputs = [](const void* attrs) { return UseOf(attrs).num_outputs; };
  op.variadic_input = [](const void* attrs, size_t i) {
    InputSpec input(UseOf(attrs).num_inputs == 1 ? "data" : fmt::format("data{}", i));
    input.is_state = UseOf(attrs).Mutates(i);
    return input;
  };
  op.infer_shapes = [](const void* attrs, ShapeFacts& facts) { InferShapes(UseOf(attrs), facts); };
  op.infer_types = [](const void* attrs, TypeFacts& facts) { InferTypes(UseOf(attrs), facts); };
  op.drive = [](const void* attrs, TensorRefs inputs, Context context) {
    return Run(UseOf(attrs), inputs, context);
  };
  return op;
}

LoadedLibrary Register(void* handle) {
  auto library = std::make_unique<Library>(handle);
  LoadedLibrary loaded;
  std::vector<Operator> operators;
  int unused = library->CountPassesAndPartitioners();
  for (const Definition& definition : library->Operators()) {
    unused += definition.is_subgraph ? 1 : 0;
    if (definition.is_subgraph) continue;
    operators.push_back(OperatorFor(*library, definition));
    loaded.operators.push_back(definition.name);
  }
  if (unused > 0) {
    loaded.warning = fmt::format(
        "the library's {} graph passes, partitioners and subgraph operators are not loaded",
        unused);
  }
  AddOperators(std::move(operators));
  std::ignore = library.release();  // The operators keep it.
  return loaded;
}

}  // namespace

LoadedLibrary LoadOperatorLibrary(const std::string& path) {
  static std::mutex mutex;
  static auto* const libraries = new std::map<void*, LoadedLibrary>;
  return About(fmt::format("cannot load '{}'", Printable(path)), [&] {
    const std::scoped_lock lock(mutex);
    void* handle = OpenLibrary(path, Linking::kLazy);
    if (!libraries->contains(handle)) libraries->emplace(handle, Register(handle));
    return libraries->at(handle);
  });
}

}  // namespace sennit
