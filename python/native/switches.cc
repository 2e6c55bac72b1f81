// Each thread's switches, and the `with` blocks that set them.
#include <nanobind/stl/optional.h>

#include <array>
#include <optional>
#include <vector>

#include "base/numpy_shapes.h"
#include "interpreter.h"
#include "runtime/tape.h"

namespace sennit::python {
namespace {

thread_local bool uses_numpy_arrays = false;

// Ctrl-C can strike between any two lines of Python, and so would skip a part of an __enter__ or
// __exit__ that was written there.
class SwitchScope {
 public:
  using Setting = std::optional<bool>;  // Nothing leaves the switch as it is.

  SwitchScope(Setting recording, Setting training, Setting numpy_shapes, Setting numpy_arrays)
      : inner_{recording, training, numpy_shapes, numpy_arrays} {}

  SwitchScope& Enter() {
    Swap(outer_.emplace_back(inner_));
    return *this;
  }

  void Exit(const nb::args& /*exception*/) {
    Require(!outer_.empty(), "the scope has not been entered");
    Swap(outer_.back());
    outer_.pop_back();
  }

 private:
  using Settings = std::array<Setting, 4>;

  static void Swap(Settings& settings) {
    const std::array switches{&CurrentModes().recording, &CurrentModes().training,
                              &UsesNumpyShapes(), &uses_numpy_arrays};
    for (size_t i = 0; i < switches.size(); ++i) {
      if (Setting& setting = settings[i]) std::swap(*setting, *switches[i]);
    }
  }

  Settings inner_;
  std::vector<Settings> outer_;
};

}  // namespace

void BindSwitches(nb::module_& m) {
  using Setting = SwitchScope::Setting;
  nb::class_<SwitchScope>(m, "SwitchScope")
      .def(nb::init<Setting, Setting, Setting, Setting>(), nb::arg("recording") = nb::none(),
           nb::arg("training") = nb::none(), nb::arg("np_shape") = nb::none(),
           nb::arg("np_array") = nb::none())
      .def("__enter__", &SwitchScope::Enter, nb::rv_policy::reference)
      .def("__exit__", &SwitchScope::Exit);
  m.def("is_recording", [] { return CurrentModes().recording; });
  m.def("is_training", [] { return CurrentModes().training; });
  m.def("is_np_shape", [] { return UsesNumpyShapes(); });
  m.def("is_np_array", [] { return uses_numpy_arrays; });
  m.def("set_recording", [](bool on) { return std::exchange(CurrentModes().recording, on); });
  m.def("set_training", [](bool on) { return std::exchange(CurrentModes().training, on); });
  m.def("set_np_shape", [](bool on) { return std::exchange(UsesNumpyShapes(), on); });
  m.def("set_np_array", [](bool on) { return std::exchange(uses_numpy_arrays, on); });
}

}  // namespace sennit::python
