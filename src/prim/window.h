// Windows that slide over the spatial axes of a channels-last array: (batch, spatial..., channels).
#pragma once

#include <algorithm>
#include <array>
#include <string>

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

inline std::string format_as(const Window& w) {
  return fmt::format("{} to {} kernel {} stride {} dilation {} padding {}", w.input, w.output, w.kernel, w.stride, w.dilation, w.padding);
}

// A window with known sizes, as kernels walk it. Pixels and taps are numbered in row-major order.
class WindowWalk {
 public:
  // An output pixel's coordinates.
  using Position = std::array<int64_t, 3>;

  explicit WindowWalk(const Window& w) {
    for (size_t i = 0; i < w.input.size(); ++i) {
      axes_[axes_.size() - w.input.size() + i] = {w.input[i].value(), w.output[i].value(), w.kernel[i].value(),
                                                  w.stride[i], w.dilation[i], w.padding[i]};
    }
  }

  int64_t input_pixels() const { return axes_[0].input * axes_[1].input * axes_[2].input; }
  int64_t output_pixels() const { return axes_[0].output * axes_[1].output * axes_[2].output; }
  int64_t taps() const { return axes_[0].kernel * axes_[1].kernel * axes_[2].kernel; }

  Position PositionOf(int64_t pixel) const {
    return {pixel / axes_[2].output / axes_[1].output, pixel / axes_[2].output % axes_[1].output, pixel % axes_[2].output};
  }

  // Moves to the next output pixel, and from the last to the first.
  void Advance(Position& position) const {
    for (size_t i = position.size(); i-- > 0 && ++position[i] == axes_[i].output;) position[i] = 0;
  }

  // Calls visit(tap, input pixel) for the taps that do not fall in the padding.
  template <class Visit>
  void ForEachTap(const Position& position, Visit&& visit) const {
    axes_[0].ForEachTap(position[0], [&](int64_t i, int64_t z) {
      axes_[1].ForEachTap(position[1], [&](int64_t j, int64_t y) {
        axes_[2].ForEachTap(position[2], [&](int64_t k, int64_t x) {
          visit((i * axes_[1].kernel + j) * axes_[2].kernel + k, (z * axes_[1].input + y) * axes_[2].input + x);
        });
      });
    });
  }

 private:
  struct Axis {
    int64_t input = 1, output = 1, kernel = 1, stride = 1, dilation = 1, padding = 0;

    template <class Visit>
    void ForEachTap(int64_t position, Visit&& visit) const {
      const int64_t origin = position * stride - padding;
      for (int64_t tap = origin < 0 ? CeilDiv(-origin, dilation) : 0; tap < kernel && origin + tap * dilation < input; ++tap) {
        visit(tap, origin + tap * dilation);
      }
    }
  };

  std::array<Axis, 3> axes_;
};

}  // namespace sennit
