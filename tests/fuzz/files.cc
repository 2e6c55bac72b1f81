// Arrays, records, tables and images.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "data/catalog.h"
#include "image/codec.h"
#include "io/image_list.h"
#include "io/params.h"
#include "io/recordio.h"
#include "io/zip.h"
#include "parsers.h"

namespace sennit::fuzz {
namespace {

// Gives bytes a path.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view bytes) : descriptor_(memfd_create("input", 0)) {
    Expect(write(descriptor_, bytes.data(), bytes.size()) == std::ssize(bytes), "it is written");
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  std::string path() const { return fmt::format("/proc/self/fd/{}", descriptor_); }

 private:
  int descriptor_;
};

uint32_t ChecksumOf(std::string_view bytes) { return Crc32(std::as_bytes(std::span(bytes))); }

// Checksums are put right, or they would stop every change short of the code behind them.
std::string WithZipChecksums(std::string bytes) {
  constexpr size_t kChecksumAt = 16, kNameAt = 46;
  const auto read_at = [&](uint64_t offset, std::span<std::byte> part) {
    bytes.copy(reinterpret_cast<char*>(part.data()), part.size(), offset);
  };
  size_t entry = 0;
  for (ZipMember& member : ListZipMembers({bytes.size(), read_at})) {
    const uint32_t sum = ChecksumOf(member.contents.ReadText(member.contents.remaining(), ""));
    do {
      entry = bytes.find("PK\1\2", entry + 1);
      if (entry == bytes.npos || entry + kNameAt > bytes.size()) return bytes;
    } while (bytes.compare(entry + kNameAt, member.name.size(), member.name) != 0);
    std::memcpy(&bytes[entry + kChecksumAt], &sum, sizeof sum);
  }
  return bytes;
}

std::string WithPngChecksums(std::string bytes) {
  for (size_t chunk = 8; bytes.starts_with("\x89PNG") && chunk + 12 <= bytes.size();) {
    uint32_t word = 0;
    std::memcpy(&word, &bytes[chunk], sizeof word);
    const size_t length = __builtin_bswap32(word);
    if (length > bytes.size() - chunk - 12) break;
    word = __builtin_bswap32(ChecksumOf(std::string_view(bytes).substr(chunk + 4, length + 4)));
    std::memcpy(&bytes[chunk + 8 + length], &word, sizeof word);
    chunk += length + 12;
  }
  return bytes;
}

void ReadArrays(std::string_view bytes) {
  const auto [arrays, names] = ParseArrays(bytes);
  Expect(names.empty() || names.size() == arrays.size(), "each array has a name, or none has");
  for (const NDArray& array : arrays) {
    // An empty csr array may have come without its many offsets.
    if (array.is_sparse() && std::cmp_greater(array.shape()[0], bytes.size())) continue;
    const std::string saved = ArrayToBytes(array);
    Expect(Accepts(saved, [&] { ArrayFromBytes(saved); }), "what was saved can be loaded");
  }
}

// One epoch on this thread. As in an iterator, a bad sample does not end it.
void ReadEpoch(std::string_view input, std::string_view kind, Attributes settings) {
  settings["batch_size"] = "1";
  const NewIterator made = MakeIterator(kind, settings);
  const Dataset& dataset = made.iterator.dataset();
  std::vector<std::byte> sample(dataset.data.bytes()), label(dataset.label.bytes());
  Item item;
  bool is_sound = true;
  for (const auto cursor = dataset.Start(0); cursor->Next(item);) {
    is_sound &= Accepts(input, [&] {
      dataset.Load(item, sample.data(), label.data());
      NDArray samples, labels;
      dataset.AddSparseArrays({&item, 1}, samples, labels);
    });
  }
  Require(is_sound, "a sample was refused");
}

// Settings follow from the input's length, so that the input can be a plain file.
std::string TypeFor(std::string_view text) {
  return fmt::format("{}", DTypeFromFlag(static_cast<int64_t>(text.size() % kNumDTypes)));
}

void ReadCsv(std::string_view text) {
  const MemoryFile file(text);
  const auto width = std::to_string(std::ranges::count(text.substr(0, text.find('\n')), ',') + 1);
  ReadEpoch(text, "CSVIter",
            {{"data_csv", file.path()},
             {"data_shape", width},
             {"label_csv", text.size() % 2 == 0 ? file.path() : "NULL"},
             {"label_shape", width},
             {"dtype", TypeFor(text)}});
}

void ReadLibSvm(std::string_view text) {
  const MemoryFile file(text);
  const bool has_labels = text.size() % 2 == 0;
  ReadEpoch(text, "LibSVMIter",
            {{"data_libsvm", file.path()},
             {"data_shape", "1000"},
             {"label_libsvm", has_labels ? file.path() : "NULL"},
             {"label_shape", has_labels ? "1000" : "1"},
             {"num_parts", text.size() % 3 == 0 ? "2" : "1"},
             {"dtype", TypeFor(text)}});
}

// What precedes the first record is its index.
void ReadRecords(std::string_view bytes) {
  const size_t start = std::min(bytes.find("\x0A\x23\xD7\xCE"), bytes.size());
  const MemoryFile index(bytes.substr(0, start)), records(bytes.substr(start));
  const RecordReader reader(records.path());
  Accepts(bytes, [&] {
    std::string record;
    for (uint64_t at = 0; at < reader.size();) {
      const uint64_t next = reader.Read(at, record);
      Expect(next > at && next == reader.Skip(at), "reading and skipping end at the next record");
      at = next;
    }
  });
  Attributes settings{{"path_imgrec", records.path()},
                      {"path_imgidx", start > 0 ? index.path() : ""},
                      {"data_shape", "(3, 4, 4)"},
                      {"shuffle", bytes.size() % 3 == 0 ? "True" : "False"},
                      {"num_parts", "2"},
                      {"part_index", bytes.size() % 5 == 0 ? "1" : "0"}};
  Accepts(bytes, [&] { ReadEpoch(bytes, "ImageRecordIter", settings); });
  settings.insert({{"rand_crop_prob", "1"}, {"rand_pad_prob", "0.5"}, {"max_pad_scale", "2"}});
  ReadEpoch(bytes, "ImageDetRecordIter", settings);
}

void ReadImage(std::string_view given) {
  const std::string mended = WithPngChecksums(std::string(given));
  const std::vector<char> exact(mended.begin(), mended.end());  // Nothing follows its last byte.
  const std::string_view bytes(exact.data(), exact.size());
  const auto colors = static_cast<Colors>(bytes.size() % 3);
  const auto decoder = ImageDecoder::Open(bytes, colors);
  const auto [height, width] = decoder->size();
  if (height * width > 1 << 16) return;  // It would take long, through the same code.
  const Rect part{height / 3, width / 3, {(height + 1) / 2, (width + 1) / 2}};
  const Image cut = ImageDecoder::Open(bytes, colors)->Decode(part);
  const Image whole = decoder->DecodeAll();
  Expect(whole.size == decoder->size() && cut.size == part.size &&
             whole.channels == decoder->channels(),
         "an image is as its header says");
  Upright(whole, decoder->orientation());
}

}  // namespace

bool FeedFile(std::string_view name, std::string_view bytes) {
  return Accepts(bytes, [&] {
    if (name == "params" || name == "safetensors") {
      ReadArrays(bytes);
    } else if (name == "npz") {
      ReadArrays(bytes.starts_with("PK") ? WithZipChecksums(std::string(bytes)) : bytes);
    } else if (name == "recordio") {
      ReadRecords(bytes);
    } else if (name == "csv") {
      ReadCsv(bytes);
    } else if (name == "libsvm") {
      ReadLibSvm(bytes);
    } else if (name == "image_list") {
      ReadImageList(MemoryFile(bytes).path(), [](const ListedImage& /*image*/) {});
    } else {
      Expect(name == "image", "the parser exists");
      ReadImage(bytes);
    }
  });
}

}  // namespace sennit::fuzz
