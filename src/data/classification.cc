// ImageRecordIter and its variants.
#include <algorithm>

#include "data/catalog.h"
#include "data/image_records.h"
#include "image/principal_colors.h"

namespace sennit {
namespace {

constexpr double kLongestSide = 1 << 30;

struct ClassificationSettings : ImageSettings {
  std::optional<int64_t> seed_aug;
  std::optional<double> min_aspect_ratio;
  bool rand_crop, random_resized_crop, mirror, rand_mirror;
  int64_t device_id, max_rotate_angle, rotate, pad, min_crop_size, max_crop_size;
  int64_t random_h, random_s, random_l;
  double max_aspect_ratio, max_shear_ratio, min_random_scale, max_random_scale;
  double min_random_area, max_random_area, min_img_size, max_img_size;
  double brightness, contrast, saturation, pca_noise;
  double max_random_contrast = 0, max_random_illumination = 0;

  void DeclareFor(Schema& s, DType output) {
    s.Optional("path_imgrec", path_imgrec, "",
               "The record file, several with semicolons between, or a folder of them.");
    s.Optional("path_imgidx", path_imgidx, "", "Its index, with which a shuffle is complete.");
    DeclareImages(s);
    s.Optional("label_width", label_width, "1", "The labels of each image.").AtLeast(1);
    s.Optional("device_id", device_id, "0", "A hint; batches are always on the CPU.");
    s.Optional("aug_seq", aug_seq, "aug_default", "The augmenter.").OneOf({"aug_default"});
    s.Optional("seed_aug", seed_aug, "None",
               "If given, the seed of the random changes, which then repeat in each epoch.");
    DeclareWarp(s);
    DeclareCrop(s);
    DeclareColors(s);
    s.Optional("mirror", mirror, "False", "Whether to flip every image from left to right.");
    s.Optional("rand_mirror", rand_mirror, "False", "Whether to flip half of them.");
    if (output == DType::kUInt8) return;
    DeclareMeans(s);
    if (output == DType::kInt8) return;
    DeclareScales(s, "1");
    s.Optional("max_random_contrast", max_random_contrast, "0",
               "After the mean is subtracted, a factor within this of 1.")
        .AtLeast(0);
    s.Optional("max_random_illumination", max_random_illumination, "0",
               "After that, a number within this of 0 is added.")
        .AtLeast(0);
  }

  void DeclareWarp(Schema& s) {
    s.Optional("rotate", rotate, "-1", "If positive, the degrees to turn to the left.");
    s.Optional("max_rotate_angle", max_rotate_angle, "0", "The most degrees to turn either way.")
        .Within(0, 1 << 30);
    s.Optional("max_shear_ratio", max_shear_ratio, "0", "The most shear either way.").AtLeast(0);
    s.Optional("max_aspect_ratio", max_aspect_ratio, "0",
               "The greatest aspect ratio; without a least one, how far it may be from 1.")
        .AtLeast(0);
    s.Optional("min_aspect_ratio", min_aspect_ratio, "None", "The least aspect ratio.").AtLeast(0);
    s.Optional("min_random_scale", min_random_scale, "1", "The least scale.").AtLeast(0);
    s.Optional("max_random_scale", max_random_scale, "1", "The greatest scale.").AtLeast(0);
    s.Optional("min_img_size", min_img_size, "0", "The least side of the warp's canvas.")
        .AtLeast(0);
    s.Optional("max_img_size", max_img_size, "1e10", "Its greatest side.").AtLeast(1);
    s.Optional("pad", pad, "0", "A border to add after the warp.").Within(0, kLongestSide);
    s.Optional("fill_value", fill_value, "255", "The gray of the canvas and the border.")
        .Within(0, 255);
  }

  void DeclareCrop(Schema& s) {
    s.Optional("rand_crop", rand_crop, "False", "Whether the crop is anywhere, or in the middle.");
    s.Optional("min_crop_size", min_crop_size, "-1",
               "The least side of a square to crop and resize.");
    s.Optional("max_crop_size", max_crop_size, "-1", "Its greatest side.");
    s.Optional("random_resized_crop", random_resized_crop, "False",
               "Whether to crop and resize a part with a random area and aspect ratio.");
    s.Optional("min_random_area", min_random_area, "1", "Its least share of the image.").AtLeast(0);
    s.Optional("max_random_area", max_random_area, "1", "Its greatest share.").AtLeast(0);
  }

  void DeclareColors(Schema& s) {
    s.Optional("brightness", brightness, "0", "A factor within this of 1.").AtLeast(0);
    s.Optional("contrast", contrast, "0", "A factor within this of 1.").AtLeast(0);
    s.Optional("saturation", saturation, "0", "A factor within this of 1.").AtLeast(0);
    s.Optional("random_h", random_h, "0", "The most change of hue, of 180.").AtLeast(0);
    s.Optional("random_s", random_s, "0", "The most change of saturation, of 255.").AtLeast(0);
    s.Optional("random_l", random_l, "0", "The most change of lightness, of 255.").AtLeast(0);
    s.Optional("pca_noise", pca_noise, "0", "The deviation of noise along the principal colors.")
        .AtLeast(0);
  }

  double least_aspect() const { return min_aspect_ratio.value_or(1 - max_aspect_ratio); }
  double greatest_aspect() const { return max_aspect_ratio + (min_aspect_ratio ? 0 : 1); }
  bool varies_aspect() const { return least_aspect() != 1 || greatest_aspect() != 1; }
  bool varies_area() const { return min_random_area != 1 || max_random_area != 1; }
  bool varies_scale() const { return min_random_scale != 1 || max_random_scale != 1; }
  bool crops_square() const { return min_crop_size != -1 || max_crop_size != -1; }
  bool warps() const {
    return rotate > 0 || max_rotate_angle > 0 || max_shear_ratio > 0 || varies_scale() ||
           (varies_aspect() && !random_resized_crop) || min_img_size > 0 || max_img_size < 1e10;
  }

  void Check() {
    Require(least_aspect() <= greatest_aspect() && min_random_scale <= max_random_scale &&
                min_random_area <= max_random_area && min_img_size <= max_img_size,
            "a least aspect ratio, scale, area or size is above the greatest");
    Require(!crops_square() || (min_crop_size > 0 && min_crop_size <= max_crop_size),
            "min_crop_size={} must be from 1 to max_crop_size={}", min_crop_size, max_crop_size);
    Require(!random_resized_crop || !(rand_crop || varies_scale() || crops_square()),
            "random_resized_crop excludes rand_crop, random scales and crop sizes");
    if (varies_area() && !random_resized_crop) {
      unused["min_random_area"] = fmt::to_string(min_random_area);
      unused["max_random_area"] = fmt::to_string(max_random_area);
    }
  }
};

int64_t Side(double length) { return std::llround(std::min(length, kLongestSide)); }

class ClassifiedImages final : public ImageRecords {
 public:
  explicit ClassifiedImages(const ClassificationSettings& s) : ImageRecords(s), s_(s) {
    label = {DType::kFloat32, LabelShape({s.label_width})};
  }

 private:
  Augmented Augment(const Item& item, Picture& picture, std::span<const float> labels,
                    float* target) const override {
    std::ranges::copy(labels, target);
    Dice dice =
        s_.seed_aug ? Dice{static_cast<uint64_t>(*s_.seed_aug), item.position} : DiceFor(item);
    s_.ResizeShorterSide(picture, dice);
    if (s_.warps()) Warp(picture, dice);
    if (s_.pad > 0) {
      const Extent padded{picture.size().height + 2 * s_.pad, picture.size().width + 2 * s_.pad};
      picture = Picture(Framed(picture.Compute(), {s_.pad, s_.pad, padded}, s_.fill_value));
    }
    if (!s_.random_resized_crop || !TryRandomResizedCrop(picture, dice)) Crop(picture, dice);
    const Image image = picture.Compute();
    ChangeColors(image, dice);
    return {image, s_.mirror || (s_.rand_mirror && dice.Chance(0.5)),
            dice.Around(1, s_.max_random_contrast), dice.Around(0, s_.max_random_illumination)};
  }

  // Turns, then scales, then shears.
  void Warp(Picture& picture, Dice& dice) const {
    const int64_t degrees =
        s_.rotate > 0 ? s_.rotate : dice.UpTo(2 * s_.max_rotate_angle) - s_.max_rotate_angle;
    const double angle = static_cast<double>(degrees) * std::numbers::pi / 180;
    const double cos = std::cos(angle), sin = std::sin(angle);
    const double scale = dice.Between(s_.min_random_scale, s_.max_random_scale);
    const double aspect =
        s_.random_resized_crop ? 1 : dice.Between(s_.least_aspect(), s_.greatest_aspect());
    const double shear = dice.Around(0, s_.max_shear_ratio);
    const double across = 2 * scale / (1 + aspect), down = aspect * across;
    const LinearMap map{across * cos - shear * down * sin, across * sin + shear * down * cos,
                        -down * sin, down * cos};
    const auto side = [&](int64_t length) {
      const double scaled = scale * static_cast<double>(length);
      return std::clamp(std::clamp(scaled, s_.min_img_size, s_.max_img_size), 1.0, kLongestSide);
    };
    const Image image = picture.Compute();
    const double height = side(image.size.height), width = side(image.size.width);
    const Interpolation method = s_.InterpolationFor(image.size, {Side(height), Side(width)}, dice);
    picture = Picture(Warped(image, map, height, width, method, s_.fill_value));
  }

  bool TryRandomResizedCrop(Picture& picture, Dice& dice) const {
    constexpr int kAttempts = 10;
    if (!s_.varies_area() && !s_.varies_aspect()) return false;
    const auto [height, width] = picture.size();
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      const double area = static_cast<double>(height * width) *
                          dice.Between(s_.min_random_area, s_.max_random_area);
      const double aspect = dice.Between(s_.least_aspect(), s_.greatest_aspect());
      if (aspect <= 0) continue;
      Extent size{Side(std::sqrt(area / aspect)), Side(std::sqrt(area * aspect))};
      if (dice.Chance(0.5)) std::swap(size.height, size.width);
      if (size.height < 1 || size.width < 1 || size.height > height || size.width > width) continue;
      picture.Crop({dice.UpTo(height - size.height), dice.UpTo(width - size.width), size});
      s_.ResizeTo(s_.size(), picture, dice);
      return true;
    }
    return false;
  }

  void Crop(Picture& picture, Dice& dice) const {
    Extent size = s_.size();
    if (s_.crops_square()) {
      const auto [height, width] = picture.size();
      Require(s_.max_crop_size <= std::min(height, width),
              "max_crop_size={} exceeds the image, which is {} wide and {} high", s_.max_crop_size,
              width, height);
      size.height = size.width = s_.min_crop_size + dice.UpTo(s_.max_crop_size - s_.min_crop_size);
    }
    if (const Extent from = picture.size(); from.height < size.height)
      s_.ResizeTo({size.height, size.height * from.width / from.height}, picture, dice);
    if (const Extent from = picture.size(); from.width < size.width)
      s_.ResizeTo({size.width * from.height / from.width, size.width}, picture, dice);
    const auto place = [&](int64_t room) { return s_.rand_crop ? dice.UpTo(room) : room / 2; };
    picture.Crop({place(picture.size().height - size.height),
                  place(picture.size().width - size.width), size});
    s_.ResizeTo(s_.size(), picture, dice);
  }

  void ChangeColors(const Image& image, Dice& dice) const {
    std::array<int, 3> order = {0, 1, 2};
    dice.Shuffle(order);
    for (const int step : order) {
      if (step == 0 && s_.brightness > 0) ScaleColors(image, dice.Around(1, s_.brightness));
      if (step == 1 && s_.contrast > 0) ScaleContrast(image, dice.Around(1, s_.contrast));
      if (step == 2 && s_.saturation > 0) ScaleSaturation(image, dice.Around(1, s_.saturation));
    }
    if (s_.random_h > 0 || s_.random_l > 0 || s_.random_s > 0) {
      const double hue = dice.Around(0, static_cast<double>(s_.random_h));
      const double lightness = dice.Around(0, static_cast<double>(s_.random_l));
      ShiftHls(image, hue, lightness, dice.Around(0, static_cast<double>(s_.random_s)));
    }
    if (s_.pca_noise > 0) {
      std::array<double, 3> shift{};
      for (const auto& color : kPrincipalColors) {
        const double amount = dice.Normal() * s_.pca_noise;
        for (size_t c = 0; c < shift.size(); ++c) shift[c] += amount * color[c];
      }
      ScaleColors(image, 1, shift);
    }
  }

  ClassificationSettings s_;
};

template <DType kOutput>
struct SettingsFor : ClassificationSettings {
  void Declare(Schema& s) { DeclareFor(s, kOutput); }
};

template <DType kOutput>
IteratorKind KindFor(std::string name, std::string doc) {
  return KindOf<SettingsFor<kOutput>>(std::move(name), std::move(doc), [](SettingsFor<kOutput>& s) {
    s.dtype = s.dtype.value_or(kOutput);
    Require(s.dtype == kOutput || IsFloat(kOutput), "dtype must be {}", kOutput);
    s.Check();
    return ImageRecords::Iterate(std::make_shared<ClassifiedImages>(s));
  });
}

}  // namespace

IteratorKind ClassificationKind(std::string name, DType dtype) {
  if (dtype == DType::kUInt8)
    return KindFor<DType::kUInt8>(std::move(name),
                                  "As ImageRecordIter, in uint8 and not normalized.");
  if (dtype == DType::kInt8)
    return KindFor<DType::kInt8>(std::move(name), "As ImageRecordIter, in int8 and not scaled.");
  IteratorKind kind = KindFor<DType::kFloat32>(
      std::move(name), "Batches of decoded, augmented and normalized images from a record file.");
  kind.make = [in_floats = kind.make](const Attributes& given) {
    const auto asked = given.find("dtype");
    for (const DType narrow : {DType::kUInt8, DType::kInt8}) {
      if (asked != given.end() && asked->second == fmt::to_string(narrow))
        return ClassificationKind("", narrow).make(given);
    }
    return in_floats(given);
  };
  return kind;
}

}  // namespace sennit
