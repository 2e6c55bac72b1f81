"""The sequence operators, RNN, CTCLoss and attention."""

import itertools

import numpy as np
from numpy import inf, nan

from ..inputs import LARGE, NUMBERS, given, indices, signed, uniform
from ..record import Error, Record, call


def each_sequence(change):
    """A reference from `change(steps of one sample, its length, **attributes)`."""

    def reference(x, lengths=None, *, axis=0, use_sequence_length=False, **attributes):
        samples = np.moveaxis(x, 1 - axis, 0)
        lengths = [x.shape[axis]] * len(samples) if lengths is None else lengths.astype(int)
        y = np.stack([change(*pair, **attributes) for pair in zip(samples, lengths, strict=True)])
        return np.moveaxis(y, 0, 1 - axis) if y.ndim == x.ndim else y

    return reference


def sequence_record(
    name, change, cases, refusals=(), departs_on_axis_1="", without_lengths="", **traits
):
    lengths, limited = given([4, 1, 2]).as_constant(), {"use_sequence_length": True}
    return Record(
        name,
        each_sequence(change),
        [
            call(signed(4, 3, 2), lengths, **limited),
            call(signed(4, 3, 2)).but(gradient_departs=without_lengths),
            call(signed(3, 4, 2), lengths, axis=1, **limited).but(departs=departs_on_axis_1),
            call(signed(3, 4, 2), axis=1).but(
                departs=departs_on_axis_1, gradient_departs=without_lengths
            ),
            *(
                call(signed(4, 3, 2, 1), lengths.of_type(each), **limited).values_only()
                for each in NUMBERS
            ),
            call(signed(4, 3, 2), lengths, **limited).values_only("int32", "int64"),
            call(signed(*LARGE, 2), indices(1, LARGE[0] + 1, LARGE[1]), **limited),
            *cases,
        ],
        [
            call(signed(4)),
            call(signed(4, 3, 2), axis=2),
            call(signed(3, 4, 2), lengths, **limited),
            *(call(signed(4, 1, 2), given([each]), **limited) for each in refusals),
        ],
        error=Error.NONE,
        from_inputs=(1,),
        **traits,
    )


def masked(steps, length, value=0):
    return np.concatenate([steps[:length], np.full_like(steps[length:], value)])


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def parameter_shapes(width, mode, state_size, num_layers, bidirectional=False, **attributes):
    directions, projection = 1 + bidirectional, attributes.get("projection_size")
    rows, size = state_size * {"lstm": 4, "gru": 3}.get(mode, 1), projection or state_size
    shapes = {}
    for cell in range(num_layers * directions):
        shapes[cell, "input"] = rows, width if cell < directions else size * directions
        shapes[cell, "state"] = rows, size
        if projection:
            shapes[cell, "projection"] = size, state_size
    for cell in range(num_layers * directions):
        shapes[cell, "input bias"] = shapes[cell, "state bias"] = (rows,)
    return shapes


def rnn_step(weights, x, hidden, memory, mode, **attributes):
    from_input = x @ weights["input"].T + weights["input bias"]
    from_state = hidden @ weights["state"].T + weights["state bias"]
    if mode == "gru":
        reset, update, _ = np.split(sigmoid(from_input + from_state), 3, -1)
        new = np.tanh(np.split(from_input, 3, -1)[2] + reset * np.split(from_state, 3, -1)[2])
        return new + update * (hidden - new), memory
    if mode != "lstm":
        total = from_input + from_state
        return np.tanh(total) if mode == "rnn_tanh" else np.maximum(total, 0), memory
    enter, keep, new, show = np.split(from_input + from_state, 4, -1)
    memory = sigmoid(keep) * memory + sigmoid(enter) * np.tanh(new)
    low, high = (
        attributes.get("lstm_state_clip_min", -inf),
        attributes.get("lstm_state_clip_max", inf),
    )
    if attributes.get("lstm_state_clip_nan"):
        memory = np.where(np.isnan(memory), low, memory)
    memory = np.clip(memory, low, high)
    hidden = sigmoid(show) * np.tanh(memory)
    return hidden @ weights["projection"].T if "projection" in weights else hidden, memory


def rnn(x, flat, hidden, *others, training=False, **attributes):
    """One sample at a time, each cut to its length."""
    lstm, directions = attributes["mode"] == "lstm", 1 + attributes.get("bidirectional", False)
    hidden, memory = hidden.copy(), (others[0] if lstm else hidden).copy()
    lengths = others[-1] if attributes.get("use_sequence_length") else [len(x)] * x.shape[1]
    cells = [{} for _ in hidden]
    for (cell, name), shape in parameter_shapes(x.shape[2], **attributes).items():
        values, flat = np.split(flat, [np.prod(shape)])
        cells[cell][name] = values.reshape(shape)
    for layer in range(attributes["num_layers"]):
        if layer and training and attributes.get("p") == 1:
            x = 0 * x
        y = np.zeros((*x.shape[:2], directions, hidden.shape[2]))
        for direction, (n, length) in itertools.product(range(directions), enumerate(lengths)):
            cell = layer * directions + direction
            for t in range(int(length))[:: -1 if direction else 1]:
                states = rnn_step(
                    cells[cell], x[t, n], hidden[cell, n], memory[cell, n], **attributes
                )
                hidden[cell, n], memory[cell, n] = states
                y[t, n, direction] = hidden[cell, n]
        x = y.reshape(*x.shape[:2], -1)
    return (x, hidden, memory)[: 2 + lstm] if attributes.get("state_outputs") else x


STEPS = signed(3, 2, 2)


def recurrent(mode, data=STEPS, lengths=None, state_size=2, num_layers=1, **attributes):
    attributes.update(mode=mode, state_size=state_size, num_layers=num_layers)
    count = sum(map(np.prod, parameter_shapes(data.shape[2], **attributes).values()))
    states = num_layers * (1 + attributes.get("bidirectional", False)), data.shape[1]
    bound = state_size**-0.5
    inputs = [data, uniform(-bound, bound, count)]
    inputs.append(signed(*states, attributes.get("projection_size", state_size)))
    if mode == "lstm":
        inputs.append(signed(*states, state_size))
    if lengths:
        inputs.append(given(lengths).as_constant())
        attributes["use_sequence_length"] = True
    # The oracle's ReLU rounds to float32.
    lacks = ("float16", "float64") if mode == "rnn_relu" else ("float16",)
    return call(*inputs, **attributes).but(
        from_inputs=tuple(range(1, len(inputs))), oracle_lacks=lacks
    )


def rnn_types(dtype, mode, state_outputs=False, **_):
    return [dtype] * (1 + state_outputs * (1 + (mode == "lstm")))


def ctc_loss(
    x, labels, *lengths, use_data_lengths=False, use_label_lengths=False, blank_label="first"
):
    """Adds up every path."""
    blank, padding = (0, 0) if blank_label == "first" else (x.shape[2] - 1, -1)
    probabilities, losses = np.exp(x) / np.exp(x).sum(2, keepdims=True), []
    for n, row in enumerate(labels.tolist()):
        steps = int(lengths[0][n]) if use_data_lengths else len(x)
        wanted = row[: int(lengths[-1][n]) if use_label_lengths else [*row, padding].index(padding)]
        total = sum(
            probabilities[range(steps), n, path].prod()
            for path in itertools.product(range(x.shape[2]), repeat=steps)
            if [label for label, _ in itertools.groupby(path) if label != blank] == wanted
        )
        losses.append(-np.log(total) if total else 0)
    return np.array(losses)


def ctc_gradient(head, output, x, *others, **attributes):
    """Stated because there is no second derivative. A complex step has no cancellation."""
    steps = 1e-30j * np.eye(x.size).reshape(-1, *x.shape)
    slopes = [head @ ctc_loss(x + step, *others, **attributes).imag / 1e-30 for step in steps]
    return [np.reshape(slopes, x.shape), *map(np.zeros_like, others)]


def projection(x, heads, count, which):
    return x.reshape(len(x), x.shape[1] * heads, count, -1)[:, :, which]


def scores(queries, keys):
    return np.einsum("qbd,kbd->bqk", queries, keys) / np.sqrt(keys.shape[2])


def attended(count):
    def reference(x, attention, heads):
        y = np.einsum("bqk,kbd->qbd", attention, projection(x, heads, count, -1))
        return y.reshape(len(y), x.shape[1], -1)

    return reference


def attention_record(name, reference, shapes, bad_shapes):
    return Record(
        f"_contrib_interleaved_matmul_{name}",
        reference,
        [call(*(signed(*shape) for shape in shapes), heads=2)],
        [
            call(*(signed(*shape) for shape in shapes), heads=5),
            call(*(signed(*shape) for shape in bad_shapes), heads=2),
        ],
        error=Error.SUM,
        oracle_lacks=("float16", "float64"),
    )


MODES = ("lstm", "gru", "rnn_tanh", "rnn_relu")
DEEP = {"num_layers": 2, "bidirectional": True, "state_outputs": True}
CLIPPED = {"lstm_state_clip_min": -0.5, "lstm_state_clip_max": 0.25}
GPU_ONLY = {"departs": "it has this only with cuDNN"}
# The records pass inputs by position, which a symbol cannot do after one that is left out.
SKIPS_AN_INPUT = {"eager_only": True}
SCORES = signed(4, 2, 3)

RECORDS = [
    sequence_record(
        "SequenceMask",
        masked,
        [
            call(
                signed(3, 3), given([0, 1.5, 7]).as_constant(), use_sequence_length=True, value=-2
            ),
            call(given([[1], [nan], [inf]]), given([1]), use_sequence_length=True).values_only(),
        ],
        from_output=(0,),
    ),
    sequence_record(
        "SequenceLast",
        lambda steps, length: steps[length - 1] if length else 0 * steps[0],
        [
            call(signed(4, 2, 3), given([0, 2]).as_constant(), use_sequence_length=True).but(
                departs="it reads outside the data for a length of 0"
            )
        ],
        [-1, 5, nan],
        without_lengths="it aborts",
    ),
    sequence_record(
        "SequenceReverse",
        lambda steps, length: np.concatenate([steps[:length][::-1], steps[length:]]),
        [],
        [5, inf],
        departs_on_axis_1="it reverses only along axis 0",
        from_output=(0,),
    ),
    Record(
        "RNN",
        rnn,
        [
            *(recurrent(mode) for mode in MODES),
            *(recurrent(mode, signed(3, 2, 3), **DEEP) for mode in MODES),
            recurrent("lstm", signed(1, 1, 3), state_outputs=True),
            recurrent("lstm", state_size=3, projection_size=2, **DEEP).but(
                gradient_departs="it trains projections only with cuDNN"
            ),
            recurrent("lstm", lengths=[3, 1], **DEEP).but(**GPU_ONLY),
            recurrent("gru", lengths=[0, 2], **DEEP).but(**GPU_ONLY, **SKIPS_AN_INPUT),
            recurrent("lstm", state_outputs=True, **CLIPPED).but(**GPU_ONLY),
            recurrent(
                "lstm", given([[[nan]]]), state_outputs=True, lstm_state_clip_nan=True, **CLIPPED
            )
            .values_only()
            .but(**GPU_ONLY),
            recurrent("gru", num_layers=2, p=0.5).but(mode="predict", differentiable=False),
            recurrent("gru", num_layers=2, p=1).but(mode="train", departs="it refuses p=1"),
            recurrent("lstm", signed(7, 5, 19), state_size=21, **DEEP),
        ],
        [
            recurrent("gru", projection_size=1),
            recurrent("gru", **CLIPPED),
            recurrent("lstm", lstm_state_clip_min=0),
            recurrent("lstm", lstm_state_clip_min=1, lstm_state_clip_max=0),
            recurrent("gru", lengths=[1, 1, 1]),
            call(*recurrent("gru").inputs, mode="rnn_tanh", state_size=2, num_layers=1),
        ],
        error=Error.SUM,
        result_type=rnn_types,
    ),
    Record(
        "_rnn_param_concat",
        lambda *parts, dim=1, num_args=None: np.concatenate(parts, dim),
        [
            call(signed(4), signed(4), signed(3), dim=0).but(from_output=(0, 1)),
            call(signed(2, 3), signed(2, 1), num_args=2).but(from_output=(0,)),
        ],
        [call(signed(2, 3), signed(3, 3)), call(signed(2), signed(3))],
        error=Error.NONE,
    ),
    Record(
        "CTCLoss",
        ctc_loss,
        [
            call(SCORES, given([[1, 2, 1], [2, 2, 0]])),
            call(SCORES, given([[0, 2], [1, 0]])),
            call(SCORES, given([[0, 0], [1, -1]]), blank_label="last"),
            call(SCORES, given([[1, 2], [2, 0]]), given([3, 1]), use_data_lengths=True),
            call(SCORES, given([[1, 2], [2, 2]]), given([1, 2]), use_label_lengths=True).but(
                **SKIPS_AN_INPUT
            ),
            call(
                *(SCORES, given([[1, 0], [0, 1]]), given([2, 4]), given([2, 0])),
                use_data_lengths=True,
                use_label_lengths=True,
                blank_label="last",
            ),
            call(
                given([[[0, 0]], [[nan, inf]]]), given([[1]]), given([1]), use_data_lengths=True
            ).slopes([[[0.5, -0.5]], [[0, 0]]], [[0]], [0]),
            call(signed(2, 2, 3), given([[1, 1], [1, 2]])).but(
                gradient_departs="it leaves the gradient of impossible labels unset"
            ),
        ],
        [
            call(SCORES, given([[1], [3]])),
            call(SCORES, given([[1], [-2]])),
            call(SCORES, given([[1]])),
            call(SCORES, given([[1], [1]]), given([5, 1]), use_data_lengths=True),
            call(
                SCORES,
                given([[1], [1]]),
                given([4, 4]),
                given([2, 1]),
                use_data_lengths=True,
                use_label_lengths=True,
            ),
        ],
        error=Error.SUM,
        gradient=ctc_gradient,
        oracle_lacks=("float16", "float64"),
    ),
    attention_record(
        "selfatt_qk",
        lambda x, heads: scores(projection(x, heads, 3, 0), projection(x, heads, 3, 1)),
        [(3, 2, 12)],
        [(3, 12)],
    ),
    attention_record(
        "selfatt_valatt", attended(3), [(3, 2, 12), (4, 3, 3)], [(3, 2, 12), (2, 3, 3)]
    ),
    attention_record(
        "encdec_qk",
        lambda queries, x, heads: scores(
            projection(queries, heads, 1, 0), projection(x, heads, 2, 0)
        ),
        [(2, 3, 4), (4, 3, 8)],
        [(2, 3, 4), (4, 3, 12)],
    ),
    attention_record("encdec_valatt", attended(2), [(4, 3, 8), (6, 2, 4)], [(4, 3, 8), (6, 2, 3)]),
]
