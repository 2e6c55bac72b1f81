// Position-sensitive, deformable and rotated pooling of regions of interest.
#include "prim/region_bins.h"

#include "ops/box_geometry.h"
#include "ops/layers.h"
#include "ops/linear_taps.h"
#include "ops/region_settings.h"
#include "prim/indexing.h"
#include "prim/reduce.h"

namespace sennit {
namespace {

Value ChannelsFirst(Value means, DType dtype) {
  return Transpose(Cast(means, dtype), {0, 3, 1, 2});
}

struct SensitiveAttrs {
  double spatial_scale;
  int64_t output_dim, pooled_size, group_size;

  void Declare(Schema& s) {
    DeclareScaleAndChannels(s);
    DeclareBins(s);
    s.Optional("group_size", group_size, "0",
               "The groups of bins along each axis; 0 means one for each bin.")
        .Within(0, kMaxAlongAxis);
  }
  void DeclareScaleAndChannels(Schema& s) {
    DeclareScale(s, spatial_scale);
    s.Required("output_dim", output_dim, "The number of output channels.").AtLeast(1);
  }
  void DeclareBins(Schema& s) {
    s.Required("pooled_size", pooled_size, "The bins along each axis of a region.")
        .Within(1, kMaxAlongAxis);
  }

  int64_t Groups() const { return group_size > 0 ? group_size : pooled_size; }

  // The channels that are read, as (batch, output channel, group row, group column, y, x).
  Value GroupedImages(Values in) const {
    RequireImagesAndRegions(in, 5);
    const Dim channels = Dim(output_dim) * Groups() * Groups();
    Require(!(in[0].dim(1) - channels).IsBelow(0),
            "output_dim={} with {} by {} groups needs {} channels, and data has {}", output_dim,
            Groups(), Groups(), channels, in[0].dim(1));
    return Reshape(SectionOf(WideFloats(in[0]), 1, {0, channels}),
                   {in[0].dim(0), output_dim, Groups(), Groups(), in[0].dim(2), in[0].dim(3)});
  }
};

Value LowerSensitive(OpBuilder& /*b*/, const SensitiveAttrs& a, Values in) {
  const Value images = Transpose(a.GroupedImages(in), {0, 2, 3, 4, 5, 1});
  const RegionGrid grid{a.pooled_size, a.pooled_size, a.spatial_scale};
  return ChannelsFirst(GroupedBinMeans(images, Widen(in[1]), grid), in[0].dtype());
}

struct DeformableAttrs : SensitiveAttrs {
  int64_t part_size, sample_per_part;
  double trans_std;
  bool no_trans;

  void Declare(Schema& s) {
    DeclareScaleAndChannels(s);
    s.Required("group_size", group_size, "The groups of bins along each axis.")
        .Within(1, kMaxAlongAxis);
    DeclareBins(s);
    s.Optional("part_size", part_size, "0",
               "The parts along each axis that move separately; 0 means one for each bin.")
        .Within(0, kMaxAlongAxis);
    s.Optional("sample_per_part", sample_per_part, "1", "The samples along each axis of a bin.")
        .Within(1, kMaxAlongAxis);
    s.Optional("trans_std", trans_std, "0", "Scales `trans` to shares of the region's size.")
        .Within(0, 1);
    s.Optional("no_trans", no_trans, "False", "Whether `trans` is left out, and no bin moves.");
  }
};

// Works on arrays with the axes (sample, region, class, row of bins, column of bins). The output
// channels are divided among the classes.
class DeformedBins {
 public:
  DeformedBins(OpBuilder& b, const DeformableAttrs& a, Values in)
      : b_(b), a_(a), images_(a.GroupedImages(in)), regions_(StopGradient(Widen(in[1]))) {
    if (a.no_trans) return;
    const int64_t parts = a.part_size > 0 ? a.part_size : a.pooled_size;
    Require(in[2].rank() == 4 && !in[2].dim(1).IsBelow(2),
            "trans has the shape {}, not (regions, 2 * classes, parts, parts)", in[2].shape());
    classes_ = in[2].dim(1) / 2;
    RequireShape("trans", in[2], {regions_.dim(0), classes_ * 2, parts, parts},
                 "(regions, 2 * classes, parts, parts)");
    Require(MayEqual(a.output_dim / classes_ * classes_, a.output_dim),
            "output_dim={} cannot be divided among the {} classes of trans", a.output_dim,
            classes_);
    moves_ = Transpose(Reshape(Widen(in[2]), {regions_.dim(0), classes_, 2, parts, parts}),
                       {2, 0, 1, 3, 4});
    for (const size_t axis : {3, 4}) moves_ = AtPositions(moves_, axis, ShareOfEachBin(parts));
  }

  Value Means() const {
    const Dim channels = a_.output_dim / classes_;
    const Dim& height = images_.dim(4);
    const Dim& width = images_.dim(5);
    const Dim area = height * width;
    const Dim groups = a_.group_size;
    const Value table =
        Transpose(Reshape(images_, {images_.dim(0), classes_, channels, groups * groups * area}),
                  {0, 1, 3, 2});

    const Value group = ShareOfEachBin(a_.group_size);
    const Value image = Clamp(Cast(Field(0), DType::kInt64), 0, Size(images_.dim(0) - 1));
    const Value plane =
        ((image * Size(classes_) + AlongAxis(Iota(b_, classes_), 2, 5)) * Size(groups) +
         AlongAxis(group, 3, 5)) *
            Size(groups) +
        AlongAxis(group, 4, 5);
    const Dims bins{regions_.dim(0), classes_, a_.pooled_size, a_.pooled_size};
    const Value means =
        Interpolate(Reshape(table, {1, table.dim(0) * classes_ * table.dim(2), channels}),
                    TapsAlong(1, height, width, plane * Size(area)), TapsAlong(0, width, 1, 0));
    return Reshape(
        Transpose(Reshape(means, {bins[0], bins[1], bins[2] * bins[3], channels}), {0, 1, 3, 2}),
        {bins[0], a_.output_dim, bins[2], bins[3]});
  }

 private:
  Value Size(const Dim& size) const { return SizeValue(b_, DType::kInt64, size); }
  Value Field(int64_t field) const {
    return Reshape(Fields(regions_, field), {1, regions_.dim(0), 1, 1, 1});
  }
  // Which of `count` equal shares of an axis each bin starts in.
  Value ShareOfEachBin(int64_t count) const {
    return Iota(b_, a_.pooled_size) * Size(count) / Size(a_.pooled_size);
  }
  Value Numbers(int64_t count, size_t axis) const {
    return AlongAxis(Cast(Iota(b_, count), images_.dtype()), axis, 5);
  }

  // `coordinate` is 0 for x and 1 for y. Samples beyond the image are left out of the mean.
  AxisTaps TapsAlong(int64_t coordinate, const Dim& size, const Dim& step, Operand first) const {
    const Value start = Call<fn::Round>(Field(1 + coordinate)) * a_.spatial_scale - 0.5;
    const Value end = (Call<fn::Round>(Field(3 + coordinate)) + 1) * a_.spatial_scale - 0.5;
    const Value extent = Call<fn::Maximum>(end - start, 0.1);
    const Value bin = extent / static_cast<double>(a_.pooled_size);
    Value position = Numbers(a_.pooled_size, 4 - coordinate) * bin + start;
    if (moves_) position = position + SectionOf(moves_, 0, {coordinate, 1}) * a_.trans_std * extent;
    position = Broadcast(
        position + Numbers(a_.sample_per_part, 0) * (bin / static_cast<double>(a_.sample_per_part)),
        {a_.sample_per_part, regions_.dim(0), classes_, a_.pooled_size, a_.pooled_size});

    const Value last = SizeValue(b_, images_.dtype(), size - 1);
    const Value counts =
        StopGradient(Call<fn::Less>(-std::numeric_limits<double>::infinity(), end) *
                     Call<fn::LessEqual>(-0.5, position) *
                     Call<fn::LessEqual>(position, last + 0.5) * Call<fn::Less>(-1, Field(0)) *
                     Call<fn::Less>(Field(0), SizeValue(b_, images_.dtype(), images_.dim(0))));
    const Value inside = Clamp(position, 0, last);
    AxisTaps taps = LinearTaps({inside, Call<fn::Floor>(inside), Call<fn::Ceil>(inside), counts},
                               size, step, first);
    taps.weights = taps.weights / Call<fn::Maximum>(Sum(counts, {0}), 1);
    const Dim bins = regions_.dim(0) * classes_ * a_.pooled_size * a_.pooled_size;
    return Reshape(taps, {2 * a_.sample_per_part, 1, bins});
  }

  OpBuilder& b_;
  const DeformableAttrs& a_;
  Value images_, regions_;
  Dim classes_ = 1;
  Value moves_;  // Of each bin. The first axis holds x and y.
};

struct RotatedAttrs {
  Shape pooled_size;
  double spatial_scale;
  int64_t sampling_ratio;

  void Declare(Schema& s) {
    s.Required("pooled_size", pooled_size, "The rows and columns of bins in each region.")
        .Within(1, kMaxAlongAxis);
    DeclareScale(s, spatial_scale);
    s.Optional("sampling_ratio", sampling_ratio, "-1",
               "The samples along each axis of a bin; if not positive, one for each pixel.")
        .Within(-kMaxAlongAxis, kMaxAlongAxis);
  }
};

Value LowerRotated(OpBuilder& /*b*/, const RotatedAttrs& a, Values in) {
  Require(a.pooled_size.size() == 2, "pooled_size={} is not (rows, columns)", a.pooled_size);
  RequireImagesAndRegions(in, 6);
  const Value images = Transpose(WideFloats(in[0]), {0, 2, 3, 1});
  const RegionGrid grid{a.pooled_size[0], a.pooled_size[1], a.spatial_scale};
  return ChannelsFirst(RotatedBinMeans(images, Widen(in[1]), grid, a.sampling_ratio),
                       in[0].dtype());
}

const OperatorFamily kFamily([] {
  Define<SensitiveAttrs>(
      "_contrib_PSROIPooling",
      "The mean of each bin of each region, where each group of bins reads "
      "channels of its own. A row of `rois` is (image, left, top, right, bottom).")
      .Inputs({"data", "rois"})
      .Lower(LowerSensitive);

  Define<DeformableAttrs>("_contrib_DeformablePSROIPooling",
                          "PSROIPooling of bilinear samples, in bins that `trans` moves. For each "
                          "region, class and part, `trans` holds x and y.")
      .Inputs({"data", "rois", When(&DeformableAttrs::no_trans, false, "trans")})
      .Outputs({"output", "top_count"}, kFirstOutputOnly)
      .Lower([](OpBuilder& b, const DeformableAttrs& a, Values in) {
        return Cast(DeformedBins(b, a, in).Means(), in[0].dtype());
      });

  Define<RotatedAttrs>("_contrib_RROIAlign",
                       "ROIAlign for rotated regions. A row of `rois` is (image, x, y, width, "
                       "height, degrees), where x and y are its center.")
      .Inputs({"data", "rois"})
      .Lower(LowerRotated);
});

}  // namespace
}  // namespace sennit
