#include "runtime/extension_library.h"
#include "base/os_libraries.h"

#include <algorithm>
#include <deque>
#include <random>
#include <thread>

namespace sennit::extension {
namespace {

constexpr int kInterfaceVersion = 11;
constexpr int kMxnetVersion = 10901;

struct SettingLists {
  explicit SettingLists(const Attributes& settings) : count(static_cast<int>(settings.size())) {
    for (const auto& [key, value] : settings) {
      keys.push_back(key.c_str());
      values.push_back(value.c_str());
    }
  }

  int count;
  std::vector<const char*> keys, values;
};

// Shapes as the calls that come before a computation take them.
struct ShapeLists {
  void Add(const Shape& shape) {
    Require(std::ranges::all_of(shape, [](int64_t size) { return size <= UINT32_MAX; }),
            "the shape {} is too large for a library's operator", shape);
    shapes.push_back(sizes.emplace_back(shape.begin(), shape.end()).data());
    ranks.push_back(static_cast<int>(shape.size()));
  }

  std::vector<std::vector<unsigned>> sizes;
  std::vector<unsigned*> shapes;
  std::vector<int> ranks;
};

// The inputs or the outputs of a computation.
struct ArrayLists {
  explicit ArrayLists(std::span<const NDArray> arrays)
      : count(static_cast<int>(arrays.size())),
        devices(count, "cpu"),
        zeros(count),
        no_sizes(count),
        no_indices(count) {
    for (const NDArray& array : arrays) {
      shapes.push_back(array.shape().data());
      ranks.push_back(static_cast<int>(array.shape().size()));
      data.push_back(array.data());
      dtypes.push_back(static_cast<int>(array.dtype()));
      versions.push_back(array.buffer().version());
    }
  }

  int count;
  std::vector<const char*> devices;
  std::vector<int> zeros;  // The devices' numbers, and the storage types.
  std::vector<int64_t> no_sizes;
  std::vector<void*> no_indices;
  std::vector<const int64_t*> shapes;
  std::vector<int> ranks;
  std::vector<void*> data;
  std::vector<int> dtypes;
  std::vector<size_t> versions;
};

using Workspace = std::deque<std::vector<std::byte>>;

void* AllocateOnCpu(void* workspace, int bytes) {
  Require(bytes >= 0, "it asks for {} bytes", bytes);
  return static_cast<Workspace*>(workspace)->emplace_back(bytes).data();
}
void* AllocateOnGpu(void* /*workspace*/, int /*bytes*/) { Fail("it asks for memory on a GPU"); }
void AllocateSparse(void* /*workspace*/, int /*output*/, int /*indices*/, int /*offsets*/,
                    void** /*values*/, int64_t** /*index_data*/, int64_t** /*offset_data*/) {
  Fail("it asks for a sparse output");
}

// The interface promises 1,024 generators, of which a library takes one for each of its threads.
// Only those start anew at each call, since that takes a microsecond each.
std::mt19937* Generators(uint64_t seed) {
  constexpr size_t kCount = 1024;
  static const size_t kThreads = std::clamp<size_t>(std::thread::hardware_concurrency(), 1, kCount);
  thread_local std::vector<std::mt19937> generators;
  std::mt19937_64 seeds(seed);
  for (size_t i = 0; i < kThreads && i < generators.size(); ++i) generators[i].seed(seeds());
  while (generators.size() < kCount) generators.emplace_back(seeds());
  return generators.data();
}

// Of the functions for several kinds of devices.
void* ForCpu(const char* const* devices, void* const* functions, int count) {
  for (int i = 0; i < count; ++i) {
    if (std::string_view(devices[i]) == "cpu") return functions[i];
  }
  return nullptr;
}

}  // namespace

// The arguments must have exactly the types that the entry takes.
template <class Result, class... Arguments>
Result Library::Call(const char* entry, Arguments... arguments) const {
  void* function = FindInLibrary(handle_, entry);
  Require(function != nullptr, "it is no library of operators, as it lacks {}", entry);
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

void Library::Check(int status, std::string_view step) const {
  if (status != 0) return;
  std::string messages;
  const std::scoped_lock lock(mutex_);
  for (const int count = Call("_msgSize"); messages_seen_ < count; ++messages_seen_) {
    const char* message = "";
    Call<void>("_msgGet", messages_seen_, &message);
    const std::string_view text = message;
    messages += fmt::format("; {}", text.substr(0, text.find_last_not_of('\n') + 1));
  }
  Fail("the library's {} failed{}", step, Printable(messages));
}

Library::Library(void* handle) : handle_(handle) {
  const int version = Call("_opVersion");
  Require(version == kInterfaceVersion,
          "it was built for version {} of the extension interface, not {}, which MXNet 1.9 has",
          version, kInterfaceVersion);
  Check(Call("initialize", kMxnetVersion), "initialize");
}

std::vector<Definition> Library::Operators() const {
  std::vector<Definition> operators(Call("_opRegSize"));
  for (int i = 0; Definition& op : operators) {
    const char* name = "";
    int is_subgraph = 0;
    const char** devices[3] = {};
    void** functions[3] = {};
    int counts[3] = {};
    Call<void>("_opRegGet", i++, &name, &is_subgraph, &devices[0], &functions[0], &counts[0],
               &devices[1], &functions[1], &counts[1], &devices[2], &functions[2], &counts[2],
               &op.count_arrays, &op.infer_types, &op.infer_storage, &op.infer_shapes,
               &op.list_mutated);
    op.name = name;
    op.is_subgraph = is_subgraph != 0;
    op.forward = ForCpu(devices[0], functions[0], counts[0]);
    op.backward = ForCpu(devices[1], functions[1], counts[1]);
    op.create_state = ForCpu(devices[2], functions[2], counts[2]);
  }
  return operators;
}

int Library::CountPassesAndPartitioners() const {
  return Call("_passRegSize") + Call("_partRegSize");
}

std::pair<size_t, size_t> Library::CountArrays(const Definition& op,
                                               const Attributes& settings) const {
  SettingLists s(settings);
  int inputs = -1;
  int outputs = -1;
  Check(Call("_opCallParseAttrs", op.count_arrays, s.keys.data(), s.values.data(), s.count, &inputs,
             &outputs),
        "parseAttrs");
  Require(inputs >= 0 && outputs > 0, "the library counts {} inputs and {} outputs", inputs,
          outputs);
  return {inputs, outputs};
}

std::vector<int> Library::MutatedInputs(const Definition& op, const Attributes& settings) const {
  if (op.list_mutated == nullptr) return {};
  SettingLists s(settings);
  int* positions = nullptr;
  int count = 0;
  Check(Call("_opCallMutateInputs", op.list_mutated, s.keys.data(), s.values.data(), s.count,
             &positions, &count),
        "mutateInputs");
  std::vector<int> result(positions, positions + count);
  Call<void>("_opCallFree", positions);
  return result;
}

void Library::InferNumbers(const char* entry, void* function, const Attributes& settings,
                           std::vector<int>& inputs, std::vector<int>& outputs) const {
  SettingLists s(settings);
  Check(Call(entry, function, s.keys.data(), s.values.data(), s.count, inputs.data(),
             static_cast<int>(inputs.size()), outputs.data(), static_cast<int>(outputs.size())),
        "inference of types");
}

void Library::InferShapes(const Definition& op, const Attributes& settings,
                          std::vector<Shape>& inputs, std::vector<Shape>& outputs) const {
  SettingLists s(settings);
  ShapeLists given;
  for (const Shape& shape : inputs) given.Add(shape);
  unsigned** shapes[2] = {};
  int* ranks[2] = {};
  Check(Call("_opCallInferShape", op.infer_shapes, s.keys.data(), s.values.data(), s.count,
             given.shapes.data(), given.ranks.data(), static_cast<int>(inputs.size()), &shapes[0],
             &ranks[0], &shapes[1], &ranks[1], static_cast<int>(outputs.size())),
        "inferShape");
  for (int side = 0; std::vector<Shape>* found : {&inputs, &outputs}) {
    for (size_t i = 0; i < found->size(); ++i) {
      (*found)[i] = Shape(shapes[side][i], shapes[side][i] + ranks[side][i]);
      Call<void>("_opCallFree", shapes[side][i]);
    }
    Call<void>("_opCallFree", shapes[side]);
    Call<void>("_opCallFree", ranks[side++]);
  }
}

std::shared_ptr<void> Library::NewState(const Definition& op, const Attributes& settings,
                                        std::span<const NDArray> inputs) const {
  SettingLists s(settings);
  ShapeLists given;
  std::vector<int> dtypes;
  for (const NDArray& input : inputs) {
    given.Add(input.shape());
    dtypes.push_back(static_cast<int>(input.dtype()));
  }
  void* state = nullptr;
  const int status = Call("_opCallCreateOpState", op.create_state, s.keys.data(), s.values.data(),
                          s.count, "cpu", 0, given.shapes.data(), given.ranks.data(),
                          static_cast<int>(inputs.size()), dtypes.data(), &state);
  Check(state != nullptr ? status : 0, "createOpState");
  return {state, [this](void* made) { Call<void>("_opCallDestroyOpState", made); }};
}

void Library::Compute(const Definition& op, const Attributes& settings, void* state,
                      bool is_forward, std::span<const NDArray> inputs,
                      std::span<const NDArray> outputs, uint64_t seed) const {
  SettingLists s(settings);
  ArrayLists in(inputs);
  ArrayLists out(outputs);
  Workspace workspace;
  void* const none = nullptr;
  const auto call = [&](const char* entry, auto... first) {
    return Call(entry, first..., in.shapes.data(), in.ranks.data(), in.data.data(),
                in.dtypes.data(), in.versions.data(), in.devices.data(), in.zeros.data(), in.count,
                out.shapes.data(), out.ranks.data(), out.data.data(), out.dtypes.data(),
                out.versions.data(), out.devices.data(), out.zeros.data(), out.count, AllocateOnCpu,
                &workspace, AllocateOnGpu, none, none, AllocateSparse, none, in.zeros.data(),
                out.zeros.data(), in.no_indices.data(), out.no_indices.data(), in.no_indices.data(),
                out.no_indices.data(), in.no_sizes.data(), out.no_sizes.data(), in.no_sizes.data(),
                out.no_sizes.data(), Generators(seed), none);
  };
  Check(state != nullptr ? call("_opCallFStatefulCompute", is_forward ? 1 : 0, state)
                         : call("_opCallFCompute", is_forward ? op.forward : op.backward,
                                s.keys.data(), s.values.data(), s.count),
        is_forward ? "forward pass" : "backward pass");
}

}  // namespace sennit::extension
