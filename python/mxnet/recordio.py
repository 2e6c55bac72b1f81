"""RecordIO files, which hold byte strings, and the convention for packing labelled images."""

import collections
import contextlib
import numbers
import os
import re
import struct
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from . import _core
from .base import FilePath, MXNetError

__all__ = [
    "IRHeader",
    "MXIndexedRecordIO",
    "MXRecordIO",
    "pack",
    "pack_img",
    "unpack",
    "unpack_img",
]

_UNSTORABLE_KEY = re.compile(r'[\t\r\n]|^ | $|^".*"$')  # It would be read back as another.


class MXRecordIO:
    """Reads the records of the file `uri` in turn if `flag` is "r", and writes them if it is "w".

    A reader can be pickled, and a forked process can go on using one.
    """

    def __init__(self, uri: FilePath, flag: str) -> None:
        self.uri = os.fspath(uri)
        self.flag = flag
        self.handle: Any = None
        self.pid: int | None = None
        self.is_open = False
        self.open()

    def open(self) -> None:
        """Starts at the beginning. A writer empties its file."""
        if self.flag not in ("r", "w"):
            raise ValueError(f"flag is 'r' or 'w', not {self.flag!r}")
        self.writable = self.flag == "w"
        kind = _core.RecordWriter if self.writable else _core.RecordReader
        self.handle = kind(os.fsencode(self.uri))
        self.pid, self.is_open = os.getpid(), True

    def close(self) -> None:
        """Ends the use of the file. The end of a `with` block does so too."""
        handle, self.handle, self.pid, self.is_open = self.handle, None, None, False
        if isinstance(handle, _core.RecordWriter):
            handle.close()

    def reset(self) -> None:
        """Closes the file and opens it again."""
        self.close()
        self.open()

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        if self.is_open and self.writable:
            raise RuntimeError(f"cannot pickle the writer of {self.uri!r}: a copy would empty it")
        return {**vars(self), "handle": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, handle=None)
        if self.is_open:
            self.open()

    def _opened_for(self, flag: str) -> Any:
        handle = self.handle
        if handle is None:
            raise MXNetError(f"{self.uri!r} is closed")
        if self.flag != flag:
            raise AssertionError(f"{self.uri!r} was opened with {self.flag!r}, not {flag!r}")
        return handle

    def write(self, buf: bytes) -> None:
        """Adds a record."""
        self._opened_for("w").write(buf)

    def read(self) -> bytes | None:
        """The next record, or None after the last."""
        return self._opened_for("r").read()


class MXIndexedRecordIO(MXRecordIO):
    """Also reads and writes records by key, with the index in the text file `idx_path`.

    `keys` lists the keys and `idx` maps them to offsets. Threads can call `read_idx` at once.
    """

    def __init__(
        self, idx_path: FilePath, uri: FilePath, flag: str, key_type: Callable[[Any], Any] = int
    ) -> None:
        self.idx_path = idx_path
        self.idx: dict[Any, int] = {}
        self.keys: list[Any] = []
        self.key_type = key_type
        self.fidx: IO[str] | None = None
        super().__init__(uri, flag)

    def open(self) -> None:
        super().open()
        self.idx, self.keys = {}, []
        if self.writable:
            # Each line is written at once, as its record is.
            self.fidx = open(self.idx_path, "w", buffering=1, encoding="utf-8")  # noqa: SIM115
            return
        os.stat(self.idx_path)  # A missing index is a FileNotFoundError.
        names, offsets = _core.read_record_index(os.fsencode(self.idx_path))
        try:
            self.keys = list(map(self.key_type, names))
        except ValueError as error:
            raise ValueError(f"{os.fspath(self.idx_path)!r} has a bad key: {error}") from None
        self.idx = dict(zip(self.keys, offsets, strict=True))
        if len(self.idx) < len(self.keys):
            ((key, _),) = collections.Counter(self.keys).most_common(1)
            warnings.warn(
                f"{os.fspath(self.idx_path)!r} repeats keys, such as {key!r}, so "
                f"{len(self.keys) - len(self.idx)} of its records cannot be read by key",
                stacklevel=2,
            )
        elif not self.keys and (size := os.path.getsize(self.uri)):
            warnings.warn(
                f"{os.fspath(self.idx_path)!r} is empty, but {self.uri!r} has {size} bytes",
                stacklevel=2,
            )

    def close(self) -> None:
        super().close()
        if self.fidx is not None:
            self.fidx.close()

    def __del__(self) -> None:
        if getattr(self, "fidx", None) is not None:
            self.close()

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "fidx": None}

    def seek(self, idx: Any) -> None:
        """Makes the record with this key the next to be read."""
        self._opened_for("r").position = self.idx[idx]

    def tell(self) -> int:
        """The offset of the next record."""
        return self._opened_for(self.flag).position

    def read_idx(self, idx: Any) -> bytes:
        """The record with this key."""
        reader, offset = self._opened_for("r"), self.idx[idx]
        try:
            return reader.read_at(offset)
        except MXNetError as error:
            raise MXNetError(f"key {idx} of {os.fspath(self.idx_path)!r}: {error}") from None

    def write_idx(self, idx: Any, buf: bytes) -> None:
        """Adds a record under a key."""
        key = self.key_type(idx)
        if _UNSTORABLE_KEY.search(str(key)):
            raise ValueError(
                f"the key {key!r} holds a tab or a line break, or has spaces or quotes around it"
            )
        offset = self._opened_for("w").write(buf)
        assert self.fidx is not None
        try:
            self.fidx.write(f"{key}\t{offset}\n")
        except OSError:
            self._drop_torn_line()
            raise
        self.idx[key] = offset
        self.keys.append(key)

    def _drop_torn_line(self) -> None:
        """Closes the files after a failed write. Half an offset could be another record's."""
        with contextlib.suppress(OSError):
            self.close()
        with contextlib.suppress(OSError):
            if os.path.isfile(self.idx_path):
                os.truncate(self.idx_path, Path(self.idx_path).read_bytes().rfind(b"\n") + 1)


class IRHeader(NamedTuple):
    """`label` is a number or an array. `flag` is that array's length, and `pack` fills it in."""

    flag: int
    label: Any
    id: int
    id2: int


_IR_FORMAT = "<IfQQ"
_IR_SIZE = struct.calcsize(_IR_FORMAT)


def pack(header: Any, s: bytes) -> bytes:
    """A record of the four fields of an `IRHeader`, followed by `s`."""
    _, label, *ids = IRHeader(*header)
    if isinstance(label, numbers.Number):
        return struct.pack(_IR_FORMAT, 0, label, *ids) + s
    labels = np.asarray(label.asnumpy() if hasattr(label, "asnumpy") else label, dtype=np.float32)
    return struct.pack(_IR_FORMAT, labels.size, 0, *ids) + labels.tobytes() + s


def unpack(s: bytes) -> tuple[IRHeader, bytes]:
    """The header of a record from `pack`, and the bytes after it."""
    if len(s) < _IR_SIZE:
        raise ValueError(f"a record of {len(s)} bytes is too short for a header")
    count, label, *ids = struct.unpack_from(_IR_FORMAT, s)
    end = _IR_SIZE + 4 * count
    if len(s) < end:
        raise ValueError(f"a record of {len(s)} bytes is too short for its {count} labels")
    if count:
        label = np.frombuffer(s[_IR_SIZE:end], np.float32)
    return IRHeader(count, label, *ids), s[end:]


def pack_img(header: Any, img: Any, quality: int = 95, img_fmt: str = ".jpg") -> bytes:
    """Packs an image, which is gray, BGR or BGRA from 0 to 255, as ".jpg" or ".png".

    `quality` goes up to 100 for JPEG. For PNG it is the level of compression, up to 9.
    """
    pixels = np.asarray(img.asnumpy() if hasattr(img, "asnumpy") else img)
    if pixels.dtype != np.uint8:
        if pixels.dtype == np.uint16 and img_fmt.lower() == ".png":
            raise ValueError("images are packed with 8 bits a sample; convert this one to uint8")
        pixels = np.rint(pixels).clip(0, 255).astype(np.uint8)
    pixels = np.ascontiguousarray(pixels[..., None] if pixels.ndim == 2 else pixels)
    return pack(header, _core.encode_image(pixels, pixels.shape, img_fmt.lower(), quality, True))


def unpack_img(s: bytes, iscolor: int = -1) -> tuple[IRHeader, np.ndarray]:
    """The header and the image of a record, as OpenCV would give it: BGR, or gray with two axes.

    `iscolor` is 1 for color and 0 for gray, both turned upright, and -1 for the image as stored.
    """
    if iscolor not in (-1, 0, 1):
        raise ValueError(f"iscolor is -1, 0 or 1, not {iscolor}")
    header, contents = unpack(s)
    try:
        pixels = _core.decode_image(contents, int(iscolor), False, iscolor >= 0).asnumpy()
    except MXNetError as error:
        raise MXNetError(f"the record with id {header.id}: {error}") from None
    return header, pixels[..., 0] if pixels.shape[2] == 1 else pixels
