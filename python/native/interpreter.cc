#include "interpreter.h"

#include <chrono>
#include <cstring>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "base/error.h"
#include "engine/engine.h"

namespace sennit::python {
namespace {

PyObject* mxnet_error = nullptr;
PyObject* mxnet_index_error = nullptr;
PyObject* mxnet_value_error = nullptr;

// Python's error indicator is set. This is no std::exception, so that C++ does not reword it.
struct Interrupted {};

bool HoldsLock() { return Py_IsInitialized() != 0 && PyGILState_Check() != 0; }

// At exit, Python ends a daemon thread by unwinding it, wherever that asks for the lock. C++ frames
// would abort, or use Python without the lock, so whoever catches that keeps the thread for good.
void StayIfUnwinding(const std::exception_ptr& caught) {
  while (!caught) std::this_thread::sleep_for(std::chrono::hours(1));  // It is no C++ exception.
}

void Relock(PyThreadState* state) {
  try {
    PyEval_RestoreThread(state);
  } catch (...) {
    StayIfUnwinding(std::current_exception());
  }
}

// An engine thread must never wait for the lock: its holder may be waiting for the engine.
struct PendingReleases {
  std::mutex mutex;
  std::vector<std::pair<void*, void (*)(void*)>> items;

  static PendingReleases& Get() {
    static auto* const pending = new PendingReleases;
    return *pending;
  }

  static int RunAll(void* /*unused*/) {
    std::unique_lock lock(Get().mutex);
    const auto due = std::exchange(Get().items, {});
    lock.unlock();
    for (const auto& [resource, release] : due) release(resource);
    return 0;
  }
};

void SetError(PyObject* type, const char* message) {
  // A message may quote bytes from a damaged file.
  const nb::object text = nb::steal(
      PyUnicode_DecodeUTF8(message, static_cast<Py_ssize_t>(std::strlen(message)), "replace"));
  if (text) PyErr_SetObject(type, text.ptr());
}

void Translate(const std::exception_ptr& exception, void* /*unused*/) {
  StayIfUnwinding(exception);
  try {
    std::rethrow_exception(exception);
  } catch (const Interrupted&) {
    return;
  } catch (const Error& error) {
    // MXNet's convention, by which an operator asks for that class.
    const bool is_value_error = std::strstr(error.what(), "ValueError: ") != nullptr;
    SetError(error.kind() == ErrorKind::kIndex ? mxnet_index_error
             : is_value_error                  ? mxnet_value_error
                                               : mxnet_error,
             error.what());
  }
}

}  // namespace

// It looks before the first wait too, or a loop of short waits could not be interrupted.
void WaitWithoutLock(FunctionRef<bool()> wait_briefly) {
  for (bool done = false; !done;) {
    // NOLINTNEXTLINE(bugprone-std-exception-baseclass)
    if (HoldsLock() && PyErr_CheckSignals() != 0) throw Interrupted();
    WithoutLock([&] { done = wait_briefly(); });
  }
}

void WithoutLock(FunctionRef<void()> work) {
  if (!HoldsLock()) return work();
  PyThreadState* const state = PyEval_SaveThread();
  std::exception_ptr failure;
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  Relock(state);
  if (failure) std::rethrow_exception(failure);
}

void WithLock(FunctionRef<void()> work) {
  const nb::gil_scoped_acquire lock;
  try {
    work();
  } catch (...) {
    StayIfUnwinding(std::current_exception());
    throw;
  }
}

PackageObjects& Package() {
  static PackageObjects objects;
  return objects;
}

Context ContextFrom(nb::handle context) {
  if (!nb::isinstance(context, Package().context_class)) {
    throw nb::type_error(
        fmt::format("a device is an mxnet.Context, not {}", nb::repr(context).c_str()).c_str());
  }
  return Context::FromNumbers(nb::cast<int>(context.attr("device_typeid")),
                              nb::cast<int>(context.attr("device_id")));
}

nb::handle ContextObject(Context context) {
  static auto* const known = new std::map<std::pair<DeviceType, int>, nb::handle>;
  nb::handle& object = (*known)[{context.type, context.id}];
  if (!object) {
    const nb::handle type = Package().context_class;
    object = type(type.attr("devtype2str")[nb::int_(static_cast<int>(context.type))], context.id)
                 .release();
  }
  return object;
}

DType DTypeFrom(nb::handle dtype) {
  for (int flag = 0; flag < kNumDTypes; ++flag) {
    if (Package().dtypes[flag].is(dtype)) return static_cast<DType>(flag);
  }
  return DTypeFromFlag(nb::cast<int>(Package().dtype_flag(dtype)));
}

void RaiseCurrentException() noexcept {
  try {
    Translate(std::current_exception(), nullptr);
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const nb::builtin_exception& error) {
    SetError(PyExc_TypeError, error.what());
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    SetError(mxnet_error, error.what());
  }
}

std::shared_ptr<void> ReleasedUnderLock(void* resource, void (*release)(void*)) {
  return {resource, [release](void* dropped) {
            if (Py_IsInitialized() == 0) return;
            try {
              const std::scoped_lock lock(PendingReleases::Get().mutex);
              PendingReleases::Get().items.emplace_back(dropped, release);
            } catch (const std::bad_alloc&) {
              return;  // A deleter cannot fail, so the resource is lost.
            }
            // If Python's queue is full, a later release takes this one along.
            PyGILState_Check() != 0 ? PendingReleases::RunAll(nullptr)
                                    : Py_AddPendingCall(PendingReleases::RunAll, nullptr);
          }};
}

std::shared_ptr<void> Kept(nb::object object) {
  return ReleasedUnderLock(object.release().ptr(),
                           [](void* kept) { Py_DECREF(static_cast<PyObject*>(kept)); });
}

void CallPython(FunctionRef<void()> call) {
  WithLock([&] {
    try {
      call();
    } catch (nb::python_error& error) {
      if (error.matches(mxnet_error)) throw Error(nb::str(error.value()).c_str());
      if (error.matches(PyExc_Exception)) throw Error(error.what());
      error.restore();
      throw Interrupted();  // NOLINT(bugprone-std-exception-baseclass)
    }
  });
}

void BindInterpreter(nb::module_& m) {
  mxnet_error = PyErr_NewExceptionWithDoc("mxnet.base.MXNetError", "An error from Sennit's core.",
                                          PyExc_RuntimeError, nullptr);
  mxnet_index_error = PyErr_NewException(
      "mxnet.base.MXNetIndexError",
      nb::make_tuple(nb::handle(mxnet_error), nb::handle(PyExc_IndexError)).ptr(), nullptr);
  mxnet_value_error = PyErr_NewException(
      "mxnet._core.MXNetValueError",
      nb::make_tuple(nb::handle(mxnet_error), nb::handle(PyExc_ValueError)).ptr(), nullptr);
  m.attr("MXNetValueError") = nb::handle(mxnet_value_error);
  m.attr("MXNetError") = nb::handle(mxnet_error);
  m.attr("MXNetIndexError") = nb::handle(mxnet_index_error);
  nb::register_exception_translator(Translate);
  Engine::Get().SetWaitHook(WaitWithoutLock);

  m.def("set_basics", [](const nb::list& dtypes, nb::object dtype_flag, nb::object omitted) {
    for (int flag = 0; flag < kNumDTypes; ++flag)
      Package().dtypes[flag] = nb::object(dtypes[flag]).release();
    Package().dtype_flag = dtype_flag.release();
    Package().omitted = omitted.release();
    Package().numpy_scalar = nb::object(nb::module_::import_("numpy").attr("generic")).release();
  });
  m.def("set_context_class", [](nb::object type, nb::object current) {
    Package().context_class = type.release();
    Package().current_context = current.release();
  });
  m.def("set_array_class", [](nb::object type) { Package().array_class = type.release(); });
  m.def("set_numpy_classes", [](nb::object array, nb::object symbol) {
    Package().numpy_array_class = array.release();
    Package().numpy_symbol_class = symbol.release();
  });
  m.def("set_symbol_class", [](nb::object type) { Package().symbol_class = type.release(); });
}

}  // namespace sennit::python
