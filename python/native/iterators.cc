// The native data iterators. Python's lock keeps calls to one from overlapping.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "array_type.h"
#include "bytes.h"
#include "data/catalog.h"

namespace sennit::python {

void BindIterators(nb::module_& m) {
  nb::class_<DataIterator>(m, "DataIterator")
      .def("next",
           [](DataIterator& self) -> nb::object {
             const auto batch = self.Next(WaitWithoutLock);
             if (!batch) return nb::none();
             return nb::make_tuple(Wrap({batch->data}), Wrap({batch->label}), batch->ids,
                                   batch->pad);
           })
      .def("reset", &DataIterator::Reset)
      .def("name", [](const DataIterator& self) { return self.dataset().name; });

  m.def("make_iterator", [](const std::string& name, const nb::dict& given) {
    const Attributes settings = SettingsIn(given);
    std::optional<NewIterator> made;
    WithoutLock([&] { made.emplace(MakeIterator(name, settings)); });
    nb::list unused;
    for (const auto& setting : made->unused) unused.append(setting.first);
    return nb::make_tuple(std::move(made->iterator), unused);
  });

  m.def("describe_iterator", [](const std::string& name) {
    const IteratorKind& kind = IteratorKindNamed(name);
    Schema schema;
    const auto fields = kind.declare(schema);
    nb::list settings;
    for (const Attribute& each : schema.attributes())
      settings.append(
          nb::make_tuple(each.name(), each.TypeName(), each.default_text(), each.doc()));
    return nb::make_tuple(kind.doc, settings);
  });
}

}  // namespace sennit::python
