// Making, copying, viewing and storing arrays.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "array/write_watch.h"
#include "array_type.h"
#include "bytes.h"
#include "io/params.h"
#include "runtime/driving.h"
#include "runtime/reshaping.h"

namespace sennit::python {
namespace {

// A copy of the handle, which stays valid if the object is rebound while the lock is released.
NDArray ArrayIn(nb::handle object) { return RequireTensor(object, "the argument").array; }

nb::object ListOrDict(NamedArrays contents) {
  nb::list list;
  nb::dict dict;
  for (size_t i = 0; i < contents.arrays.size(); ++i) {
    const nb::object array = Wrap({std::move(contents.arrays[i])});
    if (contents.names.empty()) {
      list.append(array);
      continue;
    }
    const std::string& name = contents.names[i];
    const nb::object key = nb::steal(PyUnicode_DecodeUTF8(name.data(), std::ssize(name), nullptr));
    if (!key) {
      PyErr_Clear();
      Fail("the name of array {}, '{}', is not UTF-8", i, Excerpt(name));
    }
    dict[key] = array;
  }
  return contents.names.empty() ? nb::object(list) : nb::object(dict);
}

}  // namespace

void BindArrays(nb::module_& m) {
  m.def("empty", [](nb::handle shape, nb::handle dtype, nb::handle context) {
    return Wrap({NDArray(ShapeFrom(shape), DTypeFrom(dtype), ContextFrom(context))});
  });
  m.def("zeros", [](nb::handle shape, nb::handle dtype, nb::handle context) {
    return Wrap(Filled(ShapeFrom(shape), DTypeFrom(dtype), ContextFrom(context), 0));
  });
  m.def("share", [](nb::handle target, nb::handle source) {
    Rebind(target, RequireTensor(source, "the handle"));
  });
  m.def("adopt", [](nb::handle target, uintptr_t handle) {
    Adopt(target, reinterpret_cast<void*>(handle));
  });
  m.def("detach", [](nb::handle array) { return Wrap({ArrayIn(array)}, FlavorOf(array)); });
  m.def("with_flavor", [](nb::handle array, bool is_numpy) {
    return Wrap(RequireTensor(array, "the array"), is_numpy ? Flavor::kNumpy : Flavor::kClassic);
  });
  m.def(
      "holds_floats",
      [](nb::handle object) {
        const Tensor* tensor = TensorIn(object);
        return tensor != nullptr && IsFloat(tensor->array.dtype());
      },
      nb::arg().none());
  m.def("wait_to_read", [](nb::handle array) { ArrayIn(array).WaitToRead(); });

  nb::class_<WriteWatch>(m, "WriteWatch")
      .def("__init__",
           [](WriteWatch* self, const nb::list& arrays) {
             std::vector<NDArray> watched;
             for (const Tensor* tensor : TensorsIn(arrays, "each item to watch"))
               watched.push_back(tensor->array);
             new (self) WriteWatch(watched);
           })
      .def("has_seen_write", [](const WriteWatch& self, nb::handle array) {
        return self.HasSeenWrite(ArrayIn(array));
      });

  m.def("copy_from_host", [](nb::handle array, nb::handle source) {
    RequireWritable(RequireTensor(array, "the target"));
    ArrayIn(array).CopyFromHost(BorrowedBytes(source, PyBUF_SIMPLE).bytes());
  });
  m.def("copy_to_host", [](nb::handle array, nb::handle target) {
    ArrayIn(array).CopyToHost(BorrowedBytes(target, PyBUF_WRITABLE).bytes());
  });
  m.def("copy_into", [](nb::handle source, nb::handle target) {
    CopyInto(RequireTensor(source, "the source"), RequireTensor(target, "the target"));
  });
  m.def("copy_to_device", [](nb::handle source, nb::handle context) {
    return Wrap(CopyOf(RequireTensor(source, "the source"), ContextFrom(context)),
                FlavorOf(source));
  });

  m.def("view", [](nb::handle array, nb::handle shape, int64_t first) {
    return Wrap(ViewOf(RequireTensor(array, "the array"), ShapeFrom(shape), first),
                FlavorOf(array));
  });
  m.def("row_views", [](nb::handle array) {
    nb::list rows;
    for (Tensor& row : Unstack(RequireTensor(array, "the array")))
      rows.append(Wrap(std::move(row), FlavorOf(array)));
    return rows;
  });
  m.def("reshaped_view", [](nb::handle array, nb::handle codes, bool reverse) {
    return Wrap(ReshapedView(RequireTensor(array, "the array"), ShapeFrom(codes), reverse),
                FlavorOf(array));
  });

  m.def("load_arrays", [](const nb::bytes& path) {
    NamedArrays contents = LoadArrays(PathIn(path));
    return About(PathIn(path), [&] { return ListOrDict(std::move(contents)); });
  });
  m.def("parse_arrays", [](nb::handle bytes) {
    return ListOrDict(ParseArrays(BorrowedBytes(bytes, PyBUF_SIMPLE).text()));
  });
  m.def("save_arrays",
        [](const nb::bytes& path, const nb::list& arrays, const std::vector<nb::bytes>& names) {
          NamedArrays contents;
          for (const Tensor* tensor : TensorsIn(arrays, "each item to save"))
            contents.arrays.push_back(tensor->array);
          for (const nb::bytes& name : names)
            contents.names.emplace_back(name.c_str(), name.size());
          SaveArrays(PathIn(path), contents);
        });
  m.def("array_to_bytes", [](nb::handle array) {
    const std::string bytes = ArrayToBytes(ArrayIn(array));
    return nb::bytearray(bytes.data(), bytes.size());
  });
  m.def("array_from_bytes", [](nb::handle target, nb::handle bytes) {
    Rebind(target, {ArrayFromBytes(BorrowedBytes(bytes, PyBUF_SIMPLE).text())});
  });
}

}  // namespace sennit::python
