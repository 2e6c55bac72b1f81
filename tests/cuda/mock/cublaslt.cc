// The descriptors are the real library's, and are read back through it.
#include <cublasLt.h>
#include <cuda.h>
#include <doctest/doctest.h>

#include <cstring>

#include "mock.h"

using namespace sennit;        // NOLINT(google-build-using-namespace)
using namespace sennit::mock;  // NOLINT(google-build-using-namespace)

namespace {

constexpr size_t kWorkspace = 1000;

template <class T>
T Read(auto get, auto descriptor, auto name) {
  T value{};
  size_t written = 0;
  REQUIRE(get(descriptor, name, &value, sizeof(T), &written) == CUBLAS_STATUS_SUCCESS);
  return value;
}

struct Matrix {
  Matrix(cublasLtMatrixLayout_t layout, const void* data, bool transposed = false) : data(data) {
    const auto get = cublasLtMatrixLayoutGetAttribute;
    const std::map<uint32_t, DType> types = {{CUDA_R_16F, DType::kFloat16},
                                             {CUDA_R_16BF, DType::kBFloat16},
                                             {CUDA_R_32F, DType::kFloat32},
                                             {CUDA_R_64F, DType::kFloat64}};
    dtype = types.at(Read<uint32_t>(get, layout, CUBLASLT_MATRIX_LAYOUT_TYPE));
    rows = Read<int64_t>(get, layout, CUBLASLT_MATRIX_LAYOUT_ROWS);
    columns = Read<int64_t>(get, layout, CUBLASLT_MATRIX_LAYOUT_COLS);
    column_step = Read<int64_t>(get, layout, CUBLASLT_MATRIX_LAYOUT_LD);
    count = Read<int32_t>(get, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT);
    batch_step = Read<int64_t>(get, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET);
    REQUIRE(Read<int32_t>(get, layout, CUBLASLT_MATRIX_LAYOUT_ORDER) == CUBLASLT_ORDER_COL);
    REQUIRE(column_step >= rows);
    if (!transposed) return;
    std::swap(rows, columns);
    std::swap(row_step, column_step);
  }
  int64_t Place(int64_t n, int64_t i, int64_t j) const {
    return n * batch_step + i * row_step + j * column_step;
  }
  double At(int64_t n, int64_t i, int64_t j) const { return Load(data, dtype, Place(n, i, j)); }

  const void* data;
  DType dtype;
  int64_t rows, columns, count, batch_step, column_step, row_step = 1;
};

uint32_t EpilogueOf(cublasLtMatmulDesc_t operation) {
  return Read<uint32_t>(cublasLtMatmulDescGetAttribute, operation, CUBLASLT_MATMUL_DESC_EPILOGUE);
}

}  // namespace

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  *handle = reinterpret_cast<cublasLtHandle_t>(&state);
  return CUBLAS_STATUS_SUCCESS;
}

// An algorithm remembers the alignment that it was promised.
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t result,
                                              cublasLtMatmulPreference_t preference, int,
                                              cublasLtMatmulHeuristicResult_t* choices,
                                              int* count) {
  const auto alignment = Read<uint32_t>(cublasLtMatmulPreferenceGetAttribute, preference,
                                        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES);
  *count = 0;
  if (state.refuses_everything || (state.refuses_misaligned && alignment < 16) ||
      (state.refuses_epilogues && EpilogueOf(operation) != CUBLASLT_EPILOGUE_DEFAULT))
    return CUBLAS_STATUS_NOT_SUPPORTED;
  if (SizeOf(Matrix(result, nullptr).dtype) == 2) {
    CHECK(Read<uint32_t>(cublasLtMatmulPreferenceGetAttribute, preference,
                         CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK) ==
          CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
  }
  *count = 1;
  choices[0] = {.algo = {{alignment, state.relu_drops_nan ? 1U : 0U}}, .workspaceSize = kWorkspace};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t operation, const void* alpha,
                              const void* a_data, cublasLtMatrixLayout_t a_layout,
                              const void* b_data, cublasLtMatrixLayout_t b_layout, const void* beta,
                              const void* c_data, cublasLtMatrixLayout_t c_layout, void* d_data,
                              cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t* algorithm, void* workspace,
                              size_t workspace_bytes, cudaStream_t stream) {
  const auto get = cublasLtMatmulDescGetAttribute;
  const Matrix a(a_layout, a_data, Read<int32_t>(get, operation, CUBLASLT_MATMUL_DESC_TRANSA) != 0);
  const Matrix b(b_layout, b_data, Read<int32_t>(get, operation, CUBLASLT_MATMUL_DESC_TRANSB) != 0);
  const Matrix c(c_layout, c_data);
  const Matrix d(d_layout, d_data);
  const auto* bias = Read<const void*>(get, operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER);
  const uint32_t epilogue = EpilogueOf(operation);
  const DType scale = Read<int32_t>(get, operation, CUBLASLT_MATMUL_DESC_SCALE_TYPE) == CUDA_R_64F
                          ? DType::kFloat64
                          : DType::kFloat32;
  REQUIRE((a.columns == b.rows && a.rows == d.rows && b.columns == d.columns));
  REQUIRE((a.count == d.count && b.count == d.count && stream != nullptr));
  for (const void* operand : {a_data, b_data, c_data, static_cast<const void*>(d_data), bias})
    CHECK(IsAligned(operand, algorithm->data[0]));
  REQUIRE(workspace_bytes >= kWorkspace);
  // A trial's memory has the pool's alignment, which the driver decides.
  CHECK(IsAligned(workspace, 256));
  std::memset(workspace, 0, workspace_bytes);

  ++state.calls[epilogue == CUBLASLT_EPILOGUE_DEFAULT ? "matmul" : "fused matmul"];
  state.last_engine = Read<int32_t>(get, operation, CUBLASLT_MATMUL_DESC_COMPUTE_TYPE) ==
                              CUBLAS_COMPUTE_32F_FAST_TF32
                          ? "tf32"
                          : "exact";
  for (int64_t at = 0; at < d.count * d.rows * d.columns; ++at) {
    const int64_t n = at / d.rows / d.columns, i = at % d.rows, j = at / d.rows % d.columns;
    double sum = 0;
    for (int64_t k = 0; k < a.columns; ++k) sum += a.At(n, i, k) * b.At(n, k, j);
    sum *= Load(alpha, scale, 0);
    if (Load(beta, scale, 0) != 0) sum += Load(beta, scale, 0) * c.At(n, i, j);
    if ((epilogue & CUBLASLT_EPILOGUE_BIAS) != 0) sum += Load(bias, d.dtype, i);
    Store(d_data, d.dtype, d.Place(n, i, j),
          (epilogue & CUBLASLT_EPILOGUE_RELU) != 0 ? Relu(sum) : sum);
  }
  return CUBLAS_STATUS_SUCCESS;
}

// The driver's events, for timings.
CUresult cuEventCreate(CUevent* event, unsigned) {
  *event = reinterpret_cast<CUevent>(new float);
  return CUDA_SUCCESS;
}
CUresult cuEventDestroy(CUevent event) {
  delete reinterpret_cast<float*>(event);
  return CUDA_SUCCESS;
}
CUresult cuEventRecord(CUevent event, CUstream) {
  *reinterpret_cast<float*>(event) = state.clock;
  return CUDA_SUCCESS;
}
CUresult cuEventSynchronize(CUevent) { return CUDA_SUCCESS; }
CUresult cuEventElapsedTime(float* milliseconds, CUevent before, CUevent after) {
  *milliseconds = *reinterpret_cast<float*>(after) - *reinterpret_cast<float*>(before);
  return CUDA_SUCCESS;
}
CUresult cuGetErrorName(CUresult, const char**) { return CUDA_ERROR_INVALID_VALUE; }
CUresult cuGetErrorString(CUresult, const char**) { return CUDA_ERROR_INVALID_VALUE; }
