// Describes the primitives of a node to mx.onnx, and gives it the arithmetic of symbolic sizes.
#include <nanobind/operators.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "array_type.h"
#include "compile/rewrite.h"
#include "prim/check.h"
#include "prim/composite.h"
#include "prim/convolution.h"
#include "prim/extend.h"
#include "prim/greedy.h"
#include "prim/indexing_primitives.h"
#include "prim/interpolate.h"
#include "prim/local_response.h"
#include "prim/map.h"
#include "prim/matmul.h"
#include "prim/movement_primitives.h"
#include "prim/pixels.h"
#include "prim/pooling.h"
#include "prim/random.h"
#include "prim/reduce_primitives.h"
#include "prim/resizing.h"
#include "prim/scan.h"
#include "prim/softmax_primitives.h"
#include "prim/sort.h"
#include "prim/standardize_primitives.h"
#include "symbol/symbol.h"

namespace sennit::python {
namespace {

using namespace nb::literals;  // NOLINT(google-build-using-namespace)

// A size that is a number is an int in Python.
nb::object ToPython(const Dim& size) {
  return size.is_constant() ? nb::object(nb::int_(size.value())) : nb::cast(size);
}
nb::object ToPython(int64_t number) { return nb::int_(number); }
nb::object ToPython(const Range& range) {
  return nb::make_tuple(ToPython(range.start), ToPython(range.count), range.step);
}

template <class T, size_t N>
nb::tuple ToPython(const SmallVector<T, N>& items) {
  nb::list list;
  for (const T& item : items) list.append(ToPython(item));
  return nb::tuple(list);
}

nb::tuple ToPython(const Window& w) {
  return nb::make_tuple(ToPython(w.kernel), ToPython(w.stride), ToPython(w.dilation),
                        ToPython(w.padding));
}

std::string NameOfFunction(fn::Id function) {
  std::string name;
  fn::Visit(function, [&](auto f) { name = f.kName; });
  return name;
}

// The kind of a primitive, then those of its settings that its types do not show.
nb::tuple Form(const Map& map) {
  using Kind = Map::Instruction::Kind;
  const Map::Instruction& only = map.program().back();  // No pass has merged maps yet.
  switch (only.kind) {
    case Kind::kLoad: return nb::make_tuple("broadcast");
    case Kind::kConstant: return nb::make_tuple("full", only.constant);
    case Kind::kSize: return nb::make_tuple("size", ToPython(only.size));
    case Kind::kCast: return nb::make_tuple("cast");
    case Kind::kCall: return nb::make_tuple("call", NameOfFunction(only.function));
    case Kind::kArgument: break;
  }
  return {};
}

// Empty for a primitive that has no description.
nb::tuple Form(const Graph::Node& node) {
  const auto form = [](const auto&... parts) { return nb::make_tuple(parts...); };
  if (const auto* p = node.As<Map>()) return Form(*p);
  if (node.As<Reshaping>() != nullptr) return form("reshape");
  if (const auto* p = node.As<Transposition>()) return form("transpose", ToPython(p->order()));
  if (const auto* p = node.As<Slicing>()) return form("slice", ToPython(p->ranges()));
  if (const auto* p = node.As<SliceReplacement>()) return form("replace", ToPython(p->ranges()));
  if (const auto* p = node.As<Concatenation>()) return form("concatenate", p->axis());
  if (const auto* p = node.As<Splitting>()) return form("split", p->axis());
  if (const auto* p = node.As<Flip>()) return form("flip", p->axis());
  if (const auto* p = node.As<Extension>(); p != nullptr && !p->folds()) {
    constexpr const char* kBorders[] = {"constant", "edge", "symmetric", "wrap", "reflect"};
    const Margins& m = p->margins();
    return form("extend", ToPython(m.before), ToPython(m.after),
                kBorders[static_cast<size_t>(m.border)], m.constant);
  }
  if (const auto* p = node.As<MatrixProduct>())
    return form("matmul", p->transposed().a, p->transposed().b);
  if (const auto* p = node.As<Convolution>()) {
    constexpr const char* kRoles[] = {"convolve", "deconvolve", "convolve for weights"};
    return form(kRoles[static_cast<size_t>(p->role())], ToPython(p->window()), p->groups());
  }
  if (const auto* p = node.As<Pooling>(); p != nullptr && node.inputs.size() == 1) {
    constexpr const char* kModes[] = {"sum_pool", "spread", "max_pool"};
    return form(kModes[static_cast<size_t>(p->mode())], ToPython(p->window()), p->divisor());
  }
  if (const auto* p = node.As<Resizing>(); p != nullptr && !p->is_transposed()) {
    constexpr const char* kMethods[] = {"nearest", "linear", "cubic", "area", "lanczos"};
    return form("resize", kMethods[static_cast<size_t>(p->method())]);
  }
  if (const auto* p = node.As<Reduction>()) return form("reduce", NameOfFunction(p->function()));
  if (const auto* p = node.As<ExtremeSearch>()) return form("search", p->axis(), p->greatest());
  if (const auto* p = node.As<RunningSum>()) return form("running_sum", p->reversed());
  if (const auto* p = node.As<Softmax>()) {
    constexpr const char* kKinds[] = {"softmax", "softmin", "log_softmax"};
    return form(kKinds[static_cast<size_t>(p->kind())], p->axis());
  }
  if (const auto* p = node.As<RowStandardization>()) return form("standardize_rows", p->eps());
  if (node.As<MeanAndVariance>() != nullptr) return form("moments");
  if (node.As<CenteredSums>() != nullptr) return form("centered_sums");
  if (const auto* p = node.As<UsualResponse>()) {
    const LocalResponse& r = p->response();
    return form("local_response", r.size, r.factor, r.offset, r.exponent);
  }
  if (const auto* p = node.As<Counting>()) return form("count", p->start(), p->step());
  if (const auto* p = node.As<Flattening>()) return form("flat_positions", ToPython(p->sizes()));
  if (node.As<Gathering>() != nullptr) return form("gather");
  if (node.As<Overwriting>() != nullptr) return form("scatter");
  if (node.As<Scattering>() != nullptr) return form("scatter_add");
  if (const auto* p = node.As<TableInterpolation>();
      p != nullptr && p->computed() == interpolation::kResult) {
    return form("interpolate");
  }
  if (const auto* p = node.As<Sorting>()) return form("sort", p->ascending());
  if (node.As<SortedSearch>() != nullptr) return form("count_up_to");
  if (const auto* p = node.As<Suppression>())
    return form("suppress", p->limit().threshold, p->limit().is_inclusive);
  if (const auto* p = node.As<RandomDraw>())
    return form("draw", p->distribution() == RandomDraw::Distribution::kNormal);
  if (node.As<FaultCheck>() != nullptr) return form("check");
  return {};
}

// Leaves only primitives that have a description, or no simpler form.
Graph Simplified(const Graph& graph) {
  bool changed = false;
  Graph result = RewriteWidely(graph, [&](Builder& b, const Graph::Node& node, Values copies) {
    std::vector<Value> simpler;
    if (Form(node).size() > 0) return simpler;
    const std::vector<Value> inputs = InputsOf(node, copies);
    if (const auto* composite = node.As<Composite>()) {
      simpler = composite->Composed(inputs);
    } else if (const Value value = node.primitive->Decompose(b, inputs)) {
      simpler = {value};
    }
    changed |= !simpler.empty();
    return simpler;
  });
  return changed ? Simplified(result) : std::move(result);
}

// The node in inference, on (dtype, sizes) for each input. `shape` completes a source's setting.
Graph LowerNode(const Symbol& symbol, const nb::list& types, nb::handle shape) {
  const Symbol::Node* node = symbol.SoleNode();
  Require(node != nullptr && !node->is_variable(), "only one operator can be lowered");
  OpBuilder b;
  if (!shape.is_none()) b.inferred_shape = ShapeFrom(shape);
  std::vector<Value> inputs;
  for (const nb::handle type : types) {
    Dims sizes;
    for (const nb::handle size : nb::object(type[1])) sizes.push_back(nb::cast<Dim>(size));
    inputs.push_back(b.Input({DTypeFrom(type[0]), sizes}));
  }
  return b.Finish(node->operation->Lower(b, inputs));
}

nb::list TypesOf(const Graph& graph, std::span<const ValueId> values) {
  nb::list types;
  for (const ValueId value : values) {
    const Type& type = graph.types[value];
    types.append(nb::make_tuple(std::string(NameOf(type.dtype)), ToPython(type.shape)));
  }
  return types;
}

// The steps, and the numbers of the results. Values are numbered as they appear, inputs first.
nb::tuple Describe(const Graph& graph) {
  Require(graph.updates.empty(), "it writes to its inputs");
  nb::list steps;
  for (const Graph::Node& node : graph.nodes) {
    const nb::tuple form = Form(node);
    steps.append(nb::make_tuple(form.size() > 0 ? form : nb::make_tuple(node.primitive->Describe()),
                                ToPython(node.inputs), TypesOf(graph, node.outputs)));
  }
  return nb::make_tuple(steps, graph.outputs);
}

}  // namespace

void BindPrimitives(nb::module_& m) {
  using Pair = nb::object (*)(const Dim&, const Dim&);
  constexpr Pair kAdd = [](const Dim& a, const Dim& b) { return ToPython(a + b); };
  constexpr Pair kMultiply = [](const Dim& a, const Dim& b) { return ToPython(a * b); };
  constexpr Pair kSubtract = [](const Dim& a, const Dim& b) { return ToPython(a - b); };
  constexpr Pair kSubtractFrom = [](const Dim& a, const Dim& b) { return ToPython(b - a); };
  constexpr Pair kDivide = [](const Dim& a, const Dim& b) { return ToPython(a / b); };
  constexpr Pair kDivideInto = [](const Dim& a, const Dim& b) { return ToPython(b / a); };
  constexpr Pair kMin = [](const Dim& a, const Dim& b) { return ToPython(Min(a, b)); };
  constexpr Pair kMax = [](const Dim& a, const Dim& b) { return ToPython(Max(a, b)); };
  nb::class_<Dim>(m, "Dim")
      .def(nb::init_implicit<int64_t>())
      .def_static("named", Dim::Named)
      .def_static("min", kMin)
      .def_static("max", kMax)
      .def("__add__", kAdd, nb::is_operator())
      .def("__radd__", kAdd, nb::is_operator())
      .def("__mul__", kMultiply, nb::is_operator())
      .def("__rmul__", kMultiply, nb::is_operator())
      .def("__sub__", kSubtract, nb::is_operator())
      .def("__rsub__", kSubtractFrom, nb::is_operator())
      .def("__floordiv__", kDivide, nb::is_operator())
      .def("__rfloordiv__", kDivideInto, nb::is_operator())
      .def(nb::self == nb::self)  // NOLINT(misc-redundant-expression)
      .def("__hash__", [](const Dim& size) { return std::hash<std::string>()(format_as(size)); })
      .def("__repr__", [](const Dim& size) { return format_as(size); });

  m.def(
      "output_types",
      [](const Symbol& node, const nb::list& types) {
        const Graph graph = LowerNode(node, types, nb::none());
        return TypesOf(graph, graph.outputs);
      },
      "node"_a, "types"_a);
  m.def(
      "primitives_of",
      [](const Symbol& node, const nb::list& types, nb::handle shape) {
        return Describe(Simplified(LowerNode(node, types, shape)));
      },
      "node"_a, "types"_a, "shape"_a = nb::none());
}

}  // namespace sennit::python
