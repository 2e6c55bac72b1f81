// ImageDetRecordIter.
#include <algorithm>
#include <numeric>

#include "data/catalog.h"
#include "data/image_records.h"

namespace sennit {
namespace {

// Bounds on some quantity, with an entry for each crop sampler or one for all.
struct Bounds {
  Numbers least, greatest;

  void Declare(Schema& s, std::string_view least_name, std::string_view least_default,
               std::string_view greatest_name, std::string_view doc) {
    s.Optional(least_name, least, least_default, doc).AtLeast(0);
    s.Optional(greatest_name, greatest, "(1,)", doc).AtLeast(0);
  }
  double low(size_t sampler) const { return least[sampler % least.size()]; }
  double high(size_t sampler) const { return greatest[sampler % greatest.size()]; }
  bool Admit(size_t sampler, double value) const {
    return low(sampler) <= value && std::min(value, 1.0) <= high(sampler);
  }
};

// A change of color by up to `most`, with some probability.
template <class Amount>
struct Jitter {
  Amount most;
  double probability;

  void Declare(Schema& s, std::string_view name, std::string_view probability_name,
               std::string_view doc) {
    s.Optional(name, most, "0", doc).AtLeast(0);
    s.Optional(probability_name, probability, "0", "The probability of that.").Within(0, 1);
  }
  double Draw(Dice& dice) const {
    return dice.Chance(probability) ? dice.Around(0, static_cast<double>(most)) : 0;
  }
};

struct DetectionSettings : ImageSettings {
  int64_t label_pad_width, num_crop_sampler;
  double label_pad_value, rand_crop_prob, emit_overlap_thresh, rand_pad_prob, max_pad_scale;
  double rand_mirror_prob;
  Bounds scales, aspects, overlaps, sample_coverages, object_coverages;
  Shape max_crop_trials;
  std::string crop_emit_mode, resize_mode;
  Jitter<int64_t> hue, saturation, illumination;
  Jitter<double> contrast;

  void Declare(Schema& s) {
    s.Optional("path_imgrec", path_imgrec, "./data/imgrec.rec",
               "The record file, several with semicolons between, or a folder of them.");
    DeclareImages(s);
    s.Optional("aug_seq", aug_seq, "det_aug_default", "The augmenter.").OneOf({"det_aug_default"});
    s.Optional("label_width", label_width, "-1", "The labels of each image, or -1 if that varies.")
        .Within(-1, 1 << 30);
    s.Optional("label_pad_width", label_pad_width, "0",
               "If positive, the room for an image's labels; otherwise the most that any has.")
        .Within(-1, 1 << 30);
    s.Optional("label_pad_value", label_pad_value, "-1", "What fills the rest of that room.");
    hue.Declare(s, "max_random_hue", "random_hue_prob", "The most change of hue, of 180.");
    saturation.Declare(s, "max_random_saturation", "random_saturation_prob",
                       "The most change of saturation, of 255.");
    illumination.Declare(s, "max_random_illumination", "random_illumination_prob",
                         "The most change of lightness, of 255.");
    contrast.Declare(s, "max_random_contrast", "random_contrast_prob",
                     "A factor within this of 1.");
    s.Optional("rand_mirror_prob", rand_mirror_prob, "0", "The probability of a flip.")
        .Within(0, 1);
    s.Optional("rand_pad_prob", rand_pad_prob, "0", "That of a larger canvas.").Within(0, 1);
    s.Optional("max_pad_scale", max_pad_scale, "1", "Its greatest scale.").Within(1, 1 << 15);
    s.Optional("fill_value", fill_value, "127", "Its gray.").Within(0, 255);
    DeclareCrops(s);
    s.Optional("resize_mode", resize_mode, "force",
               "Whether to stretch to data_shape, to fit in it, or to fit only what is too large.")
        .OneOf({"fit", "force", "shrink"});
    DeclareMeans(s);
    DeclareScales(s, "0");
  }

  void DeclareCrops(Schema& s) {
    s.Optional("rand_crop_prob", rand_crop_prob, "0", "The probability of a crop.").Within(0, 1);
    s.Optional("num_crop_sampler", num_crop_sampler, "1",
               "The sets of bounds on a crop, which are tried in a random order.")
        .Within(0, 1 << 16);
    s.Optional("max_crop_trials", max_crop_trials, "(25,)", "The attempts of each.")
        .Within(0, 1 << 20);
    scales.Declare(s, "min_crop_scales", "(0,)", "max_crop_scales", "Of the crop's side.");
    aspects.Declare(s, "min_crop_aspect_ratios", "(1,)", "max_crop_aspect_ratios",
                    "Of the crop's width over its height, as shares of the image's.");
    overlaps.Declare(s, "min_crop_overlaps", "(0,)", "max_crop_overlaps",
                     "Of its intersection with some object, over their union.");
    sample_coverages.Declare(s, "min_crop_sample_coverages", "(0,)", "max_crop_sample_coverages",
                             "Of that intersection over the crop.");
    object_coverages.Declare(s, "min_crop_object_coverages", "(0,)", "max_crop_object_coverages",
                             "Of that intersection over the object.");
    s.Optional("crop_emit_mode", crop_emit_mode, "center",
               "Whether an object stays if its center does, or if enough of it does.")
        .OneOf({"center", "overlap"});
    s.Optional("emit_overlap_thresh", emit_overlap_thresh, "0.3", "The share that is enough.");
  }

  void Check() const {
    const auto require_entries = [&](size_t count) {
      Require(count == 1 || std::cmp_equal(count, num_crop_sampler),
              "a setting of the crops has {} entries, but num_crop_sampler is {}", count,
              num_crop_sampler);
    };
    require_entries(max_crop_trials.size());
    for (const Bounds* bounds :
         {&scales, &aspects, &overlaps, &sample_coverages, &object_coverages}) {
      require_entries(bounds->least.size());
      require_entries(bounds->greatest.size());
      for (int64_t i = 0; i < num_crop_sampler; ++i) {
        Require(bounds->low(i) <= bounds->high(i), "crop sampler {} has bounds from {} down to {}",
                i, bounds->low(i), bounds->high(i));
      }
    }
  }
};

// In shares of the image's width and height.
struct Box {
  double left, top, right, bottom;

  double area() const { return std::max(0.0, right - left) * std::max(0.0, bottom - top); }
  double SharedArea(const Box& other) const {
    return Box{std::max(left, other.left), std::max(top, other.top), std::min(right, other.right),
               std::min(bottom, other.bottom)}
        .area();
  }
  bool HasCenterOf(const Box& other) const {
    const double x = (other.left + other.right) / 2, y = (other.top + other.bottom) / 2;
    return left <= x && x < right && top <= y && y < bottom;
  }
  // As shares of `view`, and clipped to it.
  Box SeenFrom(const Box& view) const {
    const auto x = [&](double at) {
      return std::clamp((at - view.left) / (view.right - view.left), 0., 1.);
    };
    const auto y = [&](double at) {
      return std::clamp((at - view.top) / (view.bottom - view.top), 0., 1.);
    };
    return {x(left), y(top), x(right), y(bottom)};
  }
};

double Share(double part, double whole) { return whole > 0 ? part / whole : 0; }

// A part of an image of this size, which may reach beyond it.
Box BoxOf(const Rect& part, Extent size) {
  const auto share = [](int64_t at, int64_t whole) {
    return static_cast<double>(at) / static_cast<double>(whole);
  };
  return {share(part.left, size.width), share(part.top, size.height),
          share(part.left + part.size.width, size.width),
          share(part.top + part.size.height, size.height)};
}

Extent Scaled(Extent size, double down, double across) {
  const auto side = [](int64_t length, double scale) {
    constexpr double kRoundingSlack = 1e-6;
    return std::max<int64_t>(
        1, static_cast<int64_t>(static_cast<double>(length) * scale + kRoundingSlack));
  };
  return {side(size.height, down), side(size.width, across)};
}

struct Object {
  Box box;
  std::span<const float> fields;  // Its class, its box as it was stored, and any others.
};

// The labels are a header, which begins with its own width and an object's, and then the objects.
std::vector<Object> ObjectsIn(std::span<const float> labels) {
  const auto count = static_cast<float>(labels.size());
  Require(count >= 2 && labels[0] >= 2 && labels[0] <= count && labels[1] >= 5 &&
              std::fmod(count - labels[0], labels[1]) == 0 && std::floor(labels[0]) == labels[0] &&
              std::floor(labels[1]) == labels[1],
          "its {} labels are not a header's width, an object's width, the rest of the header, and "
          "whole objects of at least 5 numbers",
          labels.size());
  std::vector<Object> objects;
  for (auto rest = labels.subspan(static_cast<size_t>(labels[0])); !rest.empty();) {
    const auto fields = rest.first(static_cast<size_t>(labels[1]));
    objects.push_back({{fields[1], fields[2], fields[3], fields[4]}, fields});
    rest = rest.subspan(fields.size());
  }
  return objects;
}

class DetectionImages final : public ImageRecords {
 public:
  explicit DetectionImages(const DetectionSettings& s) : ImageRecords(s), s_(s) {
    const int64_t most = s.label_width > 0 ? s.label_width : static_cast<int64_t>(MostLabels());
    Require(s.label_pad_width <= 0 || s.label_pad_width >= most,
            "label_pad_width={} is too small: an image has {} labels", s.label_pad_width, most);
    label = {DType::kFloat32, {kPrefix + std::max(most, s.label_pad_width)}};
  }

 private:
  // A row of labels begins with the image's channels, height and width, and its number of labels.
  static constexpr int64_t kPrefix = 4;

  Augmented Augment(const Item& item, Picture& picture, std::span<const float> labels,
                    float* target) const override {
    Require(kPrefix + std::ssize(labels) <= label.size(), "it changed after the file was opened");
    std::vector<Object> objects = ObjectsIn(labels);
    Dice dice = DiceFor(item);
    s_.ResizeShorterSide(picture, dice);
    ChangeColors(picture, dice);
    if (dice.Chance(s_.rand_pad_prob)) Pad(picture, objects, dice);
    if (dice.Chance(s_.rand_crop_prob)) Crop(picture, objects, dice);
    s_.ResizeTo(FinalSize(picture.size()), picture, dice);
    const Augmented result{picture.Compute(), dice.Chance(s_.rand_mirror_prob)};

    const auto header = labels.first(static_cast<size_t>(labels[0]));
    std::fill_n(target, label.size(), s_.label_pad_value);
    float* next = std::ranges::copy(header, target + kPrefix).out;
    for (const auto& [box, fields] : objects) {
      std::ranges::copy(fields, next);
      std::ranges::copy(std::array{result.mirrored ? 1 - box.right : box.left, box.top,
                                   result.mirrored ? 1 - box.left : box.right, box.bottom},
                        next + 1);
      next += fields.size();
    }
    std::ranges::copy(std::array<int64_t, kPrefix>{data.shape[0], picture.size().height,
                                                   picture.size().width, next - target - kPrefix},
                      target);
    return result;
  }

  void ChangeColors(Picture& picture, Dice& dice) const {
    const double hue = s_.hue.Draw(dice);
    const double lightness = s_.illumination.Draw(dice);
    const double saturation = s_.saturation.Draw(dice);
    if (hue != 0 || lightness != 0 || saturation != 0)
      ShiftHls(picture.Compute(), hue, lightness, saturation);
    if (const double contrast = s_.contrast.Draw(dice); contrast != 0)
      ScaleColors(picture.Compute(), 1 + contrast);
  }

  void Pad(Picture& picture, std::vector<Object>& objects, Dice& dice) const {
    const Extent size = picture.size();
    const double scale = dice.Between(1, s_.max_pad_scale);
    const Extent canvas = Scaled(size, scale, scale);
    const Rect place{dice.UpTo(canvas.height - size.height), dice.UpTo(canvas.width - size.width),
                     canvas};
    picture = Picture(Framed(picture.Compute(), place, s_.fill_value));
    const Box view = BoxOf({-place.top, -place.left, canvas}, size);
    for (Object& object : objects) object.box = object.box.SeenFrom(view);
  }

  // Leaves the picture whole if no sampler finds a crop.
  void Crop(Picture& picture, std::vector<Object>& objects, Dice& dice) const {
    std::vector<size_t> samplers(s_.num_crop_sampler);
    std::iota(samplers.begin(), samplers.end(), 0);
    dice.Shuffle(samplers);
    for (const size_t i : samplers) {
      for (int64_t trial = 0; trial < s_.max_crop_trials[i % s_.max_crop_trials.size()]; ++trial) {
        const auto part = DrawCrop(i, picture.size(), dice);
        if (!part) continue;
        const Box view = BoxOf(*part, picture.size());
        std::vector<Object> kept = Remaining(i, objects, view);
        if (kept.empty() && !objects.empty()) continue;
        objects = std::move(kept);
        picture.Crop(*part);
        return;
      }
    }
  }

  std::optional<Rect> DrawCrop(size_t sampler, Extent whole, Dice& dice) const {
    const double scale = dice.Between(s_.scales.low(sampler), s_.scales.high(sampler));
    // Beyond these the crop would not fit.
    const double least = std::max(s_.aspects.low(sampler), scale * scale);
    const double greatest = std::min(s_.aspects.high(sampler), 1 / (scale * scale));
    if (!(scale > 0 && least <= greatest)) return std::nullopt;
    const double stretch = std::sqrt(dice.Between(least, greatest));
    const Extent size =
        Scaled(whole, std::min(1.0, scale / stretch), std::min(1.0, scale * stretch));
    return Rect{dice.UpTo(whole.height - size.height), dice.UpTo(whole.width - size.width), size};
  }

  // None unless some object meets the sampler's bounds.
  std::vector<Object> Remaining(size_t sampler, const std::vector<Object>& objects,
                                const Box& view) const {
    std::vector<Object> kept;
    bool is_met = false;
    for (const auto& [box, fields] : objects) {
      const double shared = box.SharedArea(view);
      const double coverage = Share(shared, box.area());
      is_met |= s_.overlaps.Admit(sampler, Share(shared, box.area() + view.area() - shared)) &&
                s_.sample_coverages.Admit(sampler, Share(shared, view.area())) &&
                s_.object_coverages.Admit(sampler, coverage);
      if (s_.crop_emit_mode == "center" ? view.HasCenterOf(box) : coverage > s_.emit_overlap_thresh)
        kept.push_back({box.SeenFrom(view), fields});
    }
    if (!is_met) kept.clear();
    return kept;
  }

  Extent FinalSize(Extent size) const {
    if (s_.resize_mode == "force") return s_.size();
    const Box room = BoxOf({0, 0, s_.size()}, size);
    const double scale = std::min(room.right, room.bottom);
    return s_.resize_mode == "shrink" && scale >= 1 ? size : Scaled(size, scale, scale);
  }

  DetectionSettings s_;
};

}  // namespace

IteratorKind DetectionKind() {
  return KindOf<DetectionSettings>(
      "ImageDetRecordIter", "Batches of augmented images with the boxes of their objects.",
      [](DetectionSettings& s) {
        s.Check();
        return ImageRecords::Iterate(std::make_shared<DetectionImages>(s));
      });
}

}  // namespace sennit
