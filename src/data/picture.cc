#include "data/picture.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace sennit {
namespace {

Rect Within(const Rect& outer, const Rect& part) {
  return {outer.top + part.top, outer.left + part.left, part.size};
}

uint8_t ToByte(float value) {
  // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is not negative
  return static_cast<uint8_t>(std::min(255.0F, std::max(0.0F, value)) + 0.5F);
}

template <class Visit>
void ForEachPixel(const Image& image, const Visit& visit) {
  const int64_t step = image.channels;
  for (int64_t y = 0; y < image.size.height; ++y) {
    const uint8_t* const end = image.At(y, image.size.width);
    for (uint8_t* pixel = image.Row(y); pixel != end; pixel += step) visit(pixel);
  }
}

Image Filled(Extent size, int64_t channels, uint8_t fill) {
  Image image = Image::Allocate(size, channels);
  std::memset(image.data, fill, size.height * image.stride);
  return image;
}

// Interpolates at positions that are rounded to a 32nd of a pixel, as OpenCV does.
class Sampler {
 public:
  Sampler(const Image& image, Interpolation method, uint8_t fill)
      : image_(image), is_nearest_(method == Interpolation::kNearest), fill_(fill) {
    for (int step = 0; step < kSteps; ++step) {
      std::array<double, kMaxFilterWidth> weights{};
      width_ = FilterWeights(method, static_cast<double>(step) / kSteps, weights.data());
      std::ranges::copy(weights, weights_[step].begin());
    }
  }

  // Leaves a pixel that is far outside as it is.
  void Sample(double y, double x, uint8_t* pixel) const {
    const auto [height, width] = image_.size;
    const auto is_near = [](double at, int64_t size) {
      return at > -kMaxFilterWidth && at < static_cast<double>(size + kMaxFilterWidth);
    };
    if (!is_near(y, height) || !is_near(x, width)) return;
    const int64_t fine_y = Fine(y), fine_x = Fine(x);
    const int64_t top = (fine_y >> kStepBits) + 1 - width_ / 2;
    const int64_t left = (fine_x >> kStepBits) + 1 - width_ / 2;
    std::array<float, 4> sums{};
    for (int64_t i = std::max<int64_t>(0, -top); i < std::min(width_, height - top); ++i) {
      for (int64_t j = std::max<int64_t>(0, -left); j < std::min(width_, width - left); ++j) {
        const float weight =
            weights_[fine_y & (kSteps - 1)][i] * weights_[fine_x & (kSteps - 1)][j];
        const uint8_t* const source = image_.At(top + i, left + j);
        for (int64_t c = 0; c < image_.channels; ++c)
          sums[c] += weight * (static_cast<float>(source[c]) - fill_);
      }
    }
    for (int64_t c = 0; c < image_.channels; ++c) pixel[c] = ToByte(sums[c] + fill_);
  }

 private:
  static constexpr int kStepBits = 5;
  static constexpr int kSteps = 1 << kStepBits;

  int64_t Fine(double at) const {
    return is_nearest_ ? std::lrint(at) * kSteps : std::lrint(at * kSteps);
  }

  const Image& image_;
  bool is_nearest_;
  float fill_;
  int64_t width_ = 0;
  std::array<std::array<float, kMaxFilterWidth>, kSteps> weights_{};
};

}  // namespace

Picture::Picture(std::unique_ptr<ImageDecoder> decoder)
    : decoder_(std::move(decoder)), source_{0, 0, decoder_->size()} {
  if (const int orientation = decoder_->orientation(); orientation != 1)
    *this = Picture(Upright(decoder_->DecodeAll(), orientation));
}

void Picture::Crop(const Rect& part) {
  Rect& view = resized_ ? window_ : source_;
  view = Within(view, part);
}

void Picture::Resize(Extent to, Interpolation method) {
  if (to == size()) return;
  RequirePlausible(to);
  if (resized_) Compute();
  resized_ = to;
  method_ = method;
  window_ = {0, 0, to};
}

Image Picture::Fetch(const Rect& part) {
  return decoder_ ? decoder_->Decode(part) : image_.Crop(part);
}

Image Picture::Compute() {
  Image result;
  if (resized_) {
    const Resizer<uint8_t> resizer(source_.size, *resized_, method_, window_);
    const Image source = Fetch(Within(source_, resizer.source()));
    result = Image::Allocate(window_.size, source.channels);
    resizer.Run(source, result, 0, result.size.height);
  } else {
    result = Fetch(source_);
  }
  *this = Picture(result);
  return result;
}

Image Warped(const Image& image, const LinearMap& map, double height, double width,
             Interpolation method, uint8_t fill) {
  const Extent size{static_cast<int64_t>(height), static_cast<int64_t>(width)};
  Image result = Filled(size, image.channels, fill);
  const Sampler sampler(image, method, fill);
  const double determinant = map.xx * map.yy - map.xy * map.yx;
  const auto half = [](int64_t length) { return static_cast<double>(length) / 2; };
  for (int64_t y = 0; y < size.height; ++y) {
    const double dy = (static_cast<double>(y) - height / 2) / determinant;
    for (int64_t x = 0; x < size.width; ++x) {
      const double dx = (static_cast<double>(x) - width / 2) / determinant;
      sampler.Sample(half(image.size.height) + map.xx * dy - map.yx * dx,
                     half(image.size.width) + map.yy * dx - map.xy * dy, result.At(y, x));
    }
  }
  return result;
}

Image Framed(const Image& image, const Rect& place, uint8_t fill) {
  Image result = Filled(place.size, image.channels, fill);
  for (int64_t y = 0; y < image.size.height; ++y)
    std::memcpy(result.At(place.top + y, place.left), image.Row(y), image.row_length());
  return result;
}

void ScaleColors(const Image& image, double factor, const std::array<double, 3>& shift) {
  for (int64_t c = 0; c < std::min<int64_t>(3, image.channels); ++c) {
    std::array<uint8_t, 256> table{};
    for (int value = 0; value < 256; ++value)
      table[value] = ToByte(static_cast<float>(value * factor + shift[c]));
    ForEachPixel(image, [&table, c](uint8_t* pixel) { pixel[c] = table[pixel[c]]; });
  }
}

void ScaleContrast(const Image& image, double factor) {
  int64_t total = 0;
  const bool is_gray = image.channels < 3;
  ForEachPixel(image,
               [&](const uint8_t* p) { total += is_gray ? p[0] : GrayOf(p[0], p[1], p[2]); });
  const double shift = (1 - factor) * static_cast<double>(total) /
                       static_cast<double>(image.size.height * image.size.width);
  ScaleColors(image, factor, {shift, shift, shift});
}

void ScaleSaturation(const Image& image, double factor) {
  if (image.channels < 3) return;
  ForEachPixel(image, [kept = static_cast<float>(factor)](uint8_t* pixel) {
    const float gray = GrayOf(pixel[0], pixel[1], pixel[2]);
    for (int c = 0; c < 3; ++c)
      pixel[c] = ToByte(gray + (static_cast<float>(pixel[c]) - gray) * kept);
  });
}

void ShiftHls(const Image& image, double hue, double lightness, double saturation) {
  if (image.channels < 3) {
    ScaleColors(image, 1, {lightness});
    return;
  }
  // Hue is in twelfths of the wheel.
  const auto turn = static_cast<float>(std::fmod(hue / 15, 12) + 24);
  const auto more_light = static_cast<float>(lightness);
  const auto more_saturation = static_cast<float>(saturation / 255);
  ForEachPixel(image, [=](uint8_t* pixel) {
    const float r = pixel[0], g = pixel[1], b = pixel[2];
    const float top = std::max({r, g, b});
    const float reach = (top - std::min({r, g, b})) / 2;
    const float divisor = std::max(reach, 0.5F);
    float h = top == g ? 4 + (b - r) / divisor : 8 + (r - g) / divisor;
    h = (top == r ? (g - b) / divisor : h) + turn;
    const float l = top - reach;
    const float s = reach / std::max(std::min(l, 255 - l), 0.5F);
    const float new_l = std::clamp(l + more_light, 0.0F, 255.0F);
    const float new_reach =
        std::clamp(s + more_saturation, 0.0F, 1.0F) * std::min(new_l, 255 - new_l);
    for (int c = 0; c < 3; ++c) {
      float k = h + static_cast<float>(12 - 4 * c);
      k -= static_cast<float>(static_cast<int>(k / 12) * 12);
      pixel[c] = ToByte(new_l - new_reach * std::clamp(std::min(k - 3, 9 - k), -1.0F, 1.0F));
    }
  });
}

}  // namespace sennit
