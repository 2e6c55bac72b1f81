// Sampling images along a grid. A grid has the shape (batch, 2, height, width), and holds x and
// then y, which run from -1 to 1 across the image.
#include <array>

#include "ops/define.h"
#include "ops/layers.h"
#include "prim/indexing.h"
#include "prim/map.h"
#include "prim/markers.h"

namespace sennit {
namespace {

// One of the two pixels, along one axis, between which a sample lies.
struct Neighbour {
  Value index;   // Always within the image.
  Value inside;  // Whether the pixel exists.
  Value weight;
};

std::array<Neighbour, 2> NeighboursOf(Value coordinates, const Dim& size) {
  const Value last = SizeValue(coordinates.builder(), coordinates.dtype(), size - 1);
  const Value position = (coordinates + 1) * last * 0.5;
  const Value below = StopGradient(Call<fn::Floor>(position));
  const auto neighbour = [&](Value place, Value weight) {
    const Value index =
        Clamp(Cast(place, DType::kInt64), 0, SizeValue(place.builder(), DType::kInt64, size - 1));
    return Neighbour{index, Call<fn::LessEqual>(0, place) * Call<fn::LessEqual>(place, last),
                     weight};
  };
  return {neighbour(below, 1 - (position - below)), neighbour(below + 1, position - below)};
}

Value SampleBilinearly(Value images, Value grid) {
  const Dim& batch = images.dim(0);
  const Dim points = grid.dim(2) * grid.dim(3);
  Require(!(images.dim(2) * images.dim(3)).Is(0), "the shape {} has no pixels", images.shape());
  const Value pixels =
      Transpose(Reshape(WideFloats(images), {batch, images.dim(1), images.dim(2) * images.dim(3)}),
                {0, 2, 1});
  const auto neighbours = [&](int64_t coordinate, const Dim& size) {
    return NeighboursOf(Reshape(SectionOf(Widen(grid), 1, {coordinate, 1}), {batch, points, 1}),
                        size);
  };
  const Value width = SizeValue(grid.builder(), DType::kInt64, images.dim(3));
  Value sum;
  for (const Neighbour& row : neighbours(1, images.dim(2))) {
    for (const Neighbour& column : neighbours(0, images.dim(3))) {
      const Value values = Gather(pixels, row.index * width + column.index);
      const Value term =
          Call<fn::Select>(row.inside * column.inside, values, 0) * (row.weight * column.weight);
      sum = sum ? sum + term : term;
    }
  }
  return Reshape(Transpose(Cast(sum, images.dtype()), {0, 2, 1}),
                 {batch, images.dim(1), grid.dim(2), grid.dim(3)});
}

// `pixels` along an axis of this size, on the scale of a grid.
Value ToGridScale(Value pixels, const Dim& size) {
  return pixels * 2 / SizeValue(pixels.builder(), pixels.dtype(), Max(size - 1, 1)) - 1;
}

// The number of each pixel along one axis of a grid.
Value PixelNumbers(Builder& b, DType dtype, size_t axis, const Dim& size) {
  return AlongAxis(Cast(Iota(b, size), dtype), axis, 4);
}

// Each row of `transforms` is a 2 by 3 matrix that multiplies (x, y, 1).
Value AffineGrid(Value transforms, const Shape& size) {
  Require(size.size() == 2 && size[0] > 0 && size[1] > 0,
          "target_shape={} must be a positive height and width", size);
  const Value matrices = Reshape(WideFloats(transforms), {transforms.dim(0), 2, 3, 1});
  const auto column = [&](int64_t i) { return SectionOf(matrices, 2, {i, 1}); };
  const auto coordinate = [&](size_t axis) {
    const int64_t count = size[axis - 2];
    return ToGridScale(PixelNumbers(transforms.builder(), matrices.dtype(), axis, count), count);
  };
  return column(0) * coordinate(3) + column(1) * coordinate(2) + column(2);
}

Value FlowGrid(Value flow) {
  const Value x = WideFloats(flow);
  const auto moved = [&](int64_t coordinate, size_t axis) {
    const Dim& size = x.shape()[axis];
    return ToGridScale(
        SectionOf(x, 1, {coordinate, 1}) + PixelNumbers(x.builder(), x.dtype(), axis, size), size);
  };
  return Concatenate(std::vector{moved(0, 3), moved(1, 2)}, 1);
}

struct SamplerAttrs {
  std::optional<bool> cudnn_off;

  void Declare(Schema& s) {
    s.Optional("cudnn_off", cudnn_off, "None", "A performance hint, without effect.");
  }
};

struct GridAttrs {
  std::string transform_type;
  Shape target_shape;

  void Declare(Schema& s) {
    s.Required("transform_type", transform_type,
               "Whether the data are 2 by 3 matrices, as rows, or each pixel's displacement.")
        .OneOf({"affine", "warp"});
    s.Optional("target_shape", target_shape, "(0, 0)", "For 'affine': the height and width.");
  }
};

struct TransformerAttrs : SamplerAttrs {
  Shape target_shape;
  std::string transform_type, sampler_type;

  void Declare(Schema& s) {
    s.Optional("target_shape", target_shape, "(0, 0)", "The height and width of the result.");
    s.Required("transform_type", transform_type, "The kind of transform.").OneOf({"affine"});
    s.Required("sampler_type", sampler_type, "The kind of interpolation.").OneOf({"bilinear"});
    SamplerAttrs::Declare(s);
  }
};

PartialSize BatchOfImages(ShapeFacts& shapes) {
  shapes.SetInput(0, PartialSizes(4));
  return (*shapes.input(0).Ranked())[0];
}

const OperatorFamily kFamily([] {
  Define<SamplerAttrs>("BilinearSampler",
                       "Interpolates images at the points of a grid, whose x and y run from -1 to "
                       "1. Pixels outside the image count as 0.")
      .Inputs({"data", "grid"})
      .Outputs({"output", "tmp"}, kFirstOutputOnly)
      .Shapes([](const SamplerAttrs& /*a*/, ShapeFacts& shapes) {
        shapes.SetInput(1, {BatchOfImages(shapes), 2, std::nullopt, std::nullopt});
      })
      .Lower([](OpBuilder& /*b*/, const SamplerAttrs& /*a*/, Values in) {
        return SampleBilinearly(in[0], in[1]);
      });

  Define<GridAttrs>("GridGenerator", "Makes a grid for BilinearSampler.")
      .Outputs({"output", "grid_dst"}, kFirstOutputOnly)
      .Shapes([](const GridAttrs& a, ShapeFacts& shapes) {
        PartialSizes data(a.transform_type == "affine" ? 2 : 4);
        data[1] = a.transform_type == "affine" ? 6 : 2;
        shapes.SetInput(0, data);
      })
      .Lower([](OpBuilder& /*b*/, const GridAttrs& a, Values in) {
        return Cast(
            a.transform_type == "affine" ? AffineGrid(in[0], a.target_shape) : FlowGrid(in[0]),
            in[0].dtype());
      });

  Define<TransformerAttrs>("SpatialTransformer",
                           "BilinearSampler on the affine grid that GridGenerator makes of `loc`.")
      .Inputs({"data", "loc"})
      .Outputs({"output", "grid_dst", "grid_src"}, kFirstOutputOnly)
      .Shapes([](const TransformerAttrs& /*a*/, ShapeFacts& shapes) {
        shapes.SetInput(1, {BatchOfImages(shapes), 6});
      })
      .Lower([](OpBuilder& /*b*/, const TransformerAttrs& a, Values in) {
        return SampleBilinearly(in[0], AffineGrid(in[1], a.target_shape));
      });
});

}  // namespace
}  // namespace sennit
