// Where C++ meets the interpreter: exceptions, the global lock, and the package's own classes.
#pragma once

#include <nanobind/nanobind.h>

#include <array>
#include <memory>

#include "base/dtype.h"
#include "base/function_ref.h"
#include "device/context.h"

namespace sennit::python {

namespace nb = nanobind;

// Set by the package as it is imported, and never freed.
struct PackageObjects {
  nb::handle array_class;
  nb::handle symbol_class;
  nb::handle numpy_array_class;  // These two derive from those above.
  nb::handle numpy_symbol_class;
  nb::handle row_sparse_class;
  nb::handle csr_class;
  nb::handle context_class;
  nb::handle current_context;
  nb::handle dtype_flag;  // A function from whatever names a dtype to its number.
  nb::handle omitted;     // `_Null`: an argument that counts as not given.
  nb::handle numpy_scalar;
  std::array<nb::handle, kNumDTypes> dtypes;
};
PackageObjects& Package();

Context ContextFrom(nb::handle context);
nb::handle ContextObject(Context context);
DType DTypeFrom(nb::handle dtype);

// Inside a catch block: makes the current exception Python's.
void RaiseCurrentException() noexcept;

// For functions that CPython calls directly. `body` returns an nb::object.
template <class Body>
PyObject* Guarded(Body&& body) noexcept {
  try {
    return body().release().ptr();
  } catch (...) {
    RaiseCurrentException();
    return nullptr;
  }
}

// Calls `wait_briefly` without the lock until it returns true, and looks for Ctrl-C in between.
void WaitWithoutLock(FunctionRef<bool()> wait_briefly);
// Lets other Python threads run during `work`, which must touch no Python object.
void WithoutLock(FunctionRef<void()> work);
// For any thread, whether or not it holds the lock.
void WithLock(FunctionRef<void()> work);

// Calls `release(resource)`, with the lock held, once the result is dropped on any thread.
std::shared_ptr<void> ReleasedUnderLock(void* resource, void (*release)(void*));

// A reference that may be dropped on any thread. It points to the PyObject.
std::shared_ptr<void> Kept(nb::object object);

// For C++ that calls a program's code. An exception of that code becomes an Error, except one that
// asks to stop, such as KeyboardInterrupt.
void CallPython(FunctionRef<void()> call);

// Each adds its part of the module.
void BindInterpreter(nb::module_& m);
void BindArrayType(nb::module_& m);
void BindArrays(nb::module_& m);
void BindAutograd(nb::module_& m);
void BindBackends(nb::module_& m);
void BindCustomOperators(nb::module_& m);
void BindDLPack(nb::module_& m);
void BindData(nb::module_& m);
void BindGraphs(nb::module_& m);
void BindDistributed(nb::module_& m);
void BindIterators(nb::module_& m);
void BindKVStore(nb::module_& m);
void BindOperators(nb::module_& m);
void BindPrecision(nb::module_& m);
void BindPrimitives(nb::module_& m);
void BindUserKernels(nb::module_& m);
void BindProfiler(nb::module_& m);
void BindSparse(nb::module_& m);
void BindSwitches(nb::module_& m);
void BindSymbols(nb::module_& m);

}  // namespace sennit::python
