"""Decoding, resizing and bordering: the native image functions."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..base import FilePath, MXNetError
from ..ndarray import NDArray, _internal


def imread(filename: FilePath, *args: Any, **kwargs: Any) -> NDArray:
    """`imdecode` of a file's contents."""
    return _internal._cvimread(filename, *args, **kwargs)


def imdecode(buf: Any, *args: Any, **kwargs: Any) -> NDArray:
    """A JPEG, PNG or BMP as uint8 (height, width, channels).

    `flag=0` gives one gray channel, and `to_rgb=False` the order blue, green, red.
    """
    if not isinstance(buf, bytes | bytearray | memoryview | np.ndarray | NDArray):
        raise ValueError(f"imdecode needs the bytes of an image, not a {type(buf).__name__}")
    return _internal._cvimdecode(buf, *args, **kwargs)


def decode_from(source: str, content: Any, flag: int = 1) -> NDArray:
    """`imdecode`, with `source` named in its error."""
    try:
        return imdecode(content, flag)
    except MXNetError as error:
        raise MXNetError(f"{source}: {error}") from None


def imresize(src: NDArray, w: int, h: int, *args: Any, **kwargs: Any) -> NDArray:
    """The image at a new size. `interp`: 0 nearest, 1 bilinear, 2 bicubic, 3 area, 4 Lanczos."""
    return _internal._cvimresize(src, w, h, *args, **kwargs)


copyMakeBorder = _internal._cvcopyMakeBorder
