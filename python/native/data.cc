// Record files and image files.
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "array_type.h"
#include "bytes.h"
#include "data/image_files.h"
#include "image/codec.h"
#include "io/image_list.h"
#include "io/recordio.h"

namespace sennit::python {
namespace {

// The position is guarded by Python's lock.
struct RecordCursor {
  explicit RecordCursor(const nb::bytes& path) : file(PathIn(path)) {}

  RecordReader file;
  uint64_t position = 0;
};

void BindRecords(nb::module_& m) {
  nb::class_<RecordCursor>(m, "RecordReader")
      .def(nb::init<const nb::bytes&>())
      .def_rw("position", &RecordCursor::position)
      // This keeps the lock, so that no two threads get the same record.
      .def("read",
           [](RecordCursor& self) -> nb::object {
             if (self.position == self.file.size()) return nb::none();
             std::string record;
             self.position = self.file.Read(self.position, record);
             return BytesObject(record);
           })
      .def("read_at", [](RecordCursor& self, uint64_t offset) {
        std::string record;
        WithoutLock([&] { offset = self.file.Read(offset, record); });
        self.position = offset;
        return BytesObject(record);
      });
  nb::class_<RecordWriter>(m, "RecordWriter")
      .def("__init__",
           [](RecordWriter* self, const nb::bytes& path) { new (self) RecordWriter(PathIn(path)); })
      .def_prop_ro("position", &RecordWriter::position)
      .def("write",
           [](RecordWriter& self, nb::handle record) {
             return self.Write(BorrowedBytes(record, PyBUF_SIMPLE).text());
           })
      .def("close", &RecordWriter::Close);
  m.def("read_record_index", [](const nb::bytes& path) {
    nb::list keys, offsets;
    ReadRecordIndex(PathIn(path), [&](std::string_view key, uint64_t offset) {
      const nb::object text =
          nb::steal(PyUnicode_DecodeUTF8(key.data(), static_cast<Py_ssize_t>(key.size()), nullptr));
      if (!text) {
        PyErr_Clear();
        Fail("the key '{}' is not UTF-8", Excerpt(key));
      }
      keys.append(text);
      offsets.append(offset);
    });
    return nb::make_tuple(keys, offsets);
  });
}

std::string Encoded(std::string_view pixels, const Shape& shape, const std::string& suffix,
                    int quality, bool bgr) {
  Require(shape.size() == 3 && (shape[2] == 1 || shape[2] == 3 || shape[2] == 4),
          "an image is (height, width, channels) with 1, 3 or 4 channels, not {}", shape);
  Require(ByteSize(shape, DType::kUInt8) == pixels.size(), "an image must be of uint8");
  const Image image = Image::Allocate({shape[0], shape[1]}, shape[2]);
  std::memcpy(image.data, pixels.data(), pixels.size());
  if (bgr) SwapRedAndBlue(image);
  if (suffix == ".png") return EncodePng(image, std::clamp(quality, 0, 9));
  Require(suffix == ".jpg" || suffix == ".jpeg", "the format '{}' is not .jpg, .jpeg or .png",
          Excerpt(suffix));
  return EncodeJpeg(image, quality);
}

void BindImages(nb::module_& m) {
  m.def("read_image_list", [](const nb::bytes& path) {
    nb::list lines;
    ReadImageList(PathIn(path), [&](const ListedImage& image) {
      lines.append(nb::make_tuple(image.line, image.index, image.labels, BytesObject(image.path)));
    });
    return lines;
  });
  m.def("decode_image", [](nb::handle contents, int flag, bool to_rgb, bool upright) {
    const BorrowedBytes bytes(contents, PyBUF_SIMPLE);
    NDArray array;
    WithoutLock([&] { array = DecodeImage(bytes.text(), flag, to_rgb, upright); });
    return Wrap({array});
  });
  m.def("decode_as_operator", [](nb::handle contents, int64_t flag, bool to_rgb) {
    const BorrowedBytes bytes(contents, PyBUF_SIMPLE);
    NDArray array;
    WithoutLock([&] { array = DecodeAsOperator(bytes.text(), flag, to_rgb); });
    return Wrap({array});
  });
  m.def("read_as_operator", [](const nb::bytes& file, int64_t flag, bool to_rgb) {
    const std::string path = PathIn(file);
    NDArray array;
    WithoutLock([&] { array = ReadAsOperator(path, flag, to_rgb); });
    return Wrap({array});
  });
  m.def("encode_image",
        [](nb::handle pixels, nb::handle sizes, const std::string& suffix, int quality, bool bgr) {
          const BorrowedBytes bytes(pixels, PyBUF_SIMPLE);
          const Shape shape = ShapeFrom(sizes);
          std::string file;
          WithoutLock([&] { file = Encoded(bytes.text(), shape, suffix, quality, bgr); });
          return BytesObject(file);
        });
}

}  // namespace

void BindData(nb::module_& m) {
  BindRecords(m);
  BindImages(m);
}

}  // namespace sennit::python
