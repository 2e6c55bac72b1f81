// Operators that compare, encode, match and filter bounding boxes.
#include <array>

#include "ops/box_geometry.h"
#include "ops/indices.h"
#include "ops/layers.h"
#include "ops/positions.h"
#include "prim/greedy.h"
#include "prim/indexing.h"
#include "prim/map.h"
#include "prim/markers.h"
#include "prim/movement.h"
#include "prim/sort.h"

namespace sennit {
namespace {

void DeclareFormat(Schema& s, std::string_view name, std::string& field, std::string_view initial) {
  s.Optional(name, field, initial,
             "\"corner\" is (left, top, right, bottom), and \"center\" is (x, y, width, height).")
      .OneOf({"center", "corner"});
}

Value Converted(Value boxes, std::string_view from, std::string_view to) {
  if (from == to) return boxes;
  return to == "corner" ? ToCorners(boxes) : ToCenters(boxes);
}

Dims WithoutLast(Value x, size_t axes) { return {x.shape().begin(), x.shape().end() - axes}; }

// x as (batch, rows, columns).
Value Matrices(Value x) {
  Require(x.rank() >= 2, "the shape {} has fewer than two axes", x.shape());
  return Reshape(WideFloats(x), {Product(WithoutLast(x, 2)), x.dim(-2), x.dim(-1)});
}

struct IouAttrs {
  std::string format;

  void Declare(Schema& s) { DeclareFormat(s, "format", format, "corner"); }
};

Value LowerIou(OpBuilder& /*b*/, const IouAttrs& a, Values in) {
  Dims shape;
  std::array<Value, 2> corners;
  for (size_t i = 0; i < 2; ++i) {
    Require(in[i].rank() >= 2 && MayEqual(in[i].dim(-1), 4), "the shape {} is not (..., boxes, 4)",
            in[i].shape());
    const Dims leading = WithoutLast(in[i], 1);
    shape.append(leading.begin(), leading.end());
    const Dim count = Product(leading);
    const Value boxes = Reshape(WideFloats(in[i]), i == 0 ? Dims{count, 1, 4} : Dims{1, count, 4});
    corners[i] = Converted(boxes, a.format, "corner");
  }
  return StopGradient(Cast(Reshape(Overlaps(corners[0], corners[1]), shape), in[0].dtype()));
}

struct NmsAttrs {
  double overlap_thresh, valid_thresh;
  int64_t topk, coord_start, score_index, id_index, background_id;
  bool force_suppress;
  std::string in_format, out_format;

  void Declare(Schema& s) {
    s.Optional("overlap_thresh", overlap_thresh, "0.5",
               "A box is dropped if its intersection over union with a better one exceeds this.");
    s.Optional("valid_thresh", valid_thresh, "0", "Only scores above this count.");
    s.Optional("topk", topk, "-1",
               "How many of the best boxes count: all if negative. With 0 the data is copied.");
    s.Optional("coord_start", coord_start, "2", "The first of the box's four columns.").AtLeast(0);
    s.Optional("score_index", score_index, "1", "The column of the score.").AtLeast(0);
    s.Optional("id_index", id_index, "-1", "The column of the class, or -1 for none.");
    s.Optional("background_id", background_id, "-1", "A class whose boxes are all dropped.");
    s.Optional("force_suppress", force_suppress, "0",
               "Whether a box also suppresses those of other classes.");
    DeclareFormat(s, "in_format", in_format, "corner");
    DeclareFormat(s, "out_format", out_format, "corner");
  }

  void RequireColumnsWithin(const Dim& width) const {
    const auto is_free = [&](int64_t column) {
      return !(width - 1 - column).IsBelow(0) &&
             (column < coord_start || column - coord_start >= 4);
    };
    Require(!(width - 4 - coord_start).IsBelow(0) && is_free(score_index) &&
                (id_index < 0 || (is_free(id_index) && id_index != score_index)),
            "coord_start={}, score_index={} and id_index={} must name separate columns of the {}",
            coord_start, score_index, id_index, width);
  }
};

Value LowerNms(OpBuilder& b, const NmsAttrs& a, Values in) {
  const Value all = Matrices(in[0]);
  a.RequireColumnsWithin(all.dim(2));
  if (a.topk == 0) return in[0];
  const Value scores = Fields(all, a.score_index);
  Value is_valid = Call<fn::Less>(a.valid_thresh, scores);
  if (a.id_index >= 0) {
    const auto background = static_cast<double>(a.background_id);
    is_valid = is_valid * Call<fn::NotEqual>(Fields(all, a.id_index), background);
  }

  const Dim count = a.topk < 0 ? all.dim(1) : Min(all.dim(1), a.topk);
  const Value best = SortOrder(Call<fn::Select>(is_valid, scores, kWorstScore), count, false);
  Value rows = Gather(all, best);
  const Value boxes = Fields(rows, a.coord_start, 4);
  const Value groups = a.id_index < 0 || a.force_suppress
                           ? Full(b, {all.dtype(), best.shape()}, 0)
                           : Call<fn::Truncate>(Fields(rows, a.id_index));
  const Value survives = Survivors(Converted(boxes, a.in_format, "corner"), groups,
                                   Gather(is_valid, best), {a.overlap_thresh, false});
  if (a.in_format != a.out_format) {
    Ranges columns = WholeOf(rows.shape());
    columns.back() = {a.coord_start, 4};
    rows = ReplaceSlice(rows, columns, Converted(boxes, a.in_format, a.out_format));
  }
  rows = Gather(Call<fn::Select>(survives, rows, -1), SortOrder(survives, count, false));
  if (a.topk > 0) rows = ReplaceSlice(Full(b, all.type(), -1), WholeOf(rows.shape()), rows);
  return Cast(Reshape(rows, in[0].shape()), in[0].dtype());
}

std::vector<Value> LowerEncode(OpBuilder& /*b*/, NoAttrs /*a*/, Values in) {
  Require(in[0].rank() == 2, "samples has the shape {}, not (batch, anchors)", in[0].shape());
  Require(in[3].rank() == 3, "refs has the shape {}, not (batch, boxes, 4)", in[3].shape());
  const Dims column{in[0].dim(0), in[0].dim(1), 1};
  const Dims shape{column[0], column[1], 4};
  RequireShape("matches", in[1], in[0].shape(), "(batch, anchors)");
  RequireShape("anchors", in[2], shape, "(batch, anchors, 4)");
  RequireShape("refs", in[3], {shape[0], in[3].dim(1), 4}, "(batch, boxes, 4)");
  RequireShape("means", in[4], {4}, "one number for each offset");
  RequireShape("stds", in[5], {4}, "one number for each offset");

  const Value is_positive = Call<fn::Less>(0.5, Reshape(WideFloats(in[0]), column));
  const Value matches = Call<fn::Select>(is_positive, Reshape(Widen(in[1]), column), 0);
  const Value offsets =
      OffsetsTo(Gather(Widen(in[3]), AsIndices(matches)), ToCenters(Widen(in[2])));
  const Value targets = Call<fn::Select>(is_positive, (offsets - Widen(in[4])) / Widen(in[5]), 0);
  return {StopGradient(Cast(targets, in[0].dtype())),
          StopGradient(Cast(Broadcast(is_positive, shape), in[0].dtype()))};
}

struct DecodeAttrs {
  std::array<double, 4> stds;
  double clip;
  std::string format;

  void Declare(Schema& s) {
    s.Optional("std0", stds[0], "1", "The factor for the offset of x.");
    s.Optional("std1", stds[1], "1", "The factor for the offset of y.");
    s.Optional("std2", stds[2], "1", "The factor for the offset of the width.");
    s.Optional("std3", stds[3], "1", "The factor for the offset of the height.");
    s.Optional("clip", clip, "-1", "If positive, the most that a size's scaled offset can be.");
    DeclareFormat(s, "format", format, "center");
  }
};

Value LowerDecode(OpBuilder& b, const DecodeAttrs& a, Values in) {
  Require(in[0].rank() == 3 && MayEqual(in[0].dim(2), 4),
          "data has the shape {}, not (batch, anchors, 4)", in[0].shape());
  RequireShape("anchors", in[1], {1, in[0].dim(1), 4}, "(1, anchors, 4)");
  Value offsets = WideFloats(in[0]);
  offsets = offsets * ConstantFields(b, offsets.dtype(), a.stds);
  if (a.clip > 0)
    offsets = JoinFields({Fields(offsets, 0, 2), Call<fn::Minimum>(Fields(offsets, 2, 2), a.clip)});
  const Value boxes = BoxesAt(offsets, Converted(Widen(in[1]), a.format, "center"));
  return StopGradient(Cast(boxes, in[0].dtype()));
}

struct MatchingAttrs {
  bool is_ascend;
  double threshold;
  int64_t topk;

  void Declare(Schema& s) {
    s.Optional("is_ascend", is_ascend, "0", "Whether lower scores are better.");
    s.Required("threshold", threshold, "Only scores better than this count.");
    s.Optional("topk", topk, "-1", "If positive, the greatest number of pairs.");
  }
};

std::vector<Value> LowerMatching(OpBuilder& /*b*/, const MatchingAttrs& a, Values in) {
  const double sign = a.is_ascend ? -1 : 1;
  std::vector<Value> partners = GreedyPairs(Matrices(in[0]) * sign, a.threshold * sign, a.topk);
  for (const size_t i : {0, 1}) {
    Dims shape = WithoutLast(in[0], 2);
    shape.push_back(partners[i].dim(1));
    partners[i] =
        PositionsAs(in[0].dtype(), Reshape(partners[i], shape), in[0].dim(i == 0 ? -1 : -2));
  }
  return partners;
}

const OperatorFamily kFamily([] {
  Define<IouAttrs>("_contrib_box_iou",
                   "The intersection over union of each box in `lhs` with each in `rhs`. Its "
                   "gradient is 0.")
      .Inputs({"lhs", "rhs"})
      .Lower(LowerIou);
  Define<NmsAttrs>("_contrib_box_nms",
                   "Sorts the rows of each matrix by score, and drops those whose box overlaps a "
                   "better one that stays. Rows of -1 fill the rest.")
      .Aliases({"_contrib_box_non_maximum_suppression"})
      .Outputs({"output0", "output1"}, kFirstOutputOnly)
      .Shapes(kAllAlike)
      .Lower(LowerNms);
  Define("_contrib_box_encode",
         "The normalized offsets from each anchor whose sample exceeds 0.5 to the box of `refs` "
         "that it matches, and a mask of those anchors. Boxes are given as corners.")
      .Inputs({"samples", "matches", "anchors", "refs", "means", "stds"})
      .Outputs({"output0", "output1"})
      .Types(kOneTypeThroughout)
      .Lower(LowerEncode);
  Define<DecodeAttrs>("_contrib_box_decode",
                      "The corners of the boxes to which offsets lead from their anchors. Its "
                      "gradient is 0.")
      .Inputs({"data", "anchors"})
      .Shapes(kLikeFirstInput)
      .Lower(LowerDecode);
  Define<MatchingAttrs>("_contrib_bipartite_matching",
                        "Pairs the rows and columns of each matrix, best score first. Gives each "
                        "row's column and each column's row, or -1.")
      .Outputs({"output0", "output1"})
      .Types(kOneTypeThroughout)
      .Lower(LowerMatching);
});

}  // namespace
}  // namespace sennit
