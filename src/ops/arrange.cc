// Operators that reorder or join arrays.
#include "ops/define.h"
#include "ops/joining.h"
#include "prim/movement.h"
#include "prim/primitive.h"

namespace sennit {
namespace {

struct TransposeAttrs {
  Shape axes;

  void Declare(Schema& s) {
    s.Optional("axes", axes, "()", "The old axes in their new order. () reverses them.");
  }

  Axes Order(size_t rank) const {
    Require(axes.empty() || axes.size() == rank, "the axes {} do not fit an array with {} axes",
            axes, rank);
    Axes order = NormalizeAxes(axes, rank);
    while (order.size() < rank) order.push_back(rank - 1 - order.size());
    return order;
  }
};

void InferTranspose(const TransposeAttrs& a, ShapeFacts& shapes) {
  if (const PartialSizes* output = shapes.output().Ranked()) {
    shapes.SetInput(0, Permute(*output, Inverse(a.Order(output->size()))));
  }
}

struct ConcatAttrs {
  int64_t num_args, dim;

  void Declare(Schema& s) {
    s.Required("num_args", num_args, "The number of inputs.");
    s.Optional("dim", dim, "1", "The axis along which to join them.");
  }
};

struct StackAttrs {
  int64_t axis, num_args;

  void Declare(Schema& s) {
    s.Optional("axis", axis, "0", "The position of the new axis in the result.");
    s.Required("num_args", num_args, "The number of inputs.");
  }
};

Value LowerStack(OpBuilder& /*b*/, const StackAttrs& a, Values in) {
  Dims shape = in[0].shape();
  const size_t axis = NormalizeAxis(a.axis, shape.size() + 1);
  shape.insert_at(axis, 1);
  std::vector<Value> parts;
  for (const Value part : in) parts.push_back(Reshape(part, shape));
  return Concatenate(parts, axis);
}

struct SwapAttrs {
  int64_t dim1, dim2;

  void Declare(Schema& s) {
    s.Optional("dim1", dim1, "0", "One axis.");
    s.Optional("dim2", dim2, "0", "The other.");
  }

  Axes Order(size_t rank) const {
    return Exchange(NormalizeAxis(dim1, rank), NormalizeAxis(dim2, rank), rank);
  }
};

void InferSwap(const SwapAttrs& a, ShapeFacts& shapes) {
  if (const PartialSizes* output = shapes.output().Ranked())
    shapes.SetInput(0, Permute(*output, a.Order(output->size())));
}

struct BlockAttrs {
  int64_t block_size;

  void Declare(Schema& s) {
    s.Required("block_size", block_size, "The side of the square blocks.").AtLeast(1);
  }
};

const Dims& ImageBatchShape(Value x) {
  Require(x.rank() == 4, "the shape {} is not (batch, channels, height, width)", x.shape());
  Require(!Product(std::span(x.shape()).subspan(1)).Is(0), "the images of shape {} are empty",
          x.shape());
  return x.shape();
}

Value LowerDepthToSpace(OpBuilder& /*b*/, const BlockAttrs& a, Values in) {
  const Dims& old = ImageBatchShape(in[0]);
  const Dim side = a.block_size;
  const Dim channels = old[1] / (side * side);
  Require(MayEqual(channels * side * side, old[1]), "{} channels do not fill blocks of {} by {}",
          old[1], side, side);
  const Value blocks = Reshape(in[0], {old[0], side, side, channels, old[2], old[3]});
  return Reshape(Transpose(blocks, {0, 3, 4, 1, 5, 2}),
                 {old[0], channels, old[2] * side, old[3] * side});
}

Value LowerSpaceToDepth(OpBuilder& /*b*/, const BlockAttrs& a, Values in) {
  const Dims& old = ImageBatchShape(in[0]);
  const Dim side = a.block_size;
  const Dim height = old[2] / side;
  const Dim width = old[3] / side;
  Require(MayEqual(height * side, old[2]) && MayEqual(width * side, old[3]),
          "blocks of {} by {} do not cover an image of {} by {}", side, side, old[2], old[3]);
  const Value blocks = Reshape(in[0], {old[0], old[1], height, side, width, side});
  return Reshape(Transpose(blocks, {0, 3, 5, 1, 2, 4}),
                 {old[0], old[1] * side * side, height, width});
}

const OperatorFamily kFamily([] {
  Define<TransposeAttrs>("transpose", "Reorders the axes.")
      .Shapes(InferTranspose)
      .Lower([](OpBuilder& /*b*/, const TransposeAttrs& a, Values in) {
        return Transpose(in[0], a.Order(in[0].rank()));
      });

  Define<ConcatAttrs>("Concat", "Joins arrays along an axis that they have.")
      .Aliases({"concat"})
      .Variadic("data")
      .Shapes([](const ConcatAttrs& a, ShapeFacts& shapes) { InferJoined(a.dim, shapes); })
      .Lower([](OpBuilder& /*b*/, const ConcatAttrs& a, Values in) {
        return Concatenate(in, NormalizeAxis(a.dim, in[0].rank()));
      });

  Define<StackAttrs>("stack", "Joins arrays of one shape along a new axis.")
      .Variadic("data")
      .Shapes([](const StackAttrs& /*a*/, ShapeFacts& shapes) { shapes.TieInputs(); })
      .Lower(LowerStack);

  Define<SwapAttrs>("SwapAxis", "Exchanges two axes.")
      .Aliases({"swapaxes"})
      .Shapes(InferSwap)
      .Lower([](OpBuilder& /*b*/, const SwapAttrs& a, Values in) {
        return Transpose(in[0], a.Order(in[0].rank()));
      });

  Define<BlockAttrs>("depth_to_space",
                     "Spreads the channels of each pixel over a block of pixels. The channels run "
                     "over the block's rows, then its columns, then the new channels.")
      .Lower(LowerDepthToSpace);

  Define<BlockAttrs>("space_to_depth", "Undoes depth_to_space.").Lower(LowerSpaceToDepth);
});

}  // namespace

void InferJoined(int64_t axis, ShapeFacts& shapes) {
  PartialShape shared;
  const auto learn = [&](const PartialShape& shape) {
    if (shape.Ranked() == nullptr) return;
    PartialSizes sizes = *shape.Ranked();
    sizes[NormalizeAxis(axis, sizes.size())].reset();
    Require(shared.Merge(sizes), "cannot join shapes {} and {} along axis {}", shared, shape, axis);
  };
  for (const PartialShape& input : shapes.inputs()) learn(input);
  learn(shapes.output());
  for (size_t i = 0; i < shapes.inputs().size(); ++i) shapes.SetInput(i, shared);
}

}  // namespace sennit
