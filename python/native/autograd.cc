// The tape.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>

#include "array_type.h"
#include "runtime/backward.h"
#include "runtime/binding.h"
#include "runtime/history.h"
#include "runtime/invoke.h"

namespace sennit::python {
namespace {

using namespace nb::literals;  // NOLINT(google-build-using-namespace)

// A step whose gradient a Python function computes.
class FunctionNode final : public TapeNode {
 public:
  FunctionNode(std::vector<TapeEntry> inputs, std::span<const Tensor> outputs, nb::object pull,
               bool is_loss)
      : TapeNode(std::move(inputs), outputs.size()), pull_(Kept(std::move(pull))) {
    if (!is_loss) return;
    for (const Tensor& output : outputs)
      losses_.emplace_back(output.array.shape(), output.array.dtype(), output.array.context());
  }

  bool ReadsCotangent(size_t /*output*/) const override { return losses_.empty(); }

  Tensor DefaultCotangent(size_t output) const override {
    if (losses_.empty()) return {};
    const auto& [shape, dtype, context] = losses_[output];
    return Filled(shape, dtype, context, 0);
  }

  std::vector<Tensor> Pull(std::span<Tensor> cotangents,
                           std::span<const NDArray> /*targets*/) override {
    std::vector<Tensor> gradients;
    WithLock([&] { gradients = CallPull(cotangents); });  // The pass may have begun in the C API.
    return gradients;
  }

  void Release() override {
    TapeNode::Release();
    pull_.reset();
  }

 private:
  std::vector<Tensor> CallPull(std::span<Tensor> cotangents) const {
    nb::list arguments;
    // Copies, since the function may change them and other nodes may have the same arrays.
    for (const Tensor& cotangent : cotangents) {
      arguments.append(cotangent.array ? Wrap(CopyOf(cotangent, cotangent.array.context()))
                                       : nb::none());
    }
    const nb::object pull = nb::borrow(static_cast<PyObject*>(pull_.get()));
    return Collected(nb::list(pull(arguments)), "a gradient", true);
  }

  std::shared_ptr<void> pull_;
  std::vector<std::tuple<Shape, DType, Context>> losses_;  // Its outputs, if it is a loss.
};

// Returns new objects for the outputs. `pull` maps a list of their gradients to one for the inputs.
nb::list RecordFunction(const nb::list& inputs, const nb::list& outputs, nb::object pull,
                        bool is_loss) {
  std::vector<TapeEntry> entries;
  for (const Tensor& input : Collected(inputs, "each input"))
    entries.push_back(input.entry.IfLive());
  const std::vector<Tensor> results = Collected(outputs, "each output");
  std::shared_ptr<TapeNode> node;
  if (std::ranges::any_of(entries, &TapeEntry::is_live))
    node = std::make_shared<FunctionNode>(std::move(entries), results, std::move(pull), is_loss);
  nb::list recorded;
  for (const Tensor& output : results) {
    const size_t index = recorded.size();
    recorded.append(Wrap({output.array, {node, index}, {}, true}, FlavorOf(outputs[index])));
  }
  return recorded;
}

}  // namespace

void BindAutograd(nb::module_& m) {
  m.def("record_function", RecordFunction);
  m.def("wants_gradient",
        [](nb::handle array) { return RequireTensor(array, "an input").entry.is_live(); });
  m.def("history_of", [](nb::handle array) { return HistoryOf(RequireTensor(array, "x")); });
  m.def(
      "attach_gradient",
      [](nb::handle array, nb::handle gradient, std::string_view request) {
        AttachGradient(RequireTensor(array, "a variable"),
                       TensorOrNull(gradient, "a gradient").array, GradReqNamed(request));
      },
      "array"_a, "gradient"_a.none(), "request"_a);
  m.def("backward", [](const nb::list& heads, const nb::list& head_gradients, bool retain_graph) {
    Backward(Collected(heads, "a head"), Collected(head_gradients, "a head gradient", true),
             {retain_graph});
  });
  m.def("gradients", [](const nb::list& heads, const nb::list& head_gradients,
                        const nb::list& variables, bool retain_graph, bool create_graph) {
    nb::list result;
    for (Tensor& gradient :
         Gradients(Collected(heads, "a head"), Collected(head_gradients, "a head gradient", true),
                   Collected(variables, "a variable"), {retain_graph, create_graph})) {
      result.append(Wrap(std::move(gradient), FlavorOf(variables[result.size()])));
    }
    return result;
  });
}

}  // namespace sennit::python
