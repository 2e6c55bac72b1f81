// Operators that augment images. All but normalize take (height, width, channels).
#include <algorithm>
#include <array>

#include "image/principal_colors.h"
#include "ops/define.h"
#include "prim/map.h"
#include "prim/movement.h"
#include "prim/random.h"
#include "prim/reduce.h"

namespace sennit {
namespace {

constexpr size_t kChannelAxis = 2;
using Color = std::array<double, 3>;

constexpr Color kLuminance = {0.299, 0.587, 0.114};

Value VectorOf(Builder& b, DType dtype, std::span<const double> numbers) {
  std::vector<Value> parts;
  for (const double number : numbers) parts.push_back(Full(b, {dtype, {1}}, number));
  return Concatenate(parts, 0);
}

Value Image(Value x) {
  Require(x.rank() == 3, "the shape {} is not (height, width, channels)", x.shape());
  return x;
}

// An image in a floating-point type, as its colors are changed.
class Colors {
 public:
  explicit Colors(Value image)
      : dtype_(Image(image).dtype()),
        pixels_(IsFloat(dtype_) ? Widen(image) : Cast(image, DType::kFloat32)) {
    Require(MayEqual(channels(), 1) || MayEqual(channels(), 3),
            "an image has 1 or 3 channels, not {}", channels());
  }

  // One number, drawn evenly.
  Value Between(double low, double high) const {
    Require(low <= high, "the least factor, {}, exceeds the greatest, {}", low, high);
    return Draw(RandomDraw::Distribution::kUniform) * (high - low) + low;
  }
  Value Draw(RandomDraw::Distribution distribution) const {
    return sennit::Draw(pixels_.builder(), distribution, {pixels_.dtype(), {}});
  }

  void ScaleBrightness(Value factor) { pixels_ = pixels_ * factor; }
  void ScaleContrast(Value factor) { Blend(factor, Mean(Gray(), {0, 1})); }
  void ScaleSaturation(Value factor) { Blend(factor, Gray()); }

  // Each pixel keeps its greatest and its least component. `turns` is a share of the color wheel.
  void TurnHue(Value turns) {
    if (is_gray()) return;
    const std::array<Value, 3> c = {Channel(0), Channel(1), Channel(2)};
    const Value top = Call<fn::Maximum>(Call<fn::Maximum>(c[0], c[1]), c[2]);
    const Value chroma = top - Call<fn::Minimum>(Call<fn::Minimum>(c[0], c[1]), c[2]);
    const Value divisor = Call<fn::Select>(chroma, chroma, 1);
    const auto sixths_near = [&](size_t i) {
      return 2.0 * i + (c[(i + 1) % 3] - c[(i + 2) % 3]) / divisor;
    };
    Value sixths = sixths_near(2);
    for (const size_t i : {1, 0})
      sixths = Call<fn::Select>(Call<fn::Equal>(c[i], top), sixths_near(i), sixths);
    const Value phase = Call<fn::Modulo>(sixths + turns * 6 + Constant({5, 3, 1}), 6);
    pixels_ = top - chroma * Clamp(Call<fn::Minimum>(phase, 4 - phase), 0, 1);
  }

  void AddPrincipalColor(size_t component, Operand amount) {
    if (!is_gray()) pixels_ = pixels_ + Constant(kPrincipalColors[component]) * amount;
  }

  Value Result() const {
    return Cast(dtype_ == DType::kUInt8 ? Clamp(pixels_, 0, 255) : pixels_, dtype_);
  }

 private:
  const Dim& channels() const { return pixels_.dim(kChannelAxis); }
  bool is_gray() const { return !channels().Is(3); }
  Value Constant(const Color& color) const {
    return VectorOf(pixels_.builder(), pixels_.dtype(), color);
  }
  Value Gray() const {
    return is_gray() ? pixels_ : Sum(pixels_ * Constant(kLuminance), {kChannelAxis});
  }
  void Blend(Value factor, Value other) { pixels_ = pixels_ * factor + other * (1 - factor); }

  Value Channel(int64_t index) const {
    Ranges ranges = WholeOf(pixels_.shape());
    ranges[kChannelAxis] = {index, 1};
    return Slice(pixels_, ranges);
  }

  DType dtype_;
  Value pixels_;
};

template <class A, class Change>
void ColorChange(const char* name, const char* doc, Change change) {
  Define<A>(name, doc).Shapes(kAllAlike).Lower([=](OpBuilder& /*b*/, const A& a, Values in) {
    Colors colors(in[0]);
    change(a, colors);
    return colors.Result();
  });
}

struct FactorAttrs {
  double min_factor, max_factor;

  void Declare(Schema& s) {
    s.Required("min_factor", min_factor, "The least factor that is drawn.");
    s.Required("max_factor", max_factor, "The greatest factor that is drawn.");
  }
};

void RandomFactor(const char* name, const char* doc, void (Colors::*apply)(Value)) {
  ColorChange<FactorAttrs>(name, doc, [=](const FactorAttrs& a, Colors& colors) {
    (colors.*apply)(colors.Between(a.min_factor, a.max_factor));
  });
}

struct JitterAttrs {
  double brightness, contrast, saturation, hue;

  void Declare(Schema& s) {
    s.Required("brightness", brightness, "How far the factor for brightness may lie from 1.")
        .AtLeast(0);
    s.Required("contrast", contrast, "How far the factor for contrast may lie from 1.").AtLeast(0);
    s.Required("saturation", saturation, "How far the factor for saturation may lie from 1.")
        .AtLeast(0);
    s.Required("hue", hue, "The greatest turn of the color wheel, as a share of it.").AtLeast(0);
  }
};

void Jitter(const JitterAttrs& a, Colors& colors) {
  if (a.hue > 0) colors.TurnHue(colors.Between(-a.hue, a.hue));
  if (a.saturation > 0) colors.ScaleSaturation(colors.Between(1 - a.saturation, 1 + a.saturation));
  if (a.contrast > 0) colors.ScaleContrast(colors.Between(1 - a.contrast, 1 + a.contrast));
  if (a.brightness > 0) colors.ScaleBrightness(colors.Between(1 - a.brightness, 1 + a.brightness));
}

struct LightingAttrs {
  Numbers alpha;

  void Declare(Schema& s) {
    s.Required("alpha", alpha, "How much of each of the three principal colors to add.");
  }
};

void AdjustLighting(const LightingAttrs& a, Colors& colors) {
  Require(a.alpha.size() == kPrincipalColors.size(), "alpha={} must have three entries", a.alpha);
  for (size_t i = 0; i < a.alpha.size(); ++i) colors.AddPrincipalColor(i, a.alpha[i]);
}

struct RandomLightingAttrs {
  double alpha_std;

  void Declare(Schema& s) {
    s.Optional("alpha_std", alpha_std, "0.05", "The standard deviation of the amounts.").AtLeast(0);
  }
};

void RandomLighting(const RandomLightingAttrs& a, Colors& colors) {
  for (size_t i = 0; i < kPrincipalColors.size(); ++i) {
    colors.AddPrincipalColor(i, colors.Draw(RandomDraw::Distribution::kNormal) * a.alpha_std);
  }
}

void Flips(const std::string& direction, const std::string& doc, size_t axis) {
  const auto flipped = [axis](OpBuilder& /*b*/, NoAttrs /*a*/, Values in) {
    Ranges ranges = WholeOf(Image(in[0]).shape());
    ranges[axis] = {ranges[axis].count - 1, ranges[axis].count, -1};
    return Slice(in[0], ranges);
  };
  Define("_image_flip_" + direction, doc + ".").Shapes(kAllAlike).Lower(flipped);
  Define("_image_random_flip_" + direction, doc + ", half of the time.")
      .Shapes(kAllAlike)
      .Lower([=](OpBuilder& b, NoAttrs a, Values in) {
        const Value coin =
            Call<fn::Less>(Draw(b, RandomDraw::Distribution::kUniform, {DType::kFloat32, {}}), 0.5);
        return Call<fn::Select>(Cast(coin, in[0].dtype()), flipped(b, a, in), in[0]);
      });
}

void RequireImageOrBatch(Value x) {
  Require(x.rank() == 3 || x.rank() == 4, "the shape {} is neither an image nor a batch of images",
          x.shape());
}

struct CropAttrs {
  int64_t x, y, width, height;

  void Declare(Schema& s) {
    s.Required("x", x, "The first column.").AtLeast(0);
    s.Required("y", y, "The first row.").AtLeast(0);
    s.Required("width", width, "The number of columns.").AtLeast(1);
    s.Required("height", height, "The number of rows.").AtLeast(1);
  }
};

Value LowerCrop(OpBuilder& /*b*/, const CropAttrs& a, Values in) {
  RequireImageOrBatch(in[0]);
  Require(
      !(in[0].dim(-3) - a.y - a.height).IsBelow(0) && !(in[0].dim(-2) - a.x - a.width).IsBelow(0),
      "{} rows from y={} and {} columns from x={} do not lie within the shape {}", a.height, a.y,
      a.width, a.x, in[0].shape());
  Ranges ranges = WholeOf(in[0].shape());
  ranges[ranges.size() - 3] = {a.y, a.height};
  ranges[ranges.size() - 2] = {a.x, a.width};
  return Slice(in[0], ranges);
}

struct NormalizeAttrs {
  Numbers mean, std;

  void Declare(Schema& s) {
    s.Optional("mean", mean, "(0, 0, 0, 0)",
               "What to subtract: one number, or one for each channel.");
    s.Optional("std", std, "(1, 1, 1, 1)",
               "What to divide by: one number, or one for each channel.");
  }
};

Value LowerNormalize(OpBuilder& b, const NormalizeAttrs& a, Values in) {
  RequireImageOrBatch(in[0]);
  const Value x = WideFloats(in[0]);
  const auto per_channel = [&](std::string_view name, const Numbers& numbers) {
    const bool all_alike =
        !numbers.empty() && std::ranges::count(numbers, numbers[0]) == std::ssize(numbers);
    if (all_alike) return Full(b, {x.dtype(), {}}, numbers[0]);
    Require(!numbers.empty() && MayEqual(x.dim(-3), std::ssize(numbers)),
            "{}={} does not fit {} channels", name, numbers, x.dim(-3));
    return AlongAxis(VectorOf(b, x.dtype(), numbers), 0, 3);
  };
  return Cast((x - per_channel("mean", a.mean)) / per_channel("std", a.std), in[0].dtype());
}

const OperatorFamily kFamily([] {
  Flips("left_right", "Mirrors an image", 1);
  Flips("top_bottom", "Turns an image upside down", 0);
  RandomFactor("_image_random_brightness", "Multiplies an image by a random factor.",
               &Colors::ScaleBrightness);
  RandomFactor("_image_random_contrast",
               "Scales the distance from the mean gray by a random factor.",
               &Colors::ScaleContrast);
  RandomFactor("_image_random_saturation",
               "Scales each pixel's distance from its own gray by a random factor.",
               &Colors::ScaleSaturation);
  RandomFactor("_image_random_hue", "Turns the color wheel by a random share of a whole turn.",
               &Colors::TurnHue);
  ColorChange<JitterAttrs>(
      "_image_random_color_jitter",
      "Changes hue, saturation, contrast and brightness at random, in that order.", Jitter);
  ColorChange<LightingAttrs>("_image_adjust_lighting",
                             "Adds ImageNet's principal colors to every pixel.", AdjustLighting);
  ColorChange<RandomLightingAttrs>("_image_random_lighting",
                                   "adjust_lighting with normally distributed amounts.",
                                   RandomLighting);
  Define<CropAttrs>("_image_crop", "A rectangle of an image, or of each in a batch.")
      .Lower(LowerCrop);
  Define<NormalizeAttrs>("_image_normalize",
                         "(x - mean) / std for a channels-first image, or a batch of them.")
      .Shapes(kAllAlike)
      .Lower(LowerNormalize);
});

}  // namespace
}  // namespace sennit
