// Operators that pool regions of interest to a fixed size.
#include "prim/regions.h"

#include "ops/define.h"
#include "ops/layers.h"
#include "ops/region_settings.h"
#include "ops/spatial.h"
#include "prim/map.h"
#include "prim/movement.h"
#include "prim/region_bins.h"

namespace sennit {
namespace {

struct RoiAttrs {
  Shape pooled_size;
  double spatial_scale;

  void Declare(Schema& s) {
    s.Required("pooled_size", pooled_size, "The rows and columns of bins in each region.")
        .Within(1, kMaxAlongAxis);
    DeclareScale(s, spatial_scale);
  }

  RegionGrid GridFor(Values in) const {
    Require(pooled_size.size() == 2, "pooled_size={} is not (rows, columns)", pooled_size);
    RequireImagesAndRegions(in, 5);
    return {pooled_size[0], pooled_size[1], spatial_scale};
  }
};

Value LowerRoiPooling(OpBuilder& /*b*/, const RoiAttrs& a, Values in) {
  const RegionGrid grid = a.GridFor(in);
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
  const RegionGrid grid = a.roi.GridFor(in);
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
      .Outputs({"output", "maxidx"}, kFirstOutputOnly)
      .Lower(LowerRoiPooling);
  Define<RoiAlignAttrs>("_contrib_ROIAlign",
                        "The mean of bilinear samples in each bin of each region. A row of `rois` "
                        "is (image, left, top, right, bottom); one that names no image gives 0.")
      .Inputs({"data", "rois"})
      .Lower(LowerRoiAlign);
});

}  // namespace
}  // namespace sennit
