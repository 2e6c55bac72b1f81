"""Helpers for splitting batches and fetching files."""

from __future__ import annotations

import itertools
import os
import warnings
from collections.abc import Callable, Iterable, MutableMapping, Sequence
from typing import Any

from .. import ndarray
from ..context import Context
from ..ndarray import NDArray

__all__ = ["check_sha1", "download", "replace_file", "split_and_load", "split_data"]

_Path = str | os.PathLike[str]

_DEFAULT_REPO = "https://apache-mxnet.s3-accelerate.dualstack.amazonaws.com/"
_CHUNK_BYTES = 1 << 20
_SILENCE_SECONDS = 60  # A server that sends nothing for this long has failed.


def split_data(
    data: NDArray, num_slice: int, batch_axis: int = 0, even_split: bool = True
) -> list[NDArray]:
    """Cut `data` into `num_slice` parts. Without `even_split` the first ones may be one longer."""
    if num_slice < 1:
        raise ValueError(f"num_slice={num_slice} must be at least 1")
    size, longer = divmod(data.shape[batch_axis], num_slice)
    if longer and even_split:
        raise ValueError(
            f"axis {batch_axis} of shape {data.shape} does not divide into {num_slice} equal "
            "parts; even_split=False allows unequal ones"
        )
    edges = [part * size + min(part, longer) for part in range(num_slice + 1)]
    return [
        ndarray.slice_axis(data, axis=batch_axis, begin=begin, end=end)
        for begin, end in itertools.pairwise(edges)
    ]


def split_and_load(
    data: Any, ctx_list: Sequence[Context], batch_axis: int = 0, even_split: bool = True
) -> list[NDArray]:
    """`split_data` into one part for each context, and put each part there."""
    if not ctx_list:
        raise ValueError("ctx_list is empty")
    whole = data if isinstance(data, NDArray) else ndarray.array(data, ctx=ctx_list[0])
    count = len(ctx_list)
    parts = [whole] if count == 1 else split_data(whole, count, batch_axis, even_split)
    return [part.as_in_context(ctx) for part, ctx in zip(parts, ctx_list, strict=True)]


def shape_is_known(shape: Sequence[int] | None) -> bool:
    """Whether `shape` has a rank and every size."""
    return shape is not None and len(shape) > 0 and all(size > 0 for size in shape)


def _file_digest(filename: _Path, algorithm: str) -> str:
    import hashlib

    digest = hashlib.new(algorithm, usedforsecurity=False)
    with open(filename, "rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            digest.update(chunk)
    return digest.hexdigest()


def check_sha1(filename: _Path, sha1_hash: str) -> bool:
    """Whether the file's SHA-1 sum is the hexadecimal `sha1_hash`."""
    return _file_digest(filename, "sha1") == sha1_hash.lower()


def replace_file(src: _Path, dst: _Path) -> None:
    """Move `src` over `dst` in one step."""
    os.replace(src, dst)


def download(
    url: str,
    path: _Path | None = None,
    overwrite: bool = False,
    sha1_hash: str | None = None,
    retries: int = 5,
    verify_ssl: bool = True,
) -> str:
    """Fetch `url` to `path`, a file or an existing folder, and return the file's name.

    A file that is already there is kept, unless `overwrite` is set or `sha1_hash` disagrees. The
    file appears only when whole and verified. After `retries` more attempts the last error is
    raised: OSError for the transfer, RuntimeError for an HTTP status, UserWarning for the sum.
    """
    if retries < 0:
        raise AssertionError(f"retries={retries} is negative")
    target = "" if path is None else os.path.expanduser(path)
    if path is None or os.path.isdir(target):
        name = url.rpartition("/")[2]
        if not name:
            raise AssertionError(f"'{url}' ends in no file name, so path must give one")
        target = os.path.join(target, name)
    if not verify_ssl:
        warnings.warn(f"verify_ssl=False: the server of {url} is not authenticated", stacklevel=2)
    if (
        not overwrite
        and os.path.exists(target)
        and (not sha1_hash or check_sha1(target, sha1_hash))
    ):
        return target
    os.makedirs(os.path.dirname(os.path.abspath(target)), exist_ok=True)
    print(f"Downloading {url} to {target}")
    for _ in range(retries):
        try:
            _download_once(url, target, sha1_hash, verify_ssl)
            return target
        except (OSError, RuntimeError, UserWarning) as error:
            print(f"{error}; trying again")
    _download_once(url, target, sha1_hash, verify_ssl)
    return target


def _download_once(url: str, target: str, sha1_hash: str | None, verify_ssl: bool) -> None:
    import contextlib
    import http.client
    import shutil
    import ssl
    import urllib.error
    import urllib.request

    tls = ssl.create_default_context()
    if not verify_ssl:
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    partial = f"{target}.{os.urandom(8).hex()}.part"
    try:
        with (
            urllib.request.urlopen(url, timeout=_SILENCE_SECONDS, context=tls) as response,
            open(partial, "wb") as file,
        ):
            shutil.copyfileobj(response, file, _CHUNK_BYTES)
            promised = int(response.headers.get("Content-Length", file.tell()))
            if file.tell() != promised:
                raise OSError(f"received {file.tell()} of {promised} bytes")
        if sha1_hash and not check_sha1(partial, sha1_hash):
            raise UserWarning(f"the file at {url} does not have the SHA-1 sum {sha1_hash}")
        replace_file(partial, target)
    except urllib.error.HTTPError as error:
        error.close()
        raise RuntimeError(f"cannot download {url}: {error}") from error
    except (OSError, http.client.HTTPException) as error:
        raise OSError(f"cannot download {url}: {error}") from error
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.remove(partial)


def _get_repo_url() -> str:
    """Where Gluon's data sets and models are published; `MXNET_GLUON_REPO` names a mirror."""
    return os.environ.get("MXNET_GLUON_REPO", _DEFAULT_REPO).rstrip("/") + "/"


def _get_repo_file_url(namespace: str, filename: str) -> str:
    return f"{_get_repo_url()}{namespace}/{filename}"


def _indent(s_: str, numSpaces: int) -> str:
    """Indent every line but the first."""
    return s_.replace("\n", "\n" + " " * numSpaces)


def _brief_print_list(lst: Iterable[Any], limit: int = 7) -> str:
    """The quoted items, with the middle left out if there are more than `limit`."""
    items = [f"'{item}'" for item in lst]
    if len(items) > limit:
        items[limit // 2 : len(items) - limit // 2] = ["..."]
    return ", ".join(items) or "nothing"


class HookHandle:
    """Removes a hook on `detach`, or at the end of a `with` statement."""

    def __init__(self) -> None:
        self._hooks: MutableMapping[int, Callable[..., Any]] = {}
        self._id = 0

    def attach(
        self, hooks_dict: MutableMapping[int, Callable[..., Any]], hook: Callable[..., Any]
    ) -> HookHandle:
        """Add `hook` to a block's table of hooks."""
        self._hooks, self._id = hooks_dict, id(hook)
        hooks_dict[self._id] = hook
        return self

    def detach(self) -> None:
        """Remove the hook, if it is still there."""
        self._hooks.pop(self._id, None)

    def __enter__(self) -> HookHandle:
        return self

    def __exit__(self, *error: object) -> None:
        self.detach()
