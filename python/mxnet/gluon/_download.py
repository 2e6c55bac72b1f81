"""Fetching and verifying files."""

from __future__ import annotations

import contextlib
import os
import re
import sys
import time
import warnings
from typing import Any, BinaryIO

from ..base import FilePath

_DEFAULT_REPO = "https://apache-mxnet.s3-accelerate.dualstack.amazonaws.com/"
_CHUNK_BYTES = 1 << 20
_BAR_CELLS = 30
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 10
_SILENCE_SECONDS = 60  # A server that sends nothing for this long has failed.
_LOGIN = re.compile(r"^(\w+://)([^/?#]*)@")


def _file_digest(filename: FilePath, algorithm: str) -> str:
    import hashlib

    digest = hashlib.new(algorithm, usedforsecurity=False)
    with open(filename, "rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            digest.update(chunk)
    return digest.hexdigest()


def check_sha1(filename: FilePath, sha1_hash: str) -> bool:
    """Whether the file's SHA-1 sum is the hexadecimal `sha1_hash`."""
    return _file_digest(filename, "sha1") == sha1_hash.lower()


def replace_file(src: FilePath, dst: FilePath) -> None:
    """Move `src` over `dst` in one step."""
    os.replace(src, dst)


def _without_login(url: str) -> str:
    """The URL as it may be printed."""
    return _LOGIN.sub(r"\1", url)


def download(
    url: str,
    path: FilePath | None = None,
    overwrite: bool = False,
    sha1_hash: str | None = None,
    retries: int = 5,
    verify_ssl: bool = True,
) -> str:
    """Fetch `url` to `path`, a file or an existing folder, and return the file's name.

    A file that is already there is kept, unless `overwrite` is set or `sha1_hash` disagrees. The
    file appears only when whole and verified. After `retries` more attempts the last error is
    raised: OSError for the transfer, RuntimeError for an HTTP status, UserWarning for the sum. A
    terminal shows a progress bar. A user and a password in `url` go to that server alone.
    """
    if retries < 0:
        raise AssertionError(f"retries={retries} is negative")
    source, url = url, _without_login(url)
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
    pause = _FIRST_PAUSE_SECONDS
    for _ in range(retries):
        try:
            _download_once(source, target, sha1_hash, verify_ssl)
            return target
        except (OSError, RuntimeError, UserWarning) as error:
            print(f"{error}; trying again")
        time.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
    _download_once(source, target, sha1_hash, verify_ssl)
    return target


def _request_for(url: str) -> Any:
    """urllib by itself takes no login, space or accent in a URL."""
    import base64
    import string
    import urllib.parse
    import urllib.request

    parts = urllib.parse.urlsplit(_without_login(url))
    path, query = (urllib.parse.quote(each, string.punctuation) for each in parts[2:4])
    request = urllib.request.Request(parts._replace(path=path, query=query).geturl())
    if login := _LOGIN.match(url):
        user, _, password = login[2].partition(":")
        secret = base64.b64encode(urllib.parse.unquote_to_bytes(f"{user}:{password}"))
        request.add_unredirected_header("Authorization", f"Basic {secret.decode()}")
    return request


def _download_once(url: str, target: str, sha1_hash: str | None, verify_ssl: bool) -> None:
    import http.client
    import ssl
    import urllib.error
    import urllib.request

    request, url = _request_for(url), _without_login(url)
    tls = ssl.create_default_context()
    if not verify_ssl:
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    partial = os.path.join(os.path.dirname(target), f".{os.urandom(8).hex()}.part")
    try:
        with (
            urllib.request.urlopen(request, timeout=_SILENCE_SECONDS, context=tls) as response,
            open(partial, "wb") as file,
        ):
            _receive(response, file)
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


def _receive(response: Any, file: BinaryIO) -> None:
    """Writes the whole body to disk, and shows the progress on a terminal."""
    length = response.headers.get("Content-Length", "").strip()
    promised = int(length) if length.isdecimal() else None
    on_terminal = sys.stderr is not None and sys.stderr.isatty()
    shown = ""
    try:
        while chunk := response.read1(_CHUNK_BYTES):
            file.write(chunk)
            if on_terminal and (line := _progress(file.tell(), promised)) != shown:
                print(f"\r{line}", end="", file=sys.stderr, flush=True)
                shown = line
    finally:
        if shown:
            print(file=sys.stderr)
    if promised not in (None, file.tell()):
        raise OSError(f"received {file.tell()} of {promised} bytes")
    file.flush()
    os.fsync(file.fileno())  # Or a crash could leave an empty file under the final name.


def _progress(received: int, total: int | None) -> str:
    if not total:
        return f"{received / 1e6:.1f} MB"
    bar = "#" * (_BAR_CELLS * received // total)
    return f"[{bar:{_BAR_CELLS}}] {100 * received // total:3}% of {total / 1e6:.1f} MB"


def _get_repo_url() -> str:
    """Where Gluon's data sets and models are published; `MXNET_GLUON_REPO` names a mirror."""
    return os.environ.get("MXNET_GLUON_REPO", _DEFAULT_REPO).rstrip("/") + "/"


def _get_repo_file_url(namespace: str, filename: str) -> str:
    return f"{_get_repo_url()}{namespace}/{filename}"
