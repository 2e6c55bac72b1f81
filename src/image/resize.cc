#include "image/resize.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "image/row_loops.h"

namespace sennit {
namespace {

double Cubic(double distance) {
  constexpr double kSharpness = -0.75;
  const double d = std::abs(distance);
  return d <= 1 ? ((kSharpness + 2) * d - (kSharpness + 3)) * d * d + 1
                : kSharpness * (((d - 5) * d + 8) * d - 4);
}

double Sinc(double x) {
  return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x);
}

// The reciprocal of a quotient, since positions on a pixel's edge depend on that rounding.
double StepOf(int64_t from, int64_t to) {
  return 1 / (static_cast<double>(to) / static_cast<double>(from));
}

// Fills in the weights of consecutive source pixels for one result, and returns the first pixel.
// They may reach beyond the image.
int64_t Footprint(int64_t at, int64_t from, int64_t to, Interpolation method, bool averages,
                  std::vector<double>& weights) {
  const double step = StepOf(from, to);
  const auto position = static_cast<double>(at);
  if (method == Interpolation::kNearest || from == to) {
    weights = {1};
    return NearestSource(at, from, to);
  }
  if (averages) {
    constexpr double kSliver = 1e-3;
    const double begin = position * step;
    const double end = std::min(begin + step, static_cast<double>(from));
    const auto first = static_cast<int64_t>(begin + kSliver);
    weights.clear();
    for (int64_t i = first; static_cast<double>(i) < end - kSliver; ++i) {
      const auto edge = static_cast<double>(i);
      weights.push_back(std::min(edge + 1, end) - std::max(edge, begin));
    }
    const double total = std::reduce(weights.begin(), weights.end());
    for (double& weight : weights) weight /= total;
    return first;
  }
  // In single precision, as OpenCV has it.
  const double center = static_cast<float>((position + 0.5) * step - 0.5);
  double before = std::floor(center);
  double fraction = center - before;
  if (method == Interpolation::kArea) {  // Only a result that straddles two pixels mixes them.
    before = std::floor(position * step);
    const double growth = static_cast<double>(to) / static_cast<double>(from);
    const double overhang = static_cast<float>(position + 1 - (before + 1) * growth);
    fraction = overhang <= 0 ? 0 : overhang - std::floor(overhang);
  }
  weights.resize(kMaxFilterWidth);
  weights.resize(FilterWeights(method, fraction, weights.data()));
  return static_cast<int64_t>(before) + 1 - std::ssize(weights) / 2;
}

// For the results from `begin` on. The image's edge stands for what lies beyond it.
template <class Weight>
Taps<Weight> TapsFor(int64_t from, int64_t to, Interpolation method, bool averages, int64_t begin,
                     int64_t count) {
  std::vector<double> weights;
  Taps<Weight> taps;
  for (int64_t i = 0; i < (averages ? count : 1); ++i) {
    Footprint(begin + i, from, to, method, averages, weights);
    taps.width = std::max(taps.width, std::min(from, std::ssize(weights)));
  }
  taps.first.resize(count);
  taps.weights.resize(count * taps.width);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t first = Footprint(begin + i, from, to, method, averages, weights);
    taps.first[i] = std::clamp<int64_t>(first, 0, from - taps.width);
    for (int64_t k = 0; k < std::ssize(weights); ++k) {
      const int64_t pixel = std::clamp<int64_t>(first + k, 0, from - 1);
      taps.weights[i * taps.width + pixel - taps.first[i]] += static_cast<Weight>(weights[k]);
    }
  }
  return taps;
}

// Makes the taps count from the first pixel that they read, and returns that.
template <class Weight>
int64_t Rebase(Taps<Weight>& taps) {
  const int64_t origin = taps.first.front();
  for (int64_t& first : taps.first) first -= origin;
  return origin;
}

}  // namespace

int FilterWeights(Interpolation method, double fraction, double* weights) {
  if (method == Interpolation::kCubic) {
    for (int k = 0; k < 4; ++k) weights[k] = Cubic(k - 1 - fraction);
    return 4;
  }
  if (method == Interpolation::kLanczos) {
    for (int k = 0; k < 8; ++k) weights[k] = Sinc(k - 3 - fraction) * Sinc((k - 3 - fraction) / 4);
    const double total = std::reduce(weights, weights + 8);
    for (int k = 0; k < 8; ++k) weights[k] /= total;
    return 8;
  }
  weights[0] = 1 - fraction;
  weights[1] = fraction;
  return 2;
}

int64_t NearestSource(int64_t at, int64_t from, int64_t to) {
  return std::min(static_cast<int64_t>(static_cast<double>(at) * StepOf(from, to)), from - 1);
}

template <class T>
Resizer<T>::Resizer(Extent from, Extent to, Interpolation method, const Rect& window) {
  RequirePlausible(from);
  RequirePlausible(to);
  const bool averages =
      method == Interpolation::kArea && from.height >= to.height && from.width >= to.width;
  rows_ = TapsFor<Weight>(from.height, to.height, method, averages, window.top, window.size.height);
  columns_ =
      TapsFor<Weight>(from.width, to.width, method, averages, window.left, window.size.width);
  source_.top = Rebase(rows_);
  source_.left = Rebase(columns_);
  source_.size = {rows_.first.back() + rows_.width, columns_.first.back() + columns_.width};
}

// Rows are mixed first, since that pass reads the most and vectorizes the best.
template <class T>
void Resizer<T>::Run(const Pixels<T>& source, const Pixels<T>& target, int64_t begin,
                     int64_t end) const {
  const RowLoops<T, Weight>& loops = RowLoopsFor<T, Weight>();
  std::vector<Weight> mixed(source.row_length() + kRowSlack);
  std::vector<Weight> resized(target.row_length() + kRowSlack);
  for (int64_t y = begin; y < end; ++y) {
    loops.mix_rows(source.Row(rows_.first[y]), source.stride, &rows_.weights[y * rows_.width],
                   rows_.width, source.row_length(), mixed.data());
    loops.mix_columns(mixed.data(), columns_, source.channels, resized.data());
    loops.store(resized.data(), target.row_length(), target.Row(y));
  }
}

template <class T>
void Resizer<T>::Spread(const Pixels<T>& target, const Pixels<T>& source) const
  requires std::is_floating_point_v<T>
{
  const int64_t channels = source.channels;
  std::vector<T> row;
  for (int64_t y = 0; y < target.size.height; ++y) {
    row.assign(source.row_length(), 0);
    for (int64_t x = 0; x < target.size.width; ++x) {
      for (int64_t k = 0; k < columns_.width; ++k) {
        const T weight = columns_.weights[x * columns_.width + k];
        for (int64_t c = 0; c < channels; ++c)
          row[(columns_.first[x] + k) * channels + c] += weight * target.At(y, x)[c];
      }
    }
    for (int64_t k = 0; k < rows_.width; ++k) {
      T* const sums = source.Row(rows_.first[y] + k);
      for (size_t i = 0; i < row.size(); ++i)
        sums[i] += rows_.weights[y * rows_.width + k] * row[i];
    }
  }
}

template class Resizer<uint8_t>;
template class Resizer<float>;
template class Resizer<double>;

}  // namespace sennit
