// The profiler's part of the module.
#include <nanobind/stl/string.h>

#include "bytes.h"
#include "runtime/profiler_settings.h"

namespace sennit::python {

void BindProfiler(nb::module_& m) {
  profiler::ReadEnvironment();
  m.def("configure_profiler", [](const nb::dict& given) {
    profiler::Configure(profiler::ConfigFrom(SettingsIn(given)));
  });
  m.def("run_profiler", profiler::SetRunning);
  m.def("pause_profiler", profiler::SetPaused);
  m.def("dump_profile", profiler::Dump);
  m.def("summarize_profile", [](bool as_json, int column, bool ascending, bool reset) {
    const std::string text = profiler::Summarize(
        as_json, {static_cast<profiler::Summary::Column>(column), ascending}, reset);
    return BytesObject(text);
  });
  m.def("profiler_clock",
        [] { return int64_t{profiler::Clock::now().time_since_epoch().count()}; });
  m.def("record_span", [](std::string category, std::string name, int64_t start) {
    profiler::RecordSpan(std::move(category), std::move(name),
                         profiler::Clock::time_point(profiler::Clock::duration(start)));
  });
  m.def("call_as_custom_operator",
        [](std::string name, const nb::callable& method, const nb::kwargs& arguments) {
          const profiler::CustomOperatorScope scope(std::move(name));
          method(**arguments);
        });
  m.def("record_counter", profiler::RecordCounter);
  m.def("record_marker", profiler::RecordMarker);
}

}  // namespace sennit::python
