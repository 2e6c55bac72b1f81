// The two products of multi-head attention, on projections that are interleaved head by head.
#include "ops/define.h"
#include "ops/layers.h"
#include "prim/map.h"
#include "prim/matmul.h"

namespace sennit {
namespace {

struct HeadsAttrs {
  int64_t heads;

  void Declare(Schema& s) { s.Required("heads", heads, "The number of heads.").AtLeast(1); }
};

// From (steps, batch, heads * count * size), projection number `which` as (batch * heads, steps,
// size).
Value Projection(Value x, int64_t heads, int64_t count, int64_t which) {
  const Dim size = x.dim(2) / (Dim(heads) * count);
  Require(MayEqual(size * heads * count, x.dim(2)),
          "the last axis of {} cannot hold {} projections for each of {} heads", x.shape(), count,
          heads);
  const Value by_head = Reshape(WideFloats(x), {x.dim(0), x.dim(1) * heads, size * count});
  return Transpose(SectionOf(by_head, 2, {size * which, size}), {1, 0, 2});
}

Value Scores(Value queries, Value keys, DType dtype) {
  const Value size = SizeValue(keys.builder(), keys.dtype(), keys.dim(2));
  return Cast(MatMul(queries / Call<fn::Sqrt>(size), keys, {.b = true}), dtype);
}

// The values are the last of the `count` projections.
Value Attend(Value projections, Value attention, int64_t heads, int64_t count) {
  const Value y = MatMul(Widen(attention), Projection(projections, heads, count, count - 1));
  return Reshape(Transpose(Cast(y, attention.dtype()), {1, 0, 2}),
                 {y.dim(1), projections.dim(1), y.dim(2) * heads});
}

void InferThreeAxes(const HeadsAttrs& /*a*/, ShapeFacts& shapes) {
  shapes.SetInput(0, PartialSizes(3));
  shapes.SetInput(1, PartialSizes(3));
}

const OperatorFamily kFamily([] {
  Define<HeadsAttrs>("_contrib_interleaved_matmul_selfatt_qk",
                     "Scaled attention scores (batch * heads, steps, steps), from each head's "
                     "query, key and value in an array (steps, batch, heads * 3 * size).")
      .Inputs({"queries_keys_values"})
      .Shapes(InferThreeAxes)
      .Lower([](OpBuilder& /*b*/, const HeadsAttrs& a, Values in) {
        return Scores(Projection(in[0], a.heads, 3, 0), Projection(in[0], a.heads, 3, 1),
                      in[0].dtype());
      });

  Define<HeadsAttrs>("_contrib_interleaved_matmul_selfatt_valatt",
                     "Weights the values in an array (steps, batch, heads * 3 * size) by the "
                     "attention, which gives (steps, batch, heads * size).")
      .Inputs({"queries_keys_values", "attention"})
      .Shapes(InferThreeAxes)
      .Lower([](OpBuilder& /*b*/, const HeadsAttrs& a, Values in) {
        return Attend(in[0], in[1], a.heads, 3);
      });

  Define<HeadsAttrs>("_contrib_interleaved_matmul_encdec_qk",
                     "Scaled attention scores (batch * heads, queries, keys), from queries and "
                     "each head's key and value in an array (keys, batch, heads * 2 * size).")
      .Inputs({"queries", "keys_values"})
      .Shapes(InferThreeAxes)
      .Lower([](OpBuilder& /*b*/, const HeadsAttrs& a, Values in) {
        return Scores(Projection(in[0], a.heads, 1, 0), Projection(in[1], a.heads, 2, 0),
                      in[0].dtype());
      });

  Define<HeadsAttrs>("_contrib_interleaved_matmul_encdec_valatt",
                     "Weights the values in an array (keys, batch, heads * 2 * size) by the "
                     "attention, which gives (queries, batch, heads * size).")
      .Inputs({"keys_values", "attention"})
      .Shapes(InferThreeAxes)
      .Lower([](OpBuilder& /*b*/, const HeadsAttrs& a, Values in) {
        return Attend(in[0], in[1], a.heads, 2);
      });
});

}  // namespace
}  // namespace sennit
