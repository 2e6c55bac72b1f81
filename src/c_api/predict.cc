#include <mxnet/c_predict_api.h>

#include "c_api/objects.h"
#include "io/params.h"
#include "runtime/arithmetic.h"
#include "runtime/executor.h"
#include "runtime/invoke.h"
#include "runtime/sparse_entries.h"
#include "symbol/inference.h"
#include "symbol/inputs.h"
#include "symbol/json.h"

namespace sennit::c_api {
namespace {

// What the predictors of one model share.
struct Model {
  Symbol symbol;
  ByName<NDArray> weights;
  Context context;
  // With these, values cross the border in their own types, and otherwise as float.
  std::optional<ByName<PartialType>> dtypes;
};

// Models saved from training have labels, which prediction does not read.
bool IsLabel(const NumberedSymbol& model, const Symbol::Node& variable) {
  for (const auto& node : model.nodes()) {
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      if (node->inputs[i].node.get() == &variable && node->operation->inputs()[i].name == "label")
        return true;
    }
  }
  return variable.name.ends_with("label");
}

class Predictor final : public Object {
 public:
  static constexpr std::string_view kName = "a predictor";

  // It shares the compiled programs of `relative`.
  Predictor(Model model, ByName<Shape> shapes, const Predictor* relative = nullptr)
      : model_(std::move(model)),
        shapes_(std::move(shapes)),
        executor_(model_.symbol, model_.context, Bind(), {}, {},
                  relative != nullptr ? &relative->executor_ : nullptr) {
    NoteOutputShapes();
  }

  std::unique_ptr<Predictor> Reshaped(ByName<Shape> shapes) const {
    ByName<Shape> added = shapes;
    std::erase_if(added, [&](const auto& item) { return shapes_.contains(item.first); });
    RequireInputs(NumberedSymbol(model_.symbol), added);
    shapes.insert(shapes_.begin(), shapes_.end());
    return std::make_unique<Predictor>(model_, std::move(shapes), this);
  }

  Executor& executor() { return executor_; }

  std::vector<uint32_t>& OutputShape(size_t index) {
    Require(index < output_shapes_.size(), "there is no output {}; the model has {}", index,
            output_shapes_.size());
    return output_shapes_[index];
  }

  const NDArray& Output(size_t index) {
    OutputShape(index);
    return executor_.outputs()[index];
  }

  void SetInput(std::string_view name, const void* values, int64_t size) const {
    const auto found = inputs_.find(name);
    if (found == inputs_.end()) Fail("the model has no input named '{}'", Excerpt(name));
    const NDArray& input = found->second;
    Require(size == input.size(), "the input '{}' has {} elements, not {}", name, input.size(),
            size);
    const NDArray given = input.dtype() == TypeAtBorder(input)
                              ? input
                              : NDArray(input.shape(), DType::kFloat32, model_.context);
    given.CopyFromHost({static_cast<const std::byte*>(values), given.bytes()});
    InType(given, input.dtype()).CopyTo(input);
  }

  void Forward() {
    executor_.Forward(false);
    if (!executor_.has_fixed_outputs()) NoteOutputShapes();
    has_run_ = true;
  }

  void GetOutput(size_t index, void* values, int64_t size) {
    const NDArray output = InStorage(Output(index), Storage::kDense);
    Require(has_run_, "there is no output before MXPredForward");
    Require(size == output.size(), "output {} has {} elements, not {}", index, output.size(), size);
    const NDArray wanted = InType(output, TypeAtBorder(output));
    wanted.CopyToHost({static_cast<std::byte*>(values), wanted.bytes()});
  }

 private:
  DType TypeAtBorder(const NDArray& array) const {
    return model_.dtypes ? array.dtype() : DType::kFloat32;
  }

  // The sizes stay where they are, unless the rank grows.
  void NoteOutputShapes() {
    output_shapes_.resize(executor_.outputs().size());
    for (size_t i = 0; i < output_shapes_.size(); ++i) {
      const std::vector<uint32_t> sizes = SizesAs<uint32_t>(executor_.outputs()[i].shape());
      output_shapes_[i].assign(sizes.begin(), sizes.end());
    }
  }

  const NDArray* WeightFor(const std::string& name) const {
    const auto found = model_.weights.find(name);
    return found == model_.weights.end() || shapes_.contains(name) ? nullptr : &found->second;
  }

  // It waits, so that a size beyond the memory is refused here and not by a later call.
  NDArray NewInput(const std::string& name, const Shape& shape, PartialType type) const {
    return About(fmt::format("the input '{}'", Excerpt(name)), [&] {
      NDArray zeros = Filled(shape, type.value_or(DType::kFloat32), model_.context, 0).array;
      zeros.WaitToRead();
      return zeros;
    });
  }

  std::vector<Executor::Binding> Bind() {
    const NumberedSymbol numbered(model_.symbol);
    std::vector<PartialShape> known_shapes;
    std::vector<PartialType> known_types;
    for (const NumberedSymbol::Input& input : numbered.inputs()) {
      const std::string& name = input.node->name;
      const NDArray* weight = WeightFor(name);
      Require(weight != nullptr || shapes_.contains(name) || IsLabel(numbered, *input.node),
              "the parameters lack '{}', and it is not among the inputs given", name);
      known_shapes.push_back(weight != nullptr        ? weight->shape()
                             : shapes_.contains(name) ? shapes_.at(name)
                                                      : PartialShape());
      known_types.push_back(model_.dtypes && model_.dtypes->contains(name) ? model_.dtypes->at(name)
                            : weight != nullptr ? PartialType(weight->dtype())
                                                : std::nullopt);
    }
    const std::vector<PartialShape> shapes = InferShapes(numbered, known_shapes);
    const std::vector<PartialType> types = CompleteTypes(numbered, known_types);

    std::vector<Executor::Binding> bindings;
    for (const NumberedSymbol::Input& input : numbered.inputs()) {
      const std::string& name = input.node->name;
      const std::optional<Shape> shape = shapes[input.value].Complete();
      if (!shape)
        Fail("the shape of the input '{}' is not given, and does not follow from the others", name);
      const NDArray* weight = WeightFor(name);
      if (!inputs_.contains(name))
        inputs_[name] = weight != nullptr ? *weight : NewInput(name, *shape, types[input.value]);
      bindings.push_back({inputs_[name]});
    }
    // An input that the chosen outputs do not depend on can still be set.
    for (const auto& [name, shape] : shapes_) {
      if (!inputs_.contains(name)) inputs_[name] = NewInput(name, shape, std::nullopt);
    }
    return bindings;
  }

  Model model_;
  ByName<Shape> shapes_;
  ByName<NDArray> inputs_;  // Weights too.
  Executor executor_;
  std::vector<std::vector<uint32_t>> output_shapes_;
  bool has_run_ = false;
};

ByName<Shape> ReadShapes(uint32_t count, const char** input_keys, const uint32_t* starts,
                         const uint32_t* sizes) {
  const std::vector<std::string> names = TEXTS(input_keys, count);
  ByName<Shape> shapes;
  for (uint32_t i = 0; i < count; ++i) {
    const Shape& shape = shapes[names[i]] = ShapeAt(starts, sizes, i);
    Require(!shape.empty(), "the input '{}' has no axes", Excerpt(names[i]));
  }
  return shapes;
}

NamedArrays ReadArrays(const void* bytes, int size) {
  Require(size >= 0, "the size of the parameters is negative");
  if (size == 0) return {};
  const std::string_view file(static_cast<const char*>(NotNull(bytes, "param_bytes")), size);
  return About("the parameters", [&] { return ParseArrays(file); });
}

Model ReadModel(const char* symbol_json_str, const void* bytes, int size, int dev_type,
                int dev_id) {
  Model model{.symbol = About("the symbol", [&] { return FromJson(NOT_NULL(symbol_json_str)); }),
              .context = Context::FromNumbers(dev_type, dev_id)};
  const NamedArrays contents = ReadArrays(bytes, size);
  for (size_t i = 0; i < contents.names.size(); ++i) {
    const std::string& name = contents.names[i];
    const NDArray& array = contents.arrays[i];
    if (!array) continue;
    model.weights[name.substr(name.starts_with("arg:") || name.starts_with("aux:") ? 4 : 0)] =
        array.context() == model.context ? array : array.Copy(model.context);
  }
  return model;
}

// `key` names a node, or one output in full.
Symbol::Entry FindOutput(const Symbol& internals, const std::string& key) {
  for (const std::string& name : {key + "_output", key}) {
    const auto found = std::ranges::find(internals.outputs(), name, &Symbol::Entry::Name);
    if (found != internals.outputs().end()) return *found;
  }
  for (const Symbol::Entry& entry : internals.outputs()) {
    if (entry.node->name == key)
      Fail("name one output of the node '{}', such as '{}'", Excerpt(key), Excerpt(entry.Name()));
  }
  Fail("the model has no node named '{}'", Excerpt(key));
}

Symbol SelectOutputs(const Symbol& model, uint32_t count, const char** keys) {
  if (count == 0) return model;
  const Symbol internals = model.Internals();
  std::vector<Symbol::Entry> outputs;
  for (const char* key : std::span(NotNull(keys, "output_keys"), count))
    outputs.push_back(FindOutput(internals, NotNull(key, "an output key")));
  return Symbol(std::move(outputs));
}

struct ListObject final : Object {
  static constexpr std::string_view kName = "a list of arrays";
  struct Item {
    std::string name;
    std::vector<uint32_t> shape;
    std::vector<float> values;
  };

  explicit ListObject(const NamedArrays& contents) {
    for (const NDArray& array : contents.arrays) {
      Item item{contents.names.empty() ? "" : contents.names[items.size()],
                SizesAs<uint32_t>(array.shape()), std::vector<float>(array.size())};
      if (array) {
        InType(InStorage(array, Storage::kDense), DType::kFloat32)
            .CopyToHost(std::as_writable_bytes(std::span(item.values)));
      }
      items.push_back(std::move(item));
    }
  }

  std::vector<Item> items;
};

}  // namespace

extern "C" {

int MXPredCreatePartialOut(const char* symbol_json_str, const void* param_bytes, int param_size,
                           int dev_type, int dev_id, uint32_t num_input_nodes,
                           const char** input_keys, const uint32_t* input_shape_indptr,
                           const uint32_t* input_shape_data, uint32_t num_output_nodes,
                           const char** output_keys, PredictorHandle* out) {
  return Guarded([&] {
    NOT_NULL(out);
    Model model = ReadModel(symbol_json_str, param_bytes, param_size, dev_type, dev_id);
    const auto shapes =
        ReadShapes(num_input_nodes, input_keys, input_shape_indptr, input_shape_data);
    RequireInputs(NumberedSymbol(model.symbol), shapes);
    model.symbol = SelectOutputs(model.symbol, num_output_nodes, output_keys);
    *out = NewHandle<Predictor>(std::move(model), shapes);
  });
}

int MXPredCreate(const char* symbol_json_str, const void* param_bytes, int param_size, int dev_type,
                 int dev_id, uint32_t num_input_nodes, const char** input_keys,
                 const uint32_t* input_shape_indptr, const uint32_t* input_shape_data,
                 PredictorHandle* out) {
  return MXPredCreatePartialOut(symbol_json_str, param_bytes, param_size, dev_type, dev_id,
                                num_input_nodes, input_keys, input_shape_indptr, input_shape_data,
                                0, nullptr, out);
}

int MXPredCreateEx(const char* symbol_json_str, const void* param_bytes, int param_size,
                   int dev_type, int dev_id, uint32_t num_input_nodes, const char** input_keys,
                   const uint32_t* input_shape_indptr, const uint32_t* input_shape_data,
                   uint32_t num_dtypes, const char** dtype_names, const int* dtypes,
                   PredictorHandle* out) {
  return Guarded([&] {
    NOT_NULL(out);
    Model model = ReadModel(symbol_json_str, param_bytes, param_size, dev_type, dev_id);
    const auto shapes =
        ReadShapes(num_input_nodes, input_keys, input_shape_indptr, input_shape_data);
    const std::vector<std::string> names = TEXTS(dtype_names, num_dtypes);
    ByName<PartialType>& types = model.dtypes.emplace();
    for (uint32_t i = 0; i < num_dtypes; ++i) {
      const DType dtype = DTypeFromFlag(NOT_NULL(dtypes)[i]);
      types[names[i]] = dtype;
      if (const auto weight = model.weights.find(names[i]); weight != model.weights.end())
        weight->second = InType(weight->second, dtype);
    }
    const NumberedSymbol numbered(model.symbol);
    RequireInputs(numbered, shapes);
    RequireInputs(numbered, types);
    *out = NewHandle<Predictor>(std::move(model), shapes);
  });
}

int MXPredCreateMultiThread(const char* symbol_json_str, const void* param_bytes, int param_size,
                            int dev_type, int dev_id, uint32_t num_input_nodes,
                            const char** input_keys, const uint32_t* input_shape_indptr,
                            const uint32_t* input_shape_data, int count, PredictorHandle* out) {
  return Guarded([&] {
    Require(count > 0, "{} is no number of predictors", count);
    NOT_NULL(out);
    Model model = ReadModel(symbol_json_str, param_bytes, param_size, dev_type, dev_id);
    const auto shapes =
        ReadShapes(num_input_nodes, input_keys, input_shape_indptr, input_shape_data);
    RequireInputs(NumberedSymbol(model.symbol), shapes);
    std::vector<std::unique_ptr<Predictor>> predictors;
    predictors.push_back(std::make_unique<Predictor>(std::move(model), shapes));
    while (std::ssize(predictors) < count) predictors.push_back(predictors[0]->Reshaped({}));
    for (int i = 0; i < count; ++i) out[i] = AddObject(std::move(predictors[i]));
  });
}

int MXPredReshape(uint32_t num_input_nodes, const char** input_keys,
                  const uint32_t* input_shape_indptr, const uint32_t* input_shape_data,
                  PredictorHandle handle, PredictorHandle* out) {
  return Guarded([&] {
    NOT_NULL(out);
    *out = AddObject(ObjectOf<Predictor>(handle).Reshaped(
        ReadShapes(num_input_nodes, input_keys, input_shape_indptr, input_shape_data)));
  });
}

int MXPredGetOutputShape(PredictorHandle handle, uint32_t index, uint32_t** shape_data,
                         uint32_t* shape_ndim) {
  return Guarded([&] {
    std::vector<uint32_t>& shape = ObjectOf<Predictor>(handle).OutputShape(index);
    *NOT_NULL(shape_data) = shape.data();
    *NOT_NULL(shape_ndim) = shape.size();
  });
}

int MXPredGetOutputType(PredictorHandle handle, uint32_t index, int* dtype) {
  return Guarded([&] {
    *NOT_NULL(dtype) = static_cast<int>(ObjectOf<Predictor>(handle).Output(index).dtype());
  });
}

int MXPredSetInput(PredictorHandle handle, const char* key, const float* data, uint32_t size) {
  return Guarded(
      [&] { ObjectOf<Predictor>(handle).SetInput(NOT_NULL(key), NOT_NULL(data), size); });
}

int MXPredForward(PredictorHandle handle) {
  return Guarded([&] { ObjectOf<Predictor>(handle).Forward(); });
}

int MXPredPartialForward(PredictorHandle handle, int step, int* steps_left) {
  return Guarded([&] {
    auto& predictor = ObjectOf<Predictor>(handle);
    Require(step >= 0, "there is no step {}", step);
    *NOT_NULL(steps_left) = 0;
    if (step == 0) predictor.Forward();
  });
}

int MXPredGetOutput(PredictorHandle handle, uint32_t index, float* data, uint32_t size) {
  return Guarded([&] { ObjectOf<Predictor>(handle).GetOutput(index, NOT_NULL(data), size); });
}

int MXPredFree(PredictorHandle handle) { return Free<Predictor>(handle); }

int MXPredSetMonitorCallback(PredictorHandle handle, PredMonitorCallback callback, void* context,
                             bool inputs_too) {
  return Guarded([&] {
    ObjectOf<Predictor>(handle).executor().SetMonitor(
        ExecutorMonitor(callback, context, inputs_too));
  });
}

int MXNDListCreate(const char* bytes, int size, NDListHandle* out, uint32_t* count) {
  return Guarded([&] {
    auto list = std::make_unique<ListObject>(ReadArrays(bytes, size));
    *NOT_NULL(count) = list->items.size();
    NOT_NULL(out);
    *out = AddObject(std::move(list));
  });
}

int MXNDListGet(NDListHandle list, uint32_t index, const char** name, const float** data,
                const uint32_t** shape, uint32_t* ndim) {
  return Guarded([&] {
    const std::vector<ListObject::Item>& items = ObjectOf<ListObject>(list).items;
    Require(index < items.size(), "there is no array {}; the list has {}", index, items.size());
    *NOT_NULL(name) = items[index].name.c_str();
    *NOT_NULL(data) = items[index].values.data();
    *NOT_NULL(shape) = items[index].shape.data();
    *NOT_NULL(ndim) = items[index].shape.size();
  });
}

int MXNDListFree(NDListHandle list) { return Free<ListObject>(list); }

}  // extern "C"
}  // namespace sennit::c_api
