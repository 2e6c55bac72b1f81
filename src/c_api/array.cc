#include <mxnet/c_api/array.h>

#include "array/dlpack.h"
#include "base/numpy_shapes.h"
#include "c_api/objects.h"
#include "io/params.h"
#include "runtime/arithmetic.h"
#include "runtime/driving.h"
#include "runtime/reshaping.h"

namespace sennit::c_api {
namespace {

template <class Size>
Shape ShapeOf(const Size* shape, int64_t ndim) {
  Require(ndim <= int64_t{kMaxRank}, "an array has at most {} axes, not {}", kMaxRank, ndim);
  const auto sizes = LIST(shape, ndim);
  return {sizes.begin(), sizes.end()};
}

template <class Size>
int CreateDense(const Size* shape, int64_t ndim, int dev_type, int dev_id, int dtype, void** out) {
  return Guarded([&] {
    NOT_NULL(out);
    NDArray array(ShapeOf(shape, ndim), DTypeFromFlag(dtype),
                  Context::FromNumbers(dev_type, dev_id));
    *out = NewHandle<ArrayObject>(Tensor{ndim > 0 || UsesNumpyShapes() ? array : NDArray()});
  });
}

template <class Size>
int CreateSparse(int stype, const Size* shape, int64_t ndim, int dev_type, int dev_id, int dtype,
                 uint32_t num_parts, const int* part_dtypes, void** out) {
  return Guarded([&] {
    NOT_NULL(out);
    for (const int part_dtype : LIST(part_dtypes, num_parts))
      Require(part_dtype == MX_DTYPE_INT64, "the indices of a sparse array must be int64");
    *out =
        NewArrayHandle({SparseZeros(StorageNumbered(stype), ShapeOf(shape, ndim),
                                    DTypeFromFlag(dtype), Context::FromNumbers(dev_type, dev_id))});
  });
}

template <class Rank, class Size>
int GetShape(const void* handle, Rank* ndim, const Size** sizes) {
  return Guarded([&] {
    const NDArray& array = PlaceOf(handle).array;
    thread_local auto& kept = NewForThisThread<std::vector<Size>>();
    kept = SizesAs<Size>(array.shape());
    const bool is_unknown = !array && UsesNumpyShapes() && std::is_signed_v<Rank>;
    *NOT_NULL(ndim) = static_cast<Rank>(is_unknown ? -1 : std::ssize(kept));
    *NOT_NULL(sizes) = kept.data();
  });
}

// The body of the functions that make one array of another.
int Derive(const void* handle, void** out, FunctionRef<Tensor(Tensor&)> derive) {
  return Guarded([&] {
    NOT_NULL(out);
    *out = NewArrayHandle(derive(TensorOf(handle)));
  });
}

Tensor RowsOf(const Tensor& whole, int64_t begin, int64_t end, bool keeps_axis) {
  Shape shape = whole.array.shape();
  Require(!shape.empty() && 0 <= begin && begin <= end && end <= shape[0],
          "an array of shape {} has no rows from {} to before {}", shape, begin, end);
  const Shape row = RowShape(shape);
  shape[0] = end - begin;
  return ViewOf(whole, keeps_axis ? shape : row, begin * NumElements(row));
}

size_t BytesOfWhole(const NDArray& array, size_t size) {
  Require(std::cmp_equal(size, array.size()), "an array of shape {} has {} elements, not {}",
          array.shape(), array.size(), size);
  return array.bytes();
}

NDArray& PartAt(SparseParts& parts, int64_t number) {
  Require(number == 0 || (number == 1 && parts.offsets), "this sparse array has no part {}",
          number);
  return parts.offsets && number == 0 ? parts.offsets : parts.indices;
}

// Kernels trust a sparse array's parts, so it gets them only once they are well-formed.
void Finish(ArrayObject& object) {
  const NDArray& array = object.tensor->array;
  SetParts(array, PartsOf(CheckedSparseArray(array.storage(), array.shape(), *object.unfinished)));
  object.unfinished.reset();
}

void CopyToPart(ArrayObject& target, const NDArray& source, int number) {
  const NDArray& array = target.tensor->array;
  Require(!source.is_sparse(), "the source must be dense");
  SparseParts parts = target.unfinished ? *target.unfinished : PartsOf(array);
  NDArray& part = number == -1 ? parts.values : PartAt(parts, number);
  part = InType(source, part.dtype()).Copy(array.context());
  target.unfinished = std::move(parts);
  try {
    Finish(target);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): more parts may follow
  }
}

int GiveArrays(FunctionRef<NamedArrays()> read, uint32_t* count, void*** arrays,
               uint32_t* num_names, const char*** names) {
  return Guarded([&] {
    NOT_NULL(count), NOT_NULL(arrays), NOT_NULL(num_names), NOT_NULL(names);
    NamedArrays contents = read();
    thread_local auto& handles = NewForThisThread<std::vector<void*>>();
    thread_local auto& kept_names = NewForThisThread<TextList>();
    handles.clear();
    for (const NDArray& array : contents.arrays)
      handles.push_back(NewHandle<ArrayObject>(Tensor{array}));
    *count = handles.size();
    *arrays = handles.data();
    *names = kept_names.Keep(std::move(contents.names));
    *num_names = kept_names.size();
  });
}

std::string_view BytesAt(const void* bytes, size_t size) {
  return {static_cast<const char*>(NOT_NULL(bytes)), size};
}

void CallDeleter(DLManagedTensor* managed) {
  if (managed != nullptr && managed->deleter != nullptr) managed->deleter(managed);
}

}  // namespace

void* NewArrayHandle(Tensor tensor) {
  return tensor.array ? NewHandle<ArrayObject>(std::move(tensor)) : nullptr;
}

Tensor& PlaceOf(const void* handle) {
  auto& object = ObjectOf<ArrayObject>(handle);
  if (object.unfinished) Finish(object);
  return *object.tensor;
}

Tensor& TensorOf(const void* handle) {
  Tensor& tensor = PlaceOf(handle);
  Require(static_cast<bool>(tensor.array), "the handle holds no array yet");
  return tensor;
}

SmallVector<Tensor*, 6> TensorsOf(std::span<void* const> handles) {
  SmallVector<Tensor*, 6> tensors;
  for (const void* handle : handles) tensors.push_back(&TensorOf(handle));
  return tensors;
}

std::vector<Tensor> OptionalTensorsOf(std::span<void* const> handles) {
  std::vector<Tensor> tensors;
  for (const void* handle : handles) tensors.push_back(handle ? PlaceOf(handle) : Tensor{});
  return tensors;
}

Storage StorageNumbered(int stype) {
  Require(stype >= MX_STORAGE_DENSE && stype <= MX_STORAGE_CSR,
          "{} is not the number of a storage type", stype);
  return static_cast<Storage>(stype);
}

extern "C" {

int MXNDArrayCreateNone(NDArrayHandle* out) {
  return Guarded([&] {
    NOT_NULL(out);
    *out = NewHandle<ArrayObject>();
  });
}

int MXNDArrayCreate(const uint32_t* shape, uint32_t ndim, int dev_type, int dev_id,
                    int /*delay_alloc*/, NDArrayHandle* out) {
  return CreateDense(shape, ndim, dev_type, dev_id, MX_DTYPE_FLOAT32, out);
}

int MXNDArrayCreateEx(const uint32_t* shape, uint32_t ndim, int dev_type, int dev_id,
                      int /*delay_alloc*/, int dtype, NDArrayHandle* out) {
  return CreateDense(shape, ndim, dev_type, dev_id, dtype, out);
}

int MXNDArrayCreateEx64(const int64_t* shape, int ndim, int dev_type, int dev_id,
                        int /*delay_alloc*/, int dtype, NDArrayHandle* out) {
  return CreateDense(shape, ndim, dev_type, dev_id, dtype, out);
}

int MXNDArrayFree(NDArrayHandle array) { return Free<ArrayObject>(array); }

int MXShallowCopyNDArray(NDArrayHandle array, NDArrayHandle* out) {
  return Guarded([&] {
    NOT_NULL(out);
    *out = NewHandle<ArrayObject>(PlaceOf(array));
  });
}

int MXNDArrayDetach(NDArrayHandle array, NDArrayHandle* out) {
  return Derive(array, out, [](Tensor& tensor) { return Tensor{tensor.array}; });
}

int MXNDArrayGetShape(NDArrayHandle array, uint32_t* ndim, const uint32_t** sizes) {
  return GetShape(array, ndim, sizes);
}

int MXNDArrayGetShapeEx(NDArrayHandle array, int* ndim, const int** sizes) {
  return GetShape(array, ndim, sizes);
}

int MXNDArrayGetShapeEx64(NDArrayHandle array, int* ndim, const int64_t** sizes) {
  return GetShape(array, ndim, sizes);
}

// Bindings ask these of a sparse array between its parts, so they do not check those.
int MXNDArrayGetDType(NDArrayHandle array, int* dtype) {
  return Guarded([&] {
    const NDArray& held = ObjectOf<ArrayObject>(array).tensor->array;
    *NOT_NULL(dtype) = held ? static_cast<int>(held.dtype()) : MX_DTYPE_UNKNOWN;
  });
}

int MXNDArrayGetStorageType(NDArrayHandle array, int* stype) {
  return Guarded([&] {
    const NDArray& held = ObjectOf<ArrayObject>(array).tensor->array;
    *NOT_NULL(stype) = held ? static_cast<int>(held.storage()) : MX_STORAGE_UNKNOWN;
  });
}

int MXNDArrayGetContext(NDArrayHandle array, int* dev_type, int* dev_id) {
  return Guarded([&] {
    const NDArray& held = ObjectOf<ArrayObject>(array).tensor->array;
    *NOT_NULL(dev_type) = held ? static_cast<int>(held.context().type) : 0;
    *NOT_NULL(dev_id) = held ? held.context().id : 0;
  });
}

int MXNDArraySlice(NDArrayHandle array, uint32_t begin, uint32_t end, NDArrayHandle* out) {
  return MXNDArraySlice64(array, begin, end, out);
}

int MXNDArraySlice64(NDArrayHandle array, int64_t begin, int64_t end, NDArrayHandle* out) {
  return Derive(array, out, [&](Tensor& whole) { return RowsOf(whole, begin, end, true); });
}

int MXNDArrayAt(NDArrayHandle array, uint32_t row, NDArrayHandle* out) {
  return MXNDArrayAt64(array, row, out);
}

int MXNDArrayAt64(NDArrayHandle array, int64_t row, NDArrayHandle* out) {
  return Derive(array, out, [&](Tensor& whole) { return RowsOf(whole, row, row + 1, false); });
}

int MXNDArrayReshape(NDArrayHandle array, int ndim, int* codes, NDArrayHandle* out) {
  return Derive(array, out,
                [&](Tensor& whole) { return ReshapedView(whole, ShapeOf(codes, ndim), false); });
}

int MXNDArrayReshape64(NDArrayHandle array, int ndim, dim_t* codes, bool reverse,
                       NDArrayHandle* out) {
  return Derive(array, out,
                [&](Tensor& whole) { return ReshapedView(whole, ShapeOf(codes, ndim), reverse); });
}

int MXNDArraySyncCopyFromCPU(NDArrayHandle array, const void* data, size_t size) {
  return Guarded([&] {
    const Tensor& target = TensorOf(array);
    RequireWritable(target);
    target.array.CopyFromHost(
        ListAt(static_cast<const std::byte*>(data), BytesOfWhole(target.array, size), "data"));
  });
}

int MXNDArraySyncCopyToCPU(NDArrayHandle array, void* data, size_t size) {
  return Guarded([&] {
    const NDArray source = TensorOf(array).array;
    source.CopyToHost(ListAt(static_cast<std::byte*>(data), BytesOfWhole(source, size), "data"));
  });
}

int MXNDArrayWaitToRead(NDArrayHandle array) {
  return Guarded([&] {
    if (const NDArray held = PlaceOf(array).array) held.WaitToRead();
  });
}

int MXNDArrayWaitToWrite(NDArrayHandle array) {
  return Guarded([&] {
    if (const NDArray held = PlaceOf(array).array) held.WaitToWrite();
  });
}

int MXNDArrayWaitAll() {
  return Guarded([] { Engine::Get().WaitForAll(); });
}

int MXNDArrayGetData(NDArrayHandle array, void** data) {
  return Guarded([&] {
    NDArray values = PlaceOf(array).array;
    if (values.is_sparse()) values = PartsOf(values).values;
    if (values) values.buffer().MarkEscaped();
    *NOT_NULL(data) = values ? values.data() : nullptr;
  });
}

int MXNDArrayCreateSparseEx(int stype, const uint32_t* shape, uint32_t ndim, int dev_type,
                            int dev_id, int /*delay_alloc*/, int dtype, uint32_t num_parts,
                            int* part_dtypes, uint32_t* /*part_ndims*/,
                            const uint32_t* /*part_shapes*/, NDArrayHandle* out) {
  return CreateSparse(stype, shape, ndim, dev_type, dev_id, dtype, num_parts, part_dtypes, out);
}

int MXNDArrayCreateSparseEx64(int stype, const int64_t* shape, int ndim, int dev_type, int dev_id,
                              int /*delay_alloc*/, int dtype, uint32_t num_parts, int* part_dtypes,
                              int* /*part_ndims*/, const int64_t* /*part_shapes*/,
                              NDArrayHandle* out) {
  return CreateSparse(stype, shape, ndim, dev_type, dev_id, dtype, num_parts, part_dtypes, out);
}

int MXNDArraySyncCopyFromNDArray(NDArrayHandle target, NDArrayHandle source, int part) {
  return Guarded([&] {
    const NDArray values = TensorOf(source).array;
    auto& object = ObjectOf<ArrayObject>(target);
    if (object.tensor->array.is_sparse()) return CopyToPart(object, values, part);
    Require(part == -1, "a dense array has no part {}", part);
    values.CopyTo(TensorOf(target).array);
    TensorOf(target).array.WaitToRead();
  });
}

int MXNDArraySyncCheckFormat(NDArrayHandle array, bool /*full_check*/) {
  return Guarded([&] { TensorOf(array); });
}

int MXNDArrayGetDataNDArray(NDArrayHandle array, NDArrayHandle* out) {
  return Derive(array, out, [](Tensor& whole) {
    const NDArray values = whole.array.is_sparse() ? PartsOf(whole.array).values : whole.array;
    return Tensor{values.Copy(values.context())};
  });
}

int MXNDArrayGetAuxNDArray(NDArrayHandle array, uint32_t part, NDArrayHandle* out) {
  return MXNDArrayGetAuxNDArray64(array, part, out);
}

int MXNDArrayGetAuxNDArray64(NDArrayHandle array, int64_t part, NDArrayHandle* out) {
  return Derive(array, out, [&](Tensor& whole) {
    SparseParts parts = PartsOf(whole.array);
    return Tensor{PartAt(parts, part).Copy(whole.array.context())};
  });
}

int MXNDArrayGetAuxType(NDArrayHandle array, uint32_t part, int* dtype) {
  return MXNDArrayGetAuxType64(array, part, dtype);
}

int MXNDArrayGetAuxType64(NDArrayHandle array, int64_t part, int* dtype) {
  return Guarded([&] {
    SparseParts parts = PartsOf(ObjectOf<ArrayObject>(array).tensor->array);
    *NOT_NULL(dtype) = static_cast<int>(PartAt(parts, part).dtype());
  });
}

int MXNDArraySave(const char* path, uint32_t count, NDArrayHandle* arrays, const char** names) {
  return Guarded([&] {
    NamedArrays contents{.names = TEXTS(names, names != nullptr ? count : 0)};
    for (const void* array : LIST(arrays, count)) contents.arrays.push_back(TensorOf(array).array);
    SaveArrays(NOT_NULL(path), contents);
  });
}

int MXNDArrayLoad(const char* path, uint32_t* count, NDArrayHandle** arrays, uint32_t* num_names,
                  const char*** names) {
  return GiveArrays([&] { return LoadArrays(NOT_NULL(path)); }, count, arrays, num_names, names);
}

int MXNDArrayLoadFromBuffer(const void* bytes, size_t size, uint32_t* count, NDArrayHandle** arrays,
                            uint32_t* num_names, const char*** names) {
  return GiveArrays([&] { return ParseArrays(BytesAt(bytes, size)); }, count, arrays, num_names,
                    names);
}

int MXNDArraySaveRawBytes(NDArrayHandle array, size_t* size, const char** bytes) {
  return Guarded([&] {
    thread_local auto& kept = NewForThisThread<std::string>();
    kept = ArrayToBytes(TensorOf(array).array);
    *NOT_NULL(size) = kept.size();
    *NOT_NULL(bytes) = kept.data();
  });
}

int MXNDArrayLoadFromRawBytes(const void* bytes, size_t size, NDArrayHandle* out) {
  return Guarded([&] {
    NOT_NULL(out);
    *out = NewHandle<ArrayObject>(Tensor{ArrayFromBytes(BytesAt(bytes, size))});
  });
}

int MXNDArrayToDLPack(NDArrayHandle array, DLManagedTensorHandle* tensor) {
  return Guarded([&] {
    NOT_NULL(tensor);
    *tensor = ToDLPack<DLManagedTensor>(TensorOf(array).array);
  });
}

int MXNDArrayCallDLPackDeleter(DLManagedTensorHandle tensor) {
  return Guarded([&] { CallDeleter(static_cast<DLManagedTensor*>(tensor)); });
}

int MXNDArrayFromDLPack(DLManagedTensorHandle tensor, NDArrayHandle* out) {
  return MXNDArrayFromDLPackEx(tensor, false, out);
}

int MXNDArrayFromDLPackEx(DLManagedTensorHandle tensor, bool is_transient, NDArrayHandle* out) {
  return Guarded([&] {
    auto* managed = static_cast<DLManagedTensor*>(NOT_NULL(tensor));
    NOT_NULL(out);
    *out = NewArrayHandle({FromDLPack(managed->dl_tensor, [&]() -> std::shared_ptr<void> {
      if (!is_transient) return {managed, CallDeleter};
      return {nullptr, [copy = *managed](void* /*none*/) mutable { CallDeleter(&copy); }};
    })});
  });
}

}  // extern "C"
}  // namespace sennit::c_api
