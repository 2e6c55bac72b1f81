// The region proposals of Faster R-CNN. Boxes here include their last pixel, so that a width is
// right - left + 1.
#include <cmath>

#include "ops/box_geometry.h"
#include "ops/layers.h"
#include "prim/best_boxes.h"
#include "prim/indexing.h"
#include "prim/map.h"
#include "prim/markers.h"
#include "prim/sort.h"

namespace sennit {
namespace {

constexpr double kRejectedScore = -1;

struct ProposalAttrs {
  int64_t rpn_pre_nms_top_n, rpn_post_nms_top_n, rpn_min_size, feature_stride;
  double threshold;
  Numbers scales, ratios;
  bool output_score, iou_loss;

  void Declare(Schema& s) {
    s.Optional("rpn_pre_nms_top_n", rpn_pre_nms_top_n, "6000",
               "How many of the best boxes enter suppression; all, if it is not positive.");
    s.Optional("rpn_post_nms_top_n", rpn_post_nms_top_n, "300",
               "The proposals for each image. If too few survive, they are repeated.")
        .AtLeast(1);
    s.Optional("threshold", threshold, "0.7",
               "A box that overlaps a better one by more is dropped.");
    s.Optional("rpn_min_size", rpn_min_size, "16",
               "A box with a shorter side, before the image was scaled, gets a score of -1.");
    s.Optional("scales", scales, "(4, 8, 16, 32)", "The sizes of the anchors, in strides.");
    s.Optional("ratios", ratios, "(0.5, 1, 2)", "The anchors' heights over their widths.");
    s.Optional("feature_stride", feature_stride, "16", "The pixels from one cell to the next.")
        .AtLeast(1);
    s.Optional("output_score", output_score, "False", "Whether the scores are a second output.");
    s.Optional("iou_loss", iou_loss, "False",
               "Whether `bbox_pred` is added to the corners, instead of moving and scaling.");
  }

  int64_t NumAnchors() const { return std::ssize(scales) * std::ssize(ratios); }
};

// The anchors of the first cell, as (anchor, corner). Before scaling, their sides are whole pixels.
Value FirstAnchors(Builder& b, DType dtype, const ProposalAttrs& a) {
  const auto stride = static_cast<double>(a.feature_stride);
  const double center = (stride - 1) / 2;
  std::vector<double> corners;
  for (const double ratio : a.ratios) {
    Require(ratio > 0, "ratios must be positive, and one is {}", ratio);
    const double width = std::round(std::sqrt(std::floor(stride * stride / ratio)));
    // In float32, as a product such as 45 * 0.7 decides the height by its last bit.
    const double height = std::round(Convert<float>(width) * Convert<float>(ratio));
    for (const double scale : a.scales) {
      const double across = (width * scale - 1) / 2;
      const double down = (height * scale - 1) / 2;
      corners.insert(corners.end(),
                     {center - across, center - down, center + across, center + down});
    }
  }
  return Reshape(ConstantFields(b, dtype, corners), {a.NumAnchors(), 4});
}

// The candidates along x or y. Their axes are (image, anchor, row, column).
struct Extents {
  Value low, high;
  Value is_padding;  // Whether the cell lies beyond the image.

  Value Length() const { return high - low + 1; }
};

Value ImageFact(Value info, int64_t field) {
  return Reshape(Fields(info, field), {info.dim(0), 1, 1, 1});
}

Extents Predicted(const ProposalAttrs& a, Value deltas, Value info, int64_t coordinate) {
  Builder& b = deltas.builder();
  const size_t axis = 3 - coordinate;
  const Dims shape{deltas.dim(0), a.NumAnchors(), deltas.dim(2), deltas.dim(3)};
  const auto stride = static_cast<double>(a.feature_stride);
  const Value cell = AlongAxis(Cast(Iota(b, shape[axis]), deltas.dtype()), axis, 4);
  const Value anchors = FirstAnchors(b, deltas.dtype(), a);
  const auto corner = [&](int64_t field) {
    return Reshape(Fields(anchors, field), {1, shape[1], 1, 1}) + cell * stride;
  };
  const auto delta = [&](int64_t field) { return SectionOf(deltas, 1, {field, shape[1], 4}); };

  Extents box{corner(coordinate), corner(coordinate + 2), {}};
  if (a.iou_loss) {
    box = {box.low + delta(coordinate), box.high + delta(coordinate + 2), {}};
  } else {
    const Value length = box.Length();
    const Value center = delta(coordinate) * length + (box.low + (length - 1) * 0.5);
    const Value half = (Call<fn::Exp>(delta(coordinate + 2)) * length - 1) * 0.5;
    box = {center - half, center + half, {}};
  }
  const Value size = ImageFact(info, 1 - coordinate);
  return {Clamp(box.low, 0, size - 1), Clamp(box.high, 0, size - 1),
          Call<fn::LessEqual>(Call<fn::Truncate>(size / stride), cell)};
}

std::vector<Value> LowerProposals(OpBuilder& b, const ProposalAttrs& a, Values in) {
  const Dim& batch = in[0].dim(0);
  const Dim count = in[0].dim(2) * in[0].dim(3) * a.NumAnchors();
  Require(!count.Is(0), "there are no anchors in cls_prob of shape {}", in[0].shape());
  const Value deltas = WideFloats(in[1]);
  const Value info = Widen(in[2]);
  const Extents x = Predicted(a, deltas, info, 0);
  const Extents y = Predicted(a, deltas, info, 1);

  // A box that is too small stays a candidate of last resort, and is enlarged.
  const Value least = ImageFact(info, 2) * static_cast<double>(a.rpn_min_size);
  const Value is_small = Call<fn::Less>(Call<fn::Minimum>(x.Length(), y.Length()), least);
  const Value margin = Call<fn::Select>(is_small, least * 0.5, 0);
  const auto listed = [&](Value field) {
    return Reshape(Transpose(field, {0, 2, 3, 1}), {batch, count, 1});
  };
  const Value foreground = SectionOf(Widen(in[0]), 1, {a.NumAnchors(), a.NumAnchors()});
  const Value scores =
      listed(Call<fn::Select>(is_small + x.is_padding + y.is_padding, kRejectedScore, foreground));
  const Value boxes = JoinFields({listed(x.low - margin), listed(y.low - margin),
                                  listed(x.high + margin), listed(y.high + margin)});

  const Value best =
      SortOrder(scores, a.rpn_pre_nms_top_n > 0 ? Min(count, a.rpn_pre_nms_top_n) : count, false);
  const Value chosen =
      Gather(best, FirstSurvivors(Gather(boxes, best), a.threshold, a.rpn_post_nms_top_n));
  const Value image =
      Broadcast(AlongAxis(Cast(Iota(b, batch), boxes.dtype()), 0, 3), chosen.shape());
  const auto result = [&](Value fields) {
    return StopGradient(
        Reshape(Cast(fields, in[0].dtype()), {batch * a.rpn_post_nms_top_n, fields.dim(2)}));
  };
  std::vector outputs{result(JoinFields({image, Gather(boxes, chosen)}))};
  if (a.output_score) outputs.push_back(result(Gather(scores, chosen)));
  return outputs;
}

void InferProposals(const ProposalAttrs& a, ShapeFacts& shapes) {
  shapes.SetInput(0, {std::nullopt, 2 * a.NumAnchors(), std::nullopt, std::nullopt});
  const PartialSizes scores = *shapes.input(0).Ranked();
  shapes.SetInput(1, {scores[0], 4 * a.NumAnchors(), scores[2], scores[3]});
  shapes.SetInput(2, {scores[0], 3});
}

Define<ProposalAttrs> DefineProposals(std::string name, std::string doc) {
  return Define<ProposalAttrs>(std::move(name), std::move(doc))
      .Inputs({"cls_prob", "bbox_pred", "im_info"})
      .Outputs({"output", "score"},
               [](const ProposalAttrs& a) -> size_t { return a.output_score ? 2 : 1; })
      .Shapes(InferProposals)
      .Types(kOneTypeThroughout)
      .Lower(LowerProposals);
}

const OperatorFamily kFamily([] {
  DefineProposals("_contrib_MultiProposal",
                  "Moves anchors by `bbox_pred`, and gives the best that survive suppression as "
                  "rows (image, left, top, right, bottom). The second half of the channels of "
                  "`cls_prob` scores them. A row of `im_info` is (height, width, scale).");
  DefineProposals("_contrib_Proposal", "MultiProposal for a batch of one image.")
      .Lower([](OpBuilder& b, const ProposalAttrs& a, Values in) {
        Require(MayEqual(in[0].dim(0), 1), "there are {} images; MultiProposal takes more than one",
                in[0].dim(0));
        return LowerProposals(b, a, in);
      });
});

}  // namespace
}  // namespace sennit
