// Windows that slide over the spatial axes of a channels-last array: (batch, spatial..., channels).
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "base/dim.h"

namespace sennit {

// Each field has one entry for each of the one to three spatial axes. The padding at the far end
// is whatever the sizes imply.
struct Window {
  Dims input;
  Dims output;
  Dims kernel;
  Shape stride;
  Shape dilation;
  Shape padding;

  // (batch, spatial..., channels)
  static Dims Around(const Dim& batch, const Dims& spatial, const Dim& channels) {
    Dims shape{batch};
    shape.append(spatial.begin(), spatial.end());
    shape.push_back(channels);
    return shape;
  }
};

// The order that transposes (batch, channels, spatial...) to channels-last.
Axes ChannelsToLast(size_t rank);

inline std::string format_as(const Window& w) {
  return fmt::format("{} to {} kernel {} stride {} dilation {} padding {}", w.input, w.output,
                     w.kernel, w.stride, w.dilation, w.padding);
}

// Visits the windows of a batch in row-major order, and lists the taps of each that do not fall in
// the padding. The list changes only near the borders.
class WindowWalk {
 public:
  // Taps that follow each other, on pixels that do too.
  struct Run {
    int64_t tap;
    int64_t pixel;  // Relative to origin().
    int64_t length;
  };

  // Without `merge_taps`, every run has a length of 1.
  WindowWalk(const Window& window, bool merge_taps);

  int64_t input_pixels() const { return axes_[0].input * axes_[1].input * axes_[2].input; }
  int64_t output_pixels() const { return axes_[0].output * axes_[1].output * axes_[2].output; }
  int64_t taps() const { return axes_[0].kernel * axes_[1].kernel * axes_[2].kernel; }

  // Windows and pixels are counted through the whole batch.
  void MoveTo(int64_t window);
  void Advance() {
    Axis& width = axes_.back();
    const int64_t start = width.start + width.stride;
    if (++width.position < width.output && width.start >= 0 &&
        start + width.span() <= width.input) {
      width.start = start;
      origin_ += width.stride;
      ++window_;
    } else {
      MoveTo(window_ + 1);
    }
  }

  int64_t origin() const { return origin_; }
  std::span<const Run> runs() const { return runs_; }

 private:
  struct Axis {
    int64_t input = 1, output = 1, kernel = 1, stride = 1, dilation = 1, padding = 0;
    int64_t position = 0;
    int64_t start = 0;  // Where tap 0 falls.
    int64_t first_tap = -1, end_tap = -1;

    int64_t span() const { return (kernel - 1) * dilation + 1; }
  };

  void ListRuns();

  std::array<Axis, 3> axes_;
  bool merge_taps_;
  int64_t window_ = 0;
  int64_t origin_ = 0;
  std::vector<Run> runs_;
};

}  // namespace sennit
