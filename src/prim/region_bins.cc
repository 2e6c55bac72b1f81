#include "prim/region_bins.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/thread_pool.h"

namespace sennit {
namespace {

struct Bin {
  int64_t row, column;
};

// Each kind of bins has EachPixel(region, bin, image, visit), which calls visit(pixel, weight) with
// positions within one image of that shape. The region is finite, and starts after its image.
struct GroupedBins {
  static constexpr int64_t kFields = 5;
  RegionGrid grid;

  std::string Describe() const { return "grouped"; }

  template <class T>
  std::pair<int64_t, int64_t> Pixels(T low, T high, int64_t bin, int64_t bins, int64_t size) const {
    const auto scale = static_cast<T>(grid.scale);
    const T start = std::round(low) * scale;
    const T length =
        std::max((std::round(high) + 1) * scale - start, T(0.1)) / static_cast<T>(bins);
    const auto pixel = [&](T at) { return std::clamp<int64_t>(Convert<int64_t>(at), 0, size); };
    return {pixel(std::floor(static_cast<T>(bin) * length + start)),
            pixel(std::ceil(static_cast<T>(bin + 1) * length + start))};
  }

  template <class T, class Visit>
  void EachPixel(const T* box, Bin bin, const Shape& image, Visit visit) const {
    const auto [top, bottom] = Pixels(box[1], box[3], bin.row, grid.rows, image[2]);
    const auto [left, right] = Pixels(box[0], box[2], bin.column, grid.columns, image[3]);
    if (top >= bottom || left >= right) return;
    const int64_t group =
        bin.row * image[0] / grid.rows * image[1] + bin.column * image[1] / grid.columns;
    const double weight = 1 / static_cast<double>((bottom - top) * (right - left));
    for (int64_t y = top; y < bottom; ++y) {
      for (int64_t x = left; x < right; ++x) visit((group * image[2] + y) * image[3] + x, weight);
    }
  }
};

// The mean of a bin's samples along one axis, as a weighted sum of pixels.
struct Tap {
  int64_t pixel;
  double weight;
};
using Taps = SmallVector<Tap, 8>;

void AddTap(Taps& taps, int64_t pixel, double weight) {
  // Samples are in order, so only the last two taps can be of the same pixel.
  for (size_t back = 1; back <= std::min<size_t>(taps.size(), 2); ++back) {
    if (Tap& tap = taps[taps.size() - back]; tap.pixel == pixel) {
      tap.weight += weight;
      return;
    }
  }
  taps.push_back({pixel, weight});
}

// A sample within one pixel of the border takes the border's value; one beyond that is 0.
Taps BinTaps(double start, double length, int64_t samples, int64_t size) {
  const double count =
      samples > 0 ? static_cast<double>(samples) : std::max(std::ceil(length), 1.0);
  const double step = length / count;
  double first = 0;
  if (samples <= 0) {
    // Several samples lie over half a pixel apart, so few of a huge bin's fall on the image.
    if (count > 1) first = std::max(std::floor((-1 - start) / step) - 1, 0.0);
    samples = Convert<int64_t>(std::min(count - first, static_cast<double>(2 * size + 8)));
  }
  Taps taps;
  for (int64_t i = 0; i < samples; ++i) {
    const double position = start + (first + static_cast<double>(i) + 0.5) * step;
    if (std::isnan(position) || position < -1 || position > static_cast<double>(size)) continue;
    const double inside = std::clamp(position, 0.0, static_cast<double>(size - 1));
    const auto pixel = static_cast<int64_t>(inside);
    const double fraction = inside - static_cast<double>(pixel);
    AddTap(taps, pixel, (1 - fraction) / count);
    if (fraction > 0) AddTap(taps, pixel + 1, fraction / count);
  }
  return taps;
}

struct SampledBins {
  static constexpr int64_t kFields = 5;
  RegionGrid grid;
  int64_t samples;
  bool is_pixel_centered;

  std::string Describe() const { return fmt::format("sampled {} {}", samples, is_pixel_centered); }

  template <class T>
  Taps Along(T low, T high, int64_t bin, int64_t bins, int64_t size) const {
    low *= static_cast<T>(grid.scale);
    high *= static_cast<T>(grid.scale);
    if (!std::isfinite(high - low)) return {};
    const double start = is_pixel_centered ? low - 0.5 : low;
    const T extent = is_pixel_centered ? high - low : std::max<T>(high - low, 1);
    const double length = static_cast<double>(extent) / static_cast<double>(bins);
    return BinTaps(start + static_cast<double>(bin) * length, length, samples, size);
  }

  template <class T, class Visit>
  void EachPixel(const T* box, Bin bin, const Shape& image, Visit visit) const {
    const int64_t group = image[0] * image[1] == 1 ? 0 : bin.row * grid.columns + bin.column;
    const Taps columns = Along(box[0], box[2], bin.column, grid.columns, image[3]);
    for (const Tap y : Along(box[1], box[3], bin.row, grid.rows, image[2])) {
      for (const Tap x : columns)
        visit((group * image[2] + y.pixel) * image[3] + x.pixel, y.weight * x.weight);
    }
  }
};

struct RotatedBins {
  static constexpr int64_t kFields = 6;
  RegionGrid grid;
  int64_t samples;

  // The samples of a bin along one of the region's own axes, from its center.
  struct Line {
    double first, step, weight;
    int64_t count;
  };

  std::string Describe() const { return fmt::format("rotated {}", samples); }

  // Leaves out samples that are over `reach` from `middle`, so that a huge region costs little.
  template <class T>
  Line Along(T size, int64_t bin, int64_t bins, double middle, double reach) const {
    const T extent = std::max<T>(size * static_cast<T>(grid.scale), 1);
    const double length = extent / static_cast<T>(bins);
    const double all = samples > 0 ? static_cast<double>(samples) : std::ceil(length);
    const double step = length / all;
    const double first = static_cast<double>(bin) * length - extent / 2 + step / 2;
    const double skipped = std::max(std::floor((middle - reach - first) / step), 0.0);
    return {first + skipped * step, step, 1 / all,
            Convert<int64_t>(std::min(all - skipped, 2 * reach / step + 2))};
  }

  template <class T, class Visit>
  void EachPixel(const T* box, Bin bin, const Shape& image, Visit visit) const {
    const auto height = static_cast<double>(image[0]);
    const auto width = static_cast<double>(image[1]);
    const double x0 = box[0] * grid.scale;
    const double y0 = box[1] * grid.scale;
    const double cosine = std::cos(box[4] * (std::numbers::pi / 180));
    const double sine = std::sin(box[4] * (std::numbers::pi / 180));
    const double dx = width / 2 - x0;
    const double dy = height / 2 - y0;
    const double reach = (height + width) / 2 + 2;
    const Line rows = Along(box[3], bin.row, grid.rows, dx * sine + dy * cosine, reach);
    const Line columns = Along(box[2], bin.column, grid.columns, dx * cosine - dy * sine, reach);
    for (int64_t i = 0; i < rows.count; ++i) {
      for (int64_t j = 0; j < columns.count; ++j) {
        const double v = rows.first + static_cast<double>(i) * rows.step;
        const double u = columns.first + static_cast<double>(j) * columns.step;
        const double x = x0 + u * cosine + v * sine;
        const double y = y0 + v * cosine - u * sine;
        // A sample within one pixel of the border takes the border's value.
        if (x >= -1 && x <= width && y >= -1 && y <= height) {
          Bilinear(std::clamp(y, 0.0, height - 1), std::clamp(x, 0.0, width - 1), image[1],
                   rows.weight * columns.weight, visit);
        }
      }
    }
  }

  template <class Visit>
  static void Bilinear(double y, double x, int64_t width, double weight, Visit visit) {
    const auto row = static_cast<int64_t>(y);
    const auto column = static_cast<int64_t>(x);
    const double down = y - static_cast<double>(row);
    const double across = x - static_cast<double>(column);
    const auto along_row = [&](int64_t pixel, double share) {
      visit(pixel, share * (1 - across));
      if (across > 0) visit(pixel + 1, share * across);
    };
    along_row(row * width + column, weight * (1 - down));
    if (down > 0) along_row((row + 1) * width + column, weight * down);
  }
};

// The linear map from images to the means of bins, and its transpose.
template <class Bins, class T>
class BinMap {
 public:
  BinMap(Bins bins, const Shape& images, int64_t regions)
      : bins_(bins),
        image_(images.begin() + 1, images.end() - 1),
        batch_(images[0]),
        pixels_(NumElements(image_)),
        channels_(images.back()),
        count_(regions * bins.grid.rows * bins.grid.columns) {}

  void Average(const T* pixels, const T* regions, T* means) const {
    ParallelFor(count_, GrainFor(kPixelsInBin * channels_), [&](int64_t begin, int64_t end) {
      for (int64_t bin = begin; bin < end; ++bin) {
        T* mean = means + bin * channels_;
        std::fill_n(mean, channels_, T{});
        EachPixel(regions, bin, [&](int64_t place, T weight) {
          for (int64_t c = 0; c < channels_; ++c) mean[c] += weight * pixels[place + c];
        });
      }
    });
  }

  void Spread(const T* means, const T* regions, T* pixels) const {
    constexpr int64_t kFewestChannels = 32;  // Each thread finds every pixel anew.
    std::fill_n(pixels, batch_ * pixels_ * channels_, T{});
    const int64_t grain = std::max(kFewestChannels, channels_ / NumThreads());
    ParallelFor(channels_, grain, [&](int64_t begin, int64_t end) {
      for (int64_t bin = 0; bin < count_; ++bin) {
        const T* mean = means + bin * channels_;
        EachPixel(regions, bin, [&](int64_t place, T weight) {
          for (int64_t c = begin; c < end; ++c) pixels[place + c] += weight * mean[c];
        });
      }
    });
  }

 private:
  static constexpr int64_t kPixelsInBin = 16;  // A guess, for dividing the work.

  template <class Visit>
  void EachPixel(const T* regions, int64_t bin, Visit visit) const {
    const RegionGrid& grid = bins_.grid;
    const T* region = regions + bin / (grid.rows * grid.columns) * Bins::kFields;
    if (!std::all_of(region, region + Bins::kFields, [](T x) { return std::isfinite(x); })) return;
    const auto image = Convert<int64_t>(region[0]);
    if (image < 0 || image >= batch_) return;
    bins_.EachPixel(region + 1, {bin / grid.columns % grid.rows, bin % grid.columns}, image_,
                    [&](int64_t pixel, double weight) {
                      visit((image * pixels_ + pixel) * channels_, static_cast<T>(weight));
                    });
  }

  Bins bins_;
  Shape image_;
  int64_t batch_, pixels_, channels_, count_;
};

// Each direction is the other's gradient.
template <class Bins>
class BinMeans final : public Primitive {
 public:
  BinMeans(Bins bins, bool is_transposed, Dims result)
      : bins_(bins), is_transposed_(is_transposed), result_(std::move(result)) {}

  std::string Describe() const override {
    return fmt::format("bin_means {} {} {} {} {} {}", bins_.Describe(), bins_.grid.rows,
                       bins_.grid.columns, bins_.grid.scale, is_transposed_, result_);
  }
  std::vector<Type> Infer(std::span<const Type> inputs) const override {
    return {{inputs[0].dtype, result_}};
  }
  Value Gradient(Builder& b, const GradientArgs& args, size_t input) const override {
    if (input != 0) return {};
    return b.Make<BinMeans>({args.cotangent, args.inputs[1]}, bins_, !is_transposed_,
                            args.inputs[0].shape());
  }
  Value Decompose(Builder& b, Values inputs) const override { return ZerosIfEmpty(b, inputs); }
  Kernel PortableKernel(const Signature& signature) const override {
    const Shape& images = (is_transposed_ ? signature.outputs : signature.inputs)[0].shape;
    return WithFloatType(signature.inputs[0].dtype, [&]<class T>(T /*zero*/) -> Kernel {
      return {[map = BinMap<Bins, T>(bins_, images, signature.inputs[1].shape[0]),
               apply = is_transposed_ ? &BinMap<Bins, T>::Spread
                                      : &BinMap<Bins, T>::Average](const KernelArgs& args) {
        (map.*apply)(args.In<T>(0), args.In<T>(1), args.Out<T>(0));
      }};
    });
  }

 private:
  Bins bins_;
  bool is_transposed_;
  Dims result_;
};

template <class Bins>
Value MeansOf(Value images, Value regions, Bins bins) {
  return images.builder().Make<BinMeans<Bins>>(
      {images, regions}, bins, false,
      Dims{regions.dim(0), bins.grid.rows, bins.grid.columns, images.dim(-1)});
}

}  // namespace

Value GroupedBinMeans(Value images, Value regions, RegionGrid grid) {
  return MeansOf(images, regions, GroupedBins{grid});
}

Value SampledBinMeans(Value images, Value regions, RegionGrid grid, int64_t samples,
                      bool is_pixel_centered) {
  return MeansOf(images, regions, SampledBins{grid, samples, is_pixel_centered});
}

Value RotatedBinMeans(Value images, Value regions, RegionGrid grid, int64_t samples) {
  return MeansOf(images, regions, RotatedBins{grid, samples});
}

}  // namespace sennit
