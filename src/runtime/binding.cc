#include "runtime/binding.h"

#include "runtime/arithmetic.h"
#include "runtime/storage_inference.h"
#include "symbol/inference.h"

namespace sennit {
namespace {

void RequireDistinctNames(const NumberedSymbol& symbol) {
  std::set<std::string_view> names;
  for (const NumberedSymbol::Input& input : symbol.inputs()) {
    Require(names.insert(input.node->name).second,
            "different variables share the name '{}'; use one variable, or two names",
            input.node->name);
  }
}

std::vector<Shape> InputShapes(const NumberedSymbol& symbol, const ByName<PartialShape>& given) {
  const std::vector<PartialShape> inferred = InferShapes(symbol, InInputOrder(symbol, given));
  std::vector<Shape> shapes;
  std::vector<std::string_view> unknown;
  for (const NumberedSymbol::Input& input : symbol.inputs()) {
    const std::optional<Shape> shape = inferred[input.value].Complete();
    shape ? shapes.push_back(*shape) : unknown.push_back(input.node->name);
  }
  if (!unknown.empty())
    Fail("cannot infer the shapes of '{}' from those given", fmt::join(unknown, "', '"));
  return shapes;
}

Storage StorageOf(const Symbol::Node& variable, const ByName<Storage>& overrides) {
  if (const auto found = overrides.find(variable.name); found != overrides.end())
    return found->second;
  const std::optional<std::string> declared = variable.Attribute("__storage_type__");
  return declared == "1" ? Storage::kRowSparse : declared == "2" ? Storage::kCsr : Storage::kDense;
}

Executor::Binding LentTo(const NumberedSymbol::Input& input, const BindingWishes& wishes) {
  const std::string& name = input.node->name;
  const bool is_shared = input.is_state ? !wishes.shared.empty() || wishes.pool != nullptr
                                        : wishes.shared.contains(name);
  if (!wishes.lent || !is_shared) return {};
  if (wishes.lent->contains(name)) return wishes.lent->at(name);
  Require(input.is_state, "cannot share '{}': the other executor has no such argument", name);
  return {};
}

NDArray FromPool(NDArray& held, const ArraySpec& spec, Context context) {
  if (!held || held.size() < spec.size() || held.context() != context || held.dtype() != spec.dtype)
    held = Zeros(Storage::kDense, spec, context);
  return held.View(spec.shape);
}

}  // namespace

GradReq GradReqNamed(std::string_view name) {
  if (name == "null") return GradReq::kNull;
  if (name == "write") return GradReq::kWrite;
  if (name == "add") return GradReq::kAdd;
  Fail("ValueError: grad_req must be 'write', 'add' or 'null', not '{}'", Excerpt(name));
}

std::vector<Executor::Binding> NewBindings(const Symbol& symbol, const BindingWishes& wishes) {
  const NumberedSymbol numbered(symbol);
  RequireDistinctNames(numbered);
  std::vector<InputStorage> storages;
  for (const NumberedSymbol::Input& input : numbered.inputs())
    storages.push_back({StorageOf(*input.node, wishes.storages)});
  const auto gradient_storages = InferStorage(numbered, storages, wishes.context).gradients;
  const auto shapes = InputShapes(numbered, wishes.shapes);
  const auto dtypes = CompleteTypes(numbered, InInputOrder(numbered, wishes.dtypes));
  const auto requests = InInputOrder(numbered, wishes.requests);
  const auto places = Place(numbered, wishes.groups, wishes.context);

  std::vector<Executor::Binding> bindings;
  for (const NumberedSymbol::Input& input : numbered.inputs()) {
    const size_t i = bindings.size();
    const std::string& name = input.node->name;
    const ArraySpec spec{dtypes[input.value].value_or(DType::kFloat32), shapes[i]};
    const Context home = places[numbered.PositionOf(*input.node)];
    const bool is_pooled = wishes.pool && !input.is_state && !wishes.shared.contains(name);
    const auto provide = [&](const NDArray& lent, Storage storage, const std::string& key) {
      if (is_pooled && storage == Storage::kDense) return FromPool((*wishes.pool)[key], spec, home);
      if (!lent) return Zeros(storage, spec, home);
      Require(lent.shape() == spec.shape && lent.dtype() == spec.dtype,
              "{} is shared with shape {} and type {}, but here needs shape {} and type {}", name,
              lent.shape(), lent.dtype(), spec.shape, spec.dtype);
      return lent;
    };
    const Executor::Binding lent = LentTo(input, wishes);
    Executor::Binding binding{provide(lent.value, storages[i].value, name)};
    if (!input.is_state && requests[i] != GradReq::kNull) {
      binding.gradient = provide(lent.gradient, gradient_storages[i], "grad of " + name);
      binding.request = requests[i];
    }
    bindings.push_back(std::move(binding));
  }
  return bindings;
}

std::vector<Executor::Binding> ReshapedBindings(const Symbol& symbol,
                                                std::vector<Executor::Binding> bindings,
                                                const ByName<PartialShape>& shapes,
                                                bool partial_shaping, bool allow_up_sizing) {
  const NumberedSymbol numbered(symbol);
  RequireInputs(numbered, shapes);
  const std::vector<Shape> new_shapes = InputShapes(numbered, shapes);
  for (size_t i = 0; i < new_shapes.size(); ++i) {
    const std::string& name = numbered.inputs()[i].node->name;
    const Shape& shape = new_shapes[i];
    for (NDArray* array : {&bindings.at(i).value, &bindings[i].gradient}) {
      if (!*array || array->shape() == shape) continue;
      Require(partial_shaping || shapes.contains(name),
              "{} would change from {} to {}; allow that with partial_shaping=True", name,
              array->shape(), shape);
      const bool fits = !array->is_sparse() && ByteSize(shape, array->dtype()) <= array->bytes();
      Require(fits || allow_up_sizing || array->is_sparse(),
              "{} would grow from {} to {}; allow that with allow_up_sizing=True", name,
              array->shape(), shape);
      *array = fits ? array->View(shape)
                    : Zeros(array->storage(), {array->dtype(), shape}, array->context());
    }
  }
  return bindings;
}

}  // namespace sennit
