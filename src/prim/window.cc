#include "prim/window.h"

#include <algorithm>

namespace sennit {

Axes ChannelsToLast(size_t rank) {
  Axes order{0};
  for (size_t axis = 2; axis < rank; ++axis) order.push_back(axis);
  order.push_back(1);
  return order;
}

WindowWalk::WindowWalk(const Window& window, bool merge_taps)
    : merge_taps_(merge_taps && window.dilation.back() == 1) {
  for (size_t i = 0; i < window.input.size(); ++i) {
    axes_[axes_.size() - window.input.size() + i] = {
        window.input[i].value(), window.output[i].value(), window.kernel[i].value(),
        window.stride[i],        window.dilation[i],       window.padding[i]};
  }
}

void WindowWalk::MoveTo(int64_t window) {
  window_ = window;
  origin_ = 0;
  int64_t pitch = 1;
  bool taps_differ = false;
  for (size_t i = axes_.size(); i-- > 0;) {
    Axis& axis = axes_[i];
    axis.position = window % axis.output;
    window /= axis.output;
    axis.start = axis.position * axis.stride - axis.padding;
    origin_ += axis.start * pitch;
    pitch *= axis.input;
    const int64_t first = axis.start >= 0 ? 0 : CeilDiv(-axis.start, axis.dilation);
    const int64_t end = axis.start + axis.span() <= axis.input
                            ? axis.kernel
                            : CeilDiv(axis.input - axis.start, axis.dilation);
    taps_differ |= first != axis.first_tap || end != axis.end_tap;
    axis.first_tap = first;
    axis.end_tap = end;
  }
  origin_ += window * pitch;
  if (taps_differ) ListRuns();
}

void WindowWalk::ListRuns() {
  const auto& [depth, height, width] = axes_;
  const int64_t length = merge_taps_ ? width.end_tap - width.first_tap : 1;
  runs_.clear();
  for (int64_t i = depth.first_tap; i < depth.end_tap; ++i) {
    for (int64_t j = height.first_tap; j < height.end_tap; ++j) {
      for (int64_t k = width.first_tap; k < width.end_tap; k += length) {
        runs_.push_back({(i * height.kernel + j) * width.kernel + k,
                         (i * depth.dilation * height.input + j * height.dilation) * width.input +
                             k * width.dilation,
                         length});
      }
    }
  }
}

}  // namespace sennit
