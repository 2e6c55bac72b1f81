// What convolution and pooling share: layouts, and settings with one entry for each spatial axis.
#pragma once

#include <optional>
#include <string>

#include "prim/primitive.h"
#include "prim/window.h"

namespace sennit {

// Where an operator's arrays have their channels. The primitives want them last.
class ImageLayout {
 public:
  // `name` is such as "NCHW" or "NWC"; without one, channels come first.
  ImageLayout(const std::optional<std::string>& name, size_t spatial_axes);

  size_t spatial_axes() const { return spatial_axes_; }
  size_t rank() const { return spatial_axes_ + 2; }
  size_t channel_axis() const { return channels_last_ ? rank() - 1 : 1; }

  Value ToChannelsLast(Value x) const;
  Value ToChannelsFirst(Value x) const;
  Value FromChannelsLast(Value x) const;

  // A setting such as the stride, or `otherwise` for every axis if it is empty.
  Shape PerAxis(std::string_view name, const Shape& values, int64_t otherwise) const;

 private:
  size_t spatial_axes_;
  bool channels_last_;
};

// The sizes between the batch and the channels of a channels-last array.
inline Dims SpatialSizes(Value x) { return {x.shape().begin() + 1, x.shape().end() - 1}; }

// How far a window of size `span` can move within the padded input. Refuses one that is too large.
Dim Travel(const Dim& size, int64_t padding, const Dim& span);

// The distance from a window's first tap to its last, both included.
inline Dim Span(const Window& window, size_t axis) {
  return (window.kernel[axis] - 1) * window.dilation[axis] + 1;
}

// `window` on images of these sizes, with an output for each place where it fits.
Window SlideOver(const Dims& input, Window window);

}  // namespace sennit
