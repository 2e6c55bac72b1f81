#include "prim/resize.h"

#include "base/address_space.h"
#include "prim/row_loops.h"

namespace sennit {
namespace {

// For the results from `begin` on.
template <class Weight>
Taps<Weight> TapsFor(const AxisResize& axis, int64_t begin, int64_t count) {
  Taps<Weight> taps{axis.Width(begin, count)};
  taps.first.resize(count);
  taps.weights.resize(CheckedSize(count * taps.width));
  for (int64_t i = 0; i < count; ++i)
    taps.first[i] = axis.Fill(begin + i, taps.width, &taps.weights[i * taps.width]);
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

std::array<AxisResize, 2> AxesOfResize(Extent from, Extent to, Interpolation method) {
  const bool averages =
      method == Interpolation::kArea && from.height >= to.height && from.width >= to.width;
  return {{{from.height, to.height, method, averages}, {from.width, to.width, method, averages}}};
}

template <class T>
Resizer<T>::Resizer(Extent from, Extent to, Interpolation method, const Rect& window) {
  RequirePlausible(from);
  RequirePlausible(to);
  const auto [down, across] = AxesOfResize(from, to, method);
  rows_ = TapsFor<Weight>(down, window.top, window.size.height);
  columns_ = TapsFor<Weight>(across, window.left, window.size.width);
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
