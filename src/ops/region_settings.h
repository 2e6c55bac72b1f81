// What the operators that pool regions of interest share.
#pragma once

#include "ops/define.h"

namespace sennit {

// Of bins in a region, and of samples in a bin.
inline constexpr double kMaxAlongAxis = 4096;

inline void DeclareScale(Schema& s, double& scale) {
  s.Required("spatial_scale", scale, "Converts the regions' coordinates to pixels.").Within(0, 1);
}

// The first two inputs. A region is a row of `fields` numbers.
inline void RequireImagesAndRegions(Values in, int64_t fields) {
  Require(in[0].rank() == 4 && !Product(in[0].shape()).Is(0),
          "data has the shape {}, not (batch, channels, height, width) with no size of 0",
          in[0].shape());
  Require(in[1].rank() == 2 && MayEqual(in[1].dim(1), fields),
          "rois has the shape {}, not (regions, {})", in[1].shape(), fields);
}

}  // namespace sennit
