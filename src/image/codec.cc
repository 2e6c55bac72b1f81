#include "image/codec.h"

#include <algorithm>
#include <array>

namespace sennit {

using std::string_view_literals::operator""sv;

std::unique_ptr<ImageDecoder> ImageDecoder::Open(std::string_view bytes, Colors colors) {
  if (bytes.starts_with("\xFF\xD8")) return OpenJpeg(bytes, colors);
  if (bytes.starts_with("\x89PNG")) return OpenPng(bytes, colors);
  if (bytes.starts_with("BM")) return OpenBmp(bytes, colors);
  Require(!bytes.empty(), "the image is empty");
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kOtherFormats = {
      {{"GIF8", "GIF"}, {"II*\0"sv, "TIFF"}, {"MM\0*"sv, "TIFF"}, {"RIFF", "WebP"}}};
  for (const auto& [start, name] : kOtherFormats) {
    Require(!bytes.starts_with(start), "the image is {}; JPEG, PNG and BMP can be decoded", name);
  }
  Fail("the data is not a JPEG, PNG or BMP image; it begins with '{}'",
       Printable(bytes.substr(0, 8)));
}

void ImageDecoder::SetSize(Extent size, int64_t most_pixels) {
  RequirePlausible(size);
  Require(size.height * size.width <= most_pixels,
          "the image claims to be {} wide and {} high, but has too few bytes for that", size.width,
          size.height);
  size_ = size;
}

void SwapRedAndBlue(const Pixels<uint8_t>& image) {
  if (image.channels < 3) return;
  const int64_t step = image.channels;
  for (int64_t y = 0; y < image.size.height; ++y) {
    const uint8_t* const end = image.At(y, image.size.width);
    for (uint8_t* pixel = image.Row(y); pixel != end; pixel += step) std::swap(pixel[0], pixel[2]);
  }
}

Image Upright(const Image& image, int orientation) {
  if (orientation == 1) return image;
  const bool transposes = orientation >= 5;
  const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool from_bottom =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const auto [height, width] = image.size;
  Image result = Image::Allocate(transposes ? Extent{width, height} : image.size, image.channels);
  for (int64_t y = 0; y < height; ++y) {
    for (int64_t x = 0; x < width; ++x) {
      std::copy_n(image.At(from_bottom ? height - 1 - y : y, from_right ? width - 1 - x : x),
                  image.channels, transposes ? result.At(x, y) : result.At(y, x));
    }
  }
  return result;
}

}  // namespace sennit
