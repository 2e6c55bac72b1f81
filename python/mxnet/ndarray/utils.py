"""Files of arrays."""

import os
from collections.abc import Mapping
from typing import Any

from .. import _core
from ..base import FilePath, found_in_package
from .ndarray import NDArray

__getattr__ = found_in_package(__name__)


def load(fname: FilePath) -> Any:
    """The list or dict of arrays in a file of any version of MXNet, or in a safetensors file."""
    return _core.load_arrays(os.fsencode(fname))


def load_frombuffer(buf: bytes) -> Any:
    """`load`, from the contents of a file."""
    return _core.parse_arrays(buf)


def save(fname: FilePath, data: NDArray | list[NDArray] | Mapping[str, NDArray]) -> None:
    """Saves an array, a list or a dict of them. If that fails, an existing file stays whole.

    A name that ends in ".safetensors" chooses that format, which takes only a dict.
    """
    names: list[str] = []
    if isinstance(data, NDArray):
        arrays = [data]
    elif isinstance(data, Mapping):
        names, arrays = list(data), list(data.values())
    elif isinstance(data, list | tuple):
        arrays = list(data)
    else:
        raise ValueError(f"can save an NDArray, a list or a dict, not {type(data).__name__}")
    if not all(isinstance(name, str) for name in names):
        raise TypeError("the names of the arrays must be strings")
    _core.save_arrays(os.fsencode(fname), arrays, [name.encode() for name in names])
