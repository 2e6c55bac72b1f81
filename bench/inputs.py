"""Data, weights and settings, the same on every side.

RandomState is used because its stream does not change between NumPy versions.
"""

import gzip
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from measure import Result, peak_resident_bytes, require, seconds_by_round

Floats = NDArray[np.float32]

ADDS_PER_SAMPLE = 10_000

LENET_BATCH = 128
LENET_LEARNING_RATE = 0.05
LENET_MOMENTUM = 0.9
# Three standard deviations under the mean accuracy after one epoch.
LENET_LEAST_ACCURACY = 0.83


def uniform(*shape: int, seed: int = 0) -> Floats:
    return np.random.RandomState(seed).uniform(-1, 1, shape).astype(np.float32)


def weights(shapes: Iterable[tuple[str, tuple[int, ...]]]) -> Iterator[Floats]:
    """Values for a network's (name, shape) pairs, in the order its layers are defined.

    Weights are Xavier-uniform. Batch norm gets statistics that are not the identity, so that a
    side which skipped it would disagree with the others.
    """
    for seed, (name, shape) in enumerate(shapes):
        noise = uniform(*shape, seed=seed)
        if len(shape) > 1:
            fans = (shape[0] + shape[1]) * int(np.prod(shape[2:]))
            yield noise * np.float32(np.sqrt(6 / fans))
        elif name.endswith(("gamma", "weight", "_var")):
            yield 1 + noise * np.float32(0.1)
        else:
            yield noise * np.float32(0.01)


def fashion_mnist(split: str) -> tuple[Floats, Floats]:
    """Images (N, 1, 28, 28) in [0, 1] and labels of the split "train" or "t10k"."""
    mxnet_home = Path(os.environ.get("MXNET_HOME", Path.home() / ".mxnet"))
    folders = [mxnet_home / "datasets/fashion-mnist", Path("/usr/share/datasets/fashion-mnist")]

    def read(kind: str, header_bytes: int) -> Floats:
        name = f"{split}-{kind}-ubyte.gz"
        found = [folder / name for folder in folders if (folder / name).exists()]
        require(bool(found), f"{name} is not in {folders[0]} or {folders[1]}; run `make demo`")
        content = gzip.decompress(found[0].read_bytes())
        return np.frombuffer(content, np.uint8, offset=header_bytes).astype(np.float32)

    return read("images-idx3", 16).reshape(-1, 1, 28, 28) / np.float32(255), read("labels-idx1", 8)


def shuffled_batches(images: Floats, labels: Floats) -> Iterator[tuple[Floats, Floats]]:
    order = np.random.RandomState(0).permutation(len(images))
    for start in range(0, len(order), LENET_BATCH):
        rows = order[start : start + LENET_BATCH]
        yield images[rows], labels[rows]


def lenet_result(epoch_seconds: float, test_scores: Floats, test_labels: Floats) -> Result:
    accuracy = float(np.mean(test_scores.argmax(axis=1) == test_labels))
    require(accuracy >= LENET_LEAST_ACCURACY, f"LeNet reached only {accuracy:.1%} in one epoch")
    return Result([epoch_seconds], note=f"accuracy {accuracy:.1%}")


def operands(kind: str) -> list[Floats]:
    if kind == "sgemm":
        return [uniform(1024, 1024, seed=seed) for seed in range(2)]
    arrays = [
        uniform(16384, 1024, seed=seed) for seed in range({"add": 2, "chain": 3}.get(kind, 1))
    ]
    if kind == "layernorm":
        arrays += [uniform(1024, seed=seed) for seed in (1, 2)]
    return [np.abs(arrays[0])] if kind == "sum" else arrays  # No terms cancel.


def operator_result(work: Callable[[], object], values: Floats) -> Result:
    return Result(seconds_by_round(work), values.ravel()[::4099].tolist())


def samples(model: str, batch: int, seed: int = 0) -> NDArray[np.generic]:
    words = np.random.RandomState(seed).randint
    if model == "bert":
        return words(30522, size=(batch, 128))
    if model == "lstm":
        return words(10000, size=(35, batch))
    side = 32 if model in ("resnet18-cifar", "resnet18-small") else 224
    return uniform(batch, 3, side, side, seed=seed)


def labels(model: str, batch: int) -> NDArray[np.int64]:
    classes = {"bert": 2, "lstm": 10000}.get(model, 10)
    return np.random.RandomState(1).randint(classes, size=35 * batch if model == "lstm" else batch)


def optimizer(model: str) -> tuple[str, float, float]:
    """Its name, its learning rate and its momentum."""
    return {"bert": ("adam", 2e-7, 0), "lstm": ("sgd", 1, 0)}.get(model, ("sgd", 0.01, 0.9))


def inference_result(run: Callable[[], Floats], precision: str) -> Result:
    """Two results in a narrow type may each be wrong by half the tolerance."""
    tolerance = {"float32": Result.tolerance, "bfloat16": 0.05, "int8": 0.25}[precision]
    return Result(seconds_by_round(run), run().ravel().tolist(), tolerance=tolerance)


def training_result(
    step: Callable[[bool], Callable[[], float]], gpu: bool, bytes_at_start: int | None
) -> Result:
    """`step(dropout)` queues a step, and returns what waits for it and gives its loss.

    The sides must agree on the losses of two steps without dropout. With `bytes_at_start`, the
    result is the most resident memory beyond that.
    """
    losses = [step(False)() for _ in range(2)]
    require(losses[1] < losses[0], f"a step took the loss from {losses[0]} to {losses[1]}")
    count = 20 if gpu else 1  # A GPU's queue should not run dry.
    if bytes_at_start is None:
        values = seconds_by_round(lambda: [step(True) for _ in range(count)][-1](), 1, count)
    else:
        for _ in range(2):
            step(True)()
        values = [peak_resident_bytes() - bytes_at_start]
    return Result(values, losses, tolerance=0.05 if gpu else 1e-3)
