"""Fetching and verifying files."""

from __future__ import annotations

import os
import warnings

_Path = str | os.PathLike[str]

_DEFAULT_REPO = "https://apache-mxnet.s3-accelerate.dualstack.amazonaws.com/"
_CHUNK_BYTES = 1 << 20
_SILENCE_SECONDS = 60  # A server that sends nothing for this long has failed.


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
