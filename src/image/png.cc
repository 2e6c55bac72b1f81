// PNG, by libpng.
#include <png.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <vector>

#include "image/codec.h"

namespace sennit {
namespace {

// Owns the library's state, and turns its errors, which leave it by longjmp, into exceptions.
class Png {
 public:
  explicit Png(bool writes) : writes_(writes) {
    const auto create = writes ? png_create_write_struct : png_create_read_struct;
    png = create(PNG_LIBPNG_VER_STRING, this, Leave, [](png_structp, png_const_charp) {});
    info = png_create_info_struct(png);
  }
  Png(const Png&) = delete;
  Png& operator=(const Png&) = delete;
  ~Png() {
    writes_ ? png_destroy_write_struct(&png, &info) : png_destroy_read_struct(&png, &info, nullptr);
  }

  // `calls` must hold nothing that has a destructor.
  template <class Calls>
  void Guard(const Calls& calls) {
    if (info == nullptr) throw std::bad_alloc();
    // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp)
    if (setjmp(png_jmpbuf(png)) != 0) Fail("bad PNG image: {}", Printable(message_.data()));
    calls();
  }

  png_structp png;
  png_infop info;

 private:
  [[noreturn]] static void Leave(png_structp png, png_const_charp message) {
    auto& text = static_cast<Png*>(png_get_error_ptr(png))->message_;
    std::snprintf(text.data(), text.size(), "%s", message);
    png_longjmp(png, 1);
  }

  bool writes_;
  std::array<char, 256> message_{};
};

std::vector<uint8_t*> RowsOf(const Pixels<uint8_t>& image) {
  std::vector<uint8_t*> rows(image.size.height);
  for (int64_t y = 0; y < image.size.height; ++y) rows[y] = image.Row(y);
  return rows;
}

class PngDecoder final : public ImageDecoder {
 public:
  PngDecoder(std::string_view bytes, Colors colors) : unread_(bytes) {
    png_struct* const png = state_.png;
    const png_info* const info = state_.info;
    state_.Guard([&] {
      png_set_read_fn(png, &unread_, Read);
      png_read_info(png, state_.info);
    });
    constexpr int64_t kBestDeflation = 1032;
    const int bits_per_pixel = png_get_bit_depth(png, info) * png_get_channels(png, info);
    SetSize({png_get_image_height(png, info), png_get_image_width(png, info)},
            std::ssize(bytes) * kBestDeflation * 8 / bits_per_pixel);

    const int type = png_get_color_type(png, info);
    const bool has_color = (type & PNG_COLOR_MASK_COLOR) != 0;
    const bool has_alpha = (type & PNG_COLOR_MASK_ALPHA) != 0 ||
                           (has_color && png_get_valid(png, info, PNG_INFO_tRNS) != 0);
    const bool as_stored = colors == Colors::kAsStored;
    channels_ = colors == Colors::kGray || (as_stored && !has_color) ? 1 : 3;
    if (as_stored && has_alpha) channels_ = 4;
  }

  Image Decode(const Rect& part) override {
    const Image image = Image::Allocate(size_, channels_);
    std::vector<uint8_t*> rows = RowsOf(image);
    png_struct* const png = state_.png;
    state_.Guard([&] {
      png_set_expand(png);
      png_set_strip_16(png);
      if (channels_ < 4) png_set_strip_alpha(png);
      if (channels_ > 1) {
        png_set_gray_to_rgb(png);
      } else if ((png_get_color_type(png, state_.info) & PNG_COLOR_MASK_COLOR) != 0) {
        png_set_rgb_to_gray(png, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
      }
      png_set_interlace_handling(png);
      png_read_update_info(png, state_.info);
      if (std::cmp_not_equal(png_get_rowbytes(png, state_.info), image.row_length()))
        png_error(png, "its pixels have an unknown layout");
      png_read_image(png, rows.data());
    });
    return image.Crop(part);
  }

 private:
  static void Read(png_structp png, png_bytep target, size_t count) {
    auto& unread = *static_cast<std::string_view*>(png_get_io_ptr(png));
    if (count > unread.size()) png_error(png, "it is truncated");
    std::copy_n(unread.begin(), count, target);
    unread.remove_prefix(count);
  }

  Png state_{false};
  std::string_view unread_;
};

}  // namespace

std::unique_ptr<ImageDecoder> OpenPng(std::string_view bytes, Colors colors) {
  return std::make_unique<PngDecoder>(bytes, colors);
}

std::string EncodePng(const Pixels<uint8_t>& image, int compression_level) {
  std::string bytes;
  std::vector<uint8_t*> rows = RowsOf(image);
  int type = image.channels == 1 ? PNG_COLOR_TYPE_GRAY : PNG_COLOR_TYPE_RGB;
  if (image.channels == 4) type = PNG_COLOR_TYPE_RGB_ALPHA;
  Png state(true);
  state.Guard([&] {
    const auto write = [](png_structp png, png_bytep part, size_t count) {
      static_cast<std::string*>(png_get_io_ptr(png))->append(reinterpret_cast<char*>(part), count);
    };
    png_set_write_fn(state.png, &bytes, write, [](png_structp) {});
    png_set_compression_level(state.png, compression_level);
    png_set_IHDR(state.png, state.info, image.size.width, image.size.height, 8, type,
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_set_rows(state.png, state.info, rows.data());
    png_write_png(state.png, state.info, PNG_TRANSFORM_IDENTITY, nullptr);
  });
  return bytes;
}

}  // namespace sennit
