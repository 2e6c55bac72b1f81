"""Sentences as numbers, and as batches for a `BucketingModule`."""

from __future__ import annotations

import bisect
import itertools
import logging
import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from .. import ndarray
from ..io import DataBatch, DataDesc, DataIter


def encode_sentences(
    sentences: Iterable[Iterable[Hashable]],
    vocab: dict[Any, int] | None = None,
    invalid_label: int = -1,
    invalid_key: Hashable = "\n",
    start_label: int = 0,
    unknown_token: Hashable | None = None,
) -> tuple[list[list[int]], dict[Any, int]]:
    """Each sentence as a list of labels, and the vocabulary.

    Without `vocab`, words are numbered from `start_label` as they appear, and `invalid_key` has
    `invalid_label`. Words that a given `vocab` lacks count as `unknown_token`, which is added to
    it, if need be, with the first free label from `start_label`.
    """
    known = {invalid_key: invalid_label} if vocab is None else vocab
    taken = {invalid_label, *known.values()}
    free = (label for label in itertools.count(start_label) if label not in taken)

    def label_of(word: Hashable) -> int:
        if vocab is not None and word not in known:
            if unknown_token is None:
                raise AssertionError(f"{word!r} is not in vocab, and there is no unknown_token")
            word = unknown_token
        if word not in known:
            known[word] = next(free)
        return known[word]

    encoded = [[label_of(word) for word in sentence] for sentence in sentences]
    if vocab is None and unknown_token is not None:
        label_of(unknown_token)
    return encoded, known


class BucketSentenceIter(DataIter):
    """Shuffled batches for a language model: the label of each word is the next word.

    A sentence is padded with `invalid_label` to the shortest of the lengths `buckets` that holds
    it, and dropped if none does. By default each length that fills a batch is a bucket. An epoch
    leaves out the last, incomplete batch of each bucket. `layout` is "NT" or "TN".
    """

    def __init__(
        self,
        sentences: Sequence[Sequence[int]],
        batch_size: int,
        buckets: Sequence[int] | None = None,
        invalid_label: int = -1,
        data_name: str = "data",
        label_name: str = "softmax_label",
        dtype: Any = "float32",
        layout: str = "NT",
    ) -> None:
        super().__init__(batch_size)
        self.layout, self.major_axis = layout, layout.find("N")
        if self.major_axis not in (0, 1):
            raise ValueError(f"the layout must be 'NT' or 'TN', not {layout!r}")
        if batch_size < 1:
            raise ValueError(f"batch_size must be positive, not {batch_size}")
        self.data_name, self.label_name = data_name, label_name
        self.dtype, self.invalid_label = dtype, invalid_label
        if buckets is None or len(buckets) == 0:
            counts = Counter(map(len, sentences))
            buckets = [length for length in counts if length and counts[length] >= batch_size]
        self._fill_buckets(sentences, sorted(buckets))
        self.default_bucket_key = self.buckets[-1]
        self.provide_data = self._describe(data_name, self.default_bucket_key)
        self.provide_label = self._describe(label_name, self.default_bucket_key)
        self.idx = [
            (bucket, batch * batch_size)
            for bucket, rows in enumerate(self.data)
            for batch in range(len(rows) // batch_size)
        ]
        self.reset()

    def _fill_buckets(self, sentences: Sequence[Sequence[int]], lengths: list[int]) -> None:
        members = defaultdict(list)
        for sentence in sentences:
            members[bisect.bisect_left(lengths, len(sentence))].append(sentence)
        too_long = members.pop(len(lengths), [])
        if not members:
            raise ValueError(f"none of the {len(sentences)} sentences fits the buckets {lengths}")
        if too_long:
            logging.warning("%d sentences fit no bucket and are left out", len(too_long))
        self.buckets, self.data = [], []
        for index, group in sorted(members.items()):
            rows = np.full((len(group), lengths[index]), self.invalid_label, self.dtype)
            for row, sentence in zip(rows, group, strict=True):
                row[: len(sentence)] = sentence
            self.buckets.append(lengths[index])
            self.data.append(rows)

    def _describe(self, name: str, length: int) -> list[DataDesc]:
        # Always float32: a module binds with it, and the output layers need labels of that type.
        shape = (length, self.batch_size) if self.major_axis else (self.batch_size, length)
        return [DataDesc(name, shape, layout=self.layout)]

    def reset(self) -> None:
        """Shuffles the batches with Python's generator, and the sentences with NumPy's."""
        self.curr_idx = 0
        random.shuffle(self.idx)
        for rows in self.data:
            np.random.shuffle(rows)

    def next(self) -> DataBatch:
        if self.curr_idx >= len(self.idx):
            raise StopIteration
        bucket, start = self.idx[self.curr_idx]
        self.curr_idx += 1
        words = self.data[bucket][start : start + self.batch_size]
        following = np.roll(words, -1, axis=1)
        following[:, -1] = self.invalid_label
        data, label = (
            ndarray.array(rows.T if self.major_axis else rows, dtype=self.dtype)
            for rows in (words, following)
        )
        length = self.buckets[bucket]
        return DataBatch(
            [data],
            [label],
            pad=0,
            bucket_key=length,
            provide_data=self._describe(self.data_name, length),
            provide_label=self._describe(self.label_name, length),
        )
