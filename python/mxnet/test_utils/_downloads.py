"""Files and data sets that tests and examples fetch."""

import bz2
import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from ..base import write_atomically
from ..gluon import utils
from ..gluon.data.vision import MNIST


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


def get_mnist() -> dict[str, Any]:
    """MNIST as `train_data`, `train_label`, `test_data` and `test_label`.

    Images are float32 from 0 to 1, with the shape (count, 1, 28, 28).
    """
    arrays = {}
    for part in ("train", "test"):
        images, labels = MNIST(train=part == "train")[:]
        arrays[f"{part}_data"] = images.asnumpy().reshape(-1, 1, 28, 28) / np.float32(255)
        arrays[f"{part}_label"] = labels.astype(np.int8)
    return arrays


def get_zip_data(data_dir: str, url: str, data_origin_name: str) -> None:
    """Fetch a zip archive and unpack it in `data_dir`, unless `data_origin_name` is there."""
    if not os.path.exists(os.path.join(data_dir, data_origin_name)):
        with zipfile.ZipFile(download(url, data_origin_name, data_dir)) as archive:
            archive.extractall(data_dir)


def get_bz2_data(data_dir: str, data_name: str, url: str, data_origin_name: str) -> None:
    """Fetch a bz2 file and leave its contents as `data_name` in `data_dir`, unless that exists."""
    target = Path(data_dir, data_name)
    if not target.exists():
        packed = Path(download(url, data_origin_name, data_dir))
        write_atomically(target, bz2.decompress(packed.read_bytes()))
        packed.unlink()
