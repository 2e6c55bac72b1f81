"""Image data sets that are fetched on first use."""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from .... import base, ndarray
from ...utils import _file_digest, _get_repo_file_url, _Path, download
from ..dataset import _DownloadedDataset

__all__ = ["MNIST", "FashionMNIST"]

_TRAIN_IMAGES, _TRAIN_LABELS = "train-images-idx3-ubyte.gz", "train-labels-idx1-ubyte.gz"
_TEST_IMAGES, _TEST_LABELS = "t10k-images-idx3-ubyte.gz", "t10k-labels-idx1-ubyte.gz"

_FASHION_PUBLISHER = "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/"
_FASHION_DEBIAN_FOLDER = "/usr/share/datasets/fashion-mnist"
# Other good copies of each file: the SHA-1 sum of Debian's, and the MD5 sum of the publisher's.
_FASHION_COPIES = {
    _TRAIN_IMAGES: ("f3b839f14745c4e79b8fd3c612c99de71320e861", "8d4fb7e6c68d591d4c3dfef9ec88bf0d"),
    _TRAIN_LABELS: ("f4909103fbdc4fa0d25c24c0ef242affd5e6311d", "25c81989df183df01b3e8a0aad5dffbe"),
    _TEST_IMAGES: ("5273a894aa97b4c0880e0d709e6afbdc770d05e3", "bef4ecab320f06d8554ea6380940ec79"),
    _TEST_LABELS: ("9317cfa0b855692f9538dd9e8821f97222088aa9", "bb300cfdad3c16e7a12a480ee83cd310"),
}


def _read_idx(path: str, rank: int) -> Any:
    """The bytes in a gzipped IDX file: a type word, one big-endian size for each axis, the data."""
    import gzip

    with gzip.open(path) as file:
        content = file.read()
    header = 4 * (1 + rank)
    shape = [int.from_bytes(content[at : at + 4], "big") for at in range(4, header, 4)]
    if content[:4] != bytes([0, 0, 8, rank]) or len(content) != header + math.prod(shape):
        raise ValueError(f"'{path}' is not a whole IDX file of bytes with {rank} axes")
    return np.frombuffer(content, np.uint8, offset=header).reshape(shape)


class MNIST(_DownloadedDataset):
    """Handwritten digits: 60,000 for training, or 10,000 for testing if not `train`.

    A sample is a uint8 image of shape (28, 28, 1) and an int32 label, or what `transform` makes of
    the two. The files are kept in `root`, by default `datasets/mnist` under `MXNET_HOME`.
    """

    _namespace = "mnist"
    _train_data = (_TRAIN_IMAGES, "6c95f4b05d2bf285e1bfb0e7960c31bd3b3f8a7d")
    _train_label = (_TRAIN_LABELS, "2a80914081dc54586dbdf242f9805a6b8d2a15fc")
    _test_data = (_TEST_IMAGES, "c3a25af1f52dad7f726cce8cacb138654b760d48")
    _test_label = (_TEST_LABELS, "763e7fa3757d93b0cdec073cef058b2004252c17")

    def __init__(
        self,
        root: _Path | None = None,
        train: bool = True,
        transform: Callable[[Any, Any], Any] | None = None,
    ) -> None:
        self._train = train
        if root is None:
            root = os.path.join(base.data_dir(), "datasets", self._namespace)
        super().__init__(root, transform)

    def _get_data(self) -> None:
        images = self._locate(*(self._train_data if self._train else self._test_data))
        labels = self._locate(*(self._train_label if self._train else self._test_label))
        self._data = ndarray.array(_read_idx(images, 3)[..., np.newaxis], dtype=np.uint8)
        self._label = _read_idx(labels, 1).astype(np.int32)

    def _locate(self, name: str, sha1: str) -> str:
        """The path of a verified copy of one file, downloaded if need be."""
        return download(self._repo_url(name), os.path.join(self._root, name), sha1_hash=sha1)

    def _repo_url(self, name: str) -> str:
        return _get_repo_file_url(f"gluon/dataset/{self._namespace}", name)


class FashionMNIST(MNIST):
    """Zalando's images of clothing in ten classes, in the sizes and format of `MNIST`.

    Each file is looked for in `root`, by default `datasets/fashion-mnist` under `MXNET_HOME`; then
    in Debian's package dataset-fashion-mnist; and is otherwise downloaded to `root`.
    """

    _namespace = "fashion-mnist"
    _train_data = (_TRAIN_IMAGES, "0cf37b0d40ed5169c6b3aba31069a9770ac9043d")
    _train_label = (_TRAIN_LABELS, "236021d52f1e40852b06a4c3008d8de8aef1e40b")
    _test_data = (_TEST_IMAGES, "626ed6a7c06dd17c0eec72fa3be1740f146a2863")
    _test_label = (_TEST_LABELS, "17f9ab60e7257a1620f4ad76bbbaf857c3920701")

    def _locate(self, name: str, sha1: str) -> str:
        if name not in _FASHION_COPIES:  # A subclass with files of its own.
            return super()._locate(name, sha1)
        debian_sha1, publisher_md5 = _FASHION_COPIES[name]

        def is_good(path: str) -> bool:
            return os.path.isfile(path) and (
                _file_digest(path, "sha1") in (sha1, debian_sha1)
                or _file_digest(path, "md5") == publisher_md5
            )

        own = os.path.join(self._root, name)
        for path in (own, os.path.join(_FASHION_DEBIAN_FOLDER, name)):
            if is_good(path):
                return path
        mirrored = "MXNET_GLUON_REPO" in os.environ
        url = self._repo_url(name) if mirrored else _FASHION_PUBLISHER + name
        fetched = download(url, f"{own}.{os.urandom(8).hex()}.unverified")
        if not is_good(fetched):
            os.remove(fetched)
            raise UserWarning(f"the file at {url} has none of Fashion-MNIST's checksums")
        os.replace(fetched, own)
        return own
