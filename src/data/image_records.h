// What the iterators over image records share: labels, decoding and normalization.
#pragma once

#include <unordered_map>

#include "data/dice.h"
#include "data/iterator.h"
#include "data/picture.h"
#include "data/record_set.h"

namespace sennit {

struct ImageSettings : BatchSettings, RecordSettings {
  std::string path_imglist, aug_seq, mean_img;
  Shape data_shape;
  int64_t label_width, preprocess_threads, resize, inter_method, fill_value;
  bool verbose;
  std::array<double, 4> means{}, deviations{1, 1, 1, 1};
  double scale = 1;

  void DeclareImages(Schema& s);
  void DeclareMeans(Schema& s);
  // A deviation of 0 stands for 1.
  void DeclareScales(Schema& s, std::string_view default_deviation);

  Extent size() const { return {data_shape[1], data_shape[2]}; }
  Interpolation InterpolationFor(Extent from, Extent to, Dice& dice) const;
  void ResizeTo(Extent to, Picture& picture, Dice& dice) const {
    picture.Resize(to, InterpolationFor(picture.size(), to, dice));
  }
  // Applies the setting `resize`.
  void ResizeShorterSide(Picture& picture, Dice& dice) const {
    if (resize > 0) ResizeTo(WithShorterSide(picture.size(), resize), picture, dice);
  }
};

// An augmented image, and what remains to be done as it is normalized.
struct Augmented {
  Image image;  // If it is smaller than the sample, zeros lie below it and to its right.
  bool mirrored = false;
  double contrast = 1;
  double illumination = 0;
};

class ImageRecords : public Dataset {
 public:
  std::unique_ptr<Cursor> Start(uint64_t pass) const final { return records_.Start(pass); }
  uint64_t Load(const Item& item, std::byte* sample, std::byte* target) const final;

  // Loads the mean image, if there is one, first making its file from the data if that is missing.
  static DataIterator Iterate(const std::shared_ptr<ImageRecords>& dataset);

 protected:
  explicit ImageRecords(const ImageSettings& settings);

  // Also writes the sample's label.
  virtual Augmented Augment(const Item& item, Picture& picture, std::span<const float> labels,
                            float* target) const = 0;

  Dice DiceFor(const Item& item) const {
    return {static_cast<uint64_t>(settings_.seed), item.pass, item.position, 1};
  }
  // Over all shards.
  size_t MostLabels() const;

 private:
  struct Record {
    uint64_t id = 0;
    std::vector<float> labels;
    std::string_view image;
  };

  void ReadList();
  void UseRecord(uint64_t position, FunctionRef<void(const Record&)> use) const;
  void Normalize(const Augmented& augmented, float* planes) const;
  static void SaveMeanImage(const std::shared_ptr<ImageRecords>& dataset);

  ImageSettings settings_;
  RecordSet records_;
  std::unordered_map<uint64_t, std::vector<float>> listed_labels_;
  std::vector<float> mean_image_;
  bool is_averaging_ = false;  // Samples are float32, and neither normalized nor mirrored.
};

}  // namespace sennit
