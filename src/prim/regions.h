// Pooling over regions of channels-first images, in float32 or float64. A region is a row
// (image, left, top, right, bottom). One that names no image, or is not finite, has empty bins.
#pragma once

#include "prim/primitive.h"

namespace sennit {

// The bins into which each region is divided.
struct RegionGrid {
  int64_t rows;
  int64_t columns;
  double scale;  // From the regions' coordinates to pixels.
};

struct RegionSampling {
  int64_t samples;         // Along each axis of a bin; if not positive, one for each pixel.
  bool has_bin_channels;   // Whether each bin reads channels of its own.
  bool is_pixel_centered;  // Whether pixel i lies at i + 0.5, and not at i.
};

// Both results have the shape (regions, channels, rows, columns).

// The flat int64 position in `images` of each bin's first NaN or else first maximum, or -1 for an
// empty bin. Regions are rounded to whole pixels.
Value RegionWinners(Value images, Value regions, RegionGrid grid);

// The mean of each bin's bilinear samples. Only the images get a gradient.
Value RegionMeans(Value images, Value regions, RegionGrid grid, RegionSampling sampling);

}  // namespace sennit
