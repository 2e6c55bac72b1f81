// Convolution.
#include "prim/convolution.h"

#include "ops/define.h"
#include "ops/spatial.h"
#include "prim/map.h"

namespace sennit {
namespace {

struct ConvolutionAttrs {
  Shape kernel, stride, dilate, pad;
  int64_t num_filter, num_group, workspace;
  bool no_bias, cudnn_off;
  std::optional<std::string> cudnn_tune, layout;

  void Declare(Schema& s) {
    s.Required("kernel", kernel, "The size of the filters along each spatial axis.").AtLeast(1);
    s.Optional("stride", stride, "()", "The step between outputs; 1 by default.").AtLeast(1);
    s.Optional("dilate", dilate, "()", "The step between a filter's taps; 1 by default.")
        .AtLeast(1);
    s.Optional("pad", pad, "()", "The zeros added at both ends of each axis; none by default.")
        .AtLeast(0);
    s.Required("num_filter", num_filter, "The number of output channels.").AtLeast(1);
    s.Optional("num_group", num_group, "1", "The number of independent groups of channels.")
        .AtLeast(1);
    s.Optional("workspace", workspace, "1024", "A performance hint, without effect.").AtLeast(0);
    s.Optional("no_bias", no_bias, "False", "Whether the bias is left out.");
    s.Optional("cudnn_tune", cudnn_tune, "None", "A performance hint, without effect.")
        .OneOf({"fastest", "limited_workspace", "off"});
    s.Optional("cudnn_off", cudnn_off, "False", "A performance hint, without effect.");
    s.Optional("layout", layout, "None",
               "The order of the axes, in the weight too. None puts channels first.")
        .OneOf({"NCDHW", "NCHW", "NCW", "NDHWC", "NHWC", "NWC"});
  }

  ImageLayout Layout() const { return {layout, kernel.size()}; }
};

void InferConvolution(const ConvolutionAttrs& a, ShapeFacts& shapes) {
  const ImageLayout layout = a.Layout();
  Require(a.num_filter % a.num_group == 0, "num_group={} must divide num_filter={}", a.num_group,
          a.num_filter);
  shapes.SetInput(0, PartialSizes(layout.rank()));
  PartialSize channels = (*shapes.input(0).Ranked())[layout.channel_axis()];
  if (channels) {
    Require(*channels % a.num_group == 0, "num_group={} must divide the {} input channels",
            a.num_group, *channels);
    *channels /= a.num_group;
  }
  PartialSizes weight{a.num_filter};
  weight.append(a.kernel.begin(), a.kernel.end());
  weight.insert_at(layout.channel_axis(), channels);
  shapes.SetInput(1, weight);
  shapes.SetInput(2, {a.num_filter});
  ShareBatchSize(shapes);
}

Value LowerConvolution(OpBuilder& /*b*/, const ConvolutionAttrs& a, Values in) {
  const ImageLayout layout = a.Layout();
  const Value x = layout.ToChannelsLast(in[0]);
  Window window{.input = SpatialSizes(x),
                .kernel = ToDims(a.kernel),
                .stride = layout.PerAxis("stride", a.stride, 1),
                .dilation = layout.PerAxis("dilate", a.dilate, 1),
                .padding = layout.PerAxis("pad", a.pad, 0)};
  for (size_t i = 0; i < layout.spatial_axes(); ++i) {
    const Dim span = (window.kernel[i] - 1) * window.dilation[i] + 1;
    window.output.push_back(Travel(window.input[i], window.padding[i], span) / window.stride[i] +
                            1);
  }
  const Value y = Convolve(x, layout.ToChannelsFirst(in[1]), window, a.num_group);
  return layout.FromChannelsLast(a.no_bias ? y : y + in[2]);
}

const OperatorFamily kFamily([] {
  Define<ConvolutionAttrs>("Convolution",
                           "Correlates images of one to three spatial axes with a bank of filters.")
      .Inputs(
          {"data", Parameter("weight"), When(&ConvolutionAttrs::no_bias, false, Parameter("bias"))})
      .Shapes(InferConvolution)
      .Lower(LowerConvolution);
});

}  // namespace
}  // namespace sennit
