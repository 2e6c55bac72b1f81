#include "io/npz.h"

#include <array>
#include <map>
#include <optional>

#include "array/sparse.h"
#include "io/zip.h"
#include "ops/attributes.h"
#include "prim/strided_copy.h"

namespace sennit {
namespace {

constexpr std::string_view kNpyMark = "\x93NUMPY";
constexpr std::string_view kSuffix = ".npy";

// In the order of DType. The last is MXNet's own, for bfloat16.
constexpr std::array<std::string_view, kNumDTypes> kTypeCodes = {
    "f4", "f8", "f2", "u1", "i4", "i1", "i8", "b1", "i2", "u2", "u4", "u8", "b2"};

// The header is the text of a Python dict. Gives what follows one of its keys.
std::string_view AfterKey(std::string_view header, std::string_view key) {
  size_t at = header.find(fmt::format("'{}':", key));
  if (at != std::string_view::npos) at = header.find_first_not_of(' ', at + key.size() + 3);
  Require(at != std::string_view::npos, "the .npy header has no '{}': {}", key, Excerpt(header));
  return header.substr(at);
}

DType TypeIn(std::string_view header) {
  const std::string_view text = AfterKey(header, "descr");
  for (int flag = 0; flag < kNumDTypes; ++flag) {
    const auto has_order = [&](char order) {
      return text.starts_with(fmt::format("'{}{}'", order, kTypeCodes[flag]));
    };
    if (has_order('<') || has_order('|')) return DTypeFromFlag(flag);
    Require(!has_order('>'), "big-endian values are not supported");
  }
  Fail("the type {} is not supported", Excerpt(text.substr(0, text.find(','))));
}

bool IsColumnMajor(std::string_view header) {
  const std::string_view text = AfterKey(header, "fortran_order");
  Require(text.starts_with("True") || text.starts_with("False"),
          "'fortran_order' is neither True nor False in the .npy header");
  return text.starts_with("True");
}

Shape ShapeIn(std::string_view header) {
  const std::string_view text = AfterKey(header, "shape");
  Require(text.starts_with('(') && text.find(')') != std::string_view::npos,
          "'shape' is not a tuple in the .npy header");
  return About("the shape", [&] { return ParseTuple(text.substr(0, text.find(')') + 1)); });
}

// An array whose values are known to be there, and have not been read.
class StoredArray {
 public:
  explicit StoredArray(const ByteReader& file) : file_(file) {
    constexpr std::string_view kWhat = "the .npy header";
    Require(IsNpy(file), "it does not start as a .npy file does");
    ByteReader reader = file.After(kNpyMark.size(), kWhat);
    const int version = reader.Read<std::array<uint8_t, 2>>(kWhat)[0];
    Require(version >= 1 && version <= 3, "version {} of the .npy format is unknown", version);
    const uint32_t length =
        version == 1 ? reader.Read<uint16_t>(kWhat) : reader.Read<uint32_t>(kWhat);
    const std::string header = reader.ReadText(length, kWhat);
    dtype_ = TypeIn(header);
    shape_ = ShapeIn(header);
    is_column_major_ = IsColumnMajor(header);
    header_bytes_ = file.remaining() - reader.remaining();
    offset_ = reader.Skip(ByteSize(shape_, dtype_), "the values");
    Require(reader.remaining() == 0, "{} bytes follow the values of the shape {}",
            reader.remaining(), shape_);
  }

  NDArray Load(std::optional<uint32_t> checksum) const {
    NDArray array(shape_, dtype_, Context{});
    // No task can hold an array that was made just now.
    const std::span<std::byte> values(array.data(), array.bytes());
    file_.Fill(offset_, values);
    if (checksum) {
      const std::string header = ByteReader(file_).ReadText(header_bytes_, "");
      Require(Crc32(values, Crc32(std::as_bytes(std::span(header)))) == *checksum,
              "its contents do not match their checksum");
    }
    return is_column_major_ && shape_.size() > 1 ? FromColumnMajor(array) : array;
  }

 private:
  NDArray FromColumnMajor(const NDArray& stored) const {
    Shape strides{1};
    for (size_t i = 1; i < shape_.size(); ++i) strides.push_back(strides.back() * shape_[i - 1]);
    NDArray array(shape_, dtype_, Context{});
    StridedCopy(shape_, StridesOf(shape_), strides, SizeOf(dtype_))(array.data(), stored.data());
    return array;
  }

  ByteReader file_;
  DType dtype_;
  Shape shape_;
  bool is_column_major_;
  uint64_t header_bytes_, offset_;
};

// A sparse array is a folder, in which one member ends with the name of the format.
constexpr std::string_view kFormatMember = "/format.npy";

std::optional<Storage> FormatIn(const ZipMember& member) {
  if (!member.name.ends_with(kFormatMember)) return std::nullopt;
  const uint64_t size = member.contents.remaining();
  for (const Storage storage : {Storage::kCsr, Storage::kRowSparse}) {
    const std::string_view name = format_as(storage);
    if (size >= name.size() && member.contents.After(size - name.size(), "").StartsWith(name))
      return storage;
  }
  return std::nullopt;
}

// Makes a sparse array of those in its folder, and leaves these null. `places` has their positions.
void Assemble(NamedArrays& contents, std::map<std::string, size_t>& places,
              const std::string& folder, Storage storage) {
  const auto take = [&](std::string_view part) {
    const auto place = places.extract(fmt::format("{}/{}", folder, part));
    Require(!place.empty(), "its {} array lacks {}.npy", storage, part);
    return std::exchange(contents.arrays[place.mapped()], {});
  };
  const NDArray sizes = take("shape");
  Require(sizes.dtype() == DType::kInt64, "its shape must be int64, not {}", sizes.dtype());
  const std::vector<int64_t> numbers = NumbersIn(sizes);
  const Shape shape(numbers.begin(), numbers.end());
  SparseParts parts{take("data"), take("indices")};
  if (storage == Storage::kCsr) parts.offsets = take("indptr");
  contents.arrays.push_back(CheckedSparseArray(storage, shape, parts));
  contents.names.push_back(folder);
}

NamedArrays WithoutNulls(NamedArrays all) {
  NamedArrays kept;
  for (size_t i = 0; i < all.arrays.size(); ++i) {
    if (!all.arrays[i]) continue;
    kept.arrays.push_back(std::move(all.arrays[i]));
    kept.names.push_back(std::move(all.names[i]));
  }
  return kept;
}

template <class Body>
void ForEach(const std::vector<ZipMember>& members, Body body) {
  for (const ZipMember& member : members)
    About(fmt::format("member '{}'", Excerpt(member.name)), [&] { body(member); });
}

}  // namespace

bool IsNpy(const ByteReader& file) { return file.StartsWith(kNpyMark); }

NDArray ReadNpy(const ByteReader& file) { return StoredArray(file).Load(std::nullopt); }

NamedArrays ReadNpz(const ByteReader& file) {
  const std::vector<ZipMember> members = ListZipMembers(file);
  NamedArrays contents;
  std::vector<StoredArray> stored;
  std::map<std::string, size_t> places;
  ForEach(members, [&](const ZipMember& member) {
    Require(member.name.ends_with(kSuffix),
            "it is not a .npy file, so this zip archive holds no MXNet parameters; PyTorch's "
            "checkpoints are such archives");
    if (FormatIn(member)) return;
    stored.emplace_back(member.contents);
    contents.names.push_back(member.name.substr(0, member.name.size() - kSuffix.size()));
    places.emplace(contents.names.back(), contents.names.size() - 1);
  });
  ForEach(members, [&](const ZipMember& member) {
    if (!FormatIn(member))
      contents.arrays.push_back(stored[contents.arrays.size()].Load(member.checksum));
  });
  ForEach(members, [&](const ZipMember& member) {
    if (const std::optional<Storage> storage = FormatIn(member))
      Assemble(contents, places, member.name.substr(0, member.name.size() - kFormatMember.size()),
               *storage);
  });
  return WithoutNulls(std::move(contents));
}

}  // namespace sennit
