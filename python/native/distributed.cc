// The job and its collectives.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "array_type.h"
#include "bytes.h"
#include "distributed/collectives.h"
#include "distributed/job.h"
#include "engine/priority.h"

namespace sennit::python {
namespace {

using distributed::Call;
using distributed::Job;
using distributed::Reduction;

// Copies of the handles, which stay valid if an object is rebound while a call waits.
NDArray ArrayIn(nb::handle tensor) { return RequireTensor(tensor, "a tensor").array; }

NDArray TargetIn(nb::handle tensor) {
  RequireWritable(RequireTensor(tensor, "a tensor"));
  return ArrayIn(tensor);
}

}  // namespace

void BindDistributed(nb::module_& m) {
  m.def(
      "join_job",
      [](std::string library_folder, std::optional<uintptr_t> communicator) {
        const Job& job = Job::Join({std::move(library_folder), communicator});
        return std::pair(job.rank(), job.size());
      },
      nb::arg(), nb::arg().none());
  m.def("leave_job", Job::Leave);
  m.def("advice_on_roles", Job::AdviceOnRoles);

  nb::class_<Call>(m, "Call").def(
      "__init__",
      [](Call* self, std::string name, distributed::Group group, std::vector<std::string> labels) {
        new (self) Call{std::move(name), std::move(group), "", std::move(labels)};
      });
  nb::class_<Reduction>(m, "Reduction")
      .def("__init__", [](Reduction* self, int kind, double prescale, double postscale) {
        Require(kind >= 0 && kind <= static_cast<int>(Reduction::Kind::kProduct),
                "there is no reduction number {}", kind);
        new (self) Reduction{static_cast<Reduction::Kind>(kind), prescale, postscale};
      });

  m.def("all_reduce", [](const Call& call, const nb::list& sources, const nb::list& targets,
                         const Reduction& reduction, int priority) {
    std::vector<NDArray> from, to;
    for (const nb::handle source : sources) from.push_back(ArrayIn(source));
    for (const nb::handle target : targets) to.push_back(TargetIn(target));
    const PriorityScope urgency(priority);
    distributed::AllReduce(call, from, to, reduction);
  });
  m.def("broadcast",
        [](const Call& call, nb::handle source, nb::handle target, int root, int priority) {
          const PriorityScope urgency(priority);
          distributed::Broadcast(call, ArrayIn(source), TargetIn(target), root);
        });
  m.def("reduce_scatter",
        [](const Call& call, nb::handle source, const Reduction& reduction, int priority) {
          const PriorityScope urgency(priority);
          return Wrap({ReduceScatter(call, ArrayIn(source), reduction)}, FlavorOf(source));
        });
  m.def("stack_ranks", [](const Call& call, nb::handle source, int priority) {
    const PriorityScope urgency(priority);
    return Wrap({Stack(call, ArrayIn(source))});
  });
  m.def("all_gather", [](const Call& call, nb::handle source, int priority) {
    const PriorityScope urgency(priority);
    return Wrap({AllGather(call, ArrayIn(source))}, FlavorOf(source));
  });
  m.def("all_to_all",
        [](const Call& call, nb::handle source, std::vector<int64_t> splits, int priority) {
          const PriorityScope urgency(priority);
          const auto [result, counts] = AllToAll(call, ArrayIn(source), std::move(splits));
          return std::pair(Wrap({result}, FlavorOf(source)), counts);
        });
  m.def("share_bytes", [](const Call& call, const nb::bytes& bytes) {
    nb::list all;
    for (const std::string& each : Share(call, {bytes.c_str(), bytes.size()}))
      all.append(BytesObject(each));
    return all;
  });
}

}  // namespace sennit::python
