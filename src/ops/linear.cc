// Matrix products.
#include "ops/define.h"
#include "prim/map.h"
#include "prim/matmul.h"
#include "prim/movement.h"

namespace sennit {
namespace {

// An array seen as a matrix, with its first or its last axis as the one to sum over.
struct Factor {
  Factor(Value x, bool sum_over_first) : others(x.shape()) {
    const Dim length = x.dim(sum_over_first ? 0 : -1);
    others.erase_at(sum_over_first ? 0 : x.rank() - 1);
    matrix =
        Reshape(x, sum_over_first ? Dims{length, Product(others)} : Dims{Product(others), length});
  }

  Dims others;
  Value matrix;
};

struct DotAttrs {
  bool transpose_a, transpose_b;
  std::optional<std::string> forward_stype;

  void Declare(Schema& s) {
    s.Optional("transpose_a", transpose_a, "False",
               "Whether to sum over the first axis of lhs instead of its last.");
    s.Optional("transpose_b", transpose_b, "False",
               "Whether to sum over the last axis of rhs instead of its first.");
    s.Optional("forward_stype", forward_stype, "None", "The storage of the result.")
        .OneOf({"default"});
  }
};

Value LowerDot(OpBuilder& /*b*/, const DotAttrs& a, Values in) {
  const Factor left(in[0], a.transpose_a);
  const Factor right(in[1], !a.transpose_b);
  Dims shape = left.others;
  shape.append(right.others.begin(), right.others.end());
  return Reshape(MatMul(left.matrix, right.matrix, {a.transpose_a, a.transpose_b}),
                 AtLeastOneAxis(shape));
}

struct DenseAttrs {
  int64_t num_hidden;
  bool no_bias, flatten;

  void Declare(Schema& s) {
    s.Required("num_hidden", num_hidden, "The number of outputs for each row.").AtLeast(1);
    s.Optional("no_bias", no_bias, "False", "Whether the bias is left out.");
    s.Optional("flatten", flatten, "True",
               "Whether a row is all axes after the first, or only the last axis.");
  }
};

void InferDense(const DenseAttrs& a, ShapeFacts& shapes) {
  const PartialSizes* data = shapes.input(0).Ranked();
  PartialSize width;
  if (data != nullptr && !data->empty())
    width = a.flatten ? Product(std::span(*data).subspan(1)) : data->back();
  shapes.SetInput(1, {a.num_hidden, width});
  shapes.SetInput(2, {a.num_hidden});
  if (a.flatten || (data != nullptr && data->size() > 1)) ShareBatchSize(shapes);
}

Value LowerDense(OpBuilder& /*b*/, const DenseAttrs& a, Values in) {
  const Factor rows(in[0], a.flatten);
  const Value x = rows.matrix;
  Dims shape = rows.others;
  if (a.flatten) shape = {x.dim(0)};
  shape.push_back(a.num_hidden);
  const Value y = MatMul(x, in[1], {.b = true});
  return Reshape(a.no_bias ? y : y + in[2], shape);
}

const OperatorFamily kFamily([] {
  Define<DotAttrs>("dot", "The sum of products over the last axis of lhs and the first of rhs.")
      .Inputs({"lhs", "rhs"})
      .Lower(LowerDot);

  Define<DenseAttrs>("FullyConnected",
                     "A dense layer: the data times the transposed weight, plus the bias.")
      .Inputs({"data", Parameter("weight"), When(&DenseAttrs::no_bias, false, Parameter("bias"))})
      .Shapes(InferDense)
      .Lower(LowerDense);
});

}  // namespace
}  // namespace sennit
