// Operators that pool regions of interest to a fixed size.
#include "prim/regions.h"

#include "ops/define.h"
#include "ops/spatial.h"
#include "prim/map.h"
#include "prim/movement.h"
#include "prim/region_bins.h"

namespace sennit {
namespace {

constexpr double kMaxAlongAxis = 4096;  // Of bins in a region, and of samples in a bin.

struct RoiAttrs {
  Shape pooled_size;
  double spatial_scale;

  void Declare(Schema& s) {
    s.Required("pooled_size", pooled_size, "The rows and columns of bins in each region.")
        .Within(1, kMaxAlongAxis);
    s.Required("spatial_scale", spatial_scale, "Converts the regions' coordinates to pixels.")
        .Within(0, 1);
  }

  RegionGrid GridFor(Value images, Value regions) const {
    Require(pooled_size.size() == 2, "pooled_size={} is not (rows, columns)", pooled_size);
    Require(images.rank() == 4 && !Product(images.shape()).Is(0),
            "data has the shape {}, not (batch, channels, height, width) with no size of 0",
            images.shape());
    Require(regions.rank() == 2 && MayEqual(regions.dim(1), 5),
            "rois has the shape {}, not (regions, 5)", regions.shape());
    return {pooled_size[0], pooled_size[1], spatial_scale};
  }
};

Value LowerRoiPooling(OpBuilder& /*b*/, const RoiAttrs& a, Values in) {
  const RegionGrid grid = a.GridFor(in[0], in[1]);
  const ImageLayout layout(std::nullopt, 2);
  const Value maxima =
      RegionMaxima(WideFloats(layout.ToChannelsLast(in[0])), WideFloats(in[1]), grid);
  return layout.FromChannelsLast(Cast(maxima, in[0].dtype()));
}

struct RoiAlignAttrs {
  RoiAttrs roi;
  int64_t sample_ratio;
  bool position_sensitive, aligned;

  void Declare(Schema& s) {
    roi.Declare(s);
    s.Optional("sample_ratio", sample_ratio, "-1",
               "The samples along each axis of a bin; if not positive, one for each pixel.")
        .Within(-kMaxAlongAxis, kMaxAlongAxis);
    s.Optional("position_sensitive", position_sensitive, "0",
               "Whether each bin reads channels of its own.");
    s.Optional("aligned", aligned, "0",
               "Whether pixel i lies at i + 0.5, and regions may be smaller than a pixel.");
  }
};

Value LowerRoiAlign(OpBuilder& /*b*/, const RoiAlignAttrs& a, Values in) {
  const RegionGrid grid = a.roi.GridFor(in[0], in[1]);
  const int64_t bins = grid.rows * grid.columns;
  Require(!a.position_sensitive || MayEqual(in[0].dim(1) / bins * bins, in[0].dim(1)),
          "{} channels cannot be divided among {} bins", in[0].dim(1), bins);
  const ImageLayout layout(std::nullopt, 2);
  const Value x = WideFloats(in[0]);
  // Without groups, the reshape comes second so that the transpose can cancel against another.
  const Value images =
      a.position_sensitive
          ? Transpose(Reshape(x, {x.dim(0), x.dim(1) / bins, grid.rows, grid.columns, x.dim(2),
                                  x.dim(3)}),
                      ChannelsToLast(6))
          : Reshape(layout.ToChannelsLast(x), {x.dim(0), 1, 1, x.dim(2), x.dim(3), x.dim(1)});
  const Value means = SampledBinMeans(images, WideFloats(in[1]), grid, a.sample_ratio, a.aligned);
  return layout.FromChannelsLast(Cast(means, in[0].dtype()));
}

const OperatorFamily kFamily([] {
  Define<RoiAttrs>("ROIPooling",
                   "The maximum of each bin of each region. A row of `rois` is (image, left, top, "
                   "right, bottom), and is rounded to whole pixels. An empty bin gives 0.")
      .Inputs({"data", "rois"})
      // Symbol files count a second output, which no caller gets.
      .Outputs({"output", "maxidx"}, [](const RoiAttrs& /*a*/) -> size_t { return 1; })
      .Lower(LowerRoiPooling);
  Define<RoiAlignAttrs>("_contrib_ROIAlign",
                        "The mean of bilinear samples in each bin of each region. A row of `rois` "
                        "is (image, left, top, right, bottom); one that names no image gives 0.")
      .Inputs({"data", "rois"})
      .Lower(LowerRoiAlign);
});

}  // namespace
}  // namespace sennit
