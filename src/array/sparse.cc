#include "array/sparse.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace sennit {

// It has no memory. Being a buffer, it gives the array its identity and its context.
class SparseBuffer final : public Buffer {
 public:
  explicit SparseBuffer(Context context) : Buffer(context, 0) {}

  static NDArray NewArray(Storage storage, Shape shape, DType dtype, Context context) {
    NDArray array;
    array.buffer_ = std::make_shared<SparseBuffer>(context);
    array.bytes_ = ByteSize(shape, dtype);
    array.shape_ = std::move(shape);
    array.dtype_ = dtype;
    array.storage_ = storage;
    return array;
  }

  static SparseBuffer& Of(const NDArray& array) {
    Require(array.is_sparse(), "this needs a sparse array, not a dense one");
    return static_cast<SparseBuffer&>(array.buffer());
  }

  std::mutex mutex;
  SparseParts parts;
};

namespace {

constexpr auto kStorageNames = std::to_array<std::string_view>({"default", "row_sparse", "csr"});

void CheckRank(Storage storage, const Shape& shape) {
  Require(storage != Storage::kDense, "'default' is not a sparse storage type");
  Require(storage != Storage::kCsr || shape.size() == 2,
          "a csr array has two axes, unlike the shape {}", shape);
  Require(!shape.empty(), "a row_sparse array needs at least one axis");
}

Shape ShapeOfValues(Storage storage, Shape whole, int64_t count) {
  if (storage == Storage::kCsr) return {count};
  whole[0] = count;
  return whole;
}

// `what` is "row" or "column".
void CheckIndices(std::span<const int64_t> indices, int64_t size, std::string_view what) {
  for (size_t i = 0; i < indices.size(); ++i) {
    Require(indices[i] >= 0 && indices[i] < size, "the index {} is not within the {} {}s",
            indices[i], size, what);
    if (i > 0 && indices[i - 1] >= indices[i]) {
      Fail("the indices must ascend without repeats, but {} {} follows {} {}", what, indices[i],
           what, indices[i - 1]);
    }
  }
}

void CheckRows(std::span<const int64_t> offsets, std::span<const int64_t> columns,
               const Shape& shape) {
  Require(std::ssize(offsets) - 1 == shape[0],
          "indptr must have one item more than the {} rows, but has {}", shape[0], offsets.size());
  Require(offsets.front() == 0, "indptr must start with 0, not {}", offsets.front());
  if (const auto next = std::ranges::is_sorted_until(offsets); next != offsets.end())
    Fail("indptr must not decrease, but {} follows {}", *next, *(next - 1));
  Require(offsets.back() == std::ssize(columns),
          "indptr must end with the number of indices, {}, not {}", columns.size(), offsets.back());
  int64_t row = 0;
  try {
    for (; row < shape[0]; ++row)
      CheckIndices(columns.subspan(offsets[row], offsets[row + 1] - offsets[row]), shape[1],
                   "column");
  } catch (const Error&) {
    RethrowAbout(fmt::format("row {}", row));
  }
}

std::vector<int64_t> CheckedNumbers(const NDArray& part, std::string_view name) {
  Require(static_cast<bool>(part), "{} is missing", name);
  Require(part.dtype() == DType::kInt64 && part.shape().size() == 1,
          "{} must be a vector of int64, not {}{}", name, part.dtype(), part.shape());
  return NumbersIn(part);
}

}  // namespace

std::string_view format_as(Storage storage) { return kStorageNames[static_cast<size_t>(storage)]; }

Storage StorageNamed(std::string_view name) {
  const auto found = std::ranges::find(kStorageNames, name);
  if (found == kStorageNames.end())
    Fail("'{}' is not a storage type; choose from default, row_sparse and csr", Excerpt(name));
  return static_cast<Storage>(found - kStorageNames.begin());
}

std::vector<NDArray> SparseParts::List() const {
  if (offsets) return {values, offsets, indices};
  return {values, indices};
}

NDArray SparseArray(Storage storage, Shape shape, SparseParts parts) {
  CheckRank(storage, shape);
  NDArray array = SparseBuffer::NewArray(storage, std::move(shape), parts.values.dtype(),
                                         parts.values.context());
  SetParts(array, std::move(parts));
  return array;
}

NDArray CheckedSparseArray(Storage storage, Shape shape, SparseParts parts) {
  About(fmt::format("a malformed {} array", storage), [&] {
    CheckRank(storage, shape);
    const std::vector<int64_t> indices = CheckedNumbers(parts.indices, "indices");
    const Shape needed = ShapeOfValues(storage, shape, std::ssize(indices));
    Require(!parts.values.is_sparse() && parts.values.shape() == needed,
            "with {} indices and the shape {}, data must be dense with the shape {}, not {}",
            indices.size(), shape, needed, parts.values.shape());
    if (storage == Storage::kCsr) {
      CheckRows(CheckedNumbers(parts.offsets, "indptr"), indices, shape);
    } else {
      CheckIndices(indices, shape[0], "row");
    }
  });
  return SparseArray(storage, std::move(shape), std::move(parts));
}

NDArray SparseZeros(Storage storage, Shape shape, DType dtype, Context context) {
  CheckRank(storage, shape);
  NDArray array = SparseBuffer::NewArray(storage, shape, dtype, context);
  SparseParts parts{NDArray(ShapeOfValues(storage, shape, 0), dtype, context),
                    NDArray({0}, DType::kInt64, context)};
  if (storage == Storage::kCsr)
    parts.offsets = IndexArray(std::vector<int64_t>(shape[0] + 1), context);
  SetParts(array, std::move(parts));
  return array;
}

SparseParts PartsOf(const NDArray& array) {
  SparseBuffer& buffer = SparseBuffer::Of(array);
  const std::scoped_lock lock(buffer.mutex);
  return buffer.parts;
}

void SetParts(const NDArray& array, SparseParts parts) {
  SparseBuffer& buffer = SparseBuffer::Of(array);
  for (NDArray* part : {&parts.values, &parts.indices, &parts.offsets}) {
    if (*part && part->context() != array.context()) *part = part->Copy(array.context());
  }
  const std::scoped_lock lock(buffer.mutex);
  std::swap(buffer.parts, parts);
}

NDArray IndexArray(std::span<const int64_t> numbers, Context context) {
  NDArray array({std::ssize(numbers)}, DType::kInt64, context);
  if (!numbers.empty()) array.CopyFromHost(std::as_bytes(numbers));
  return array;
}

std::vector<int64_t> NumbersIn(const NDArray& indices) {
  std::vector<int64_t> numbers(indices.size());
  if (!numbers.empty()) indices.CopyToHost(std::as_writable_bytes(std::span(numbers)));
  return numbers;
}

}  // namespace sennit
