// Pad and Crop.
#include "ops/define.h"
#include "ops/layers.h"
#include "prim/extend.h"

namespace sennit {
namespace {

struct PadAttrs {
  std::string mode;
  Shape pad_width;
  double constant_value;

  void Declare(Schema& s) {
    s.Required("mode", mode,
               "What is added: a constant, copies of the edge, or a mirror image without the edge.")
        .OneOf({"constant", "edge", "reflect"});
    s.Required("pad_width", pad_width,
               "How much to add before and after each axis, in turn. A negative amount cuts.");
    s.Optional("constant_value", constant_value, "0", "The constant.");
  }
};

Value Extended(const PadAttrs& a, Value x, const Shape& before, const Shape& after) {
  if (a.mode == "constant") return Extend(x, before, after, Border::kConstant, a.constant_value);
  if (a.mode == "edge") return Extend(x, before, after, Border::kEdge);
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    const int64_t width = std::max(before[axis], after[axis]);
    Require(width == 0 || !(x.shape()[axis] - 1).IsBelow(width),
            "an axis of size {} is too short to reflect {} elements", x.shape()[axis], width);
  }
  return Extend(x, before, after, Border::kMirrorPastEdge);
}

Value LowerPad(OpBuilder& /*b*/, const PadAttrs& a, Values in) {
  const Value x = in[0];
  Require(a.pad_width.size() == 2 * x.rank(), "pad_width={} needs two entries for each of {} axes",
          a.pad_width, x.rank());
  Shape before, after;
  for (size_t i = 0; i < a.pad_width.size(); ++i)
    (i % 2 == 0 ? before : after).push_back(std::max<int64_t>(a.pad_width[i], 0));
  const Value extended = Extended(a, x, before, after);
  if (std::ranges::none_of(a.pad_width, [](int64_t width) { return width < 0; })) return extended;
  Ranges kept;
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    const Dim first = Dim(before[axis]) - a.pad_width[2 * axis];
    const Dim cut = first + after[axis] - a.pad_width[2 * axis + 1];
    Require(!(x.shape()[axis] - cut).IsBelow(0), "cannot cut {} elements from an axis of size {}",
            cut, x.shape()[axis]);
    kept.push_back({first, extended.dim(axis) - cut});
  }
  return Slice(extended, kept);
}

struct CropAttrs {
  int64_t num_args;
  Shape offset, h_w;
  bool center_crop;

  void Declare(Schema& s) {
    s.Required("num_args", num_args, "1, or 2 if a second input gives the size.").Within(1, 2);
    s.Optional("offset", offset, "(0, 0)", "The first row and column to keep.").AtLeast(0);
    s.Optional("h_w", h_w, "(0, 0)", "The height and width, without a second input.").AtLeast(0);
    s.Optional("center_crop", center_crop, "False", "Whether to keep the middle instead.");
  }
};

Value LowerCrop(OpBuilder& /*b*/, const CropAttrs& a, Values in) {
  Require(a.offset.size() == 2 && a.h_w.size() == 2, "offset={} and h_w={} need two entries each",
          a.offset, a.h_w);
  Require(in.size() == 2 || (a.h_w[0] > 0 && a.h_w[1] > 0),
          "without a second input, h_w={} must be positive", a.h_w);
  Ranges ranges = WholeOf(in[0].shape());
  for (size_t i = 0; i < 2; ++i) {
    Range& range = ranges[2 + i];
    const Dim size = range.count;
    range.count = in.size() == 2 ? in[1].shape()[2 + i] : Dim(a.h_w[i]);
    range.start = a.center_crop ? Max(size - range.count, 0) / 2 : Dim(a.offset[i]);
    Require(!(size - range.start - range.count).IsBelow(0),
            "cannot keep {} elements from position {} of an axis of size {}", range.count,
            range.start, size);
  }
  return Slice(in[0], ranges);
}

const OperatorFamily kFamily([] {
  Define<PadAttrs>("Pad", "Extends an array at both ends of its axes.")
      .Aliases({"pad"})
      .Lower(LowerPad);

  Define<CropAttrs>("Crop", "Cuts a rectangle out of channels-first images.")
      .Variadic(
          "data", [](const CropAttrs& a) { return static_cast<size_t>(a.num_args); },
          [](const CropAttrs& /*a*/, size_t i) { return InputSpec(fmt::format("arg{}", i)); })
      .Shapes([](const CropAttrs& /*a*/, ShapeFacts& shapes) {
        shapes.SetInput(0, PartialSizes(4));
        shapes.SetInput(1, PartialSizes(4));
      })
      .Types(kLabelsOfAnyType)
      .Lower(LowerCrop);
});

}  // namespace
}  // namespace sennit
