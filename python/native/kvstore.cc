// The store.
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "array_type.h"
#include "bytes.h"
#include "kvstore/store.h"

namespace sennit::python {
namespace {

using kvstore::Key;
using kvstore::Store;
using GivenItems = std::vector<std::pair<Key, nb::object>>;

std::vector<kvstore::Item> ItemsFrom(const GivenItems& given) {
  std::vector<kvstore::Item> items;
  for (const auto& [key, arrays] : given) {
    items.push_back({key, {}});
    for (const Tensor* tensor : TensorsIn(arrays, "the value of a key"))
      items.back().arrays.push_back(tensor->array);
  }
  return items;
}

// Its exceptions pass through the store as they are.
kvstore::Updater UpdaterFrom(nb::handle callable) {
  if (callable.is_none()) return {};
  return [callable](const Key& key, const NDArray& sum, const NDArray& value) {
    callable(key, Wrap({sum}), Wrap({value}));
  };
}

// For the server's thread, which is none of Python's. It goes on after the store is dropped.
kvstore::Service ServiceFrom(const nb::object& updater, const nb::object& reporter) {
  kvstore::Service service;
  if (updater.is_none()) return service;
  service.updater = [kept = Kept(updater)](const Key& key, const NDArray& sum,
                                           const NDArray& value) {
    CallPython([&] { UpdaterFrom(static_cast<PyObject*>(kept.get()))(key, sum, value); });
  };
  service.reporter = [kept = Kept(reporter)](const std::vector<Key>& keys) {
    std::string report;
    CallPython([&] {
      const auto bytes = nb::cast<nb::bytes>(nb::handle(static_cast<PyObject*>(kept.get()))(keys));
      report.assign(bytes.c_str(), bytes.size());
    });
    return report;
  };
  return service;
}

}  // namespace

void BindKVStore(nb::module_& m) {
  nb::class_<Store>(m, "Store")
      .def(nb::init<std::string>())
      .def_static("types", [] { return std::vector(Store::Types().begin(), Store::Types().end()); })
      .def_prop_ro("type", &Store::type)
      .def_prop_ro("rank", &Store::rank)
      .def_prop_ro("num_workers", &Store::num_workers)
      .def("barrier", &Store::Barrier)
      .def(
          "serve",
          [](Store& self, const nb::object& updater, const nb::object& reporter) {
            self.Serve(ServiceFrom(updater, reporter));
          },
          nb::arg().none(), nb::arg())
      .def("reports",
           [](Store& self) {
             nb::list reports;
             for (const std::string& each : self.Reports()) reports.append(BytesObject(each));
             return reports;
           })
      .def("adopt",
           [](Store& self, const Key& key, nb::handle value) {
             self.Adopt(key, RequireTensor(value, "a value").array);
           })
      .def("lend", [](Store& self, const Key& key,
                      nb::handle value) { self.Lend(key, RequireTensor(value, "a value").array); })
      .def("init", [](Store& self, const GivenItems& values) { self.Init(ItemsFrom(values)); })
      .def("set", [](Store& self, const Key& key,
                     nb::handle value) { self.Set(key, RequireTensor(value, "a value").array); })
      .def(
          "pushpull",
          [](Store& self, const GivenItems& parts, const GivenItems& targets, nb::handle updater,
             int priority, bool has_same_keys, std::string settings) {
            self.PushPull(ItemsFrom(parts), ItemsFrom(targets), UpdaterFrom(updater), priority,
                          {has_same_keys, std::move(settings)});
          },
          nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg() = false, nb::arg() = "")
      .def("pull_rows",
           [](Store& self, const GivenItems& targets, const GivenItems& rows, int priority) {
             self.PullRows(ItemsFrom(targets), ItemsFrom(rows), priority);
           })
      .def("set_compression", [](Store& self, const std::map<std::string, std::string>& settings) {
        self.SetCompression({settings.begin(), settings.end()});
      });
}

}  // namespace sennit::python
