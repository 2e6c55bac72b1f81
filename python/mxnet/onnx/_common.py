"""What export and import share: errors, types, and sizes that are known only at run time."""

import ast
import itertools
from collections import ChainMap, Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

import numpy as np

from .._core import Dim
from ..base import BFLOAT16, MXNetError

Size = Any  # An int, or a Dim: an expression in named sizes.
Shape = tuple[Size, ...]
Holder = TypeVar("Holder")
T = TypeVar("T")
# For each gate of ONNX's recurrent layers, its place among MXNet's.
GATES = {"RNN": [0], "GRU": [1, 0, 2], "LSTM": [0, 3, 1, 2]}


class UnsupportedError(MXNetError, NotImplementedError):
    """A model has nodes that cannot be converted. The message names all of them."""


class UniqueNames:
    def __init__(self) -> None:
        self._uses: Counter[str] = Counter()

    def __call__(self, wanted: str) -> str:
        """The name itself the first time, and then with a number."""
        name = wanted
        while self._uses[name]:
            self._uses[wanted] += 1
            name = f"{wanted}_{self._uses[wanted]}"
        self._uses[name] = 1
        return name


def refuse_unless(condition: object, reason: str) -> None:
    if not condition:
        raise UnsupportedError(reason)


def normal_axis(axis: int, rank: int) -> int:
    """Counted from the start."""
    refuse_unless(-rank <= axis < rank, f"the axis {axis} is out of range for {rank} axes")
    return axis % rank


def refuse_all(action: str, faults: Sequence[str]) -> None:
    refuse_unless(
        not faults, "\n  ".join([f"cannot {action} {len(faults)} of the nodes:", *faults])
    )


def type_name(dtype: Any) -> str:
    """Such as "float32"."""
    return "bfloat16" if str(dtype) == "bfloat16" or dtype == BFLOAT16 else np.dtype(dtype).name


def is_float(dtype: str) -> bool:
    return "float" in dtype


def is_static(sizes: Sequence[Size]) -> bool:
    return not any(isinstance(size, Dim) for size in sizes)


def with_size(shape: Shape, axis: int, size: Size) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


def broadcast_shape(shapes: Sequence[Shape]) -> Shape:
    rank = max(map(len, shapes))

    def join(sizes: Sequence[Size]) -> Size:
        known = [size for size in sizes if size != 1]
        numbers = [size for size in known if isinstance(size, int)]
        result = (numbers or known or [1])[0]
        for size in [] if numbers else known:
            result = Dim.max(result, size)
        return result

    padded = [(1,) * (rank - len(shape)) + shape for shape in shapes]
    return tuple(map(join, zip(*padded, strict=True)))


def evaluate(size: Size, leaf: Callable[[int | str], T], combine: Callable[[str, T, T], T]) -> T:
    """Folds a size: `leaf` gets its numbers and names, `combine` its +, *, /, min and max."""

    def fold(term: Any) -> T:
        if isinstance(term, ast.Name):
            return leaf(term.id)
        if isinstance(term, ast.BinOp):
            sign = {ast.Add: "+", ast.Mult: "*", ast.Div: "/"}[type(term.op)]
            return combine(sign, fold(term.left), fold(term.right))
        if isinstance(term, ast.Call) and isinstance(term.func, ast.Name):
            parts = [fold(each) for each in term.args]
            return parts[0] if term.func.id == "floor" else combine(term.func.id, *parts)
        return leaf(ast.literal_eval(term))

    return fold(ast.parse(str(size), mode="eval").body)


class SizeTable(Generic[Holder]):
    """Names for sizes, each with an array and the axis along which that has the size."""

    def __init__(self) -> None:
        self._sources: ChainMap[str, tuple[Holder, int]] = ChainMap()
        self._aliases: ChainMap[Dim, Dim] = ChainMap()
        self._numbers = itertools.count()

    def __getitem__(self, name: str) -> tuple[Holder, int]:
        return self._sources[name]

    def new(self, holder: Holder, axis: int) -> Dim:
        name = f"size{next(self._numbers)}"
        self._sources[name] = holder, axis
        return Dim.named(name)

    def settled(self, holder: Holder, shape: Sequence[Size | None]) -> Shape:
        """An array's shape, with names for what is None, out of scope, or not a polynomial.

        Quotients and maxima would otherwise nest ever deeper from layer to layer.
        """

        def settle(axis: int, size: Size | None) -> Size:
            if isinstance(size, int):
                return size
            if size is None or not evaluate(size, self._is_known, lambda _, a, b: a and b):
                return self.new(holder, axis)
            if "(" in str(size) and size not in self._aliases:
                self._aliases[size] = self.new(holder, axis)
            return self._aliases.get(size, size)

        return tuple(itertools.starmap(settle, enumerate(shape)))

    def _is_known(self, leaf: int | str) -> bool:
        return isinstance(leaf, int) or leaf in self._sources

    @contextmanager
    def scope(self) -> Iterator[None]:
        """For the body of a loop or a branch, whose arrays cannot be seen from outside."""
        outer = self._sources, self._aliases
        self._sources, self._aliases = self._sources.new_child(), self._aliases.new_child()
        try:
            yield
        finally:
            self._sources, self._aliases = outer
