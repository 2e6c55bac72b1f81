#include "io/params.h"

#include <algorithm>
#include <optional>
#include <span>

#include "array/sparse.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/numpy_shapes.h"
#include "io/byte_reader.h"
#include "io/files.h"
#include "io/npz.h"
#include "io/safetensors.h"
#include "io/zip.h"

namespace sennit {
namespace {

constexpr uint64_t kListMagic = 0x112;
// A record starts with its revision. Any other number there is the rank of a V0 record.
constexpr uint32_t kV1 = 0xF993FAC8;  // 64-bit sizes.
constexpr uint32_t kV2 = 0xF993FAC9;  // Adds the storage type.
constexpr uint32_t kV3 = 0xF993FACA;  // NumPy's shapes: rank 0 is a scalar and -1 is unknown.

// An array whose values are known to be there, and have not been read.
struct Record {
  Shape shape;
  DType dtype = DType::kFloat32;
  Context context = {};
  uint64_t values_offset = 0;
  Storage storage = Storage::kDense;
  std::vector<Record> parts = {};  // Of a sparse array, in the order of SparseParts::List.
  bool recounted = false;          // The header gave another number of values than of indices.
};

template <class Size>
Shape ReadSizes(ByteReader& reader, int64_t rank) {
  Require(rank >= 0 && rank <= int64_t{kMaxRank},
          "{} is not a possible number of axes, which is at most {}", rank, kMaxRank);
  Shape shape;
  for (int64_t i = 0; i < rank; ++i) shape.push_back(reader.Read<Size>("a size"));
  return shape;
}

// Gives nothing for a placeholder.
std::optional<Shape> ReadShape(ByteReader& reader, uint32_t revision) {
  if (revision < kV1 || revision > kV3) {
    Require(revision <= kMaxRank, "{:#x} is not the start of an array record", revision);
    if (revision == 0) return std::nullopt;
    return ReadSizes<uint32_t>(reader, revision);
  }
  const auto rank = reader.Read<int32_t>("the number of axes");
  if (rank == -1 || (rank == 0 && revision != kV3)) return std::nullopt;
  Shape shape = ReadSizes<int64_t>(reader, rank);
  if (revision == kV3 && std::ranges::count(shape, -1) > 0) return std::nullopt;
  return shape;
}

Context ReadContext(ByteReader& reader) {
  const auto type = reader.Read<int32_t>("the device type");
  const auto id = reader.Read<int32_t>("the device number");
  const Context saved = Context::FromNumbers(type, std::max(id, 0));
  return saved.is_host() || saved.id >= NumGpus() ? Context{} : saved;
}

Storage ReadStorage(ByteReader& reader, uint32_t revision) {
  if (revision != kV2 && revision != kV3) return Storage::kDense;
  const auto flag = reader.Read<int32_t>("the storage type");
  Require(flag >= 0 && flag <= static_cast<int32_t>(Storage::kCsr), "{} is not a storage type",
          flag);
  return static_cast<Storage>(flag);
}

Shape ReadShapeOfPart(ByteReader& reader) {
  return ReadSizes<int64_t>(reader, reader.Read<int32_t>("the number of axes"));
}

DType ReadType(ByteReader& reader) { return DTypeFromFlag(reader.Read<int32_t>("the data type")); }

void SkipValues(ByteReader& reader, Record& record) {
  record.values_offset = reader.Skip(ByteSize(record.shape, record.dtype), "the values");
}

std::optional<Record> ScanRecord(ByteReader& reader) {
  const auto revision = reader.Read<uint32_t>("the start of a record");
  Record record{.storage = ReadStorage(reader, revision)};
  if (record.storage != Storage::kDense) record.parts.push_back({ReadShapeOfPart(reader)});
  std::optional<Shape> shape = ReadShape(reader, revision);
  if (!shape) return std::nullopt;
  record.shape = std::move(*shape);
  record.context = ReadContext(reader);
  record.dtype = ReadType(reader);
  if (record.storage == Storage::kDense) {
    SkipValues(reader, record);
    return record;
  }
  ByteSize(record.shape, record.dtype);  // Refuses what no array could be.
  record.parts[0].dtype = record.dtype;
  record.parts.resize(record.storage == Storage::kCsr ? 3 : 2);
  for (Record& indices : std::span(record.parts).subspan(1)) {
    indices.dtype = ReadType(reader);
    indices.shape = ReadShapeOfPart(reader);
  }
  // MXNet writes the values' shape before it waits for them, so only the indices count them truly.
  // RequireRecountIsSound tells that from a damaged count of the indices.
  Shape& values = record.parts.front().shape;
  const Shape& positions = record.parts.back().shape;
  if (!values.empty() && !positions.empty() && values[0] != positions[0]) {
    values[0] = positions[0];
    record.recounted = true;
  }
  for (Record& part : record.parts) SkipValues(reader, part);
  return record;
}

// With a wrong count, what follows is read from the wrong place, and so ends at the wrong place.
void RequireRecountIsSound(const std::optional<Record>& record, const ByteReader& finished) {
  Require(!record || !record->recounted || finished.remaining() == 0,
          "a sparse array's values and indices differ in number, and {} bytes are left over",
          finished.remaining());
}

// MXNet may leave out the offsets of a csr array that stores nothing.
bool StoresNothing(const Record& record) {
  return std::ranges::all_of(record.parts,
                             [](const Record& p) { return NumElements(p.shape) == 0; });
}

// Such offsets are the only memory for which a file has no bytes.
void RequireFewEmptyRows(std::span<const std::optional<Record>> records) {
  int64_t rows = 0;
  for (const auto& record : records) {
    if (!record || record->storage != Storage::kCsr || !StoresNothing(*record)) continue;
    rows += record->shape.empty() ? 0 : record->shape[0];
    Require(rows <= kMaxEmptyRows, "its empty csr arrays have {} rows, over the limit of {}", rows,
            kMaxEmptyRows);
  }
}

NDArray ReadDense(const ByteReader& reader, const Record& record) {
  NDArray array(record.shape, record.dtype, Context{});
  // No task can hold an array that was made just now.
  reader.Fill(record.values_offset, {array.data(), array.bytes()});
  return array;
}

NDArray ReadSparse(const ByteReader& reader, const Record& record) {
  if (StoresNothing(record)) return SparseZeros(record.storage, record.shape, record.dtype, {});
  SparseParts parts{ReadDense(reader, record.parts[0]), ReadDense(reader, record.parts.back())};
  if (record.storage == Storage::kCsr) parts.offsets = ReadDense(reader, record.parts[1]);
  return CheckedSparseArray(record.storage, record.shape, std::move(parts));
}

NDArray ReadValues(const ByteReader& reader, const std::optional<Record>& record) {
  if (!record) return {};
  const NDArray array = (record->parts.empty() ? ReadDense : ReadSparse)(reader, *record);
  return record->context.is_host() ? array : array.Copy(record->context);
}

void ReadListHeader(ByteReader& reader) {
  Require(reader.remaining() > 0, "it is empty");
  const auto magic = reader.Read<uint64_t>("the header");
  Require(magic == kListMagic, "it is not a list of arrays: it starts with {:#018x}, not {:#x}",
          magic, kListMagic);
  reader.Skip(sizeof(uint64_t), "the header");
}

std::vector<std::string> ReadNames(ByteReader& reader, uint64_t array_count) {
  const auto count = reader.Read<uint64_t>("the number of names");
  Require(count == 0 || count == array_count, "it has {} names for {} arrays", count, array_count);
  std::vector<std::string> names;
  while (names.size() < count)
    names.push_back(reader.ReadText(reader.Read<uint64_t>("the length of a name"), "a name"));
  return names;
}

// Checks the whole structure before it takes memory for any array.
NamedArrays ReadList(ByteReader reader) {
  ReadListHeader(reader);
  const auto count = reader.Read<uint64_t>("the number of arrays");
  Require(count <= reader.remaining() / sizeof(uint32_t),
          "{} arrays cannot fit in the {} bytes that remain", count, reader.remaining());
  std::vector<std::optional<Record>> records;
  try {
    while (records.size() < count) records.push_back(ScanRecord(reader));
  } catch (const Error&) {
    RethrowAbout(fmt::format("array {} of {}", records.size() + 1, count));
  }
  NamedArrays contents{.names = ReadNames(reader, count)};
  for (const auto& record : records) RequireRecountIsSound(record, reader);
  RequireFewEmptyRows(records);
  try {
    for (const auto& record : records) contents.arrays.push_back(ReadValues(reader, record));
  } catch (const Error&) {
    RethrowAbout(fmt::format("array {} of {}", contents.arrays.size() + 1, count));
  }
  return contents;
}

NamedArrays ReadAnyFormat(const ByteReader& file) {
  if (IsSafetensors(file)) return ReadSafetensors(file);
  if (IsZip(file)) return ReadNpz(file);
  if (IsNpy(file)) return {.arrays = {ReadNpy(file)}};
  return ReadList(file);
}

auto ReadingFrom(std::string_view bytes) {
  return [bytes](uint64_t offset, std::span<std::byte> part) {
    bytes.copy(reinterpret_cast<char*>(part.data()), part.size(), offset);
  };
}

template <class... Numbers>
void Append(std::string& bytes, Numbers... numbers) {
  (bytes.append(reinterpret_cast<const char*>(&numbers), sizeof numbers), ...);
}

void AppendShape(std::string& bytes, const Shape& shape) {
  Append(bytes, static_cast<int32_t>(shape.size()));
  for (const int64_t size : shape) Append(bytes, size);
}

// V2, which every MXNet since 0.12 reads, except for a scalar, which only V3 can hold. With NumPy
// shapes MXNet reads only V3, which is for dense arrays.
void WriteRecord(const NDArray& array, ByteSink sink) {
  const std::vector<NDArray> parts = array.is_sparse() ? PartsOf(array).List() : std::vector{array};
  std::string header;
  const bool is_v3 = array && !array.is_sparse() && (array.shape().empty() || UsesNumpyShapes());
  Append(header, is_v3 ? kV3 : kV2, static_cast<int32_t>(array.storage()));
  if (array.is_sparse()) AppendShape(header, parts[0].shape());
  AppendShape(header, array.shape());
  if (!array) {
    sink(header);
    return;
  }
  Append(header, static_cast<int32_t>(array.context().type), int32_t{array.context().id},
         static_cast<int32_t>(array.dtype()));
  for (const NDArray& indices : std::span(parts).subspan(1)) {
    Append(header, static_cast<int32_t>(indices.dtype()));
    AppendShape(header, indices.shape());
  }
  sink(header);
  for (const NDArray& part : parts) {
    part.ReadOnHost([&](std::span<const std::byte> values) {
      sink({reinterpret_cast<const char*>(values.data()), values.size()});
    });
  }
}

}  // namespace

NamedArrays LoadArrays(const std::string& path) {
  return About(fmt::format("cannot load '{}'", Printable(path)), [&] {
    const InputFile file(path);
    const auto read_at = [&](uint64_t offset, std::span<std::byte> part) {
      file.ReadAt(offset, part);
    };
    return ReadAnyFormat({file.size(), read_at});
  });
}

NamedArrays ParseArrays(std::string_view bytes) {
  return About("cannot load arrays from the buffer",
               [&] { return ReadAnyFormat({bytes.size(), ReadingFrom(bytes)}); });
}

void SaveArrays(const std::string& path, const NamedArrays& contents) {
  const auto& [arrays, names] = contents;
  Require(names.empty() || names.size() == arrays.size(), "cannot save {} arrays under {} names",
          arrays.size(), names.size());
  // An operator's error is then thrown as it is, and no dispatcher has to wait for the disk.
  for (const NDArray& array : arrays) {
    if (array) array.WaitToRead();
  }
  if (path.ends_with(".safetensors")) {
    SaveSafetensors(path, contents);
    return;
  }
  std::string header;
  Append(header, kListMagic, uint64_t{0}, uint64_t{arrays.size()});
  std::string footer;
  Append(footer, uint64_t{names.size()});
  for (const std::string& name : names) {
    Append(footer, uint64_t{name.size()});
    footer += name;
  }
  WriteAtomically(path, [&](ByteSink sink) {
    sink(header);
    for (const NDArray& array : contents.arrays) WriteRecord(array, sink);
    sink(footer);
  });
}

std::string ArrayToBytes(const NDArray& array) {
  std::string bytes;
  WriteRecord(array, [&](std::string_view part) { bytes += part; });
  return bytes;
}

NDArray ArrayFromBytes(std::string_view bytes) {
  return About("cannot load an array from the buffer", [&] {
    const auto read_at = ReadingFrom(bytes);
    ByteReader reader(bytes.size(), read_at);
    const std::optional<Record> record = ScanRecord(reader);
    RequireRecountIsSound(record, reader);
    RequireFewEmptyRows({&record, 1});
    return ReadValues(reader, record);
  });
}

}  // namespace sennit
