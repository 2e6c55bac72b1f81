"""Numbering tokens."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

from ...base import integer_types

_UNKNOWN_INDEX = 0


class Vocabulary:
    """Numbers `unknown_token`, then `reserved_tokens`, then the tokens of `counter`.

    Of those, it takes the `most_freq_count` most frequent that occur at least `min_freq` times, in
    falling order of frequency and then in sorted order. A token is anything that can be hashed and
    sorted. A list stands for several tokens, but a tuple is one.
    """

    def __init__(
        self,
        counter: Counter[Any] | None = None,
        most_freq_count: int | None = None,
        min_freq: int = 1,
        unknown_token: Any = "<unk>",
        reserved_tokens: Sequence[Any] | None = None,
    ) -> None:
        if min_freq <= 0:
            raise AssertionError(f"min_freq must be positive, not {min_freq}")
        if most_freq_count is not None and most_freq_count < 0:
            raise AssertionError(f"most_freq_count cannot be negative, as {most_freq_count} is")
        if counter is not None and not isinstance(counter, Counter):
            raise AssertionError(f"counter must be a Counter, not a {type(counter).__name__}")
        special = [unknown_token, *(reserved_tokens or ())]
        if len(set(special)) < len(special):
            raise AssertionError(f"the unknown and reserved tokens must differ: {special}")
        self._unknown_token = unknown_token
        self._reserved_tokens = None if reserved_tokens is None else special[1:]

        counts = counter or Counter()
        frequent = sorted(each for each in counts.keys() - special if counts[each] >= min_freq)
        frequent.sort(key=counts.__getitem__, reverse=True)
        self._idx_to_token = special + frequent[:most_freq_count]
        self._token_to_idx = {token: index for index, token in enumerate(self._idx_to_token)}

    def __len__(self) -> int:
        return len(self._idx_to_token)

    @property
    def token_to_idx(self) -> dict[Any, int]:
        """The number of each token."""
        return self._token_to_idx

    @property
    def idx_to_token(self) -> list[Any]:
        """The tokens, in the order of their numbers."""
        return self._idx_to_token

    @property
    def unknown_token(self) -> Any:
        """The token that stands for all others. Its number is 0."""
        return self._unknown_token

    @property
    def reserved_tokens(self) -> list[Any] | None:
        """The tokens that are kept however rare they are, or None if none were given."""
        return self._reserved_tokens

    def to_indices(self, tokens: Any) -> Any:
        """The number of a token, or those of a list. An unknown token has the number 0."""
        if isinstance(tokens, list):
            return [self._token_to_idx.get(token, _UNKNOWN_INDEX) for token in tokens]
        return self._token_to_idx.get(tokens, _UNKNOWN_INDEX)

    def to_tokens(self, indices: Any) -> Any:
        """The token with a number, or those of a list. A negative number counts from the end."""
        if isinstance(indices, list):
            return [self.to_tokens(index) for index in indices]
        if not isinstance(indices, integer_types) or not -len(self) <= indices < len(self):
            raise ValueError(f"{indices!r} is not the number of one of the {len(self)} tokens")
        return self._idx_to_token[indices]
