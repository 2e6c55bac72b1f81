// Windows bitmaps without compression: of 24 or 32 bits a pixel, or with a palette.
#include <algorithm>
#include <array>
#include <cstring>

#include "image/codec.h"

namespace sennit {
namespace {

class BmpDecoder final : public ImageDecoder {
 public:
  BmpDecoder(std::string_view bytes, Colors colors)
      : bytes_(bytes),
        first_row_(Field<uint32_t>(10)),
        palette_(int64_t{14} + Field<uint32_t>(14)),
        bits_(Field<uint16_t>(28)),
        is_top_down_(Field<int32_t>(22) < 0) {
    const auto compression = Field<uint32_t>(30);
    const bool has_usual_masks = compression == 3 && bits_ == 32 &&
                                 Field<uint32_t>(54) == 0xFF0000 && Field<uint32_t>(62) == 0xFF;
    Require(palette_ >= 54 && (compression == 0 || has_usual_masks) &&
                (bits_ == 1 || bits_ == 4 || bits_ == 8 || bits_ == 24 || bits_ == 32),
            "a BMP image can be decoded only if it is not compressed, and has 1, 4, 8, 24 or 32 "
            "bits a pixel");
    SetSize({std::abs(int64_t{Field<int32_t>(22)}), Field<int32_t>(18)},
            std::ssize(bytes) * 8 / bits_);
    row_bytes_ = (size_.width * bits_ + 31) / 32 * 4;
    Require(first_row_ + row_bytes_ * size_.height <= std::ssize(bytes), "{}", kTruncated);
    channels_ = colors == Colors::kGray || (colors == Colors::kAsStored && IsGray()) ? 1 : 3;
  }

  Image Decode(const Rect& part) override {
    Image image = Image::Allocate(part.size, channels_);
    for (int64_t y = 0; y < part.size.height; ++y) {
      const int64_t row = is_top_down_ ? part.top + y : size_.height - 1 - part.top - y;
      for (int64_t x = 0; x < part.size.width; ++x) {
        const int64_t bit = (part.left + x) * bits_;
        int64_t at = first_row_ + row * row_bytes_ + bit / 8;
        if (bits_ <= 8) {
          const int entry = Field<uint8_t>(at) >> (8 - bits_ - bit % 8) & ((1 << bits_) - 1);
          at = palette_ + int64_t{4} * entry;
        }
        Color color = Field<Color>(at);
        std::swap(color[0], color[2]);
        if (channels_ == 1) color[0] = GrayOf(color[0], color[1], color[2]);
        std::copy_n(color.begin(), channels_, image.At(y, x));
      }
    }
    return image;
  }

 private:
  using Color = std::array<uint8_t, 3>;
  static constexpr std::string_view kTruncated = "bad BMP image: it is truncated";

  template <class T>
  T Field(size_t at) const {
    Require(at + sizeof(T) <= bytes_.size(), "{}", kTruncated);
    T value;
    std::memcpy(&value, &bytes_[at], sizeof(T));
    return value;
  }

  bool IsGray() const {
    if (bits_ > 8) return false;
    for (int64_t at = palette_; at + 4 <= first_row_; at += 4) {
      const auto color = Field<Color>(at);
      if (color[0] != color[1] || color[1] != color[2]) return false;
    }
    return true;
  }

  std::string_view bytes_;
  int64_t first_row_;  // This and the next are offsets in the file.
  int64_t palette_;
  int bits_;
  bool is_top_down_;
  int64_t row_bytes_ = 0;
};

}  // namespace

std::unique_ptr<ImageDecoder> OpenBmp(std::string_view bytes, Colors colors) {
  return std::make_unique<BmpDecoder>(bytes, colors);
}

}  // namespace sennit
