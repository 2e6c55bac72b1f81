"""List the images of a folder, or pack a list of them into a .rec file."""

from __future__ import annotations

import argparse
import collections
import contextlib
import functools
import math
import os
import random
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from .. import ndarray, recordio
from ..base import MXNetError, write_atomically
from ..image import resize_short
from ..image._lists import Entry, list_bytes, read_list

_SHUFFLE_SEED = 100  # MXNet's, so that a folder gives the same lists and splits.
_BILINEAR = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("prefix", help="the start of the names of the .lst, .rec and .idx files")
    parser.add_argument("root", help="the folder of the images")
    add = parser.add_argument_group("making lists").add_argument
    add("--list", action="store_true", help="write lists, and pack nothing")
    add("--exts", nargs="+", default=[".jpeg", ".jpg", ".png"], help="the endings to include")
    add("--chunks", type=int, default=1, help="the number of lists to share the images among")
    add("--train-ratio", type=float, help="the share for _train.lst; by default, all but the test")
    add("--test-ratio", type=float, default=0.0, help="the share for _test.lst")
    add("--recursive", action="store_true", help="search subfolders, and give each its own label")
    add("--no-shuffle", dest="shuffle", action="store_false", help="keep the order of the names")
    add = parser.add_argument_group("packing").add_argument
    add("--pass-through", action="store_true", help="store the files as they are")
    add("--resize", type=int, default=0, help="the new length of the shorter side")
    add("--center-crop", action="store_true", help="keep the central square")
    add("--quality", type=int, help="for JPEG 1 to 100 (95); for PNG the compression, 0 to 9 (9)")
    add("--num-thread", type=int, default=1, help="the number of images to work on at once")
    add(
        "--color",
        type=int,
        default=1,
        choices=[-1, 0, 1],
        help="1 color, 0 gray, -1 as in the file",
    )
    add("--encoding", default=".jpg", choices=[".jpg", ".png"], help="the format to store")
    add("--pack-label", action="store_true", help="store all labels of a line, not just the first")


def run(options: argparse.Namespace) -> None:
    try:
        if not os.path.isdir(options.root):
            raise ValueError(f"'{options.root}' is not a folder")
        (_write_lists if options.list else _pack_lists)(options)
    except (OSError, ValueError) as error:
        sys.exit(f"sennit: {error}")


def _note(message: str) -> None:
    print(f"sennit: {message}", file=sys.stderr)


def _printable(path: str) -> str:
    return os.fsencode(path).decode(errors="replace")


def _folders(folder: Path, recursive: bool, above: tuple[Path, ...] = ()) -> Iterator[list[Path]]:
    """The files of each folder, in the order of their names. Links are followed."""
    if (real := folder.resolve()) in above:
        raise ValueError(f"the link '{folder}' leads back to '{real}'")
    members = sorted(folder.iterdir(), key=lambda member: member.name)
    yield [member for member in members if not member.is_dir()]
    for member in members:
        if recursive and member.is_dir():
            yield from _folders(member, recursive, (*above, real))


def _find_images(options: argparse.Namespace) -> list[Entry]:
    root = Path(options.root)
    endings = {"." + ending.lower().lstrip(".") for ending in options.exts}
    entries: list[Entry] = []
    label = passed_over = 0
    for files in _folders(root, options.recursive):
        images = [file.relative_to(root) for file in files if file.suffix.lower() in endings]
        passed_over += len(files) - len(images)
        entries += [Entry(key, [label], str(path)) for key, path in enumerate(images, len(entries))]
        if images and options.recursive:
            print(_printable(str(images[0].parent)), label)
            label += 1
    if passed_over:
        _note(f"{passed_over} files are not listed: their names end in none of {sorted(endings)}")
    if not entries:
        hint = "" if options.recursive else "; --recursive searches its subfolders"
        raise ValueError(f"'{root}' has no images{hint}")
    return entries


def _splits(chunk: list[Entry], size: int, train: float, test: float) -> dict[str, list[Entry]]:
    """The lists that a chunk becomes, by the ends of their names. Shares are of `size`."""
    if train == 1:
        return {"": chunk}
    start = int(size * test)
    lists = {"_test": chunk[:start]} if test else {}
    if math.isclose(train + test, 1):
        return {**lists, "_train": chunk[start:]}
    stop = start + int(size * train)
    return {**lists, "_train": chunk[start:stop], "_val": chunk[stop:]}


def _write_lists(options: argparse.Namespace) -> None:
    test = options.test_ratio
    train = 1 - test if options.train_ratio is None else options.train_ratio
    if not (train >= 0 and test >= 0 and round(train + test, 9) <= 1):
        raise ValueError(f"the ratios {train} and {test} must be shares that sum to 1 at most")
    if options.chunks < 1:
        raise ValueError(f"--chunks {options.chunks} must be at least 1")
    entries = _find_images(options)
    if options.shuffle:
        random.Random(_SHUFFLE_SEED).shuffle(entries)
    size = math.ceil(len(entries) / options.chunks)
    for number in range(options.chunks):
        stem = options.prefix + (f"_{number}" if options.chunks > 1 else "")
        for ending, part in _splits(entries[number * size :][:size], size, train, test).items():
            write_atomically(f"{stem}{ending}.lst", list_bytes(part))


def _lists_with_prefix(prefix: Path) -> list[Path]:
    folder, start = (prefix, "") if prefix.is_dir() else (prefix.parent, prefix.name)
    # A prefix is often named like the folder of the images, and its lists lie beside that.
    nearby = {(folder, start), (prefix.parent, prefix.name)} if prefix.name else {(folder, start)}
    return sorted(
        file
        for place, beginning in nearby
        for file in place.iterdir()
        if file.name.startswith(beginning) and file.suffix == ".lst" and file.is_file()
    )


def _pack_lists(options: argparse.Namespace) -> None:
    if options.pass_through and (options.resize or options.center_crop or options.color == 0):
        raise ValueError("--pass-through excludes --resize, --center-crop and --color 0")
    if options.resize < 0 or options.num_thread < 1:
        raise ValueError("--resize must not be negative, and --num-thread must be at least 1")
    if options.quality is None:
        options.quality = 9 if options.encoding == ".png" else 95
    lists = _lists_with_prefix(Path(options.prefix))
    if not lists:
        raise ValueError(f"no .lst file starts with '{options.prefix}'; --list makes one")
    for path in lists:
        _pack_list(path, options)


def _pack_list(path: Path, options: argparse.Namespace) -> None:
    """Writes the `.rec` and `.idx` files, which appear only when they are whole."""
    lines = read_list(path)
    if not options.pack_label and any(len(entry.labels) > 1 for _, entry in lines):
        _note(f"'{path}' has lines with several labels; --pack-label stores more than the first")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".im2rec") as scratch:
        index, records = (os.path.join(scratch, "part" + end) for end in (".idx", ".rec"))
        work = functools.partial(_record, path, options)
        with contextlib.closing(recordio.MXIndexedRecordIO(index, records, "w")) as writer:
            made = _map_in_threads(work, lines, options.num_thread)
            for (_, entry), record in zip(lines, made, strict=True):
                writer.write_idx(entry.key, record)
        os.replace(records, path.with_suffix(".rec"))
        os.replace(index, path.with_suffix(".idx"))
    print(f"{_printable(str(path.with_suffix('.rec')))}: {len(lines)} images")


def _map_in_threads(work: Callable[..., Any], tasks: Iterable[Any], threads: int) -> Iterator[Any]:
    """The results in order. Unlike `Executor.map`, it runs only a little ahead of its reader."""
    with ThreadPoolExecutor(threads) as pool:
        pending: collections.deque[Future[Any]] = collections.deque()
        for task in tasks:
            pending.append(pool.submit(work, *task))
            if len(pending) > 4 * threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def _record(list_path: Path, options: argparse.Namespace, line: int, entry: Entry) -> bytes:
    has_many = options.pack_label and len(entry.labels) > 1
    try:
        if not 0 <= entry.key < 2**64:
            raise ValueError(f"a record cannot have the index {entry.key}")
        header = recordio.IRHeader(0, entry.labels if has_many else entry.labels[0], entry.key, 0)
        stored = recordio.pack(header, Path(options.root, entry.path).read_bytes())
        if options.pass_through:
            return stored
        pixels = _reshaped(recordio.unpack_img(stored, options.color)[1], options)
        return recordio.pack_img(header, pixels, options.quality, options.encoding)
    except (OSError, ValueError, MXNetError) as error:
        raise ValueError(f"'{list_path}', line {line}, '{entry.path}': {error}") from None


def _reshaped(pixels: Any, options: argparse.Namespace) -> Any:
    if options.center_crop:
        side = min(pixels.shape[:2])
        top, left = ((length - side) // 2 for length in pixels.shape[:2])
        pixels = pixels[top : top + side, left : left + side]
    if not options.resize:
        return pixels
    image = ndarray.array(np.atleast_3d(pixels), dtype=np.uint8)
    return resize_short(image, options.resize, _BILINEAR).asnumpy()
