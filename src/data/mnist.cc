// MNISTIter.
#include <algorithm>
#include <array>
#include <numeric>

#include "data/catalog.h"
#include "data/dice.h"
#include "io/files.h"

namespace sennit {
namespace {

struct MnistSettings : BatchSettings, ShardSettings {
  std::string image, label;
  bool shuffle, flat, silent;
  int64_t seed;

  void Declare(Schema& s) {
    s.Optional("image", image, "./train-images-idx3-ubyte", "The file of images.");
    s.Optional("label", label, "./train-labels-idx1-ubyte", "The file of labels.");
    s.Optional("batch_size", batch_size, "128", "The samples in a batch.").AtLeast(1);
    s.Optional("shuffle", shuffle, "True", "Whether to shuffle, once for all epochs.");
    s.Optional("flat", flat, "False", "Whether an image is a vector, or else (1, height, width).");
    s.Optional("seed", seed, "0", "The seed of the shuffle.");
    s.Optional("silent", silent, "False", "A hint; nothing is logged.");
    DeclareShards(s);
    DeclareDelivery(s);
  }
};

// An array of bytes in the IDX format: a type, a rank, big-endian sizes and the values.
class IdxFile {
 public:
  IdxFile(const std::string& path, uint8_t rank)
      : subject_(fmt::format("cannot read '{}'", Printable(path))),
        file_(About(subject_, [&] { return InputFile(path); })),
        header_bytes_(uint64_t{4} * (1 + rank)) {
    About(subject_, [&] {
      std::vector<uint8_t> header(header_bytes_);
      file_.ReadAt(
          0,
          std::as_writable_bytes(std::span(header)).first(std::min(header_bytes_, file_.size())));
      Require(header[0] != 0x1F || header[1] != 0x8B,
              "it is compressed with gzip; unpack it first");
      Require(std::ranges::equal(std::span(header).first(4), std::array<uint8_t, 4>{0, 0, 8, rank}),
              "it is not an IDX file of bytes with {} axes", rank);
      for (size_t i = 4; i < header.size(); ++i) {
        if (i % 4 == 0) shape_.push_back(0);
        shape_.back() = shape_.back() << 8 | header[i];
      }
      Require(header_bytes_ + ByteSize(shape_, DType::kUInt8) <= file_.size(),
              "it is truncated: its shape is {}, and it has {} bytes", shape_, file_.size());
    });
  }

  const Shape& shape() const { return shape_; }

  void Read(uint64_t index, std::span<uint8_t> values) const {
    About(subject_, [&] {
      file_.ReadAt(header_bytes_ + index * values.size(), std::as_writable_bytes(values));
    });
  }

 private:
  std::string subject_;
  InputFile file_;
  uint64_t header_bytes_;
  Shape shape_;
};

class MnistDataset final : public Dataset {
 public:
  explicit MnistDataset(const MnistSettings& s) : images_(s.image, 3), labels_(s.label, 1) {
    s.CheckShards();
    name = fmt::format("'{}'", Printable(s.image));
    const Shape& shape = images_.shape();
    Require(shape[0] == labels_.shape()[0], "{} has {} images, but '{}' has {} labels", name,
            shape[0], Printable(s.label), labels_.shape()[0]);
    data = {s.dtype.value_or(DType::kFloat32),
            s.flat ? Shape{shape[1] * shape[2]} : Shape{1, shape[1], shape[2]}};
    label = {data.dtype, {}};
    Require(IsFloat(data.dtype), "pixels lie between 0 and 1, so dtype cannot be {}", data.dtype);

    const int64_t begin = shape[0] * s.part_index / s.num_parts;
    order_.resize(shape[0] * (s.part_index + 1) / s.num_parts - begin);
    std::iota(order_.begin(), order_.end(), begin);
    if (s.shuffle) Dice{static_cast<uint64_t>(s.seed)}.Shuffle(order_);
  }

  std::unique_ptr<Cursor> Start(uint64_t /*pass*/) const override {
    return std::make_unique<ListCursor>(order_);
  }

  uint64_t Load(const Item& item, std::byte* sample, std::byte* target) const override {
    std::vector<uint8_t> pixels(data.size());
    uint8_t digit = 0;
    images_.Read(item.position, pixels);
    labels_.Read(item.position, {&digit, 1});
    WithType(data.dtype, [&]<class T>(T /*zero*/) {
      std::ranges::transform(pixels, reinterpret_cast<T*>(sample),
                             [](float pixel) { return Convert<T>(pixel / 256); });
      *reinterpret_cast<T*>(target) = Convert<T>(digit);
    });
    return item.position;
  }

 private:
  IdxFile images_, labels_;
  std::vector<uint64_t> order_;
};

}  // namespace

IteratorKind MnistKind() {
  return KindOf<MnistSettings>(
      "MNISTIter", "Batches from files in MNIST's format. A last one that is not full is left out.",
      [](MnistSettings& s) {
        return DataIterator(std::make_shared<MnistDataset>(s),
                            {s.batch_size, LastBatch::kDrop, s.prefetch_buffer, 1});
      });
}

}  // namespace sennit
