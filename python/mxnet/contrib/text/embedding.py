"""Word vectors from GloVe, fastText or any file in their format."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from ... import ndarray, registry
from ...base import FilePath, _as_list, data_dir
from ...gluon import utils as gluon_utils
from ...ndarray import NDArray
from ._vector_file import read_vectors
from .vocab import _UNKNOWN_INDEX, Vocabulary

_DEFAULT_ROOT = os.path.join(data_dir(), "embeddings")
_PUBLISHED = (Path(__file__).parent / "published.sha1").read_text()


def _published(folder: str, suffix: str) -> dict[str, str]:
    """The SHA-1 sums of the repository's files, by name."""
    found = re.findall(rf"^(\w+)  {folder}/(.*\.{suffix})$", _PUBLISHED, re.MULTILINE)
    return {name: digest for digest, name in found}


def _extract(archive: str, target: str, digest: str) -> None:
    """Takes the file that is named like `target` out of a zip archive, if its sum is right."""
    import tempfile
    import zipfile

    folder, name = os.path.split(target)
    with zipfile.ZipFile(archive) as opened, tempfile.TemporaryDirectory(dir=folder) as scratch:
        extracted = opened.extract(name, scratch)
        if not gluon_utils.check_sha1(extracted, digest):
            raise ValueError(f"{name} in {archive} does not have the SHA-1 sum {digest}")
        os.replace(extracted, target)


def _check_vocabulary(vocabulary: Any) -> None:
    if not isinstance(vocabulary, Vocabulary):
        raise AssertionError(f"vocabulary must be a Vocabulary, not a {type(vocabulary).__name__}")


class _TokenEmbedding(Vocabulary):
    """A vocabulary with a vector for each token. The keywords are those of `Vocabulary`.

    A subclass for published files lists their sums, and those of the archives that hold them. They
    come from the repository's folder `gluon/embeddings/<class name in lower case>`.
    """

    pretrained_file_name_sha1: ClassVar[dict[str, str]] = {}
    pretrained_archive_name_sha1: ClassVar[dict[str, str]] = {}

    _vec_len: int
    _idx_to_vec: NDArray

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)

    @property
    def vec_len(self) -> int:
        """The length of each vector."""
        return self._vec_len

    @property
    def idx_to_vec(self) -> NDArray:
        """A row for each token."""
        return self._idx_to_vec

    def get_vecs_by_tokens(self, tokens: Any, lower_case_backup: bool = False) -> NDArray:
        """The vector of a token, or a matrix for a list.

        With `lower_case_backup`, an unknown token is tried again in lower case.
        """
        if not isinstance(tokens, list):
            return self.get_vecs_by_tokens([tokens], lower_case_backup)[0]
        if lower_case_backup:
            tokens = [each if each in self._token_to_idx else each.lower() for each in tokens]
        return ndarray.take(self._idx_to_vec, self._positions(tokens))

    def update_token_vectors(self, tokens: Any, new_vectors: NDArray) -> None:
        """Replaces the vector of a known token, or those of a list."""
        several = tokens if isinstance(tokens, list) else [tokens]
        shape = (len(several), self._vec_len)
        fitting = [shape, shape[1:]] if len(several) == 1 else [shape]
        if not isinstance(new_vectors, NDArray) or new_vectors.shape not in fitting:
            given = new_vectors.shape if isinstance(new_vectors, NDArray) else type(new_vectors)
            raise AssertionError(f"new_vectors must be an NDArray of shape {shape}, not {given}")
        if unknown := [token for token in several if token not in self._token_to_idx]:
            raise ValueError(
                f"{unknown} are not in the vocabulary; "
                f"the vector for all unknown tokens is that of {self._unknown_token!r}"
            )
        self._idx_to_vec[self._positions(several)] = new_vectors.reshape(shape)

    def _positions(self, tokens: list[Any]) -> NDArray:
        return ndarray.array(self.to_indices(tokens), self._idx_to_vec.context, np.int64)

    @classmethod
    def _check_pretrained_file_names(cls, pretrained_file_name: str) -> None:
        if pretrained_file_name not in cls.pretrained_file_name_sha1:
            raise KeyError(
                f"{cls.__name__} has no file {pretrained_file_name}; "
                f"choose from {', '.join(cls.pretrained_file_name_sha1)}"
            )

    @classmethod
    def _get_download_file_name(cls, pretrained_file_name: str) -> str:
        """The archive whose stem begins the file's name, or else the file itself."""
        for archive in cls.pretrained_archive_name_sha1:
            if pretrained_file_name.startswith(archive.removesuffix("zip")):
                return archive
        return pretrained_file_name

    @classmethod
    def _get_pretrained_file_url(cls, pretrained_file_name: str) -> str:
        return gluon_utils._get_repo_file_url(
            f"gluon/embeddings/{cls.__name__.lower()}",
            cls._get_download_file_name(pretrained_file_name),
        )

    @classmethod
    def _get_pretrained_file(cls, embedding_root: FilePath, pretrained_file_name: str) -> str:
        """The path of the file, which is downloaded unless it is there with the right sum."""
        folder = os.path.join(os.path.expanduser(embedding_root), cls.__name__.lower())
        path = os.path.join(folder, pretrained_file_name)
        digest = cls.pretrained_file_name_sha1[pretrained_file_name]
        if os.path.exists(path) and gluon_utils.check_sha1(path, digest):
            return path
        name = cls._get_download_file_name(pretrained_file_name)
        fetched = gluon_utils.download(
            cls._get_pretrained_file_url(pretrained_file_name),
            os.path.join(folder, name),
            sha1_hash=digest
            if name == pretrained_file_name
            else cls.pretrained_archive_name_sha1.get(name),
        )
        if name != pretrained_file_name:
            _extract(fetched, path, digest)
        return path

    def _load_embedding(
        self,
        pretrained_file_path: FilePath,
        elem_delim: str,
        init_unknown_vec: Callable[..., NDArray],
        encoding: str = "utf8",
    ) -> None:
        """Adds the file's tokens. Those that it lacks get the vector of the unknown token."""
        path = os.path.expanduser(pretrained_file_path)
        if not os.path.isfile(path):
            raise ValueError(f"there is no file {path}")
        rows, vectors = read_vectors(path, elem_delim, encoding)
        for token in rows:
            if token not in self._token_to_idx:
                self._token_to_idx[token] = len(self)
                self._idx_to_token.append(token)
        self._vec_len = vectors.shape[1]
        table = np.empty((len(self), self._vec_len), np.float32)
        if self._unknown_token in rows:
            table[:] = vectors[rows[self._unknown_token]]
        else:
            table[:] = ndarray.array(init_unknown_vec(shape=self._vec_len)).asnumpy()
        table[self.to_indices(list(rows))] = vectors
        del vectors  # The published files hold gigabytes.
        self._idx_to_vec = ndarray.array(table)

    def _index_tokens_from_vocabulary(self, vocabulary: Vocabulary) -> None:
        self._token_to_idx = dict(vocabulary.token_to_idx)
        self._idx_to_token = list(vocabulary.idx_to_token)
        self._unknown_token = vocabulary.unknown_token
        reserved = vocabulary.reserved_tokens
        self._reserved_tokens = None if reserved is None else list(reserved)

    def _adopt(self, vocabulary: Vocabulary, sources: list[_TokenEmbedding]) -> None:
        """Takes the tokens of `vocabulary`, with the vectors of `sources` side by side."""
        _check_vocabulary(vocabulary)
        tokens = list(vocabulary.idx_to_token)
        parts = []
        for source in sources:
            tokens[_UNKNOWN_INDEX] = source.unknown_token
            parts.append(source.get_vecs_by_tokens(tokens))
        self._idx_to_vec = ndarray.concat(*parts, dim=1)
        self._vec_len = self._idx_to_vec.shape[1]
        self._index_tokens_from_vocabulary(vocabulary)

    def _build_embedding_for_vocabulary(self, vocabulary: Vocabulary | None) -> None:
        if vocabulary is not None:
            self._adopt(vocabulary, [self])

    def _load_published(
        self, name: str, root: FilePath, init_unknown_vec: Any, vocabulary: Vocabulary | None
    ) -> None:
        self._check_pretrained_file_names(name)
        if vocabulary is not None:
            _check_vocabulary(vocabulary)  # Before a long download.
        self._load_embedding(self._get_pretrained_file(root, name), " ", init_unknown_vec)
        self._build_embedding_for_vocabulary(vocabulary)


def register(embedding_cls: Any) -> Any:
    """Class decorator: lets `create` find an embedding by its name, in any case."""
    return registry.get_register_func(_TokenEmbedding, "token embedding")(embedding_cls)


def create(embedding_name: str, **kwargs: Any) -> _TokenEmbedding:
    """The registered embedding of that name, such as "glove" or "fasttext"."""
    return registry.get_create_func(_TokenEmbedding, "token embedding")(embedding_name, **kwargs)


def get_pretrained_file_names(embedding_name: str | None = None) -> Any:
    """The names of an embedding's published files, or a dict with those of every embedding."""
    known = registry.get_registry(_TokenEmbedding)
    files = {name: list(each.pretrained_file_name_sha1) for name, each in known.items()}
    if embedding_name is None:
        return files
    if embedding_name.lower() not in files:
        raise KeyError(f"no embedding is named {embedding_name}; choose from {', '.join(files)}")
    return files[embedding_name.lower()]


@register
class GloVe(_TokenEmbedding):
    """One of Stanford's GloVe files, kept under `embedding_root`.

    `init_unknown_vec(shape=...)` makes the vector for unknown tokens. With a `vocabulary`, only its
    tokens are kept, under its numbers.
    """

    pretrained_file_name_sha1 = _published("glove", "txt")
    pretrained_archive_name_sha1 = _published("glove", "zip")

    def __init__(
        self,
        pretrained_file_name: str = "glove.840B.300d.txt",
        embedding_root: FilePath = _DEFAULT_ROOT,
        init_unknown_vec: Callable[..., NDArray] = ndarray.zeros,
        vocabulary: Vocabulary | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._load_published(pretrained_file_name, embedding_root, init_unknown_vec, vocabulary)


@register
class FastText(_TokenEmbedding):
    """One of the fastText files. The arguments are as for `GloVe`."""

    pretrained_file_name_sha1 = _published("fasttext", "vec")
    pretrained_archive_name_sha1 = _published("fasttext", "zip")

    def __init__(
        self,
        pretrained_file_name: str = "wiki.simple.vec",
        embedding_root: FilePath = _DEFAULT_ROOT,
        init_unknown_vec: Callable[..., NDArray] = ndarray.zeros,
        vocabulary: Vocabulary | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._load_published(pretrained_file_name, embedding_root, init_unknown_vec, vocabulary)

    @classmethod
    def _get_download_file_name(cls, pretrained_file_name: str) -> str:
        return f"{os.path.splitext(pretrained_file_name)[0]}.zip"


class CustomEmbedding(_TokenEmbedding):
    """A text file with a token and its numbers on each line, and `elem_delim` between them."""

    def __init__(
        self,
        pretrained_file_path: FilePath,
        elem_delim: str = " ",
        encoding: str = "utf8",
        init_unknown_vec: Callable[..., NDArray] = ndarray.zeros,
        vocabulary: Vocabulary | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._load_embedding(pretrained_file_path, elem_delim, init_unknown_vec, encoding)
        self._build_embedding_for_vocabulary(vocabulary)


class CompositeEmbedding(_TokenEmbedding):
    """The tokens of `vocabulary`, with the vectors of one or several embeddings side by side."""

    def __init__(self, vocabulary: Vocabulary, token_embeddings: Any) -> None:
        super().__init__()
        sources = list(_as_list(token_embeddings))
        if not sources or not all(isinstance(each, _TokenEmbedding) for each in sources):
            raise AssertionError(f"token_embeddings must be embeddings, not {token_embeddings!r}")
        self._adopt(vocabulary, sources)
