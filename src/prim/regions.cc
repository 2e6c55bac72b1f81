#include "prim/regions.h"

#include <algorithm>
#include <cmath>

#include "base/thread_pool.h"

namespace sennit {
namespace {

constexpr int64_t kRegionFields = 5;

template <class T>
struct Region {
  Region(const T* row, double scale, int64_t batch)
      : left(row[1] * static_cast<T>(scale)),
        top(row[2] * static_cast<T>(scale)),
        right(row[3] * static_cast<T>(scale)),
        bottom(row[4] * static_cast<T>(scale)) {
    if (row[0] > -1 && row[0] < static_cast<T>(batch) && std::isfinite(right - left) &&
        std::isfinite(bottom - top))
      image = std::min(static_cast<int64_t>(row[0]), batch - 1);
  }

  T left, top, right, bottom;
  int64_t image = -1;
};

struct Interval {
  int64_t begin = 0, end = 0;
};

// The pixels of each bin along one axis.
template <class T>
std::vector<Interval> WholePixelBins(T low, T high, int64_t bins, int64_t size) {
  const T start = std::round(low);
  const T length = std::max<T>(std::round(high) - start + 1, 1) / static_cast<T>(bins);
  const auto pixel = [&](T offset) {
    return std::clamp<int64_t>(Convert<int64_t>(start + offset), 0, size);
  };
  std::vector<Interval> result(bins);
  for (int64_t bin = 0; bin < bins; ++bin) {
    result[bin] = {pixel(std::floor(static_cast<T>(bin) * length)),
                   pixel(std::ceil(static_cast<T>(bin + 1) * length))};
  }
  return result;
}

template <class T>
int64_t Winner(const T* pixels, int64_t plane, int64_t width, Interval rows, Interval columns) {
  if (rows.begin >= rows.end || columns.begin >= columns.end) return -1;
  int64_t winner = plane + rows.begin * width + columns.begin;
  for (int64_t y = rows.begin; y < rows.end; ++y) {
    for (int64_t x = columns.begin; x < columns.end; ++x) {
      const int64_t place = plane + y * width + x;
      if (std::isnan(pixels[place])) return place;
      if (pixels[place] > pixels[winner]) winner = place;
    }
  }
  return winner;
}

class WinnerSearch final : public Primitive {
 public:
  explicit WinnerSearch(RegionGrid grid) : grid_(grid) {}

  std::string Describe() const override {
    return fmt::format("region_winners {} {} {}", grid_.rows, grid_.columns, grid_.scale);
  }
  std::vector<Type> Infer(std::span<const Type> inputs) const override {
    return {{DType::kInt64, {inputs[1].shape[0], inputs[0].shape[1], grid_.rows, grid_.columns}}};
  }
  Value Gradient(Builder& /*b*/, const GradientArgs& /*args*/, size_t /*input*/) const override {
    return {};
  }
  Kernel PortableKernel(const Signature& signature) const override {
    return WithFloatType(signature.inputs[0].dtype, [&]<class T>(T /*zero*/) -> Kernel {
      return {[grid = grid_, shape = signature.inputs[0].shape,
               count = signature.inputs[1].shape[0]](const KernelArgs& args) {
        const int64_t grain = GrainFor(shape[1] * grid.rows * grid.columns);
        ParallelFor(count, grain, [&](int64_t begin, int64_t end) {
          for (int64_t i = begin; i < end; ++i) Search<T>(args, shape, grid, i);
        });
      }};
    });
  }

 private:
  template <class T>
  static void Search(const KernelArgs& args, const Shape& shape, RegionGrid grid, int64_t index) {
    const Region<T> region(args.In<T>(1) + index * kRegionFields, grid.scale, shape[0]);
    const int64_t bins = shape[1] * grid.rows * grid.columns;
    int64_t* winners = args.Out<int64_t>(0) + index * bins;
    if (region.image < 0) {
      std::fill_n(winners, bins, -1);
      return;
    }
    const auto rows = WholePixelBins(region.top, region.bottom, grid.rows, shape[2]);
    const auto columns = WholePixelBins(region.left, region.right, grid.columns, shape[3]);
    for (int64_t channel = 0; channel < shape[1]; ++channel) {
      const int64_t plane = (region.image * shape[1] + channel) * shape[2] * shape[3];
      for (const Interval row : rows) {
        for (const Interval column : columns)
          *winners++ = Winner(args.In<T>(0), plane, shape[3], row, column);
      }
    }
  }

  RegionGrid grid_;
};

// The mean of a bin's samples along one axis, as a weighted sum of pixels.
struct Tap {
  int64_t pixel;
  double weight;
};
using Taps = std::vector<Tap>;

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

// The linear map from images to the means of bins, for one run's regions.
template <class T>
class BinWeights {
 public:
  BinWeights(const T* regions, const Shape& images, const Shape& bins, double scale,
             RegionSampling sampling)
      : images_(images), bins_(bins), sampling_(sampling), regions_(bins[0]) {
    ParallelFor(bins[0], GrainFor(64 * (bins[2] + bins[3])), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const Region<T> region(regions + i * kRegionFields, scale, images[0]);
        if (region.image < 0) continue;
        regions_[i] = {region.image, Along(2, region.top, region.bottom),
                       Along(3, region.left, region.right)};
      }
    });
  }

  void Average(const T* pixels, T* means) const {
    const int64_t area = bins_[2] * bins_[3];
    ParallelFor(bins_[0] * bins_[1], GrainFor(9 * area), [&](int64_t begin, int64_t end) {
      std::fill(means + begin * area, means + end * area, T{});
      for (int64_t i = begin; i < end; ++i) {
        EachBin(i / bins_[1], i % bins_[1], [&](int64_t bin, auto each_pixel) {
          double sum = 0;
          each_pixel([&](int64_t pixel, double weight) { sum += weight * pixels[pixel]; });
          means[bin] = static_cast<T>(sum);
        });
      }
    });
  }

  // The transpose. No two channels of the bins share a pixel.
  void Spread(const T* means, T* pixels) const {
    std::fill_n(pixels, NumElements(images_), T{});
    const int64_t grain = GrainFor(9 * bins_[0] * bins_[2] * bins_[3]);
    ParallelFor(bins_[1], grain, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin * bins_[0]; i < end * bins_[0]; ++i) {
        EachBin(i % bins_[0], i / bins_[0], [&](int64_t bin, auto each_pixel) {
          each_pixel([&](int64_t pixel, double weight) {
            pixels[pixel] += static_cast<T>(weight * means[bin]);
          });
        });
      }
    });
  }

 private:
  struct RegionTaps {
    int64_t image = 0;
    std::vector<Taps> rows, columns;
  };

  std::vector<Taps> Along(size_t axis, T low, T high) const {
    const double start = sampling_.is_pixel_centered ? low - 0.5 : low;
    const T extent = sampling_.is_pixel_centered ? high - low : std::max<T>(high - low, 1);
    const double length = static_cast<double>(extent) / static_cast<double>(bins_[axis]);
    std::vector<Taps> taps(bins_[axis]);
    for (int64_t bin = 0; bin < bins_[axis]; ++bin) {
      taps[bin] = BinTaps(start + static_cast<double>(bin) * length, length, sampling_.samples,
                          images_[axis]);
    }
    return taps;
  }

  // Calls visit(bin, each_pixel), where each_pixel(f) calls f(pixel, weight). Positions are flat.
  template <class Visit>
  void EachBin(int64_t index, int64_t channel, Visit visit) const {
    const RegionTaps& region = regions_[index];
    const int64_t area = bins_[2] * bins_[3];
    int64_t bin = 0;
    for (const Taps& row : region.rows) {
      for (const Taps& column : region.columns) {
        const int64_t source = sampling_.has_bin_channels ? channel * area + bin : channel;
        const int64_t top = (region.image * images_[1] + source) * images_[2];
        visit((index * bins_[1] + channel) * area + bin++, [&](auto use) {
          for (const Tap y : row) {
            for (const Tap x : column)
              use((top + y.pixel) * images_[3] + x.pixel, y.weight * x.weight);
          }
        });
      }
    }
  }

  Shape images_, bins_;
  RegionSampling sampling_;
  std::vector<RegionTaps> regions_;
};

// From images to bins, or its transpose. Each is the other's gradient.
class BinAveraging final : public Primitive {
 public:
  BinAveraging(bool is_transposed, Dims result, double scale, RegionSampling sampling)
      : is_transposed_(is_transposed),
        result_(std::move(result)),
        scale_(scale),
        sampling_(sampling) {}

  std::string Describe() const override {
    return fmt::format("region_means {} {} {} {} {} {}", is_transposed_, result_, scale_,
                       sampling_.samples, sampling_.has_bin_channels, sampling_.is_pixel_centered);
  }
  std::vector<Type> Infer(std::span<const Type> inputs) const override {
    return {{inputs[0].dtype, result_}};
  }
  Value Gradient(Builder& b, const GradientArgs& args, size_t input) const override {
    if (input != 0) return {};
    return b.Make<BinAveraging>({args.cotangent, args.inputs[1]}, !is_transposed_,
                                args.inputs[0].shape(), scale_, sampling_);
  }
  Value Decompose(Builder& b, Values inputs) const override { return ZerosIfEmpty(b, inputs); }
  Kernel PortableKernel(const Signature& signature) const override {
    return WithFloatType(signature.inputs[0].dtype, [&]<class T>(T /*zero*/) -> Kernel {
      return {[from = signature.inputs[0].shape, to = signature.outputs[0].shape, scale = scale_,
               sampling = sampling_, is_transposed = is_transposed_](const KernelArgs& args) {
        const T* regions = args.In<T>(1);
        if (is_transposed) {
          BinWeights<T>(regions, to, from, scale, sampling).Spread(args.In<T>(0), args.Out<T>(0));
        } else {
          BinWeights<T>(regions, from, to, scale, sampling).Average(args.In<T>(0), args.Out<T>(0));
        }
      }};
    });
  }

 private:
  bool is_transposed_;
  Dims result_;
  double scale_;
  RegionSampling sampling_;
};

}  // namespace

Value RegionWinners(Value images, Value regions, RegionGrid grid) {
  return images.builder().Make<WinnerSearch>({images, regions}, grid);
}

Value RegionMeans(Value images, Value regions, RegionGrid grid, RegionSampling sampling) {
  const Dim channels = images.dim(1) / (sampling.has_bin_channels ? grid.rows * grid.columns : 1);
  return images.builder().Make<BinAveraging>(
      {images, regions}, false, Dims{regions.dim(0), channels, grid.rows, grid.columns}, grid.scale,
      sampling);
}

}  // namespace sennit
