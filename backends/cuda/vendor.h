// What the kernels that call NVIDIA's libraries share: settings, handles and trial runs.
#pragma once

#include <cuda.h>
#include <library_types.h>

#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "base/function_ref.h"
#include "gpu/alignment.h"
#include "gpu/gpu.h"
#include "gpu/provider.h"
#include "gpu/scratch.h"
#include "prim/primitive.h"
#include "prim/product.h"

namespace sennit::cuda {

// What the environment allows of a library. It is read as each kernel is made.
struct Arithmetic {
  static Arithmetic For(DType dtype);

  bool tensor_cores;  // For float32, these round the factors to TF32.
  bool deterministic;
};

cudaDataType_t CudaTypeOf(DType dtype);

// The binding stops compiling if epilogues gain a step, which the libraries must then be told of.
inline bool HasSteps(const Epilogue& epilogue) {
  const auto& [bias, residual, relu, host_only_ceiling] = epilogue;
  return bias || residual || relu;
}

// What a library answers to a problem that it does not take.
class Refusal : public Error {
 public:
  using Error::Error;
};

// Which nodes a family keeps from being decomposed.
enum class Keeps : uint8_t {
  kNone,
  kWhatItTakes,  // Its kernel is made twice, so the choice should be cached.
};

void AddFamily(const char* family, const std::type_info& primitive, Keeps keeps,
               const std::function<Kernel(const KernelRequest&)>& make);

// A global of this type offers the kernels of a family of calls, which SENNIT_DISABLE can name.
// `make` may throw a Refusal. One GPU's kernels are made one at a time, with its compute stream
// held.
template <class P>
struct LibraryKernels {
  LibraryKernels(const char* family, Kernel (*make)(const P&, const KernelRequest&),
                 Keeps keeps = Keeps::kNone) noexcept {
    AddFamily(family, typeid(P), keeps, [make](const KernelRequest& request) {
      return make(static_cast<const P&>(request.primitive), request);
    });
  }
};

// Nothing if `make` is refused.
template <class Make>
auto UnlessRefused(const Make& make) -> std::optional<decltype(make())> {
  try {
    return make();
  } catch (const Refusal&) {
    return std::nullopt;
  }
}

// The stream of the kernel that this thread is starting.
inline CUstream ComputeStream() {
  return static_cast<CUstream>(gpu::Gpu::Current().compute_stream());
}

// The one T of a GPU, which is made at its first use and lasts as long as the process. Libraries
// allocate as they make handles, so a kernel asks for its own before it runs.
template <class T>
T& OneFor(const Device& device) {
  static auto* const mutex = new std::mutex;
  static auto* const all = new std::map<int, T>;
  const std::scoped_lock lock(*mutex);
  return (*all)[device.context().id];
}

// Tries candidates out on the compute stream, while a kernel is being made.
class Workbench {
 public:
  // Memory full of NaNs, or null if there is too little.
  std::byte* Allocate(size_t bytes);
  // The best of a few runs of `start`, which returns whether it could start its work.
  static std::optional<float> Milliseconds(FunctionRef<bool()> start);
  // Of a pass that reads and writes this many bytes.
  float MillisecondsToCopy(size_t bytes);
  // Waits for the work so far. Libraries do not promise that their ReLU lets a NaN through.
  static bool HoldsNan(const std::byte* element, DType dtype);

 private:
  std::vector<Block> blocks_;
};

}  // namespace sennit::cuda
