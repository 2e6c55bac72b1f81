"""Python objects in shared memory, for passing between a loader and its workers.

A parcel is a file without a name, so it ends with its last descriptor however a process dies.
It holds the bytes of the arrays, then a pickle of the rest, then the pickle's position.
"""

from __future__ import annotations

import io
import mmap
import pickle
from multiprocessing.reduction import DupFd, ForkingPickler
from typing import Any, BinaryIO

import numpy as np

from ... import _core, _os, ndarray, numpy
from ...context import Context
from ...ndarray import NDArray

_POSITION_BYTES = 8


def new() -> BinaryIO:
    return from_descriptor(_os.new_memory_file(b"sennit-batch"))


def from_descriptor(descriptor: int) -> BinaryIO:
    return open(descriptor, "r+b", buffering=0)


def _write_all(parcel: BinaryIO, data: Any) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[parcel.write(rest) :]


class _Packer(ForkingPickler):
    def __init__(self, stream: BinaryIO, parcel: BinaryIO) -> None:
        super().__init__(stream, pickle.HIGHEST_PROTOCOL)
        self._parcel = parcel

    def persistent_id(self, obj: Any) -> Any:
        if type(obj) not in (NDArray, numpy.ndarray) or not obj.size or not obj.ndim:
            return None
        values, start = obj.asnumpy(), self._parcel.tell()
        _write_all(self._parcel, values.reshape(-1).view(np.uint8))
        device = obj.context.device_type, obj.context.device_id
        return start, obj.shape, values.dtype, type(obj) is numpy.ndarray, device


class _Unpacker(pickle.Unpickler):
    def __init__(self, memory: mmap.mmap) -> None:
        start = int.from_bytes(memory[-_POSITION_BYTES:], "little")
        super().__init__(io.BytesIO(memory[start:]))
        self._memory = memory

    def persistent_load(self, pid: Any) -> NDArray:
        start, shape, dtype, is_numpy, device = pid
        array = ndarray.empty(shape, Context(*device), dtype)
        _core.copy_from_host(array, np.ndarray(shape, dtype, self._memory, start))
        return array.as_np_ndarray() if is_numpy else array


def pack(parcel: BinaryIO, contents: Any) -> None:
    """Replaces what the parcel holds."""
    parcel.seek(0)
    parcel.truncate()
    stream = io.BytesIO()
    _Packer(stream, parcel).dump(contents)
    stream.write(parcel.tell().to_bytes(_POSITION_BYTES, "little"))
    _write_all(parcel, stream.getbuffer())


def unpack(parcel: BinaryIO) -> Any:
    """A copy of the contents, which keeps no descriptor open."""
    with mmap.mmap(parcel.fileno(), 0, prot=mmap.PROT_READ) as memory:
        return _Unpacker(memory).load()


class Luggage:
    """Carries `contents` to a process that is being spawned, and unpickles as them.

    Spawning writes the arguments to a pipe, and never returns if they overfill it and the child
    fails to start. These go in a parcel, which must be closed after the start.
    """

    def __init__(self, contents: Any) -> None:
        self._contents = contents
        self.parcel = new()

    def __reduce__(self) -> tuple[Any, ...]:
        pack(self.parcel, self._contents)  # Only now can locks and shared values be pickled.
        return _claim, (DupFd(self.parcel.fileno()),)


def _claim(duplicate: Any) -> Any:
    with from_descriptor(duplicate.detach()) as parcel:
        return unpack(parcel)
