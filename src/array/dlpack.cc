#include "array/dlpack.h"

#include <type_traits>

#include "base/error.h"

namespace sennit {
namespace {

DLDataType Describe(DType dtype) {
  const uint8_t code = WithType(dtype, []<class T>(T) {
    if (std::is_same_v<T, Bool>) return kDLBool;
    if (std::is_same_v<T, BFloat16>) return kDLBfloat;
    if (!std::is_integral_v<T>) return kDLFloat;
    return std::is_signed_v<T> ? kDLInt : kDLUInt;
  });
  return {code, static_cast<uint8_t>(8 * SizeOf(dtype)), 1};
}

DType Recognize(DLDataType type) {
  for (int flag = 0; flag < kNumDTypes; ++flag) {
    const DLDataType known = Describe(DTypeFromFlag(flag));
    if (known.code == type.code && known.bits == type.bits && type.lanes == 1) {
      return DTypeFromFlag(flag);
    }
  }
  Fail("no array type has DLPack code {} with {} bits and {} lanes", type.code, type.bits,
       type.lanes);
}

}  // namespace

template <class Managed>
Managed* ToDLPack(const NDArray& array) {
  Require(array.device().is_host(), "DLPack cannot describe memory on {}; copy the array to cpu()",
          array.context());
  struct Export {
    NDArray array;
    Shape shape;
    Shape strides;
    Managed managed{};
  };
  array.buffer().MarkEscaped();
  void* data = array.data();
  auto* exported = new Export{array, array.shape(), StridesOf(array.shape())};
  Managed& managed = exported->managed;
  managed.dl_tensor = {data,
                       {kDLCPU, 0},
                       static_cast<int32_t>(array.shape().size()),
                       Describe(array.dtype()),
                       exported->shape.data(),
                       exported->strides.data(),
                       0};
  managed.manager_ctx = exported;
  managed.deleter = [](Managed* self) { delete static_cast<Export*>(self->manager_ctx); };
  if constexpr (std::is_same_v<Managed, DLManagedTensorVersioned>) {
    managed.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
  }
  return &managed;
}

template DLManagedTensor* ToDLPack(const NDArray&);
template DLManagedTensorVersioned* ToDLPack(const NDArray&);

NDArray FromDLPack(const DLTensor& tensor, FunctionRef<std::shared_ptr<void>()> take_ownership) {
  Require(tensor.device.device_type == kDLCPU, "only DLPack tensors in host memory can be shared");
  Require(tensor.ndim >= 0, "the DLPack tensor has a negative rank");
  const DType dtype = Recognize(tensor.dtype);
  Shape shape(tensor.shape, tensor.shape + tensor.ndim);
  const size_t bytes = ByteSize(shape, dtype);
  const Shape strides = StridesOf(shape);
  for (size_t i = 0; tensor.strides != nullptr && bytes > 0 && i < shape.size(); ++i) {
    Require(shape[i] == 1 || tensor.strides[i] == strides[i],
            "only contiguous, row-major memory can be shared; make a contiguous copy");
  }
  if (shape.empty()) shape = {1};
  std::byte* data = static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
  Require(reinterpret_cast<uintptr_t>(data) % SizeOf(dtype) == 0,
          "the memory is not aligned for {}; make a copy", dtype);
  return {shape, dtype, std::make_shared<Buffer>(Context{}, data, bytes, take_ownership())};
}

}  // namespace sennit
