"""The WikiText corpora of Merity and others, under the licence CC BY-SA, for language models."""

from __future__ import annotations

from collections import Counter
from typing import Any, ClassVar

import numpy as np

from .... import ndarray
from ....base import FilePath
from ...data._published import files_from_archive, folder_for
from ...data.dataset import _DownloadedDataset

__all__ = ["WikiText2", "WikiText103"]

_END_OF_LINE = "<eos>"


class _WikiText(_DownloadedDataset):
    _namespace: str
    _archive_file: tuple[str, str]
    _data_file: ClassVar[dict[str, tuple[str, str]]]

    def __init__(
        self,
        root: FilePath | None = None,
        segment: str = "train",
        vocab: Any = None,
        seq_len: int = 35,
    ) -> None:
        if segment not in self._data_file:
            raise KeyError(f"segment={segment!r} is not one of {list(self._data_file)}")
        if seq_len < 1:
            raise ValueError(f"seq_len={seq_len} must be at least 1")
        self._segment, self._seq_len, self._vocab = segment, seq_len, vocab
        self._counter: Counter[str] = Counter()
        super().__init__(folder_for(root, self._namespace), None)

    @property
    def vocabulary(self) -> Any:
        """The `mx.contrib.text.vocab.Vocabulary` that numbers the tokens."""
        return self._vocab

    @property
    def frequencies(self) -> Counter[str]:
        """How often each word occurs in this segment."""
        return self._counter

    def _get_data(self) -> None:
        from ....contrib.text.vocab import Vocabulary

        wanted = [self._data_file[self._segment]]
        (path,) = files_from_archive(self._root, self._namespace, self._archive_file, wanted)
        with open(path, encoding="utf-8") as file:
            lines = file.read().splitlines()
        self._counter.update(word for line in lines for word in line.split())
        if self._vocab is None:
            self._vocab = Vocabulary(self._counter, reserved_tokens=[_END_OF_LINE])
        rows = ([*words, _END_OF_LINE] for words in map(str.split, lines) if words)
        tokens = np.fromiter(
            (each for row in rows for each in self._vocab.to_indices(row)), np.int32
        )
        used = (len(tokens) - 1) // self._seq_len * self._seq_len
        self._data, self._label = (
            ndarray.array(tokens[start : start + used].reshape(-1, self._seq_len), dtype=np.int32)
            for start in (0, 1)
        )


class WikiText2(_WikiText):
    """The `segment` "train", "validation" or "test" of a corpus of two million words.

    A sample is `seq_len` token numbers, and the same run one token later. Each line ends in <eos>.
    The numbers are those of `vocab`, or else of a vocabulary made from the segment. The files are
    kept in `root`, by default `datasets/wikitext-2` under `MXNET_HOME`.
    """

    _namespace = "wikitext-2"
    _archive_file = ("wikitext-2-v1.zip", "3c914d17d80b1459be871a5039ac23e752a53cbe")
    _data_file: ClassVar[dict[str, tuple[str, str]]] = {
        "train": ("wiki.train.tokens", "863f29c46ef9d167fff4940ec821195882fe29d1"),
        "validation": ("wiki.valid.tokens", "0418625c8b4da6e4b5c7a0b9e78d4ae8f7ee5422"),
        "test": ("wiki.test.tokens", "c7b8ce0aa086fb34dab808c5c49224211eb2b172"),
    }


class WikiText103(_WikiText):
    """Like `WikiText2`, with 103 million words; kept in `datasets/wikitext-103`."""

    _namespace = "wikitext-103"
    _archive_file = ("wikitext-103-v1.zip", "0aec09a7537b58d4bb65362fee27650eeaba625a")
    _data_file: ClassVar[dict[str, tuple[str, str]]] = {
        "train": ("wiki.train.tokens", "b7497e2dfe77e72cfef5e3dbc61b7b53712ac211"),
        "validation": ("wiki.valid.tokens", "c326ac59dc587676d58c422eb8a03e119582f92b"),
        "test": ("wiki.test.tokens", "8a5befc548865cec54ed4273cf87dbbad60d1e47"),
    }
