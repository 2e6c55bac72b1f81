// Matrix products by cuBLASLt. It is column-major, and so sees the transpose of each matrix. It
// is therefore asked for the product in the other order, which puts the bias along its rows.
#include <cublasLt.h>

#include <array>
#include <bit>
#include <limits>

#include "cuda/vendor.h"
#include "gpu/epilogue.h"
#include "gpu/forms.h"
#include "prim/matmul.h"

namespace sennit::cuda {
namespace {

void Expect(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw Refusal(cublasLtGetStatusString(status));
}

struct Library {
  Library() { Expect(cublasLtCreate(&handle)); }

  cublasLtHandle_t handle = nullptr;  // Threads may share it.
  std::map<std::pair<DType, std::array<std::byte, sizeof(cublasLtMatmulAlgo_t)>>, bool> keeps_nan;
};

cublasLtMatrixLayoutOpaque_t LayoutOf(const ArraySpec& array) {
  const int64_t rows = array.shape.back();
  const int64_t columns = array.shape[array.shape.size() - 2];
  cublasLtMatrixLayoutOpaque_t layout;
  Expect(cublasLtMatrixLayoutInit(&layout, CudaTypeOf(array.dtype), rows, columns, rows));
  if (array.shape.size() == 3) {
    const auto count = static_cast<int32_t>(array.shape[0]);
    const int64_t stride = rows * columns;
    Expect(cublasLtMatrixLayoutSetAttribute(&layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count,
                                            sizeof(count)));
    Expect(cublasLtMatrixLayoutSetAttribute(&layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                            &stride, sizeof(stride)));
  }
  return layout;
}

// One call of cublasLtMatmul. Its descriptors are plain values, so that each run can have its own.
class Call {
 public:
  // Of the operands' addresses, only `alignment` is assumed.
  Call(Transposed transposed, const Epilogue& epilogue, const KernelRequest& request,
       size_t alignment)
      : handle_(OneFor<Library>(request.device).handle),
        epilogue_(epilogue),
        dtype_(request.signature.outputs[0].dtype),
        first_(LayoutOf(request.signature.inputs[1])),
        second_(LayoutOf(request.signature.inputs[0])),
        result_(LayoutOf(request.signature.outputs[0])) {
    const Arithmetic arithmetic = Arithmetic::For(dtype_);
    cublasComputeType_t compute = CUBLAS_COMPUTE_32F;
    if (dtype_ == DType::kFloat64) compute = CUBLAS_COMPUTE_64F;
    if (dtype_ == DType::kFloat32 && arithmetic.tensor_cores)
      compute = CUBLAS_COMPUTE_32F_FAST_TF32;
    Expect(cublasLtMatmulDescInit(&operation_, compute, CudaTypeOf(ComputeType(dtype_))));
    Set<int32_t>(CUBLASLT_MATMUL_DESC_TRANSA, transposed.b ? CUBLAS_OP_T : CUBLAS_OP_N);
    Set<int32_t>(CUBLASLT_MATMUL_DESC_TRANSB, transposed.a ? CUBLAS_OP_T : CUBLAS_OP_N);
    const auto plain = epilogue.bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
    const auto rectified = epilogue.bias ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU;
    Set<uint32_t>(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue.relu ? rectified : plain);
    // The heuristic reads no bias, but takes its alignment from the address.
    if (epilogue.bias) Set<uintptr_t>(CUBLASLT_MATMUL_DESC_BIAS_POINTER, alignment);
    Choose(arithmetic, static_cast<uint32_t>(alignment));
  }

  const cublasLtMatmulAlgo_t& algorithm() const { return choice_.algo; }
  size_t workspace_bytes() const { return choice_.workspaceSize; }

  // The inputs are the primitive's.
  cublasStatus_t Start(std::span<std::byte* const> inputs, std::byte* output,
                       std::byte* workspace) const {
    static constexpr std::array<float, 2> kFloats = {0, 1};
    static constexpr std::array<double, 2> kDoubles = {0, 1};
    const auto number = [&](size_t value) {
      return dtype_ == DType::kFloat64 ? static_cast<const void*>(&kDoubles[value])
                                       : &kFloats[value];
    };
    Call own = *this;
    if (epilogue_.bias) own.Set<const void*>(CUBLASLT_MATMUL_DESC_BIAS_POINTER, inputs[2]);
    const std::byte* const term = epilogue_.residual ? inputs[epilogue_.residual_input()] : output;
    return cublasLtMatmul(handle_, &own.operation_, number(1), inputs[1], &own.first_, inputs[0],
                          &own.second_, number(epilogue_.residual ? 1 : 0), term, &own.result_,
                          output, &own.result_, &choice_.algo, workspace, workspace_bytes(),
                          ComputeStream());
  }

 private:
  template <class T>
  void Set(cublasLtMatmulDescAttributes_t name, std::type_identity_t<T> value) {
    Expect(cublasLtMatmulDescSetAttribute(&operation_, name, &value, sizeof(T)));
  }

  void Choose(Arithmetic arithmetic, uint32_t alignment) {
    constexpr uint64_t kMaxWorkspace = 32 << 20;  // NVIDIA's advice from Hopper on.
    cublasLtMatmulPreferenceOpaque_t preference;
    Expect(cublasLtMatmulPreferenceInit(&preference));
    const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t name, auto value) {
      Expect(cublasLtMatmulPreferenceSetAttribute(&preference, name, &value, sizeof(value)));
    };
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kMaxWorkspace);
    for (const auto operand :
         {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
          CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES})
      prefer(operand, alignment);
    // The other schemes round partial sums to the type of the result.
    if (IsShortFloat(dtype_)) {
      prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
             uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    }
    if (!arithmetic.tensor_cores && dtype_ != DType::kFloat32) {
      prefer(CUBLASLT_MATMUL_PREF_IMPL_MASK,
             ~uint64_t{CUBLASLT_NUMERICAL_IMPL_FLAGS_TENSOR_OP_MASK});
    }
    int count = 0;
    Expect(cublasLtMatmulAlgoGetHeuristic(handle_, &operation_, &first_, &second_, &result_,
                                          &result_, &preference, 1, &choice_, &count));
    Expect(count > 0 ? choice_.state : CUBLAS_STATUS_NOT_SUPPORTED);
  }

  cublasLtHandle_t handle_;
  Epilogue epilogue_;
  DType dtype_;
  cublasLtMatrixLayoutOpaque_t first_, second_, result_;
  cublasLtMatmulDescOpaque_t operation_ = {};
  cublasLtMatmulHeuristicResult_t choice_ = {};
};

// Tries each algorithm once.
bool KeepsNan(const Call& call, const KernelRequest& request) {
  const ArraySpec& result = request.signature.outputs[0];
  Library& library = OneFor<Library>(request.device);
  const std::pair key(
      result.dtype,
      std::bit_cast<std::array<std::byte, sizeof(cublasLtMatmulAlgo_t)>>(call.algorithm()));
  if (const auto known = library.keeps_nan.find(key); known != library.keeps_nan.end())
    return known->second;

  Workbench bench;
  std::vector<std::byte*> inputs;
  for (const ArraySpec& input : request.signature.inputs)
    inputs.push_back(bench.Allocate(input.bytes()));
  std::byte* const output = bench.Allocate(result.bytes());
  std::byte* const workspace = bench.Allocate(call.workspace_bytes());
  if (std::ranges::count(inputs, nullptr) > 0 || output == nullptr || workspace == nullptr)
    return false;
  return library.keeps_nan[key] = call.Start(inputs, output, workspace) == CUBLAS_STATUS_SUCCESS &&
                                  Workbench::HoldsNan(output, result.dtype);
}

Kernel KernelOf(const Call& call) {
  gpu::ScratchLayout scratch;
  const auto run = [call, workspace = scratch.Add(call.workspace_bytes())](const KernelArgs& args) {
    std::byte* const memory = call.workspace_bytes() > 0 ? workspace.In(args) : nullptr;
    const cublasStatus_t status = call.Start(args.inputs, args.outputs[0], memory);
    if (status != CUBLAS_STATUS_SUCCESS)
      Fail("cuBLASLt failed: {}", cublasLtGetStatusString(status));
  };
  return {run, call.workspace_bytes() > 0 ? scratch.bytes() : 0};
}

Kernel ForAlignment(const MatrixProduct& product, const KernelRequest& request, size_t alignment) {
  const Epilogue& epilogue = product.epilogue();
  // A weight matrix with a side of 1 goes to kernels for vectors, which have no epilogues.
  const bool may_fuse =
      HasSteps(epilogue) && std::ranges::count(request.signature.inputs[1].shape, 1) == 0;
  if (may_fuse) {
    const std::optional<Call> fused =
        UnlessRefused([&] { return Call(product.transposed(), epilogue, request, alignment); });
    if (fused && (!epilogue.relu || KeepsNan(*fused, request))) return KernelOf(*fused);
  }
  return gpu::FollowedByEpilogue(KernelOf(Call(product.transposed(), {}, request, alignment)),
                                 epilogue, request.signature);
}

Kernel ProductKernel(const MatrixProduct& product, const KernelRequest& request) {
  constexpr int64_t kMaxBatch = 65535;  // Of a grid's third axis.
  const Signature& signature = request.signature;
  for (const ArraySpec& factor : std::span(signature.inputs).first(2)) {
    if (std::ranges::max(factor.shape) > std::numeric_limits<int32_t>::max() ||
        (factor.shape.size() == 3 && factor.shape[0] > kMaxBatch))
      throw Refusal("an axis is too long");
  }
  Kernel aligned = ForAlignment(product, request, gpu::kOperandAlignment);
  const std::optional<Kernel> other = UnlessRefused(
      [&] { return ForAlignment(product, request, SizeOf(signature.outputs[0].dtype)); });
  if (!other) return gpu::WithAlignedOperands(std::move(aligned), signature);
  const auto run = [usual = aligned.run, rare = other->run](const KernelArgs& args) {
    (gpu::AreAligned(args) ? usual : rare)(args);
  };
  return Kernel{run, std::max(aligned.scratch_bytes, other->scratch_bytes)};
}

const LibraryKernels<MatrixProduct> kProducts("cublas", ProductKernel);

}  // namespace
}  // namespace sennit::cuda
