"""Operators on bounding boxes, and those of single-shot detectors."""

import numpy as np

from ..inputs import Input, distinct, given, indices, positive, signed, uniform
from ..record import Error, Record, call, zero_gradient

VARIANCES = (0.1, 0.1, 0.2, 0.2)


def draw_boxes(random, shape):
    start = random.uniform(0, 0.4, (*shape, 2))
    return np.concatenate([start, start + random.uniform(0.3, 0.6, (*shape, 2))], -1)


def boxes(*shape):
    return Input((*shape, 4), lambda random, _: draw_boxes(random, shape))


def detections(*shape, columns=slice(None), fraction=0.25):
    """Rows of (class, score, corners). With a fraction, no small step changes a class."""

    def draw(random, dtype):
        classes = random.randint(0, 3, (*shape, 1)) + fraction
        scores = distinct(*shape, 1).draw(random, dtype) + 1.03
        return np.concatenate([classes, scores, draw_boxes(random, shape)], -1)[..., columns]

    return Input((*shape, 6), draw)


def labels(most, *counts):
    def draw(random, _):
        shape = (len(counts), most)
        rows = np.concatenate([random.randint(0, 3, (*shape, 1)), draw_boxes(random, shape)], -1)
        rows[np.arange(most) >= np.c_[list(counts)]] = -1
        return rows

    return Input((len(counts), most, 5), draw)


def converted(x, given_as, wanted):
    a, b = x[..., :2], x[..., 2:]
    if given_as == wanted:
        return x
    return np.concatenate(
        [a - b / 2, a + b / 2] if wanted == "corner" else [(a + b) / 2, b - a], -1
    )


def iou(lhs, rhs, format="corner"):
    a = converted(lhs, format, "corner").reshape(-1, 1, 4)
    b = converted(rhs, format, "corner").reshape(1, -1, 4)
    sides = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = sides.clip(0).prod(-1)
    areas = sum((x[..., 2:] - x[..., :2]).prod(-1) for x in (a, b))
    return np.where(shared, shared / (areas - shared), 0).reshape(lhs.shape[:-1] + rhs.shape[:-1])


def nms(
    data,
    overlap_thresh=0.5,
    valid_thresh=0,
    topk=-1,
    coord_start=2,
    score_index=1,
    id_index=-1,
    background_id=-1,
    force_suppress=False,
    in_format="corner",
    out_format="corner",
):
    if topk == 0:
        return data
    box, result = slice(coord_start, coord_start + 4), np.full_like(data, -1)
    for image in np.ndindex(data.shape[:-2]):
        rows = data[image][data[image][:, score_index] > valid_thresh]
        if id_index >= 0:
            rows = rows[rows[:, id_index] != background_id]
        rows = rows[np.argsort(-rows[:, score_index], kind="stable")][: topk if topk > 0 else None]
        clash = iou(rows[:, box], rows[:, box], in_format) > overlap_thresh
        if id_index >= 0 and not force_suppress:
            clash &= np.equal.outer(*[np.trunc(rows[:, id_index])] * 2)
        kept = []
        for n in range(len(rows)):
            kept += [n] * (not clash[n, kept].any())
        rows[:, box] = converted(rows[:, box], in_format, out_format)
        result[image][: len(kept)] = rows[kept]
    return result


def matching(data, threshold, is_ascend=False, topk=-1):
    sign = -1 if is_ascend else 1
    of_rows, of_columns = np.full(data.shape[:-1], -1.0), np.full(data[..., 0, :].shape, -1.0)
    for image in np.ndindex(data.shape[:-2]):
        scores = sign * data[image]
        for _ in range(topk if topk > 0 else len(scores)):
            if scores.max() > sign * threshold:
                row, column = np.unravel_index(scores.argmax(), scores.shape)
                of_rows[image][row], of_columns[image][column] = column, row
                scores[row] = scores[:, column] = -np.inf
    return of_rows, of_columns


def offsets_to(targets, anchors):
    t, a = (converted(each, "corner", "center") for each in (targets, anchors))
    shift = (t[..., :2] - a[..., :2]) / a[..., 2:]
    return np.concatenate([shift, np.log(t[..., 2:] / a[..., 2:])], -1)


def encode(samples, matches, anchors, refs, means, stds):
    targets = np.take_along_axis(refs, matches.astype(int)[..., None], 1)
    mask = np.broadcast_to(samples[..., None] > 0.5, anchors.shape) * 1.0
    return (offsets_to(targets, anchors) - means) / stds * mask, mask


def decode(data, anchors, std0=1, std1=1, std2=1, std3=1, clip=-1, format="center"):
    a, d = converted(anchors, format, "center"), data * [std0, std1, std2, std3]
    size = np.exp(np.minimum(d[..., 2:], clip if clip > 0 else np.inf)) * a[..., 2:]
    centers = np.concatenate([a[..., :2] + d[..., :2] * a[..., 2:], size], -1)
    return converted(centers, "center", "corner")


def prior(data, sizes=(1,), ratios=(1,), clip=False, steps=None, offsets=(0.5, 0.5)):
    height, width = data.shape[2:]
    dy, dx = steps or (1 / height, 1 / width)
    kinds = [(size, ratios[0]) for size in sizes] + [(sizes[0], ratio) for ratio in ratios[1:]]
    centers = [
        [(x + offsets[1]) * dx, (y + offsets[0]) * dy, s * r**0.5 * height / width, s / r**0.5]
        for y, x in np.ndindex(height, width)
        for s, r in kinds
    ]
    corners = converted(np.array([centers]), "center", "corner")
    return corners.clip(0, 1) if clip else corners


def detect(
    cls_prob,
    loc_pred,
    anchor,
    clip=True,
    threshold=0.01,
    background_id=0,
    nms_threshold=0.5,
    force_suppress=False,
    variances=VARIANCES,
    nms_topk=-1,
):
    corners = decode(loc_pred.reshape(len(loc_pred), -1, 4), anchor, *variances, format="corner")
    result = np.full((*corners.shape[:2], 6), -1.0)
    for image, scores in enumerate(np.delete(cls_prob, background_id, 1)):
        found = corners[image].clip(0, 1) if clip else corners[image]
        rows = np.c_[scores.argmax(0), scores.max(0), found][scores.max(0) >= threshold]
        if 0 < nms_threshold <= 1:
            rows = rows[np.argsort(-rows[:, 1], kind="stable")]
            clash = iou(rows[:, 2:], rows[:, 2:]) >= nms_threshold
            clash &= np.equal.outer(rows[:, 0], rows[:, 0]) | force_suppress
            for n in range(len(rows)):
                if 0 < nms_topk <= n or (clash[n, :n] & (rows[:n, 0] >= 0)).any():
                    rows[n, 0] = -1
        result[image, : len(rows)] = rows
    return result


def target(
    anchor,
    label,
    cls_pred,
    overlap_threshold=0.5,
    ignore_label=-1,
    negative_mining_ratio=-1,
    negative_mining_thresh=0.5,
    minimum_negative_samples=0,
    variances=VARIANCES,
):
    offsets, mask = np.zeros((2, len(label), *anchor.shape[1:]))
    classes = np.full(mask.shape[:2], float(ignore_label))
    for image, rows in enumerate(label):
        rows = rows[rows[:, 0] != -1]
        if not len(rows):
            continue
        overlaps = iou(anchor[0], rows[:, 1:])
        partner = matching(overlaps, 1e-6)[0].astype(int)
        hit = (partner >= 0) | ((overlaps.max(1) > overlap_threshold) & (overlap_threshold > 0))
        objects = rows[np.where(partner >= 0, partner, overlaps.argmax(1))]
        background = np.flatnonzero(~hit)
        if negative_mining_ratio > 0:
            background = background[overlaps.max(1)[background] < negative_mining_thresh]
            belief = np.exp(cls_pred[image, 0]) / np.exp(cls_pred[image]).sum(0)
            count = max(int(hit.sum() * negative_mining_ratio), minimum_negative_samples)
            background = background[belief[background].argsort()[:count]]
        classes[image, background], classes[image, hit] = 0, objects[hit, 0] + 1
        offsets[image, hit] = (offsets_to(objects[:, 1:], anchor[0]) / variances)[hit]
        mask[image, hit] = 1
    return offsets.reshape(len(label), -1), mask.reshape(len(label), -1), classes


def outputs_alike(count):
    return lambda dtype, **_: [dtype] * count


def encoding(matches, samples=None, refs=None):
    samples = indices(-1, 2, 2, 5) if samples is None else samples
    return call(samples, matches, boxes(2, 5), refs or boxes(2, 3), signed(4), positive(4))


CONSTANT = {"gradient": zero_gradient, "error": Error.SUM}
SINGLE_SHOT = {"differentiable": False, "error": Error.SUM, "oracle_lacks": ("float64", "float16")}
PREDICTIONS = uniform(0, 1, 2, 4, 12), signed(2, 48), boxes(1, 12)
TRAINING = boxes(1, 30), labels(4, 4, 2, 0), signed(3, 4, 30)
WILD = [[0, np.nan, 0, 0, 1, 1], [0, 0.5, np.nan, 0, 1, 1], [0, 0.75, 0, 0, np.inf, 1]]

RECORDS = [
    Record(
        "_contrib_box_iou",
        iou,
        [
            call(boxes(2, 3), boxes(4)),
            call(boxes(3), boxes(2, 1), format="center"),
            call(given([[0, 0, 0, 0], [2, 2, 0, 0]]), given([[0, 0, 0, 0], [0, 0, 1, 1]])),
            call(boxes(601), boxes(53)),
        ],
        [call(signed(4), boxes(2)), call(boxes(2), signed(2, 5))],
        **CONSTANT,
    ),
    Record(
        "_contrib_box_nms",
        nms,
        [
            call(detections(9)),
            call(detections(2, 9), id_index=0, overlap_thresh=0.25, valid_thresh=0.5),
            call(detections(2, 1, 9), id_index=0, force_suppress=True, topk=4),
            call(detections(2, 9, fraction=0), id_index=0, background_id=1).values_only(),
            call(detections(9, columns=[2, 3, 4, 5, 0, 1]), coord_start=0, score_index=5, topk=99),
            call(detections(9), in_format="center", out_format="center"),
            call(detections(3), topk=0),
            *(
                call(detections(9), **{name: "center"}).but(
                    error=Error.SUM, gradient_departs="it leaves out the conversion"
                )
                for name in ("in_format", "out_format")
            ),
            call(detections(3, 150), id_index=0),
            call(given([[0, 0.5, 0, 0, 1, 1], [0, 0.5, 0, 0, 1, 2]])).values_only(),
            call(given(WILD)).values_only(),
        ],
        [
            call(signed(6)),
            call(signed(3, 5)),
            *(call(detections(3), score_index=column) for column in (2, 6)),
            *(call(detections(3), id_index=column) for column in (1, 5, 6)),
        ],
        error=Error.NONE,
        from_output=(0,),
    ),
    Record(
        "_contrib_box_encode",
        encode,
        [encoding(indices(0, 3, 2, 5))],
        [
            encoding(indices(0, 3, 2, 4)),
            encoding(indices(0, 3, 2, 5), refs=boxes(1, 3)),
            encoding(indices(3, 9, 2, 5), samples=indices(1, 2, 2, 5)),
        ],
        result_type=outputs_alike(2),
        oracle_lacks=("float16",),
        **CONSTANT,
    ),
    Record(
        "_contrib_box_decode",
        decode,
        [
            call(signed(2, 3, 4), boxes(1, 3)),
            call(signed(2, 3, 4), boxes(1, 3), std0=0.5, std1=2, std2=0.25, std3=0.75, clip=0.25),
            call(signed(3, 2001, 4), boxes(1, 2001), format="corner"),
        ],
        [call(signed(2, 3, 4), boxes(2, 3)), call(signed(3, 4), boxes(1, 3))],
        **CONSTANT,
    ),
    Record(
        "_contrib_bipartite_matching",
        matching,
        [
            call(distinct(4, 3), threshold=0.5),
            call(distinct(2, 1, 3, 5), threshold=1, is_ascend=True),
            call(given(np.ones((2, 3))), threshold=0).values_only(),
            call(distinct(4, 4), threshold=-9, topk=2).but(departs="it makes one pair too many"),
            call(distinct(5, 70, 90), threshold=0),
        ],
        [
            call(signed(3), threshold=0),
            call(given([np.arange(3000) == 2049]), threshold=0.5).values_only("float16"),
        ],
        result_type=outputs_alike(2),
        gradient=zero_gradient,
        error=Error.NONE,
    ),
    Record(
        "_contrib_MultiBoxPrior",
        prior,
        [
            call(signed(1, 1, 2, 3)),
            call(signed(2, 1, 3, 2), sizes=(0.75, 0.25), ratios=(2, 1, 0.5), clip=True),
            call(signed(1, 2, 2, 3), steps=(0.25, 0.5), offsets=(0, 0.75)),
        ],
        [
            call(signed(2, 3)),
            call(signed(1, 1, 2, 2), steps=(0.5, -1)),
            call(signed(1, 1, 2, 2), sizes=()),
        ],
        **SINGLE_SHOT,
    ),
    Record(
        "_contrib_MultiBoxDetection",
        detect,
        [
            call(*PREDICTIONS),
            call(*PREDICTIONS, clip=False, threshold=0.75, variances=(0.5, 0.25, 0.125, 0.5)),
            call(*PREDICTIONS, nms_threshold=0.25, force_suppress=True),
            call(*PREDICTIONS, nms_threshold=0, threshold=0.75),
            call(*PREDICTIONS, nms_topk=3).but(departs="its dropped rows are leftovers"),
            call(*PREDICTIONS, background_id=2).but(departs="it ignores background_id"),
        ],
        [call(*PREDICTIONS, background_id=4), call(*PREDICTIONS[:2], boxes(1, 11))],
        **SINGLE_SHOT,
    ),
    Record(
        "_contrib_MultiBoxTarget",
        target,
        [
            call(*TRAINING),
            call(*TRAINING, overlap_threshold=0, variances=(0.5, 0.25, 0.125, 1)),
            call(
                *TRAINING,
                overlap_threshold=0.75,
                ignore_label=-3,
                negative_mining_ratio=1.5,
                negative_mining_thresh=0.625,
            ),
            call(*TRAINING, negative_mining_ratio=9, negative_mining_thresh=0.375).but(
                departs="it fails if too few anchors can be mined"
            ),
            call(*TRAINING, negative_mining_ratio=0.125, minimum_negative_samples=5).but(
                departs="it ignores minimum_negative_samples on the CPU"
            ),
        ],
        [call(*TRAINING, variances=(1, 1)), call(TRAINING[0], signed(3, 4, 4), TRAINING[2])],
        result_type=outputs_alike(3),
        **SINGLE_SHOT,
    ),
]
