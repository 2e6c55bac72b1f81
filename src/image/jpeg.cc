// JPEG, by libjpeg-turbo.
#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>
#include <cstring>
#include <utility>
#include <vector>

// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "base/environment.h"
#include "base/limits.h"
#include "base/shape.h"
#include "image/codec.h"
#include "image/jpeg_scan.h"

namespace sennit {
namespace {

// Turns the library's errors, which leave it by longjmp, into exceptions.
class Errors : public jpeg_error_mgr {
 public:
  Errors() {
    jpeg_std_error(this);
    error_exit = Leave;
    emit_message = [](j_common_ptr codec, int level) {
      if (level < 0 && !static_cast<Errors*>(codec->err)->expects_no_data && LosesPixels(codec))
        Leave(codec);
    };
  }

  // For the `progress` of a decoder, which the library calls while it reads.
  static void CountScans(j_common_ptr codec) {
    if (reinterpret_cast<j_decompress_ptr>(codec)->input_scan_number <= kMaxJpegScans) return;
    auto& self = *static_cast<Errors*>(codec->err);
    std::snprintf(self.message_.data(), self.message_.size(),
                  "it has more scans than the limit of %d", kMaxJpegScans);
    std::longjmp(self.exit_, 1);  // NOLINT(modernize-avoid-setjmp-longjmp)
  }

  bool expects_no_data = false;

  // `calls` must hold nothing that has a destructor.
  template <class Calls>
  void Guard(const Calls& calls) {
    // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp)
    if (setjmp(exit_) != 0) Fail("bad JPEG image: {}", message_.data());
    calls();
  }

 private:
  // After these warnings the library would make pixels up. Others, such as for stray bytes
  // between segments, are common in files that are whole.
  static bool LosesPixels(j_common_ptr codec) {
    switch (codec->err->msg_code) {
      case JWRN_HIT_MARKER:
      case JWRN_HUFF_BAD_CODE:
      case JWRN_MUST_RESYNC: return true;
      case JWRN_JPEG_EOF: {  // A single Huffman scan that lacks only its end marker is whole.
        auto* const decoder = reinterpret_cast<j_decompress_ptr>(codec);
        return decoder->progressive_mode != 0 || decoder->arith_code != 0 ||
               decoder->comps_in_scan < decoder->num_components;
      }
      default: return false;
    }
  }

  [[noreturn]] static void Leave(j_common_ptr codec) {
    auto& self = *static_cast<Errors*>(codec->err);
    self.format_message(codec, self.message_.data());
    std::longjmp(self.exit_, 1);  // NOLINT(modernize-avoid-setjmp-longjmp)
  }

  std::jmp_buf exit_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
};

template <class Struct>
struct Codec : Struct {
  Codec() : Struct{} { this->err = &errors; }
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  ~Codec() { jpeg_destroy(reinterpret_cast<j_common_ptr>(static_cast<Struct*>(this))); }

  Errors errors;
};

// From the TIFF structure in an EXIF segment; 1 if it is missing or damaged.
int OrientationIn(std::string_view tiff) {
  constexpr size_t kOrientationTag = 0x112;
  constexpr size_t kEntryBytes = 12;
  const auto number = [&](size_t at, size_t bytes) {
    size_t value = 0;
    for (size_t i = 0; i < bytes && at + bytes <= tiff.size(); ++i)
      value = value << 8 | static_cast<uint8_t>(tiff[at + (tiff[0] == 'I' ? bytes - 1 - i : i)]);
    return value;
  };
  const size_t directory = number(4, 4);
  for (size_t i = 0; i < number(directory, 2); ++i) {
    const size_t entry = directory + 2 + i * kEntryBytes;
    const size_t value = number(entry + 8, 2);
    if (number(entry, 2) == kOrientationTag && value >= 1 && value <= 8)
      return static_cast<int>(value);
  }
  return 1;
}

// The inks are stored inverted, as Adobe's programs write them.
Image FromInks(const Image& inks, int64_t channels) {
  Image image = Image::Allocate(inks.size, channels);
  for (int64_t y = 0; y < inks.size.height; ++y) {
    for (int64_t x = 0; x < inks.size.width; ++x) {
      const uint8_t* const ink = inks.At(y, x);
      std::array<uint8_t, 3> color{};
      for (size_t c = 0; c < color.size(); ++c) color[c] = ink[3] - ((255 - ink[c]) * ink[3] >> 8);
      if (channels == 1) color[0] = GrayOf(color[0], color[1], color[2]);
      std::copy_n(color.begin(), channels, image.At(y, x));
    }
  }
  return image;
}

class JpegDecoder final : public ImageDecoder {
 public:
  JpegDecoder(std::string_view bytes, Colors colors) : bytes_(bytes) {
    jpeg_.errors.Guard([&] { jpeg_create_decompress(&jpeg_); });
    jpeg_.progress = &progress_;
    ReadHeader();
    // Each block of 64 samples takes a bit at least, and a sample stands for at most 4 pixels.
    constexpr int64_t kMostPixelsPerByte = int64_t{8} * 64 * 4;
    SetSize({jpeg_.image_height, jpeg_.image_width}, std::ssize(bytes) * kMostPixelsPerByte);
    const bool is_gray =
        colors == Colors::kGray || (colors == Colors::kAsStored && jpeg_.num_components == 1);
    channels_ = is_gray ? 1 : 3;

    constexpr std::string_view kExif("Exif\0\0", 6);
    for (const auto* marker = jpeg_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view segment(reinterpret_cast<char*>(marker->data), marker->data_length);
      if (segment.starts_with(kExif)) orientation_ = OrientationIn(segment.substr(kExif.size()));
    }
  }

  int orientation() const override { return orientation_; }

  Image Decode(const Rect& part) override {
    // A file without its end marker may be truncated, which only its last rows would show.
    const Rect wanted = bytes_.ends_with(kEnd) ? part : Rect{0, 0, size_};
    // Upsampling treats the first and last color samples of a row differently.
    const int64_t margin = int64_t{2} * jpeg_.max_h_samp_factor;
    JDIMENSION left = std::max<int64_t>(0, wanted.left - margin);
    JDIMENSION width = std::min(size_.width, wanted.left + wanted.size.width + margin) - left;
    if (!StartWithOwnScan(wanted.top + wanted.size.height)) Start();
    jpeg_.errors.Guard([&] {
      // Blocks that are smoothed depend on their neighbours.
      if (jpeg_.progressive_mode != 0) {
        left = 0;
        width = size_.width;
      }
      jpeg_crop_scanline(&jpeg_, &left, &width);  // It widens them to whole blocks.
    });

    const Image rows = Image::Allocate({wanted.size.height, width}, jpeg_.output_components);
    std::vector<uint8_t*> starts(rows.size.height);
    for (int64_t y = 0; y < rows.size.height; ++y) starts[y] = rows.Row(y);
    jpeg_.errors.Guard([&] {
      if (wanted.top > 0) jpeg_skip_scanlines(&jpeg_, wanted.top);
      for (size_t done = 0; done < starts.size();)
        done += jpeg_read_scanlines(&jpeg_, &starts[done], starts.size() - done);
    });
    const Image image = rows.Crop({part.top - wanted.top, part.left - left, part.size});
    return has_inks() ? FromInks(image, channels_) : image;
  }

 private:
  static constexpr std::string_view kEnd = "\xFF\xD9";

  bool has_inks() const { return jpeg_.num_components == 4; }

  void ReadFrom(std::string_view bytes) {
    jpeg_mem_src(&jpeg_, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  }

  void ReadHeader() {
    jpeg_.errors.Guard([&] {
      ReadFrom(bytes_);
      jpeg_save_markers(&jpeg_, JPEG_APP0 + 1, 0xFFFF);
      jpeg_read_header(&jpeg_, TRUE);
    });
  }

  void Start() {
    jpeg_.out_color_space = channels_ == 1 ? JCS_GRAYSCALE : JCS_RGB;
    if (has_inks()) jpeg_.out_color_space = JCS_CMYK;
    jpeg_.errors.Guard([&] { jpeg_start_decompress(&jpeg_); });
  }

  // The library buffers the coefficients of what it takes for an empty scan, and we fill them in
  // for the first `rows` of pixels. If this returns false, nothing has been started.
  bool StartWithOwnScan(int64_t rows) {
    constexpr int64_t kMostPixels = int64_t{1} << 22;  // The buffer then outgrows the caches.
    if (jpeg_.progressive_mode != 0 || jpeg_.arith_code != 0 || jpeg_.data_precision != 8 ||
        jpeg_.Ss != 0 || jpeg_.Se != DCTSIZE2 - 1 || jpeg_.comps_in_scan != jpeg_.num_components ||
        size_.height * size_.width > kMostPixels || IsDisabled("huffman"))
      return false;
    jpeg::Scan scan{.bytes = bytes_.substr(bytes_.size() - jpeg_.src->bytes_in_buffer),
                    .restart_interval = std::exchange(jpeg_.restart_interval, 0)};
    jpeg_.buffered_image = TRUE;
    Start();
    jvirt_barray_ptr* arrays = nullptr;
    jpeg_.errors.expects_no_data = true;
    jpeg_.errors.Guard([&] {
      ReadFrom(kEnd);
      while (jpeg_input_complete(&jpeg_) == 0) jpeg_consume_input(&jpeg_);
      arrays = jpeg_read_coefficients(&jpeg_);
    });
    jpeg_.errors.expects_no_data = false;

    // The unit of a lone component is one block, whatever its sampling factors.
    const bool is_lone = jpeg_.num_components == 1;
    const auto code = [](const JHUFF_TBL* table) {
      return jpeg::HuffmanCode{std::span(table->bits).subspan<1>(), table->huffval};
    };
    for (const jpeg_component_info* each : std::span(jpeg_.cur_comp_info, jpeg_.comps_in_scan)) {
      scan.components.push_back({is_lone ? 1 : each->h_samp_factor,
                                 is_lone ? 1 : each->v_samp_factor,
                                 code(jpeg_.dc_huff_tbl_ptrs[each->dc_tbl_no]),
                                 code(jpeg_.ac_huff_tbl_ptrs[each->ac_tbl_no])});
    }
    scan.units_across = jpeg_.MCUs_per_row;
    const auto blocks = [&](size_t component, int64_t row) {
      JBLOCKROW found = nullptr;
      jpeg_.errors.Guard([&] {
        found = *jpeg_.mem->access_virt_barray(
            reinterpret_cast<j_common_ptr>(static_cast<jpeg_decompress_struct*>(&jpeg_)),
            arrays[jpeg_.cur_comp_info[component]->component_index], row, 1, TRUE);
      });
      // The library has made the first unit up before it found that there was no data.
      if (row < scan.components[component].down)
        std::memset(found, 0, scan.components[component].across * sizeof(JBLOCK));
      return found;
    };
    // Upsampling reads the next row of color samples.
    const int64_t unit_height = int64_t{DCTSIZE} * (is_lone ? 1 : jpeg_.max_v_samp_factor);
    const int64_t needed = std::min(rows + int64_t{2} * jpeg_.max_v_samp_factor, size_.height);
    if (jpeg::ReadScan(scan, CeilDiv(needed, unit_height), blocks)) {
      jpeg_.errors.Guard([&] { jpeg_start_output(&jpeg_, 1); });
      return true;
    }
    jpeg_abort_decompress(&jpeg_);
    ReadHeader();
    return false;
  }

  jpeg_progress_mgr progress_{.progress_monitor = Errors::CountScans};
  Codec<jpeg_decompress_struct> jpeg_;
  std::string_view bytes_;
  int orientation_ = 1;
};

// Collects what the library writes.
struct StringDestination : jpeg_destination_mgr {
  StringDestination() : jpeg_destination_mgr{} {
    init_destination = term_destination = [](j_compress_ptr /*jpeg*/) {};
    empty_output_buffer = [](j_compress_ptr jpeg) -> boolean {
      static_cast<StringDestination*>(jpeg->dest)->Grow();
      return TRUE;
    };
    Grow();
  }

  void Grow() {
    const size_t used = bytes.size();
    bytes.resize(2 * used + 4096);
    next_output_byte = reinterpret_cast<JOCTET*>(&bytes[used]);
    free_in_buffer = bytes.size() - used;
  }

  std::string bytes;
};

}  // namespace

std::unique_ptr<ImageDecoder> OpenJpeg(std::string_view bytes, Colors colors) {
  return std::make_unique<JpegDecoder>(bytes, colors);
}

std::string EncodeJpeg(const Pixels<uint8_t>& image, int quality) {
  StringDestination destination;
  Codec<jpeg_compress_struct> jpeg;
  jpeg.errors.Guard([&] {
    jpeg_create_compress(&jpeg);
    jpeg.dest = &destination;
    jpeg.image_height = image.size.height;
    jpeg.image_width = image.size.width;
    jpeg.input_components = static_cast<int>(image.channels);
    jpeg.in_color_space = image.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    if (image.channels == 4) jpeg.in_color_space = JCS_EXT_RGBX;
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, quality, TRUE);
    jpeg_start_compress(&jpeg, TRUE);
    for (int64_t y = 0; y < image.size.height; ++y) {
      uint8_t* row = image.Row(y);
      jpeg_write_scanlines(&jpeg, &row, 1);
    }
    jpeg_finish_compress(&jpeg);
  });
  destination.bytes.resize(destination.bytes.size() - destination.free_in_buffer);
  return std::move(destination.bytes);
}

}  // namespace sennit
