#include "ops/spatial.h"

#include "prim/movement.h"

namespace sennit {

ImageLayout::ImageLayout(const std::optional<std::string>& name, size_t spatial_axes)
    : spatial_axes_(spatial_axes), channels_last_(name && name->ends_with('C')) {
  Require(spatial_axes >= 1 && spatial_axes <= 3, "the kernel must have one to three axes, not {}",
          spatial_axes);
  if (name)
    Require(name->size() == rank(), "the layout {} does not have {} spatial axes", *name,
            spatial_axes);
}

Value ImageLayout::ToChannelsLast(Value x) const {
  return channels_last_ ? x : Transpose(x, ChannelsToLast(rank()));
}

Value ImageLayout::ToChannelsFirst(Value x) const {
  return channels_last_ ? Transpose(x, Inverse(ChannelsToLast(rank()))) : x;
}

Value ImageLayout::FromChannelsLast(Value x) const {
  return channels_last_ ? x : Transpose(x, Inverse(ChannelsToLast(rank())));
}

Shape ImageLayout::PerAxis(std::string_view name, const Shape& values, int64_t otherwise) const {
  if (values.empty()) return Shape(spatial_axes_, otherwise);
  Require(values.size() == spatial_axes_, "{}={} must have {} entries, like the kernel", name,
          values, spatial_axes_);
  return values;
}

Dim Travel(const Dim& size, int64_t padding, const Dim& span) {
  Dim travel = size + Dim(padding) * 2 - span;
  Require(!travel.IsBelow(0),
          "a kernel that spans {} does not fit in a size of {} with a padding of {}", span, size,
          padding);
  return travel;
}

Window SlideOver(const Dims& input, Window window) {
  window.input = input;
  for (size_t i = 0; i < input.size(); ++i)
    window.output.push_back(
        Travel(input[i], window.padding[i], Span(window, i)) / window.stride[i] + 1);
  return window;
}

}  // namespace sennit
