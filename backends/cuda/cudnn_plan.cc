#include "cuda/cudnn_plan.h"

#include <algorithm>
#include <unordered_map>

#include "base/environment.h"

namespace sennit::cuda {
namespace {

using Plans = std::vector<std::shared_ptr<EnginePlan>>;

bool IsAcceptable(cudnnBackendNumericalNote_t note, DType dtype, Arithmetic arithmetic) {
  switch (note) {
    case CUDNN_NUMERICAL_NOTE_TENSOR_CORE: return arithmetic.tensor_cores;
    case CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC: return !arithmetic.deterministic;
    case CUDNN_NUMERICAL_NOTE_WINOGRAD: return !IsShortFloat(dtype);
    case CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS: return IsShortFloat(dtype);
    // These lose digits that the dtype has.
    case CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION:
    case CUDNN_NUMERICAL_NOTE_FFT:
    case CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_6x6:
    case CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_13x13: return false;
    default: return true;
  }
}

// The acceptable engine configurations that a heuristic names, the most promising first.
struct Suggestions {
  Suggestions(const Descriptor& graph, cudnnBackendHeurMode_t mode, DType dtype) {
    Descriptor heuristic(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    heuristic.Set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
        .Set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode);
    if (cudnnBackendFinalize(heuristic.get()) != CUDNN_STATUS_SUCCESS) return;
    const Arithmetic arithmetic = Arithmetic::For(dtype);
    for (const Descriptor& configuration :
         heuristic.GetDescriptors(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
                                  heuristic.CountDescriptors(CUDNN_ATTR_ENGINEHEUR_RESULTS))) {
      for (const Descriptor& engine : configuration.GetDescriptors(
               CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1)) {
        const auto numerics = engine.Get<cudnnBackendNumericalNote_t>(
            CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
            CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
        const auto behaviour = engine.Get<cudnnBackendBehaviorNote_t>(
            CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE,
            CUDNN_BEHAVIOR_NOTE_TYPE_COUNT);
        if (!std::ranges::all_of(numerics,
                                 [&](auto note) { return IsAcceptable(note, dtype, arithmetic); }))
          continue;
        const bool compiles =
            std::ranges::count(behaviour, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) > 0;
        (compiles ? to_compile : ready).push_back(configuration);
      }
    }
  }

  std::vector<Descriptor> ready, to_compile;
};

std::string KeyOf(const KernelRequest& request, std::string_view variant, EngineSearch search) {
  const Arithmetic arithmetic = Arithmetic::For(request.signature.inputs[0].dtype);
  std::string key = fmt::format("{} {} {} {} {} {}", request.primitive.Describe(), variant,
                                static_cast<int>(search.tuning), search.may_compile,
                                arithmetic.tensor_cores, arithmetic.deterministic);
  for (const ArraySpec& input : request.signature.inputs)
    key += fmt::format(" {}{}", input.dtype, input.shape);
  // A node that has absorbed a cast has another result than its description implies.
  for (const ArraySpec& output : request.signature.outputs)
    key += fmt::format(" to {}", output.dtype);
  return key;
}

}  // namespace

// A GPU's searches, and their results.
class Planner {
 public:
  std::shared_ptr<const EnginePlan> Find(const KernelRequest& request, const std::string& key,
                                         EngineSearch search,
                                         FunctionRef<OperationGraph()> describe) {
    constexpr size_t kMaxKnown = 4096;
    if (const auto known = known_.find(key); known != known_.end()) return known->second;
    if (known_.size() >= kMaxKnown)
      std::erase_if(known_, [](const auto& entry) { return entry.second.use_count() <= 1; });
    const OperationGraph graph = describe();
    Plans plans = Candidates(request, graph, search);
    if (!plans.empty() && (search.tuning != Tuning::kOff || search.must_keep_nan))
      return known_[key] = Fastest(graph, std::move(plans), search.must_keep_nan);
    return known_[key] = plans.empty() ? nullptr : plans[0];
  }

 private:
  static Plans Candidates(const KernelRequest& request, const OperationGraph& graph,
                          EngineSearch search) {
    constexpr size_t kLimitedWorkspace = size_t{1} << 30;
    constexpr size_t kMostTimed = 10;
    constexpr size_t kMostCompiled = 3;
    const bool is_thorough = search.tuning == Tuning::kFastest;
    Descriptor whole(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    CudnnHandle& handle = OneFor<CudnnHandle>(request.device);
    Expect(handle.Use([&](cudnnHandle_t raw) {
      whole.Set(CUDNN_ATTR_OPERATIONGRAPH_OPS, graph.operations())
          .Set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, raw);
      return cudnnBackendFinalize(whole.get());
    }));

    Plans plans;
    const auto take = [&](const std::vector<Descriptor>& configurations, size_t most) {
      const size_t wanted = plans.size() + most;
      for (size_t i = 0; i < configurations.size() && plans.size() < wanted; ++i) {
        const auto plan = UnlessRefused(
            [&] { return std::make_shared<EnginePlan>(configurations[i], graph, handle); });
        if (plan && (is_thorough || (*plan)->workspace_bytes() <= kLimitedWorkspace))
          plans.push_back(*plan);
      }
    };
    for (const auto mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
      const Suggestions suggestions(whole, mode, request.signature.inputs[0].dtype);
      take(suggestions.ready, search.tuning == Tuning::kOff ? 1 : kMostTimed);
      if (is_thorough || (plans.empty() && search.may_compile))
        take(suggestions.to_compile, is_thorough ? kMostCompiled : 1);
      if (!plans.empty()) break;
    }
    return plans;
  }

  // Null if none of them runs.
  static std::shared_ptr<EnginePlan> Fastest(const OperationGraph& graph, Plans plans,
                                             bool must_keep_nan) {
    constexpr float kClearGain = 0.97F;  // Short of this, the heuristic's order stands.
    const auto workspace_of = [](const auto& plan) { return plan->workspace_bytes(); };
    Workbench bench;
    std::vector<std::byte*> operands;
    DType last = DType::kFloat32;
    for (const OperationGraph::Binding& binding : graph.bindings()) {
      if (binding.number) continue;
      operands.push_back(bench.Allocate(binding.array.bytes()));
      last = binding.array.dtype;
    }
    if (std::ranges::count(operands, nullptr) > 0)
      return must_keep_nan ? nullptr : std::ranges::min(plans, {}, workspace_of);

    std::byte* workspace = nullptr;
    while (workspace == nullptr) {
      const auto greediest = std::ranges::max_element(plans, {}, workspace_of);
      workspace = bench.Allocate(workspace_of(*greediest));
      if (workspace != nullptr) break;
      if (plans.size() == 1) return must_keep_nan ? nullptr : plans[0];
      plans.erase(greediest);
    }

    std::shared_ptr<EnginePlan> best;
    float least = 0;
    for (const std::shared_ptr<EnginePlan>& plan : plans) {
      const auto start = [&](cudnnHandle_t raw) { return plan->Start(raw, operands, workspace); };
      const std::optional<float> time =
          Workbench::Milliseconds([&] { return plan->handle_.Use(start) == CUDNN_STATUS_SUCCESS; });
      if (!time || (must_keep_nan && !Workbench::HoldsNan(operands.back(), last))) continue;
      plan->milliseconds_ = time;
      if (best != nullptr && *time >= kClearGain * least) continue;
      best = plan;
      least = *time;
    }
    return best;
  }

  std::unordered_map<std::string, std::shared_ptr<const EnginePlan>> known_;
};

cudnnStatus_t CudnnHandle::Use(FunctionRef<cudnnStatus_t(cudnnHandle_t)> call) {
  const std::scoped_lock lock(mutex_);
  if (ComputeStream() != stream_) Expect(cudnnSetStream(handle_, ComputeStream()));
  stream_ = ComputeStream();
  return call(handle_);
}

void CudnnHandle::Run(FunctionRef<cudnnStatus_t(cudnnHandle_t)> call) {
  About("cuDNN failed", [&] { Expect(Use(call)); });
}

Tuning TuningFromEnvironment() {
  return static_cast<Tuning>(EnvironmentInteger("MXNET_CUDNN_AUTOTUNE_DEFAULT", 0, 2).value_or(1));
}

std::shared_ptr<const EnginePlan> EnginePlan::For(const KernelRequest& request,
                                                  std::string_view variant, EngineSearch search,
                                                  FunctionRef<OperationGraph()> describe) {
  // Timings, and so the engines and their roundings, differ from one process to the next.
  if (Arithmetic::For(request.signature.inputs[0].dtype).deterministic)
    search.tuning = Tuning::kOff;
  auto plan = OneFor<Planner>(request.device)
                  .Find(request, KeyOf(request, variant, search), search, describe);
  if (plan == nullptr) throw Refusal("no acceptable engine takes it");
  return plan;
}

EnginePlan::EnginePlan(const Descriptor& configuration, const OperationGraph& graph,
                       CudnnHandle& handle)
    : plan_(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR), bindings_(graph.bindings()), handle_(handle) {
  Expect(handle.Use([&](cudnnHandle_t raw) {
    plan_.Set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration)
        .Set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, raw);
    return cudnnBackendFinalize(plan_.get());
  }));
  for (const int64_t bytes :
       plan_.Get<int64_t>(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1))
    workspace_bytes_ = bytes;
}

cudnnStatus_t EnginePlan::Start(cudnnHandle_t handle, std::span<std::byte* const> operands,
                                std::byte* workspace) const {
  SmallVector<int64_t, 16> ids;
  SmallVector<const void*, 16> addresses;
  size_t next = 0;
  for (const OperationGraph::Binding& binding : bindings_) {
    ids.push_back(binding.id);
    addresses.push_back(binding.number ? static_cast<const void*>(&*binding.number)
                                       : operands[next++]);
  }
  Descriptor pack(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
  pack.Set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, ids.size(),
           addresses.begin())
      .Set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, ids.size(), ids.begin())
      .Set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace)
      .Finalize();
  return cudnnBackendExecute(handle, plan_.get(), pack.get());
}

void EnginePlan::Run(std::span<std::byte* const> operands, std::byte* workspace) const {
  handle_.Run([&](cudnnHandle_t handle) { return Start(handle, operands, workspace); });
}

Kernel KernelOf(std::shared_ptr<const EnginePlan> plan, size_t inputs) {
  gpu::ScratchLayout scratch;
  const gpu::ScratchPart<std::byte> workspace = scratch.Add(plan->workspace_bytes());
  const auto run = [plan = std::move(plan), inputs, workspace](const KernelArgs& args) {
    SmallVector<std::byte*, 8> operands;
    operands.append(args.inputs.begin(), args.inputs.begin() + static_cast<ptrdiff_t>(inputs));
    operands.append(args.outputs.begin(), args.outputs.end());
    plan->Run(operands, workspace.In(args));
  };
  return {run, scratch.bytes()};
}

}  // namespace sennit::cuda
