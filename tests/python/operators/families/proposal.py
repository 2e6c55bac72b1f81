"""Region proposals."""

import numpy as np

from ..inputs import distinct, given, uniform
from ..record import Error, Record, call, zero_gradient


def anchor_sizes(stride, scales, ratios):
    for ratio in ratios:
        width = np.floor(np.sqrt(stride**2 // ratio) + 0.5)
        yield from (np.array([width, np.floor(width * ratio + 0.5)]) * scale for scale in scales)


def candidates(scores, deltas, info, feature_stride, scales, ratios, rpn_min_size, iou_loss):
    """Pairs of a score and corners, for one image."""
    sizes = list(anchor_sizes(feature_stride, scales, ratios))
    image, least = info[1::-1], rpn_min_size * info[2]
    for y, x, a in np.ndindex(*scores.shape[1:], len(sizes)):
        center = np.array([x, y]) * feature_stride + (feature_stride - 1) / 2
        first, second = deltas[4 * a : 4 * a + 4, y, x].reshape(2, 2)
        if iou_loss:
            box = np.array([first, second]) + center + np.outer([-0.5, 0.5], sizes[a] - 1)
        else:
            box = center + first * sizes[a] + np.outer([-0.5, 0.5], np.exp(second) * sizes[a] - 1)
        box = box.clip(0, image - 1)
        score = scores[len(sizes) + a, y, x] if all([x, y] < image // feature_stride) else -1
        is_small = min(box[1] - box[0] + 1) < least
        yield (-1, box + np.array([[-least], [least]]) / 2) if is_small else (score, box)


def overlap(a, b):
    shared = np.prod((np.minimum(a[1], b[1]) - np.maximum(a[0], b[0]) + 1).clip(0))
    return shared / (np.prod(a[1] - a[0] + 1) + np.prod(b[1] - b[0] + 1) - shared)


def proposals(
    *inputs,
    rpn_pre_nms_top_n=6000,
    rpn_post_nms_top_n=300,
    threshold=0.7,
    output_score=False,
    **geometry,
):
    usual = {"scales": (4, 8, 16, 32), "ratios": (0.5, 1, 2), "feature_stride": 16}
    geometry = {**usual, "rpn_min_size": 16, "iou_loss": False, **geometry}
    rows = []
    for image, arrays in enumerate(zip(*inputs, strict=True)):
        ranked, kept = sorted(candidates(*arrays, **geometry), key=lambda pair: -pair[0]), []
        for score, box in ranked[: rpn_pre_nms_top_n if rpn_pre_nms_top_n > 0 else None]:
            if all(overlap(box, other) <= threshold for _, other in kept):
                kept.append((score, box))
        chosen = (kept * rpn_post_nms_top_n)[:rpn_post_nms_top_n]
        rows += [[image, *box.flat, score] for score, box in chosen]
    rows = np.array(rows)
    return (rows[:, :5], rows[:, 5:]) if output_score else rows[:, :5]


def record(name, batch, *more_refusals):
    def case(anchors, height, width, info, images=batch, **settings):
        inputs = (
            distinct(images, 2 * anchors, height, width),
            uniform(-0.5, 0.5, images, 4 * anchors, height, width),
            given([np.add(info, [n, 0, 0]) for n in range(images)]),
        )
        return call(*inputs, **settings)

    small = {"scales": (1, 2.5), "ratios": (0.5, 3), "feature_stride": 8, "rpn_min_size": 4}
    scored = case(4, 3, 4, [25, 24, 1.5], rpn_post_nms_top_n=9, output_score=True, **small)
    return Record(
        name,
        proposals,
        [
            case(4, 3, 4, [24, 32, 1], rpn_post_nms_top_n=7, threshold=0.3, **small),
            scored.but(result_type=lambda dtype, **_: [dtype, dtype]),
            case(4, 2, 2, [16, 16, 1], rpn_pre_nms_top_n=5, rpn_post_nms_top_n=12, **small),
            case(
                4,
                2,
                2,
                [16, 16, 1],
                rpn_pre_nms_top_n=-1,
                rpn_post_nms_top_n=6,
                iou_loss=True,
                **small,
            ),
            case(4, 1, 2, [8, 8, 1.5], rpn_post_nms_top_n=11, threshold=0.9, **small),
            case(12, 2, 3, [300, 400, 1]).but(departs="it aborts if the image is over the cells"),
        ],
        [
            case(3, 2, 2, [16, 16, 1], **small),
            case(4, 2, 2, [16, 16, 1], **{**small, "ratios": (0, 1)}),
            case(4, 2, 2, [16, 16, 1], rpn_post_nms_top_n=0, **small),
            *(case(4, 2, 2, [16, 16, 1], images, **small) for images in more_refusals),
        ],
        error=Error.SUM,
        gradient=zero_gradient,
        from_inputs=(1, 2),
        oracle_lacks=("float16", "float64"),
    )


RECORDS = [record("_contrib_Proposal", 1, 2), record("_contrib_MultiProposal", 2)]
