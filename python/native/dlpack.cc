// DLPack's capsules.
#include "array/dlpack.h"

#include "array_type.h"

namespace sennit::python {
namespace {

template <class Managed>
constexpr bool kIsVersioned = std::is_same_v<Managed, DLManagedTensorVersioned>;
template <class Managed>
constexpr const char* kFreshName = kIsVersioned<Managed> ? "dltensor_versioned" : "dltensor";
template <class Managed>
constexpr const char* kUsedName =
    kIsVersioned<Managed> ? "used_dltensor_versioned" : "used_dltensor";

// Null unless the capsule holds a Managed that nobody has taken.
template <class Managed>
Managed* Untaken(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, kFreshName<Managed>) == 0) return nullptr;
  return static_cast<Managed*>(PyCapsule_GetPointer(capsule, kFreshName<Managed>));
}

template <class Managed>
void Delete(void* pointer) {
  auto* managed = static_cast<Managed*>(pointer);
  if (managed != nullptr && managed->deleter != nullptr) managed->deleter(managed);
}

template <class Managed>
nb::object Export(const NDArray& array) {
  return nb::steal(
      PyCapsule_New(ToDLPack<Managed>(array), kFreshName<Managed>,
                    [](PyObject* capsule) { Delete<Managed>(Untaken<Managed>(capsule)); }));
}

template <class Managed>
nb::object Import(nb::handle capsule, Managed* managed) {
  bool is_read_only = false;
  if constexpr (kIsVersioned<Managed>) {
    Require(managed->version.major == DLPACK_MAJOR_VERSION, "DLPack version {} is not supported",
            managed->version.major);
    is_read_only = (managed->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0;
  }
  NDArray array = FromDLPack(managed->dl_tensor, [&] {
    PyCapsule_SetName(capsule.ptr(), kUsedName<Managed>);
    return ReleasedUnderLock(managed, Delete<Managed>);
  });
  if (array.shape().empty()) array = array.View({1});
  // Every NDArray can be written, so memory that must not be is copied.
  return Wrap({is_read_only ? array.Copy(array.context()) : array});
}

}  // namespace

void BindDLPack(nb::module_& m) {
  m.def("to_dlpack", [](nb::handle object, bool for_write, bool versioned) {
    const NDArray array = RequireTensor(object, "the argument").array;
    for_write ? array.WaitToWrite() : array.WaitToRead();
    return versioned ? Export<DLManagedTensorVersioned>(array) : Export<DLManagedTensor>(array);
  });
  m.def("from_dlpack", [](nb::handle capsule) {
    if (auto* managed = Untaken<DLManagedTensorVersioned>(capsule.ptr()))
      return Import(capsule, managed);
    if (auto* managed = Untaken<DLManagedTensor>(capsule.ptr())) return Import(capsule, managed);
    throw nb::value_error("this is no DLPack capsule, or one that has been used already");
  });
}

}  // namespace sennit::python
