// CTCLoss.
#include "prim/ctc.h"

#include "ops/define.h"
#include "ops/indices.h"
#include "ops/layers.h"
#include "prim/indexing.h"
#include "prim/map.h"
#include "prim/reduce.h"
#include "prim/softmax.h"

namespace sennit {
namespace {

struct CtcAttrs {
  bool use_data_lengths, use_label_lengths;
  std::string blank_label;

  void Declare(Schema& s) {
    s.Optional("use_data_lengths", use_data_lengths, "False",
               "Whether `data_lengths` gives each sample's number of steps.");
    s.Optional("use_label_lengths", use_label_lengths, "False",
               "Whether `label_lengths` gives each sample's number of labels.");
    s.Optional("blank_label", blank_label, "first",
               "Which class is the blank. Without `label_lengths`, a sample's labels end at a 0 "
               "for 'first' and at a -1 for 'last'.")
        .OneOf({"first", "last"});
  }
};

void InferCtc(const CtcAttrs& /*a*/, ShapeFacts& shapes) {
  shapes.SetInput(0, PartialSizes(3));
  const PartialSize batch = (*shapes.input(0).Ranked())[1];
  shapes.SetInput(1, {batch, std::nullopt});
  shapes.SetInput(2, {batch});
  shapes.SetInput(3, {batch});
  shapes.SetOutput(0, {batch});
}

// The position of each row's first `padding`, or else the row's length.
Value LengthsUpTo(Value labels, double padding) {
  const std::vector parts{Call<fn::Equal>(labels, padding),
                          Full(labels.builder(), {labels.dtype(), {labels.dim(0), 1}}, 1)};
  return Reshape(ArgMax(Concatenate(parts, 1), 1), {labels.dim(0)});
}

Value LowerCtc(OpBuilder& b, const CtcAttrs& a, Values in) {
  const Value x = WideFloats(in[0]);
  Require(!x.dim(2).Is(0), "the data need at least the blank class");
  const bool blank_first = a.blank_label == "first";
  const Value labels = AsIndices(in[1]);
  const Value steps = a.use_data_lengths
                          ? AsIndices(in[2])
                          : Broadcast(SizeValue(b, DType::kInt64, x.dim(0)), {x.dim(1)});
  const Value lengths =
      a.use_label_lengths ? AsIndices(in.back()) : LengthsUpTo(labels, blank_first ? 0 : -1);
  const int64_t blank = blank_first ? 0 : x.dim(2).value() - 1;
  // The steps beyond a sample's end may hold anything, even NaN.
  const Value inside = Call<fn::Less>(AlongAxis(Iota(b, x.dim(0)), 0, 3), AlongAxis(steps, 1, 3));
  const Value scores = a.use_data_lengths ? Call<fn::Select>(Cast(inside, x.dtype()), x, 0) : x;
  return Cast(CtcLoss(LogSoftmaxAlong(scores, 2), labels, steps, lengths, blank), in[0].dtype());
}

const OperatorFamily kFamily([] {
  Define<CtcAttrs>("CTCLoss",
                   "The connectionist temporal classification loss of each sample, from scores of "
                   "shape (steps, batch, classes). Labels that need more steps than the sample "
                   "has give a loss and a gradient of 0.")
      .Aliases({"ctc_loss", "_contrib_CTCLoss", "_contrib_ctc_loss"})
      .Inputs({"data", "label", When(&CtcAttrs::use_data_lengths, true, "data_lengths"),
               When(&CtcAttrs::use_label_lengths, true, "label_lengths")})
      .Outputs({"output0", "output1"}, kFirstOutputOnly)
      .Shapes(InferCtc)
      .Types(kLabelsOfAnyType)
      .Lower(LowerCtc);
});

}  // namespace
}  // namespace sennit
