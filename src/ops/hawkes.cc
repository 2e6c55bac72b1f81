// The likelihood of a marked Hawkes process, in which each mark excites only itself.
#include "ops/define.h"
#include "ops/indices.h"
#include "ops/layers.h"
#include "prim/indexing.h"
#include "prim/map.h"
#include "prim/recurrence.h"
#include "prim/reduce.h"

namespace sennit {
namespace {

enum Input : uint8_t { kBackground, kAlpha, kBeta, kState, kLags, kMarks, kLength, kMaxTime };

void InferShapes(const NoAttrs& /*a*/, ShapeFacts& shapes) {
  for (const size_t i : {kBackground, kLags}) shapes.SetInput(i, PartialSizes(2));
  const PartialSizes rates = *shapes.input(kBackground).Ranked();
  for (const size_t i : {kAlpha, kBeta}) shapes.SetInput(i, {rates[1]});
  shapes.SetInput(kState, rates);
  shapes.SetInput(kLags, {rates[0], std::nullopt});
  shapes.TieInputs(kLags, kMarks);
  for (const size_t i : {kLength, kMaxTime}) shapes.SetInput(i, {rates[0]});
}

void InferTypes(const NoAttrs& /*a*/, TypeFacts& types) {
  types.Tie(kBackground, kLags);
  types.SetOutput(1, types.output());
  types.SetInput(kMarks, DType::kInt32);
  for (const size_t i : {kLength, kMaxTime}) types.SetInput(i, types.output());
}

// Arrays have the axes (sequence, event, mark).
std::vector<Value> Lower(OpBuilder& b, const NoAttrs& /*a*/, Values in) {
  const Dim& batch = in[kLags].dim(0);
  const Dim& events = in[kLags].dim(1);
  const Dim& marks = in[kAlpha].dim(0);
  Require(!marks.Is(0), "there must be at least one mark");
  const Value background = Reshape(WideFloats(in[kBackground]), {batch, 1, marks});
  const Value alpha = AlongAxis(Widen(in[kAlpha]), 2, 3);
  const Value beta = AlongAxis(Widen(in[kBeta]), 2, 3);
  const Value first_state = Reshape(Widen(in[kState]), {batch, 1, marks});
  const Value max_time = AlongAxis(Widen(in[kMaxTime]), 0, 3);

  // Whatever lies beyond a sequence's length becomes a pause of no time.
  const Value length = AlongAxis(AsIndices(Call<fn::Ceil>(in[kLength])), 0, 3);
  const Value exists = Call<fn::Less>(AlongAxis(Iota(b, events), 1, 3), length);
  const Value happens = Cast(exists, background.dtype());
  const Value lags = Call<fn::Select>(happens, Reshape(Widen(in[kLags]), {batch, events, 1}), 0);
  const Value mark = Reshape(Cast(in[kMarks], DType::kInt64), {batch, events, 1}) * exists;
  const Value jumps =
      Cast(Call<fn::Equal>(mark, AlongAxis(Iota(b, marks), 2, 3)), happens.dtype()) * happens;

  const Value decays = Call<fn::Exp>(-beta * lags);
  const Value states = LinearRecurrence(decays, Concatenate(std::vector{first_state, jumps}, 1));
  const Value earlier = SectionOf(states, 1, {0, events});
  const Value rates = background + alpha * beta * (earlier * decays);
  const Value own_rates = Reshape(
      Gather(Reshape(rates, {batch * events, marks, 1}), Reshape(mark, {batch * events, 1, 1})),
      mark.shape());
  const Value log_rates = Sum(Call<fn::Log>(Call<fn::Select>(happens, own_rates, 1)), {1});

  // The integral of the rates. Its excited part is alpha times all that the states have lost.
  const Value last = SectionOf(states, 1, {events, 1});
  const Value last_exponent = -beta * (max_time - Sum(lags, {1}));
  const Value lost =
      -Sum(earlier * Call<fn::Expm1>(-beta * lags), {1}) - last * Call<fn::Expm1>(last_exponent);
  const Value expected_events = Sum(background * max_time + alpha * lost, {2});

  const DType dtype = in[kBackground].dtype();
  return {Reshape(Cast(log_rates - expected_events, dtype), {batch}),
          Reshape(Cast(last * Call<fn::Exp>(last_exponent), dtype), {batch, marks})};
}

const OperatorFamily kFamily([] {
  Define(
      "_contrib_hawkesll",
      "The log-likelihood of each sequence of events until `max_time`, and the states then. Mark "
      "k occurs at the rate lda[k] + alpha[k] * beta[k] * state[k], where the state decays at "
      "the rate beta[k] and rises by 1 at each such event. `lags` are the times between events.")
      .Inputs({"lda", "alpha", "beta", "state", "lags", "marks", "valid_length", "max_time"})
      .Outputs({"output", "out_state"})
      .Shapes(InferShapes)
      .Types(InferTypes)
      .Lower(Lower);
});

}  // namespace
}  // namespace sennit
