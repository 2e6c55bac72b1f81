// The kinds of objects that several parts of the C API, and Python, deal in.
#pragma once

#include <optional>

#include "array/sparse.h"
#include "c_api/handles.h"
#include "runtime/monitor.h"

namespace sennit::c_api {

struct ArrayObject final : Object {
  static constexpr std::string_view kName = "an array";
  explicit ArrayObject(Tensor held = {}) : own(std::move(held)) {}

  Tensor own;
  // Elsewhere if it belongs to a Python object, which frees the handle when it dies.
  Tensor* tensor = &own;
  // The parts that a sparse array is being given, while they do not fit together.
  std::optional<SparseParts> unfinished;
};

// A null array gives a null handle.
void* NewArrayHandle(Tensor tensor);
// It may hold no array yet.
Tensor& PlaceOf(const void* handle);
Tensor& TensorOf(const void* handle);
SmallVector<Tensor*, 6> TensorsOf(std::span<void* const> handles);
// Null handles, and those without arrays, give tensors without arrays.
std::vector<Tensor> OptionalTensorsOf(std::span<void* const> handles);

Storage StorageNumbered(int stype);
GradReq GradReqNumbered(uint32_t request);

const Operator& OperatorOf(const void* handle);

struct SymbolObject final : Object {
  static constexpr std::string_view kName = "a symbol";
  explicit SymbolObject(Symbol held = {}) : symbol(std::move(held)) {}

  // While there is an `op`, the node still awaits its inputs, and `symbol` is a variable that holds
  // its name and attributes.
  Symbol symbol;
  const Operator* op = nullptr;
};

// A node that awaits its inputs gets variables for them.
Symbol SymbolOf(const void* handle);

// The settings of an operator or an iterator as MXNet describes them. They are permanent.
struct Description {
  // `inputs` come first, and have the type `input_type`.
  Description(const Schema& schema, const std::vector<InputSpec>& inputs = {},
              std::string_view input_type = {});
  void Give(uint32_t* num_args, const char*** arg_names, const char*** arg_types,
            const char*** arg_descriptions);

  TextList names, types, descriptions;
};

// For an executor or a predictor. Null if the callback is.
std::shared_ptr<Monitor> ExecutorMonitor(void (*callback)(const char*, void*, void*), void* context,
                                         bool inputs_too);

}  // namespace sennit::c_api
