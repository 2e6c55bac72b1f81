"""Where the files of published data sets are kept, and how they get there from an archive."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator, Sequence
from typing import IO

from ...base import FilePath, data_dir, write_atomically
from ..utils import _get_repo_file_url, check_sha1, download

_NameAndSum = tuple[str, str]


def folder_for(root: FilePath | None, namespace: str) -> FilePath:
    return os.path.join(data_dir(), "datasets", namespace) if root is None else root


def _members(archive: str) -> Iterator[tuple[str, IO[bytes]]]:
    """The files in a zip or tar archive, named without their folders."""
    import tarfile
    import zipfile

    if archive.endswith(".zip"):
        with zipfile.ZipFile(archive) as zipped:
            for name in zipped.namelist():
                with zipped.open(name) as file:
                    yield posixpath.basename(name), file
        return
    with tarfile.open(archive) as tar:
        for member in tar:
            if member.isfile() and (content := tar.extractfile(member)):
                yield posixpath.basename(member.name), content


def files_from_archive(
    root: str, namespace: str, archive: _NameAndSum, wanted: Sequence[_NameAndSum]
) -> list[str]:
    """The paths in `root` of the `wanted` files. Missing or damaged ones come from `archive`."""
    paths = {name: os.path.join(root, name) for name, _ in wanted}

    def lacking() -> set[str]:
        return {
            name
            for name, sha1 in wanted
            if not (os.path.isfile(paths[name]) and check_sha1(paths[name], sha1))
        }

    if needed := lacking():
        url = _get_repo_file_url(f"gluon/dataset/{namespace}", archive[0])
        fetched = download(url, os.path.join(root, archive[0]), sha1_hash=archive[1])
        for name, file in _members(fetched):
            if name in needed:
                write_atomically(paths[name], file.read())
        if still_needed := lacking():
            raise ValueError(f"'{fetched}' has no good copy of {sorted(still_needed)}")
    return list(paths.values())
