"""Files and data sets that tests and examples fetch."""

import bz2
import gzip
import os
import pickle
import struct
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .. import io
from ..base import write_atomically
from ..gluon import utils
from ..gluon.data.vision import MNIST

_DATA_HOST = "http://data.mxnet.io"
_DATA_FOLDER = "data"  # In the working directory, where MXNet's examples look.
# For each published model: its files' common start under `models/`, and the epoch that was saved.
_MODELS = {
    "imagenet1k-inception-bn": ("imagenet/inception-bn/Inception-BN", 126),
    **{
        f"imagenet1k-{family}-{depth}": (f"imagenet/{family}/{depth}-layers/{family}-{depth}", 0)
        for family, depths in (("resnet", (18, 34, 50, 101, 152)), ("resnext", (50, 101)))
        for depth in depths
    },
    "imagenet1k-resnext-101-64x4d": ("imagenet/resnext/101-layers/resnext-101-64x4d", 0),
    "imagenet11k-resnet-152": ("imagenet-11k/resnet-152/resnet-152", 0),
    "imagenet11k-place365ch-resnet-50": ("imagenet-11k-place365-ch/resnet-50", 0),
    "imagenet11k-place365ch-resnet-152": ("imagenet-11k-place365-ch/resnet-152", 0),
}


def download(
    url: str,
    fname: str | None = None,
    dirname: str | None = None,
    overwrite: bool = False,
    retries: int = 5,
) -> str:
    """Fetch `url` to `dirname/fname`, unless that exists, and return the path.

    The name is by default the last part of the URL.
    """
    path = os.path.join(dirname or "", fname or url.rpartition("/")[2])
    return utils.download(url, path, overwrite, retries=retries)


def download_model(
    model_name: str, dst_dir: str = "./", meta_info: Mapping[str, Mapping[str, str]] | None = None
) -> tuple[str | None, int]:
    """Fetch a checkpoint, and return its prefix and epoch. The prefix is None for an unknown name.

    `meta_info` replaces the table of MXNet's ImageNet models. It gives each name the URLs of its
    "symbol" and its "params".
    """
    if meta_info is None:
        meta_info = {
            name: {
                "symbol": f"{_DATA_HOST}/models/{start}-symbol.json",
                "params": f"{_DATA_HOST}/models/{start}-{epoch:04}.params",
            }
            for name, (start, epoch) in _MODELS.items()
        }
    if model_name not in meta_info:
        return None, 0
    prefix = os.path.join(dst_dir, model_name)
    download(meta_info[model_name]["symbol"], f"{prefix}-symbol.json")
    download(meta_info[model_name]["params"], f"{prefix}-0000.params")
    return prefix, 0


def _mnist_bytes(train: bool) -> tuple[Any, Any]:
    images, labels = MNIST(train=train)[:]
    return images.asnumpy()[..., 0], labels.astype(np.uint8)


def _store(path: Path, contents: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, contents)


def get_mnist() -> dict[str, Any]:
    """MNIST as `train_data`, `train_label`, `test_data` and `test_label`.

    Images are float32 from 0 to 1, with the shape (count, 1, 28, 28).
    """
    arrays = {}
    for part in ("train", "test"):
        images, labels = _mnist_bytes(part == "train")
        arrays[f"{part}_data"] = images[:, np.newaxis] / np.float32(255)
        arrays[f"{part}_label"] = labels.astype(np.int8)
    return arrays


def _idx_paths(part: str) -> tuple[Path, Path]:
    folder = Path(_DATA_FOLDER)
    return folder / f"{part}-images-idx3-ubyte", folder / f"{part}-labels-idx1-ubyte"


def get_mnist_ubyte() -> None:
    """Leave MNIST's four uncompressed IDX files in `data`, unless they are there."""
    for part in ("train", "t10k"):
        if not all(path.exists() for path in _idx_paths(part)):
            for path, values in zip(_idx_paths(part), _mnist_bytes(part == "train"), strict=True):
                header = struct.pack(f">HBB{values.ndim}I", 0, 8, values.ndim, *values.shape)
                _store(path, header + values.tobytes())


def get_mnist_pkl() -> None:
    """Leave MNIST as `data/mnist.pkl.gz`, unless that exists.

    It holds (images, labels) for training, validation and testing. An image is a float32 row of
    pixels / 256, and the last sixth of the training set is taken for validation.
    """
    path = Path(_DATA_FOLDER, "mnist.pkl.gz")
    if path.exists():
        return
    train, test = (
        (images.reshape(len(images), -1) / np.float32(256), labels.astype(np.int64))
        for images, labels in map(_mnist_bytes, (True, False))
    )
    cut = len(train[1]) * 5 // 6
    parts = tuple(each[:cut] for each in train), tuple(each[cut:] for each in train), test
    _store(path, gzip.compress(pickle.dumps(parts), compresslevel=1))


def get_mnist_iterator(
    batch_size: int, input_shape: tuple[int, ...], num_parts: int = 1, part_index: int = 0
) -> tuple[Any, Any]:
    """An `MNISTIter` for training and one for testing. Images are flat unless they have 3 axes."""
    get_mnist_ubyte()
    train, test = (
        io.MNISTIter(
            image=str(images),
            label=str(labels),
            batch_size=batch_size,
            flat=len(input_shape) != 3,
            num_parts=num_parts,
            part_index=part_index,
        )
        for images, labels in map(_idx_paths, ("train", "t10k"))
    )
    return train, test


def get_cifar10() -> None:
    """Leave CIFAR-10 as `train.rec` and `test.rec` in `data/cifar`, unless they are there."""
    if not all(Path(_DATA_FOLDER, "cifar", name).exists() for name in ("train.rec", "test.rec")):
        _unzip(download(f"{_DATA_HOST}/mxnet/data/cifar10.zip", dirname=_DATA_FOLDER), _DATA_FOLDER)


def _unzip(path: str, folder: str) -> None:
    with zipfile.ZipFile(path) as archive:
        archive.extractall(folder)


def get_zip_data(data_dir: str, url: str, data_origin_name: str) -> None:
    """Fetch a zip archive and unpack it in `data_dir`, unless `data_origin_name` is there."""
    if not os.path.exists(os.path.join(data_dir, data_origin_name)):
        _unzip(download(url, data_origin_name, data_dir), data_dir)


def get_bz2_data(data_dir: str, data_name: str, url: str, data_origin_name: str) -> None:
    """Fetch a bz2 file and leave its contents as `data_name` in `data_dir`, unless that exists."""
    target = Path(data_dir, data_name)
    if not target.exists():
        packed = Path(download(url, data_origin_name, data_dir))
        write_atomically(target, bz2.decompress(packed.read_bytes()))
        packed.unlink()
