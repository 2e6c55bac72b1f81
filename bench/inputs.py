"""Data, weights and settings, the same on every side.

RandomState is used because its stream does not change between NumPy versions.
"""

import gzip
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from measure import Result, require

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
        elif name.endswith(("gamma", "weight", "running_var")):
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
    return Result(epoch_seconds, note=f"accuracy {accuracy:.1%}")
