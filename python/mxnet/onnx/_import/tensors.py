"""The values of an imported graph, and the operators that make one from others."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ... import _core, ndarray, symbol
from ...base import BFLOAT16, numpy_dtype
from ...context import cpu
from ...ndarray import NDArray
from ...symbol import Symbol
from ...util import is_np_shape
from .._common import (
    Shape,
    Size,
    SizeTable,
    UniqueNames,
    UnsupportedError,
    evaluate,
    is_static,
    normal_axis,
    refuse_unless,
    type_name,
)

# What import computes from constants is bounded, since a few bytes can ask for any amount. In
# elements: results that are always computed, and the room for others, at first and for each
# element that the model stores.
_FEW, _ROOM, _ROOM_PER_STORED = 2**12, 2**24, 16


def to_ndarray(array: np.ndarray) -> NDArray:
    """Sennit's arrays have at least one axis."""
    array = np.atleast_1d(np.ascontiguousarray(array))
    stored = ndarray.empty(array.shape, cpu(), numpy_dtype(type_name(array.dtype)))
    _core.copy_from_host(stored, array.view(BFLOAT16) if stored.dtype == BFLOAT16 else array)
    return stored


def _function(front_end: Any, name: str) -> Any:
    return getattr(front_end._internal if name[0] == "_" else front_end.op, name)


def _possible(shape: Sequence[Size | None]) -> Sequence[Size | None]:
    """Python's integers do not overflow, and to `Reshape` a negative size would be a code."""
    known = [size for size in shape if isinstance(size, int)]
    if len(shape) > _core.max_rank:
        raise UnsupportedError(f"an array has at most {_core.max_rank} axes, not {len(shape)}")
    if min(known, default=0) < 0 or math.prod(filter(None, known)) >= 2**63:
        raise UnsupportedError(f"no array can have the shape {tuple(shape)}")
    return shape


def _output_types(node: Symbol, inputs: Sequence[Tensor]) -> list[Any]:
    return _core.output_types(node.handle, [(x.dtype, x.shape or (1,)) for x in inputs])


def _largest_value(op: str, inputs: Sequence[Tensor], settings: dict[str, Any]) -> int:
    """The elements of an operator's largest input or result."""
    variables = [symbol.var(str(i)) for i in range(len(inputs))]
    node = _function(symbol, op)(*variables, name="constant", **settings)
    shapes = [*(x.shape for x in inputs), *(shape for _, shape in _output_types(node, inputs))]
    return max(map(math.prod, shapes))


@dataclass(eq=False)
class Tensor:
    """A value. If it has no axes, its symbol has the shape (1,)."""

    graph: Graph
    dtype: str
    shape: Shape
    # The values, if they are known. An array of objects holds dynamic sizes.
    array: np.ndarray | None = None
    is_learned: bool = False
    name: str = ""
    made: Symbol | None = None

    def __post_init__(self) -> None:
        _possible(self.shape)

    @property
    def rank(self) -> int:
        return len(self.shape)

    def axis(self, axis: int) -> int:
        """Counted from the start. It must exist."""
        return normal_axis(axis, self.rank)

    @property
    def is_fixed(self) -> bool:
        return self.array is not None and not self.is_learned

    @property
    def has_sizes(self) -> bool:
        return self.array is not None and self.array.dtype == object

    @property
    def symbol(self) -> Symbol:
        if self.made is None:
            self.made = self.graph.realize(self)
        return self.made

    def known(self) -> np.ndarray:
        """The values, for a rule that makes a setting of them."""
        refuse_unless(self.array is not None, f"the values of {self.name!r} must be constants")
        return np.asarray(self.array)

    def then(self, op: str, *others: Tensor, shape: Shape | None = None, **settings: Any) -> Tensor:
        """The first output of an operator, with the shape given or else the inferred one."""
        result = self.graph.call(op, [self, *others], **settings)[0]
        if shape is not None:
            result.shape = self.graph.sizes.settled(result, _possible(shape))
            result.array = None if result.array is None else result.array.reshape(shape)
        return result


@dataclass
class Graph:
    layer: str = "onnx"  # Names the nodes.
    opset: int = 0
    num_outputs: int = 1  # Of the node that is being imported.
    params: dict[str, np.ndarray] = field(default_factory=dict)
    constants: set[str] = field(default_factory=set)  # The params that are not learned.
    readers: Counter[str] = field(default_factory=Counter)  # For each value of the model.
    sizes: SizeTable[Tensor] = field(default_factory=SizeTable)
    new_name: UniqueNames = field(default_factory=UniqueNames)
    room: int = field(default_factory=lambda: _ROOM)

    def stored(self, array: np.ndarray) -> np.ndarray:
        """Notes an array that the model holds."""
        self.room += _ROOM_PER_STORED * array.size
        return array

    def folds(self, shape: Sequence[Size], *operands: Tensor) -> bool:
        """Whether to compute a result now, or else to leave that to each run."""
        if not is_static(shape) or not all(x.is_fixed for x in operands):
            return False
        count = math.prod(max(size, 1) for size in shape)
        if count <= _FEW:
            return True
        if count > self.room or any(x.has_sizes for x in operands):
            return False
        self.room -= count
        return True

    def require_room(self, shape: Sequence[int], role: str) -> None:
        """For a table that only import can compute."""
        refuse_unless(
            self.folds(shape),
            f"{role} would take {math.prod(shape)} numbers, over the limit of {self.room}",
        )

    def constant(self, values: Any, dtype: str | None = None) -> Tensor:
        array = np.asarray(values)
        if array.dtype != object or is_static(array.ravel().tolist()):
            array = array.astype(dtype or array.dtype, copy=False)
        return Tensor(self, dtype or type_name(array.dtype), array.shape, array)

    def integers(self, sizes: Sequence[Size]) -> Tensor:
        return self.constant(np.array(sizes, object), "int64")

    def wrap(self, made: Symbol, dtype: str, shape: Sequence[Size | None]) -> Tensor:
        """None stands for a size that only a run can tell."""
        tensor = Tensor(self, dtype, (), made=made)
        tensor.shape = self.sizes.settled(tensor, _possible(shape))
        return tensor

    def variable(self, name: str, dtype: str, shape: Sequence[Size], **more: Any) -> Symbol:
        unknown = -1 if is_np_shape() else 0
        stated = tuple(size if isinstance(size, int) else unknown for size in shape or (1,))
        return symbol.var(name, shape=stated, dtype=numpy_dtype(dtype), **more)

    def node(self, op: str, inputs: Sequence[Tensor], **settings: Any) -> Symbol:
        operands = [each.symbol for each in inputs]
        return _function(symbol, op)(*operands, name=self.new_name(self.layer), **settings)

    def call(self, op: str, inputs: Sequence[Tensor], **settings: Any) -> list[Tensor]:
        """Adds a node; or, if all inputs are fixed numbers, computes it."""
        is_computable = (x.is_fixed and not x.has_sizes and x.dtype != "bfloat16" for x in inputs)
        if (
            all(is_computable)
            and "random" not in op
            and settings.get("dtype") != "bfloat16"
            and self.folds([_largest_value(op, inputs, settings)])
        ):
            results = _function(ndarray, op)(*(to_ndarray(x.known()) for x in inputs), **settings)
            arrays = [each.asnumpy() for each in (results if type(results) is list else [results])]
            return [self.constant(np.atleast_1d(each)) for each in arrays]
        made = self.node(op, inputs, **settings)
        types = _output_types(made, inputs)
        return [
            self.wrap(each if shape else symbol.op.reshape(each, (1,)), dtype, shape or (1,))
            for each, (dtype, shape) in zip(made, types, strict=True)
        ]

    def model(self, shape: Sequence[Size], like: Tensor) -> Tensor:
        """A value of this shape, for `reshape_like` and its kind. It is never computed."""
        return self.wrap(self._sizes(_possible(shape), [like], as_shape=True), "int64", shape)

    def _sizes(self, sizes: Sequence[Size], holders: list[Tensor], as_shape: bool) -> Symbol:
        def word(leaf: int | str) -> str:
            if isinstance(leaf, int):
                return str(leaf)
            holder, axis = self.sizes[leaf]
            if holder not in holders:
                holders.append(holder)
            return f"{holders.index(holder)}:{axis}"

        terms = [evaluate(size, word, lambda sign, a, b: f"{a} {b} {sign}") for size in sizes]
        return self.node("_sizes", holders, formula=" ".join(terms), as_shape=as_shape)

    def realize(self, tensor: Tensor) -> Symbol:
        """The symbol for a known value."""
        array, shape, dtype = tensor.known(), tensor.shape or (1,), tensor.dtype
        if tensor.has_sizes:
            values = self._sizes(array.ravel().tolist(), [], as_shape=False)
            return symbol.op.cast(symbol.op.reshape(values, shape), dtype=dtype)
        if tensor.is_learned:
            self.params[tensor.name] = array
            return self.variable(tensor.name, dtype, shape)
        if (
            array.size
            and (array == (first := array.flat[0])).all()
            and float(first) == first.item()
        ):
            return self.node("_full", [], shape=shape, value=float(first), dtype=dtype)
        name = self.new_name(f"{self.layer}_constant")
        self.params[name] = array
        self.constants.add(name)
        return symbol.op.stop_gradient(self.variable(name, dtype, shape, lr_mult=0, wd_mult=0))


def numbers(given: Any) -> Any:
    """A setting as Python's numbers, whether its opset makes it an attribute or an input."""
    return given.known().tolist() if isinstance(given, Tensor) else given


def number(given: Any) -> Any:
    return given.known().reshape(()).item() if isinstance(given, Tensor) else given


def unrolled(count: int, role: str) -> int:
    """For a rule that writes nodes for each of `count` things."""
    limit = _core.max_taps
    refuse_unless(count <= limit, f"it has {count} {role}, over the limit of {limit}")
    return count


def fixed(sizes: Sequence[Size], role: str) -> Any:
    refuse_unless(is_static(sizes), f"{role} must not depend on a dynamic size")
    return sizes
