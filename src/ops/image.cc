// Operators that augment and prepare images. All but normalize take (height, width, channels).
#include <algorithm>

#include "image/principal_colors.h"
#include "ops/define.h"
#include "prim/map.h"
#include "prim/movement.h"
#include "prim/pixels.h"
#include "prim/random.h"

namespace sennit {
namespace {

Value Image(Value x) {
  Require(x.rank() == 3, "the shape {} is not (height, width, channels)", x.shape());
  return x;
}

// Gathers changes to the colors of an image, to apply them in one pass. They must come in the order
// in which they are declared here.
class Colors {
 public:
  explicit Colors(Value image) : image_(Image(image)) {
    Require(MayEqual(channels(), 1) || MayEqual(channels(), 3),
            "an image has 1 or 3 channels, not {}", channels());
  }

  // One number, drawn evenly.
  Value Between(double low, double high) const {
    Require(low <= high, "the least factor, {}, exceeds the greatest, {}", low, high);
    return Draw(RandomDraw::Distribution::kUniform) * (high - low) + low;
  }
  Value Draw(RandomDraw::Distribution distribution) const {
    return sennit::Draw(image_.builder(), distribution, {ColorType(image_), {}});
  }

  void TurnHue(Value turns) { change_.turns = turns; }
  void ScaleSaturation(Value factor) {
    if (!channels().Is(3)) return;
    change_.own = factor;
    change_.of_gray = 1 - factor;
  }
  // A change of saturation has left the mean gray as it was.
  void ScaleContrast(Value factor) {
    ScaleBrightness(factor);
    change_.offset = MeanGray(image_, change_.turns) * (1 - factor);
  }
  void ScaleBrightness(Value factor) {
    change_.own = change_.own ? change_.own * factor : factor;
    if (change_.of_gray) change_.of_gray = change_.of_gray * factor;
    if (change_.offset) change_.offset = change_.offset * factor;
  }
  void AddPrincipalColor(size_t component, Operand amount) {
    if (!channels().Is(3)) return;
    const Value color =
        PerChannel(image_.builder(), ColorType(image_), kPrincipalColors[component]) * amount;
    change_.offset = change_.offset ? change_.offset + color : color;
  }

  Value Result() const { return Recolor(image_, change_); }

 private:
  const Dim& channels() const { return image_.dim(2); }

  Value image_;
  Recoloring change_;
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
  Define("_image_flip_" + direction, doc + ".")
      .Shapes(kAllAlike)
      .Lower([=](OpBuilder& b, NoAttrs /*a*/, Values in) {
        return FlipIf(Image(in[0]), axis, Full(b, {DType::kFloat32, {}}, 1));
      });
  Define("_image_random_flip_" + direction, doc + ", half of the time.")
      .Shapes(kAllAlike)
      .Lower([=](OpBuilder& b, NoAttrs /*a*/, Values in) {
        const Value draw = Draw(b, RandomDraw::Distribution::kUniform, {DType::kFloat32, {}});
        return FlipIf(Image(in[0]), axis, Call<fn::Less>(draw, 0.5));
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

Value LowerToTensor(OpBuilder& /*b*/, NoAttrs /*a*/, Values in) {
  const size_t rank = in[0].rank();
  Require(rank == 3 || rank == 4,
          "the shape {} is neither (height, width, channels) nor a batch of those", in[0].shape());
  return Transpose(Cast(in[0], DType::kFloat32) / 255,
                   rank == 3 ? Axes{2, 0, 1} : Axes{0, 3, 1, 2});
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
    return AlongAxis(PerChannel(b, x.dtype(), numbers), 0, 3);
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
  Define("_image_to_tensor",
         "Turns channels-last pixels from 0 to 255 into channels-first float32 from 0 to 1.")
      .Types([](const NoAttrs& /*a*/, TypeFacts& types) { types.SetOutput(0, DType::kFloat32); })
      .Lower(LowerToTensor);

  Define<NormalizeAttrs>("_image_normalize",
                         "(x - mean) / std for a channels-first image, or a batch of them.")
      .Shapes(kAllAlike)
      .Lower(LowerNormalize);
});

}  // namespace
}  // namespace sennit
