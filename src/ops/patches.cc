// Operators on the patches of channels-first images: im2col, col2im and Correlation.
#include "base/limits.h"
#include "ops/define.h"
#include "ops/layers.h"
#include "ops/spatial.h"
#include "prim/indexing.h"
#include "prim/map.h"
#include "prim/pooling.h"
#include "prim/reduce.h"

namespace sennit {
namespace {

struct PatchAttrs {
  Shape kernel, stride, dilate, pad;

  void Declare(Schema& s) {
    s.Required("kernel", kernel, "The size of a patch along each spatial axis.").AtLeast(1);
    s.Optional("stride", stride, "()", "The step between patches; 1 by default.").AtLeast(1);
    s.Optional("dilate", dilate, "()", "The step within a patch; 1 by default.").AtLeast(1);
    s.Optional("pad", pad, "()", "The zeros at both ends of each axis; none by default.")
        .AtLeast(0);
  }

  Window WindowOver(const Dims& image) const {
    const ImageLayout layout(std::nullopt, kernel.size());
    Require(image.size() == kernel.size(), "kernel={} does not fit images of size {}", kernel,
            image);
    return SlideOver(image, {{},
                             {},
                             ToDims(kernel),
                             layout.PerAxis("stride", stride, 1),
                             layout.PerAxis("dilate", dilate, 1),
                             layout.PerAxis("pad", pad, 0)});
  }
};

struct FoldAttrs : PatchAttrs {
  Shape output_size;

  void Declare(Schema& s) {
    s.Required("output_size", output_size, "The spatial sizes of the images.").AtLeast(1);
    PatchAttrs::Declare(s);
  }
};

Dims PaddedSizes(const Window& window) {
  Dims sizes = window.input;
  for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = sizes[i] + Dim(window.padding[i]) * 2;
  return sizes;
}

// By tap and then by patch: the position in the flattened, padded image, as Gather takes it.
Value TapPositions(Builder& b, const Window& window) {
  const size_t axes = window.input.size();
  const Dims padded = PaddedSizes(window);
  const auto steps = [&](const Dim& count, int64_t step, size_t axis) {
    return AlongAxis(Iota(b, count) * static_cast<double>(step), axis, 2 * axes);
  };
  Value positions = Full(b, {DType::kInt64, {}}, 0);
  for (size_t i = 0; i < axes; ++i) {
    positions = positions * SizeValue(b, DType::kInt64, padded[i]) +
                steps(window.kernel[i], window.dilation[i], i) +
                steps(window.output[i], window.stride[i], axes + i);
  }
  return Reshape(positions, {1, Product(positions.shape()), 1});
}

Value LowerUnfold(OpBuilder& b, const PatchAttrs& a, Values in) {
  const Value x = in[0];
  RequireAxes(x, 3);
  const Window window = a.WindowOver({x.shape().begin() + 2, x.shape().end()});
  Shape margins{0, 0};
  margins.append(window.padding.begin(), window.padding.end());
  const Value planes = Reshape(Surrounded(x, margins, margins),
                               {x.dim(0) * x.dim(1), Product(PaddedSizes(window)), 1});
  return Reshape(Gather(planes, TapPositions(b, window)),
                 {x.dim(0), x.dim(1) * Product(window.kernel), Product(window.output)});
}

Value LowerFold(OpBuilder& b, const FoldAttrs& a, Values in) {
  const Value x = in[0];
  const Window window = a.WindowOver(ToDims(a.output_size));
  const Dim taps = Product(window.kernel);
  const Dim patches = Product(window.output);
  Require(
      x.rank() == 3 && MayEqual(x.dim(1) / taps * taps, x.dim(1)) && MayEqual(x.dim(2), patches),
      "the data have the shape {}, but need (batch, a multiple of {}, {})", x.shape(), taps,
      patches);
  const Dims padded = PaddedSizes(window);
  Dims shape{x.dim(0), x.dim(1) / taps};
  const Value planes = ScatterAdd(Reshape(x, {Product(shape), taps * patches, 1}),
                                  TapPositions(b, window), Product(padded));
  Ranges inside = WholeOf(shape);
  for (size_t i = 0; i < padded.size(); ++i) inside.push_back({window.padding[i], window.input[i]});
  shape.append(padded.begin(), padded.end());
  return Slice(Reshape(planes, shape), inside);
}

struct CorrelationAttrs {
  int64_t kernel_size, max_displacement, stride1, stride2, pad_size;
  bool is_multiply;

  void Declare(Schema& s) {
    s.Optional("kernel_size", kernel_size, "1", "The side of a patch, which is odd.").AtLeast(1);
    s.Optional("max_displacement", max_displacement, "1", "How far the second patch moves.")
        .Within(0, 255);
    s.Optional("stride1", stride1, "1", "The step between patches of data1.").AtLeast(1);
    s.Optional("stride2", stride2, "1", "The step between displacements.").AtLeast(1);
    s.Optional("pad_size", pad_size, "0", "The zeros around both images.").AtLeast(0);
    s.Optional("is_multiply", is_multiply, "True",
               "Whether to average products, not absolute differences.");
  }
};

Value LowerCorrelation(OpBuilder& b, const CorrelationAttrs& a, Values in) {
  Require(a.kernel_size % 2 == 1, "kernel_size must be odd, not {}", a.kernel_size);
  const ImageLayout layout(std::nullopt, 2);
  const auto padded = [&](Value images) {
    const Shape margins{0, a.pad_size, a.pad_size, 0};
    return Surrounded(WideFloats(layout.ToChannelsLast(images)), margins, margins);
  };
  const Value first = padded(in[0]);
  const Value second = padded(in[1]);
  const int64_t most = a.max_displacement;
  const Window window =
      SlideOver({first.dim(1) - 2 * most, first.dim(2) - 2 * most},
                {{}, {}, Dims(2, a.kernel_size), Shape(2, a.stride1), Shape(2, 1), Shape(2, 0)});
  const auto moved = [&](Value images, int64_t down, int64_t across) {
    return Slice(images, {{0, images.dim(0)},
                          {most + down, window.input[0]},
                          {most + across, window.input[1]},
                          {0, images.dim(3)}});
  };
  const int64_t reach = most / a.stride2;
  const int64_t count = (2 * reach + 1) * (2 * reach + 1);
  Require(count <= kMaxUnrolledSteps, "{} displacements are over the limit of {}", count,
          kMaxUnrolledSteps);
  if (b.only_shapes) {
    const Dims shape = Window::Around(first.dim(0), window.output, count);
    return layout.FromChannelsLast(Full(b, {in[0].dtype(), shape}, 0));
  }
  std::vector<Value> channels;
  for (int64_t down = -reach; down <= reach; ++down) {
    for (int64_t across = -reach; across <= reach; ++across) {
      const Value x = moved(first, 0, 0);
      const Value y = moved(second, down * a.stride2, across * a.stride2);
      // Unlike with Abs, a tie has the gradient of x - y.
      channels.push_back(Sum(a.is_multiply ? x * y : Call<fn::Maximum>(x - y, y - x), {3}));
    }
  }
  const Value terms = SizeValue(b, first.dtype(), Product(window.kernel) * first.dim(3));
  return layout.FromChannelsLast(
      Cast(SumPool(Concatenate(channels, 3), window) / terms, in[0].dtype()));
}

const OperatorFamily kFamily([] {
  Define<PatchAttrs>("im2col",
                     "Copies each patch of an image into a column, which gives the shape (batch, "
                     "channels times patch size, patches).")
      .Lower(LowerUnfold);

  Define<FoldAttrs>("col2im", "The transpose of im2col: adds each column to its patch.")
      .Lower(LowerFold);

  Define<CorrelationAttrs>("Correlation",
                           "Compares patches of two images, with an output channel for each "
                           "displacement between them.")
      .Inputs({"data1", "data2"})
      .Outputs({"output", "tmp1", "tmp2"}, kFirstOutputOnly)
      .Shapes([](const CorrelationAttrs& /*a*/, ShapeFacts& shapes) {
        shapes.SetInput(0, PartialSizes(4));
        shapes.TieInputs();
      })
      .Lower(LowerCorrelation);
});

}  // namespace
}  // namespace sennit
