// Operators on batches of sequences that differ in length.
#include "ops/define.h"
#include "ops/indices.h"
#include "ops/layers.h"
#include "prim/indexing.h"
#include "prim/map.h"

namespace sennit {
namespace {

struct SequenceAttrs {
  bool use_sequence_length;
  int64_t axis;

  void Declare(Schema& s) {
    DeclareLengths(s);
    DeclareAxis(s);
  }
  void DeclareLengths(Schema& s) {
    s.Optional("use_sequence_length", use_sequence_length, "False",
               "Whether `sequence_length` is given. Otherwise every sequence is whole.");
  }
  void DeclareAxis(Schema& s) {
    s.Optional("axis", axis, "0", "The axis of time, 0 or 1. The other one is the batch.")
        .Within(0, 1);
  }

  bool HasLengths() const { return use_sequence_length; }
  size_t time_axis() const { return static_cast<size_t>(axis); }
  size_t batch_axis() const { return 1 - time_axis(); }

  // These broadcast against arrays of this rank.
  Value Steps(Value x, size_t rank) const {
    return AlongAxis(Iota(x.builder(), x.dim(axis)), time_axis(), rank);
  }
  Value Lengths(Value lengths, size_t rank) const {
    return AlongAxis(AsIndices(lengths), batch_axis(), rank);
  }
};

struct MaskAttrs : SequenceAttrs {
  double value;

  void Declare(Schema& s) {
    DeclareLengths(s);
    s.Optional("value", value, "0", "What the steps beyond a sequence's end become.");
    DeclareAxis(s);
  }
};

void InferLengths(const SequenceAttrs& a, ShapeFacts& shapes) {
  const PartialSizes* data = shapes.input(0).Ranked();
  if (data == nullptr) return;
  Require(data->size() >= 2, "the data have the shape {}, but need axes for time and the batch",
          shapes.input(0));
  shapes.SetInput(1, {(*data)[a.batch_axis()]});
}

constexpr auto kInferSameShape = [](const auto& a, ShapeFacts& shapes) {
  shapes.Tie(0, 0);
  InferLengths(a, shapes);
};

// Each sequence at its own `steps`, a matrix with the batch on the same axis as in x.
Value AtSteps(const SequenceAttrs& a, Value x, Value steps) {
  Builder& b = x.builder();
  // Looking the steps up fails the run for one that does not exist.
  const Value checked = AtPositions(Iota(b, x.dim(a.axis)), 0, steps);
  const Value samples = AlongAxis(Iota(b, x.shape()[a.batch_axis()]), a.batch_axis(), 2);
  const Value width = SizeValue(b, DType::kInt64, x.dim(1));
  Dims rows = x.shape();
  rows.erase_at(0);
  rows[0] = x.dim(0) * x.dim(1);
  return AtPositions(Reshape(x, rows), 0,
                     a.axis == 0 ? checked * width + samples : samples * width + checked);
}

Value LowerMask(OpBuilder& /*b*/, const MaskAttrs& a, Values in) {
  const Value x = in[0];
  if (!a.HasLengths()) return x;
  const Value inside = Call<fn::Less>(a.Steps(x, x.rank()), a.Lengths(in[1], x.rank()));
  return Call<fn::Select>(Cast(inside, x.dtype()), x, a.value);
}

Value LowerLast(OpBuilder& /*b*/, const SequenceAttrs& a, Values in) {
  const Value x = in[0];
  Require(!x.dim(a.axis).Is(0), "sequences without steps have no last one");
  Dims shape = x.shape();
  shape.erase_at(a.time_axis());
  if (!a.HasLengths()) return Reshape(SectionOf(x, a.time_axis(), {x.dim(a.axis) - 1, 1}), shape);
  // Programs fill their last batch with empty sequences.
  const Value lengths = a.Lengths(in[1], 2);
  const Value has_steps = Call<fn::NotEqual>(lengths, 0);
  const Value last = Reshape(AtSteps(a, x, lengths - has_steps), shape);
  return Call<fn::Select>(AlongAxis(Cast(has_steps, x.dtype()), 0, shape.size()), last, 0);
}

Value LowerReverse(OpBuilder& /*b*/, const SequenceAttrs& a, Values in) {
  const Value x = in[0];
  if (!a.HasLengths()) return SectionOf(x, a.time_axis(), {x.dim(a.axis) - 1, x.dim(a.axis), -1});
  const Value steps = a.Steps(x, 2);
  const Value lengths = a.Lengths(in[1], 2);
  return AtSteps(a, x,
                 Call<fn::Select>(Call<fn::Less>(steps, lengths), lengths - 1 - steps, steps));
}

const OperatorFamily kFamily([] {
  bool (MaskAttrs::* const mask_has_lengths)() const = &MaskAttrs::HasLengths;
  Define<MaskAttrs>("SequenceMask", "Overwrites the steps beyond the end of each sequence.")
      .Inputs({"data", When(mask_has_lengths, "sequence_length")})
      .Shapes(kInferSameShape)
      .Types(kLabelsOfAnyType)
      .Lower(LowerMask);

  const std::vector<InputSpec> inputs{"data", When(&SequenceAttrs::HasLengths, "sequence_length")};

  Define<SequenceAttrs>("SequenceLast", "The last step of each sequence; zeros for an empty one.")
      .Inputs(inputs)
      .Shapes(InferLengths)
      .Types(kLabelsOfAnyType)
      .Lower(LowerLast);

  Define<SequenceAttrs>("SequenceReverse",
                        "Reverses each sequence. The steps beyond its end stay where they are.")
      .Inputs(inputs)
      .Shapes(kInferSameShape)
      .Types(kLabelsOfAnyType)
      .Lower(LowerReverse);
});

}  // namespace
}  // namespace sennit
