// Maxima over the bins of regions in channels-last images, in float32 or float64.
#pragma once

#include "prim/primitive.h"

namespace sennit {

// The bins into which each region is divided.
struct RegionGrid {
  int64_t rows;
  int64_t columns;
  double scale;  // From the regions' coordinates to pixels.
};

// A region is a row (image, left, top, right, bottom), and is rounded to whole pixels. The result
// has the shape (regions, rows, columns, channels), and holds each bin's first NaN or else first
// maximum. An empty bin gives 0, as does a region that names no image or is not finite.
Value RegionMaxima(Value images, Value regions, RegionGrid grid);

}  // namespace sennit
