// The operators of single-shot detectors. Boxes are corners, in an image whose sides are 1 long.
// All gradients are 0.
#include <cmath>

#include "ops/box_geometry.h"
#include "ops/layers.h"
#include "prim/greedy.h"
#include "prim/indexing.h"
#include "prim/map.h"
#include "prim/markers.h"
#include "prim/movement.h"
#include "prim/reduce.h"
#include "prim/sort.h"

namespace sennit {
namespace {

struct PriorAttrs {
  Numbers sizes, ratios, steps, offsets;
  bool clip;

  void Declare(Schema& s) {
    s.Optional("sizes", sizes, "[1]", "The anchors' sizes, as shares of the image's height.");
    s.Optional("ratios", ratios, "[1]", "Their ratios of width to height.").AtLeast(0);
    s.Optional("clip", clip, "0", "Whether to cut anchors off at the image's border.");
    s.Optional("steps", steps, "[-1,-1]",
               "The distances (y, x) between centers; if not positive, one pixel.");
    s.Optional("offsets", offsets, "[0.5,0.5]", "The first center (y, x), in steps.").Within(0, 1);
  }
};

Value LowerPrior(OpBuilder& b, const PriorAttrs& a, Values in) {
  Require(in[0].rank() >= 4, "the shape {} is not (batch, channels, height, width)", in[0].shape());
  Require(!a.sizes.empty() && !a.ratios.empty(), "sizes and ratios each need an entry");
  Require(a.steps.size() == 2 && a.offsets.size() == 2, "steps={} and offsets={} must be pairs",
          a.steps, a.offsets);
  Require(a.steps[0] * a.steps[1] >= 0, "steps={} sets only one of the two", a.steps);
  const DType dtype = WideFloats(in[0]).dtype();
  std::vector<double> widths;
  std::vector<double> heights;
  const auto add = [&](double size, double ratio) {
    widths.push_back(size * std::sqrt(ratio));
    heights.push_back(size / std::sqrt(ratio));
  };
  for (const double size : a.sizes) add(size, a.ratios[0]);
  for (size_t i = 1; i < a.ratios.size(); ++i) add(a.sizes[0], a.ratios[i]);

  const Dims grid{in[0].dim(2), in[0].dim(3), std::ssize(widths), 1};
  const auto pixels = [&](size_t axis) { return SizeValue(b, dtype, grid[axis]); };
  const auto field = [&](Value vector, size_t axis) {
    return Broadcast(AlongAxis(vector, axis, grid.size()), grid);
  };
  const auto centers = [&](size_t axis) {
    const Value position = Cast(Iota(b, grid[axis]), dtype) + a.offsets[axis];
    const bool has_steps = a.steps[0] > 0 && a.steps[1] > 0;
    return field(has_steps ? position * a.steps[axis] : position / pixels(axis), axis);
  };
  const Value boxes = ToCorners(JoinFields(
      {centers(1), centers(0), field(ConstantFields(b, dtype, widths) * pixels(0) / pixels(1), 2),
       field(ConstantFields(b, dtype, heights), 2)}));
  return Cast(Reshape(a.clip ? Clamp(boxes, 0, 1) : boxes, {1, Product(grid), 4}), in[0].dtype());
}

void DeclareVariances(Schema& s, Numbers& variances) {
  s.Optional("variances", variances, "[0.1,0.1,0.2,0.2]", "The units of the four offsets.");
}

Value Variances(Builder& b, DType dtype, const Numbers& variances) {
  Require(variances.size() == 4, "variances={} must have four entries", variances);
  return ConstantFields(b, dtype, variances);
}

// From (batch, classes, anchors) to (batch, anchors, classes).
Value ScoresByAnchor(Value scores, Value anchors) {
  Require(scores.rank() == 3 && !scores.dim(1).IsBelow(1),
          "the class scores have the shape {}, not (batch, classes, anchors)", scores.shape());
  RequireShape("anchor", anchors, {1, scores.dim(2), 4}, "(1, anchors, 4)");
  return Transpose(WideFloats(scores), {0, 2, 1});
}

// 0, 1, ... along an axis of three.
Value Positions(Builder& b, const Dim& count, size_t axis) {
  return AlongAxis(Iota(b, count), axis, 3);
}

struct DetectionAttrs {
  bool clip, force_suppress;
  double threshold, nms_threshold;
  int64_t background_id, nms_topk;
  Numbers variances;

  void Declare(Schema& s) {
    s.Optional("clip", clip, "1", "Whether to cut boxes off at the image's border.");
    s.Optional("threshold", threshold, "0.01", "The least score of a detection.");
    s.Optional("background_id", background_id, "0", "The class that stands for no object.")
        .AtLeast(0);
    s.Optional("nms_threshold", nms_threshold, "0.5",
               "The intersection over union from which a better box suppresses another. Outside "
               "(0, 1], detections are neither sorted nor suppressed.");
    s.Optional("force_suppress", force_suppress, "0",
               "Whether a box also suppresses those of other classes.");
    DeclareVariances(s, variances);
    s.Optional("nms_topk", nms_topk, "-1", "If positive, all but so many boxes are suppressed.");
  }
};

Value LowerDetection(OpBuilder& b, const DetectionAttrs& a, Values in) {
  const Value scores = ScoresByAnchor(in[0], in[2]);
  const DType dtype = scores.dtype();
  const Dim& count = scores.dim(1);
  RequireShape("loc_pred", in[1], {scores.dim(0), count * 4}, "(batch, anchors * 4)");
  Require(!(scores.dim(2) - 1 - a.background_id).IsBelow(0),
          "background_id={} is not one of the {} classes", a.background_id, scores.dim(2));
  const auto background = static_cast<double>(a.background_id);
  const Value is_object = Call<fn::NotEqual>(Positions(b, scores.dim(2), 2), background);
  const Value object_scores = Call<fn::Select>(Cast(is_object, dtype), scores, kWorstScore);
  const Value score = ReduceMax(object_scores, {2});
  const Value winner = Cast(ArgMax(object_scores, 2), dtype);
  const Value offsets = Reshape(Widen(in[1]), {scores.dim(0), count, 4});
  const Value boxes = BoxesAt(offsets * Variances(b, dtype, a.variances), ToCenters(Widen(in[2])));

  const bool suppresses = a.nms_threshold > 0 && a.nms_threshold <= 1;
  const Value is_valid = Call<fn::LessEqual>(a.threshold, score);
  const Value order = SortOrder(
      suppresses ? Call<fn::Select>(is_valid, score, kWorstScore) : is_valid, count, false);
  const Value id = winner - Call<fn::Less>(background, winner);
  const Value unsorted = JoinFields({id, score, a.clip ? Clamp(boxes, 0, 1) : boxes});
  Value rows = Gather(Call<fn::Select>(is_valid, unsorted, -1), order);
  if (suppresses) {
    const Value ids = Fields(rows, 0);
    Value is_candidate = Gather(is_valid, order);
    if (a.nms_topk > 0) {
      const Value is_top = Call<fn::Less>(Positions(b, count, 1), static_cast<double>(a.nms_topk));
      is_candidate = is_candidate * Cast(is_top, dtype);
    }
    const Value survives =
        Survivors(Fields(rows, 2, 4), a.force_suppress ? Full(b, ids.type(), 0) : ids, is_candidate,
                  {a.nms_threshold, true});
    rows = JoinFields({Call<fn::Select>(survives, ids, -1), Fields(rows, 1, 5)});
  }
  return StopGradient(Cast(rows, in[0].dtype()));
}

struct TargetAttrs {
  double overlap_threshold, ignore_label, negative_mining_ratio, negative_mining_thresh;
  int64_t minimum_negative_samples;
  Numbers variances;

  void Declare(Schema& s) {
    s.Optional("overlap_threshold", overlap_threshold, "0.5",
               "If positive, an anchor also matches the object that it overlaps by more.");
    s.Optional("ignore_label", ignore_label, "-1", "The class of anchors that take no part.");
    s.Optional("negative_mining_ratio", negative_mining_ratio, "-1",
               "If positive, only so many anchors for each matched one are background: those "
               "least predicted to be.");
    s.Optional("negative_mining_thresh", negative_mining_thresh, "0.5",
               "Mining takes only anchors whose overlaps are below this.");
    s.Optional("minimum_negative_samples", minimum_negative_samples, "0",
               "The fewest anchors that mining takes.")
        .AtLeast(0);
    DeclareVariances(s, variances);
  }
};

// 1 for the anchors that mining makes background.
Value HardNegatives(const TargetAttrs& a, Value scores, Value is_matched, Value overlap) {
  const Value weights = Call<fn::Exp>(scores - ReduceMax(scores, {2}));
  const Value background = Fields(weights, 0) / Sum(weights, {2});
  const Value is_eligible = (1 - is_matched) * Call<fn::Less>(overlap, a.negative_mining_thresh);
  const Dim& count = scores.dim(1);
  const Value order =
      SortOrder(Call<fn::Select>(is_eligible, -background, kWorstScore), count, false);
  const Value rank = Cast(SortOrder(order, count, true), scores.dtype());
  const Value wanted =
      Call<fn::Maximum>(Call<fn::Floor>(Sum(is_matched, {1}) * a.negative_mining_ratio),
                        static_cast<double>(a.minimum_negative_samples));
  return is_eligible * Call<fn::Less>(rank, wanted);
}

std::vector<Value> LowerTarget(OpBuilder& b, const TargetAttrs& a, Values in) {
  constexpr double kLeastOverlap = 1e-6;
  const Value scores = ScoresByAnchor(in[2], in[0]);
  const DType dtype = scores.dtype();
  const Dim& batch = scores.dim(0);
  const Dim& count = scores.dim(1);
  const Value labels = Widen(in[1]);
  Require(labels.rank() == 3 && MayEqual(labels.dim(0), batch) && !labels.dim(1).IsBelow(1) &&
              !labels.dim(2).IsBelow(5),
          "label has the shape {}, not ({}, 1 or more objects, 5 or more)", labels.shape(), batch);
  const Dim& objects = labels.dim(1);
  const Value position = Cast(Positions(b, objects, 2), dtype);
  const Value is_padding = Reshape(Call<fn::Equal>(Fields(labels, 0), -1), {batch, 1, objects});
  const Value present =
      ReduceMin(Call<fn::Select>(is_padding, position, SizeValue(b, dtype, objects)), {2});
  const Value anchors = Widen(in[0]);
  const Value all_overlaps = Overlaps(Reshape(anchors, {1, count, 1, 4}),
                                      Reshape(Fields(labels, 1, 4), {batch, 1, objects, 4}));
  const Value overlaps = Call<fn::Select>(Call<fn::Less>(position, present),
                                          Reshape(all_overlaps, {batch, count, objects}), -1);

  const Value partner = Reshape(GreedyPairs(overlaps, kLeastOverlap, -1)[0], {batch, count, 1});
  const Value is_paired = Call<fn::LessEqual>(0, partner);
  const Value overlap = ReduceMax(overlaps, {2});
  Value is_matched = Cast(is_paired, dtype);
  if (a.overlap_threshold > 0)
    is_matched = Call<fn::Maximum>(is_matched, Call<fn::Less>(a.overlap_threshold, overlap));
  const Value object = Gather(labels, Call<fn::Select>(is_paired, partner, ArgMax(overlaps, 2)));
  Value is_background = IsNonzero(present);
  if (a.negative_mining_ratio > 0)
    is_background = is_background * HardNegatives(a, scores, is_matched, overlap);

  const Value offsets =
      OffsetsTo(Fields(object, 1, 4), ToCenters(anchors)) / Variances(b, dtype, a.variances);
  const Value classes = Call<fn::Select>(is_matched, Fields(object, 0) + 1,
                                         Call<fn::Select>(is_background, 0, a.ignore_label));
  const auto result = [&](Value x) {
    return StopGradient(Cast(Reshape(x, {batch, count * x.dim(2)}), in[0].dtype()));
  };
  return {result(Call<fn::Select>(is_matched, offsets, 0)),
          result(Broadcast(is_matched, offsets.shape())), result(classes)};
}

const OperatorFamily kFamily([] {
  Define<PriorAttrs>("_contrib_MultiBoxPrior",
                     "Anchors around each pixel of a feature map: every size in the first ratio, "
                     "then the first size in the other ratios.")
      .Lower(LowerPrior);
  Define<DetectionAttrs>("_contrib_MultiBoxDetection",
                         "Decodes predictions into rows of (class, score, corners), best first. "
                         "Classes are counted without the background; -1 marks a dropped row.")
      .Inputs({"cls_prob", "loc_pred", "anchor"})
      .Lower(LowerDetection);
  Define<TargetAttrs>("_contrib_MultiBoxTarget",
                      "The offsets, their mask and the classes that anchors should predict, with "
                      "0 for the background. Labels are rows of (class, corners), up to the first "
                      "class of -1.")
      .Inputs({"anchor", "label", "cls_pred"})
      .Outputs({"loc_target", "loc_mask", "cls_target"})
      .Types(kOneTypeThroughout)
      .Lower(LowerTarget);
});

}  // namespace
}  // namespace sennit
