// Convolutions whose taps are moved by learned offsets (Dai et al., 2017; Zhu et al., 2019).
#include "ops/define.h"
#include "ops/layers.h"
#include "ops/linear_taps.h"
#include "ops/spatial.h"
#include "prim/convolution.h"
#include "prim/indexing.h"

namespace sennit {
namespace {

template <bool kModulated>
struct DeformableAttrs {
  static constexpr size_t kWeight = kModulated ? 3 : 2;

  Shape kernel, stride, dilate, pad;
  int64_t num_filter, num_group, num_deformable_group, workspace, im2col_step;
  bool no_bias;
  std::optional<std::string> layout;

  void Declare(Schema& s) {
    s.Required("kernel", kernel, "The height and width of the filters.").AtLeast(1);
    s.Optional("stride", stride, "()", "The step between outputs; 1 by default.").AtLeast(1);
    s.Optional("dilate", dilate, "()", "The step between a filter's taps; 1 by default.")
        .AtLeast(1);
    s.Optional("pad", pad, "()", "The zeros added at both ends of each axis; none by default.")
        .AtLeast(0);
    s.Required("num_filter", num_filter, "The number of output channels.").AtLeast(1);
    s.Optional("num_group", num_group, "1", "The number of independent groups of channels.")
        .AtLeast(1);
    s.Optional("num_deformable_group", num_deformable_group, "1",
               "The number of groups of input channels that have offsets of their own.")
        .AtLeast(1);
    s.Optional("workspace", workspace, "1024", "A performance hint, without effect.").AtLeast(0);
    s.Optional("no_bias", no_bias, "False", "Whether the bias is left out.");
    if (kModulated)
      s.Optional("im2col_step", im2col_step, "64", "A performance hint, without effect.")
          .AtLeast(0);
    s.Optional("layout", layout, "None", "The order of the axes.").OneOf({"NCHW"});
  }

  ImageLayout Layout() const {
    Require(kernel.size() == 2, "kernel={} is not (height, width)", kernel);
    return {layout, 2};
  }

  Window WindowOver(const Dims& image) const {
    const ImageLayout images = Layout();
    return SlideOver(image, {.input = {},
                             .output = {},
                             .kernel = ToDims(kernel),
                             .stride = images.PerAxis("stride", stride, 1),
                             .dilation = images.PerAxis("dilate", dilate, 1),
                             .padding = images.PerAxis("pad", pad, 0)});
  }
};

template <bool kModulated>
void InferDeformable(const DeformableAttrs<kModulated>& a, ShapeFacts& shapes) {
  shapes.SetInput(0, PartialSizes(a.Layout().rank()));
  ShareBatchSize(shapes);
  const PartialSizes data = *shapes.input(0).Ranked();
  const int64_t channels = data[1].value_or(0);
  Require(a.num_filter % a.num_group == 0 && channels % a.num_group == 0,
          "num_group={} must divide num_filter={} and the {} input channels", a.num_group,
          a.num_filter, channels);
  Require(channels % a.num_deformable_group == 0,
          "num_deformable_group={} must divide the {} input channels", a.num_deformable_group,
          channels);
  const auto size = [&](size_t axis) { return data[axis] ? *data[axis] : Dim::Named("size"); };
  const Dims output = a.WindowOver({size(2), size(3)}).output;
  const Dim batch = size(0);
  const Dim taps = Product(ToDims(a.kernel)) * a.num_deformable_group;
  shapes.SetInput(1, KnownPartOf({batch, taps * 2, output[0], output[1]}));
  if (kModulated) shapes.SetInput(2, KnownPartOf({batch, taps, output[0], output[1]}));
  shapes.SetInput(a.kWeight,
                  KnownPartOf({a.num_filter, size(1) / a.num_group, a.kernel[0], a.kernel[1]}));
  shapes.SetInput(a.kWeight + 1, {a.num_filter});
}

// The first version reads nothing before the first pixel, and repeats the last one.
Samples WithinImage(Value position, Value size) {
  const Value below = Call<fn::Floor>(position);
  return {position, below, Call<fn::Minimum>(below + 1, size - 1),
          Call<fn::LessEqual>(0, position) * Call<fn::Less>(position, size)};
}

// The second surrounds the image with zeros.
Samples AmidZeros(Value position, Value size) {
  const Value below = Call<fn::Floor>(position);
  return {position, below, below + 1,
          Call<fn::Less>(-1, position) * Call<fn::Less>(position, size)};
}

template <bool kModulated>
Value LowerDeformable(OpBuilder& b, const DeformableAttrs<kModulated>& a, Values in) {
  const Value x = a.Layout().ToChannelsLast(WideFloats(in[0]));
  const Window window = a.WindowOver(SpatialSizes(x));
  const Dim& batch = x.dim(0);
  const Dim groups = a.num_deformable_group;
  const Dim taps = Product(window.kernel);
  const Dim pixels = Product(window.output);

  // To the axes (field, batch, kernel row, kernel column, output row, output column, group).
  const auto arranged = [&](Value per_tap, int64_t fields) {
    return Transpose(Reshape(Widen(per_tap), {batch, groups, window.kernel[0], window.kernel[1],
                                              fields, window.output[0], window.output[1]}),
                     {4, 0, 2, 3, 5, 6, 1});
  };
  const auto multiples = [&](const Dim& count, int64_t step, size_t axis) {
    return AlongAxis(Iota(b, count), axis, 7) * static_cast<double>(step);
  };
  const Value offsets = arranged(in[1], 2);
  const auto taps_along = [&](size_t axis, const Dim& step, Operand first) {
    const Value unmoved = multiples(window.kernel[axis], window.dilation[axis], 2 + axis) +
                          multiples(window.output[axis], window.stride[axis], 4 + axis) -
                          static_cast<double>(window.padding[axis]);
    const Value position =
        Cast(unmoved, x.dtype()) + SectionOf(offsets, 0, {static_cast<int64_t>(axis), 1});
    const Value size = SizeValue(b, x.dtype(), window.input[axis]);
    return LinearTaps((kModulated ? AmidZeros : WithinImage)(position, size), window.input[axis],
                      step, first);
  };
  AxisTaps rows = taps_along(0, window.input[1] * groups, 0);
  if (kModulated) rows.weights = rows.weights * arranged(in[2], 1);
  const AxisTaps columns = taps_along(1, groups, multiples(groups, 1, 6));

  const Dims flat{2, batch, taps * pixels * groups};
  const Value table = Reshape(x, {batch, Product(window.input) * groups, x.dim(3) / groups});
  const Value sampled = Interpolate(table, Reshape(rows, flat), Reshape(columns, flat));

  // The samples are an image with a row for each tap, which one column of weights covers.
  const Window over_taps{{taps, pixels}, {1, pixels}, {taps, 1}, {1, 1}, {1, 1}, {0, 0}};
  const Value weight = Widen(in[a.kWeight]);
  Value y =
      Convolve(Reshape(sampled, {batch, taps, pixels, x.dim(3)}),
               Reshape(weight, {a.num_filter, weight.dim(1), taps, 1}), over_taps, a.num_group);
  if (!a.no_bias) y = y + Widen(in[a.kWeight + 1]);
  y = Reshape(Cast(y, in[0].dtype()), Window::Around(batch, window.output, a.num_filter));
  return a.Layout().FromChannelsLast(y);
}

const OperatorFamily kFamily([] {
  using Plain = DeformableAttrs<false>;
  Define<Plain>("_contrib_DeformableConvolution",
                "A 2-D convolution that reads each tap, by bilinear interpolation, where `offset` "
                "moves it. For each group and tap, `offset` has a channel for y and one for x.")
      .Inputs(
          {"data", "offset", Parameter("weight"), When(&Plain::no_bias, false, Parameter("bias"))})
      .Shapes(InferDeformable<false>)
      .Lower(LowerDeformable<false>);

  using Modulated = DeformableAttrs<true>;
  Define<Modulated>("_contrib_ModulatedDeformableConvolution",
                    "DeformableConvolution with each tap scaled by its channel of `mask`, and "
                    "with interpolation towards 0 beyond the border.")
      .Inputs({"data", "offset", "mask", Parameter("weight"),
               When(&Modulated::no_bias, false, Parameter("bias"))})
      .Shapes(InferDeformable<true>)
      .Lower(LowerDeformable<true>);
});

}  // namespace
}  // namespace sennit
