// Layers that give channels-first images another height and width.
#include "base/address_space.h"
#include "ops/define.h"
#include "ops/layers.h"
#include "ops/spatial.h"
#include "prim/convolution.h"
#include "prim/indexing.h"
#include "prim/interpolate.h"
#include "prim/map.h"
#include "prim/pooling.h"
#include "prim/reduce.h"

namespace sennit {
namespace {

constexpr auto kInferImages = [](const auto& /*attrs*/, ShapeFacts& shapes) {
  for (size_t i = 0; i < shapes.inputs().size(); ++i) shapes.SetInput(i, PartialSizes(4));
  ShareBatchSize(shapes);
};

void RequireResizable(Value images, const Dim& height, const Dim& width) {
  Require(!images.dim(2).Is(0) && !images.dim(3).Is(0) && !height.IsBelow(1) && !width.IsBelow(1),
          "cannot resize images of {} by {} to {} by {}", images.dim(2), images.dim(3), height,
          width);
}

struct UpSamplingAttrs {
  int64_t scale, num_filter, num_args, workspace;
  std::string sample_type, multi_input_mode;

  void Declare(Schema& s) {
    s.Required("scale", scale, "The factor for the height and width of the first input.")
        .Within(1, 1 << 20);
    s.Optional("num_filter", num_filter, "0", "For 'bilinear': the channels, or 0 for any number.")
        .AtLeast(0);
    s.Required("sample_type", sample_type,
               "'nearest' repeats pixels. 'bilinear' deconvolves each channel with a weight.")
        .OneOf({"bilinear", "nearest"});
    s.Optional("multi_input_mode", multi_input_mode, "concat",
               "For 'nearest': how several inputs, each brought to the same size, are combined.")
        .OneOf({"concat", "sum"});
    s.Required("num_args", num_args, "The number of inputs, for 'nearest'.").AtLeast(1);
    s.Optional("workspace", workspace, "512", "A performance hint, without effect.").AtLeast(0);
  }

  bool IsBilinear() const { return sample_type == "bilinear"; }
  int64_t Kernel() const { return 2 * scale - scale % 2; }
};

InputSpec UpSamplingInput(const UpSamplingAttrs& a, size_t i) {
  if (!a.IsBilinear()) return fmt::format("arg{}", i);
  return i == 0 ? InputSpec("data") : Parameter("weight", R"(["bilinear", {}])");
}

void InferUpSampling(const UpSamplingAttrs& a, ShapeFacts& shapes) {
  kInferImages(a, shapes);
  if (!a.IsBilinear()) return;
  if (a.num_filter > 0)
    shapes.SetInput(0, {std::nullopt, a.num_filter, std::nullopt, std::nullopt});
  shapes.SetInput(1, {(*shapes.input(0).Ranked())[1], 1, a.Kernel(), a.Kernel()});
}

Value RepeatPixels(Value x, const Dim& height, const Dim& width) {
  Require(!x.dim(2).Is(0) && !x.dim(3).Is(0), "the shape {} has no pixels", x.shape());
  const Dim down = height / x.dim(2);
  const Dim across = width / x.dim(3);
  Require(MayEqual(down * x.dim(2), height) && MayEqual(across * x.dim(3), width),
          "a size of {} by {} is no multiple of {} by {}", height, width, x.dim(2), x.dim(3));
  if (down.Is(1) && across.Is(1)) return x;
  if (IsFloat(x.dtype()) && down.is_constant() && across.is_constant()) {
    const ImageLayout layout(std::nullopt, 2);
    const Window window{{height, width}, {x.dim(2), x.dim(3)},
                        {down, across},  {down.value(), across.value()},
                        {1, 1},          {0, 0}};
    return layout.FromChannelsLast(
        x.builder().Make<Pooling>({layout.ToChannelsLast(x)}, Pooling::Mode::kSpread, window));
  }
  const Dim rows = x.dim(0) * x.dim(1) * x.dim(2);
  return Reshape(Broadcast(Reshape(x, {rows, 1, x.dim(3), 1}), {rows, down, x.dim(3), across}),
                 {x.dim(0), x.dim(1), height, width});
}

Value LowerUpSampling(OpBuilder& b, const UpSamplingAttrs& a, Values in) {
  const Dim height = in[0].dim(2) * a.scale;
  const Dim width = in[0].dim(3) * a.scale;
  if (a.IsBilinear()) {
    const ImageLayout layout(std::nullopt, 2);
    const Value x = layout.ToChannelsLast(in[0]);
    const Window window{{height, width},   SpatialSizes(x), Dims(2, a.Kernel()),
                        Shape(2, a.scale), Shape(2, 1),     Shape(2, a.scale / 2)};
    return layout.FromChannelsLast(b.Make<Convolution>({x, in[1]},
                                                       Convolution::Role::kInputGradient, window,
                                                       std::max<int64_t>(x.dim(3).value(), 1)));
  }
  std::vector<Value> parts;
  for (const Value x : in) parts.push_back(RepeatPixels(x, height, width));
  if (a.multi_input_mode == "concat") return Concatenate(parts, 1);
  Value sum = parts[0];
  for (const Value part : std::span(parts).subspan(1)) {
    Require(MayEqual(part.shape(), sum.shape()), "cannot add shapes {} and {}", sum.shape(),
            part.shape());
    sum = sum + part;
  }
  return sum;
}

struct AdaptiveAttrs {
  Shape output_size;

  void Declare(Schema& s) {
    s.Optional("output_size", output_size, "()",
               "The height and width, or one size for both; 1 by default.")
        .AtLeast(1);
  }
};

// Output i is the mean of the inputs from floor(i * ratio) up to ceil((i + 1) * ratio). The taps
// have the shape (taps, 1, size, 1), and their offsets count in steps of `pitch`.
AxisTaps AveragingTaps(Builder& b, const Dim& length, const Dim& size, const Dim& pitch,
                       DType dtype) {
  const Value inputs = SizeValue(b, DType::kInt64, length);
  const Value outputs = SizeValue(b, DType::kInt64, size);
  const Value i = Reshape(Iota(b, size), {size, 1});
  const Value begin = i * inputs / outputs;
  const Value end = ((i + 1) * inputs + outputs - 1) / outputs;
  const Dim taps = length / size + 2;
  const Value positions = begin + Reshape(Iota(b, taps), {taps, 1, 1, 1});
  return {Call<fn::Select>(Call<fn::Less>(positions, end),
                           positions * SizeValue(b, DType::kInt64, pitch), -1),
          Broadcast(1 / Cast(end - begin, dtype), positions.shape())};
}

Value LowerAdaptive(OpBuilder& b, const AdaptiveAttrs& a, Values in) {
  Require(a.output_size.size() <= 2, "output_size={} has more than two entries", a.output_size);
  const Dim height = a.output_size.empty() ? 1 : a.output_size[0];
  const Dim width = a.output_size.empty() ? 1 : a.output_size.back();
  RequireResizable(in[0], height, width);
  if (height.Is(1) && width.Is(1)) return Cast(Mean(WideFloats(in[0]), {2, 3}), in[0].dtype());
  const ImageLayout layout(std::nullopt, 2);
  const Value x = WideFloats(layout.ToChannelsLast(in[0]));
  const auto for_each_output = [&](AxisTaps taps, const Dim& rows, const Dim& columns) {
    for (Value* part : {&taps.offsets, &taps.weights}) {
      const Dim count = part->dim(0);
      *part = Reshape(
          Broadcast(Reshape(*part, {count, 1, rows, columns}), {count, x.dim(0), height, width}),
          {count, x.dim(0), height * width});
    }
    return taps;
  };
  const Value means = Interpolate(
      Reshape(x, {x.dim(0), x.dim(1) * x.dim(2), x.dim(3)}),
      for_each_output(AveragingTaps(b, x.dim(1), height, x.dim(2), x.dtype()), height, 1),
      for_each_output(AveragingTaps(b, x.dim(2), width, 1, x.dtype()), 1, width));
  return layout.FromChannelsLast(
      Cast(Reshape(means, {x.dim(0), height, width, x.dim(3)}), in[0].dtype()));
}

struct BilinearAttrs {
  int64_t height, width;
  std::optional<double> scale_height, scale_width;
  std::string mode;
  bool align_corners;

  void Declare(Schema& s) {
    s.Optional("height", height, "1", "The new height, for 'size'.").AtLeast(1);
    s.Optional("width", width, "1", "The new width, for 'size'.").AtLeast(1);
    s.Optional("scale_height", scale_height, "None", "A factor that takes the place of `height`.");
    s.Optional("scale_width", scale_width, "None", "A factor that takes the place of `width`.");
    s.Optional("mode", mode, "size",
               "Where the new size comes from: the settings, the second input, or the nearest "
               "even or odd size. 'odd_scale' scales an odd size n to (n - 1) * factor + 1.")
        .OneOf({"like", "odd_scale", "size", "to_even_down", "to_even_up", "to_odd_down",
                "to_odd_up"});
    s.Optional("align_corners", align_corners, "True",
               "Whether the centres of the corner pixels stay in place, not their outer edges.");
  }

  bool HasModel() const { return mode == "like"; }

  Dim NewSize(const Dim& old, int64_t stated, std::optional<double> factor) const {
    if (mode == "to_even_down") return old / 2 * 2;
    if (mode == "to_even_up") return (old + 1) / 2 * 2;
    if (mode == "to_odd_down") return (old + 1) / 2 * 2 - 1;
    if (mode == "to_odd_up") return old / 2 * 2 + 1;
    if (mode == "size" && !factor) return stated;
    Require(factor.has_value(), "'odd_scale' needs scale_height and scale_width");
    Require(*factor > 0 && *factor < 0x1p30, "cannot scale by {}", *factor);
    const int64_t kept = mode == "odd_scale" ? old.value() % 2 : 0;
    // In float32, as in MXNet: the rounding decides the size.
    return Dim(Convert<int64_t>(static_cast<float>(old.value() - kept) *
                                static_cast<float>(*factor))) +
           kept;
  }
};

Value InterpolateAlong(Value x, size_t axis, const Dim& size, bool align_corners) {
  // MXNet gives a single output the first input, however the corners are aligned.
  if (size.Is(1)) return SectionOf(x, axis, {0, 1});
  Builder& b = x.builder();
  const Value inputs = SizeValue(b, DType::kFloat64, x.shape()[axis]);
  const Value outputs = SizeValue(b, DType::kFloat64, size);
  const Value i = Cast(Iota(b, size), DType::kFloat64);
  const Value position = align_corners ? i * (inputs - 1) / (outputs - 1)
                                       : Clamp((i + 0.5) * inputs / outputs - 0.5, 0, inputs - 1);
  const Value below = Call<fn::Floor>(position);
  const Value share = AlongAxis(Cast(position - below, x.dtype()), axis, x.rank());
  const auto at = [&](Value place) { return AtPositions(x, axis, Cast(place, DType::kInt64)); };
  return at(below) * (1 - share) + at(Call<fn::Minimum>(below + 1, inputs - 1)) * share;
}

Value LowerBilinear(OpBuilder& /*b*/, const BilinearAttrs& a, Values in) {
  const Dim height =
      a.HasModel() ? in[1].dim(2) : a.NewSize(in[0].dim(2), a.height, a.scale_height);
  const Dim width = a.HasModel() ? in[1].dim(3) : a.NewSize(in[0].dim(3), a.width, a.scale_width);
  RequireResizable(in[0], height, width);
  const ImageLayout layout(std::nullopt, 2);
  Value x = WideFloats(layout.ToChannelsLast(in[0]));
  if (x.dim(2) != width) x = InterpolateAlong(x, 2, width, a.align_corners);
  if (x.dim(1) != height) x = InterpolateAlong(x, 1, height, a.align_corners);
  return layout.FromChannelsLast(Cast(x, in[0].dtype()));
}

const OperatorFamily kFamily([] {
  Define<UpSamplingAttrs>("UpSampling", "Enlarges images by a whole factor.")
      .Variadic(
          "data",
          [](const UpSamplingAttrs& a) { return CheckedSize(a.IsBilinear() ? 2 : a.num_args); },
          UpSamplingInput)
      .Shapes(InferUpSampling)
      .Lower(LowerUpSampling);

  Define<AdaptiveAttrs>("_contrib_AdaptiveAvgPooling2D",
                        "Averages over windows that are chosen to give images of a stated size.")
      .Shapes(kInferImages)
      .Lower(LowerAdaptive);

  Define<BilinearAttrs>("_contrib_BilinearResize2D", "Resizes images by bilinear interpolation.")
      .Inputs({"data", When(&BilinearAttrs::HasModel, "like")})
      .Shapes(kInferImages)
      .Types(kLabelsOfAnyType)
      .Lower(LowerBilinear);
});

}  // namespace
}  // namespace sennit
