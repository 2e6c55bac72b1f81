"""Time a model's inference.

The inputs are made up, and so are the weights if there is no file of them. The first run compiles
the model, and is reported apart.

  sennit bench resnet-symbol.json --shape 16,3,224,224 --backend ONNXRuntime
"""

import argparse
import statistics
import time

from .. import _core
from ._models import Model, add_model_arguments, add_runtime_arguments, compiled, device
from ._text import add_json_option, positive, show

_WARM_UP_RUNS = 2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument("--runs", type=positive, default=20, help="how many to time; by default 20")
    add_runtime_arguments(parser)
    add_json_option(parser)


def run(options: argparse.Namespace) -> None:
    model = Model.load(options.model, options.params)
    arrays = model.arrays(options, {})
    compute = compiled(model.symbol, options.backend, options.precision)

    def milliseconds() -> float:
        _core.wait_all()
        start = time.perf_counter()
        for output in compute(arrays):
            output.wait_to_read()
        return (time.perf_counter() - start) * 1000

    first, *times = (milliseconds() for _ in range(1 + _WARM_UP_RUNS + options.runs))
    times = times[_WARM_UP_RUNS:]
    median = statistics.median(times)
    batch = arrays[model.inputs[0]].shape[0] if model.inputs else 1
    report = {
        "device": str(device(options)),
        "backend": options.backend,
        "precision": options.precision,
        "threads": _core.num_threads(),
        "runs": options.runs,
        "first_ms": first,
        "median_ms": median,
        "min_ms": min(times),
        "max_ms": max(times),
        "samples_per_second": batch * 1000 / median,
    }
    lines = [
        "{backend} in {precision} on {device}; threads: {threads}",
        "first run: {first_ms:.3f} ms",
        "median of {runs}: {median_ms:.3f} ms, from {min_ms:.3f} to {max_ms:.3f}",
        "{samples_per_second:.1f} samples a second",
    ]
    show(options, report, (line.format(**report) for line in lines))
