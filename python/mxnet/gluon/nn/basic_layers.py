"""Containers, and the layers that have no spatial window.

Programs import the normalizations from here too.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import Any

from ... import ndarray, symbol
from ..block import Block, HybridBlock
from ..parameter import Parameter, _Init
from ._norm_layers import BatchNorm, BatchNormReLU, GroupNorm, InstanceNorm, LayerNorm
from ._norm_layers import _BatchNorm as _BatchNorm
from .activations import Activation as Activation
from .activations import _optional_activation

__all__ = [
    "BatchNorm",
    "BatchNormReLU",
    "Dense",
    "Dropout",
    "Embedding",
    "Flatten",
    "GroupNorm",
    "HybridLambda",
    "HybridSequential",
    "InstanceNorm",
    "Lambda",
    "LayerNorm",
    "Sequential",
]


class _Chain(Block):
    """What the two sequential containers share: they act as a list of their children."""

    def add(self, *blocks: Block) -> None:
        """Append blocks."""
        for block in blocks:
            self.register_child(block)

    def __repr__(self) -> str:
        return self._describe(self._children)

    def __len__(self) -> int:
        return len(self._children)

    def __iter__(self) -> Iterator[Block]:
        return iter(list(self._children.values()))

    def __getitem__(self, key: int | slice) -> Any:
        """A child, or for a slice a new container of those children."""
        children = list(self._children.values())
        if not isinstance(key, slice):
            return children[key]
        part = self._empty_like()
        part.add(*children[key])
        return part

    def _empty_like(self) -> _Chain:
        return type(self)(prefix=self._prefix)


class Sequential(_Chain):
    """Blocks that run one after another."""

    def forward(self, x: Any) -> Any:
        for child in self._children.values():
            x = child(x)
        return x

    def hybridize(self, active: bool = True, **kwargs: Any) -> None:
        if active and len(self) > 0 and all(isinstance(child, HybridBlock) for child in self):
            warnings.warn(
                f"every child of '{self.name}' is hybrid: a HybridSequential would compile them "
                "into one graph",
                stacklevel=2,
            )
        super().hybridize(active, **kwargs)


class HybridSequential(_Chain, HybridBlock):
    """Hybrid blocks that run one after another."""

    def hybrid_forward(self, F: ModuleType, x: Any) -> Any:
        for child in self._children.values():
            x = child(x)
        return x


class Dense(HybridBlock):
    """`activation(x @ weight.T + bias)`, with `units` outputs.

    With `flatten`, all axes but the first are the features; otherwise only the last is. Their
    number, `in_units`, is taken from the first batch when it is 0.
    """

    def __init__(
        self,
        units: int,
        activation: str | None = None,
        use_bias: bool = True,
        flatten: bool = True,
        dtype: Any = "float32",
        weight_initializer: _Init = None,
        bias_initializer: _Init = "zeros",
        in_units: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if units < 0:
            raise ValueError(f"units={units} is negative")
        self._units, self._in_units, self._flatten = units, in_units, flatten

        def declare(name: str, shape: tuple[int, ...], init: _Init) -> Parameter:
            return self.params.get(
                name, shape=shape, dtype=dtype, init=init, allow_deferred_init=True
            )

        self.weight = declare("weight", (units, in_units), weight_initializer)
        self.bias = declare("bias", (units,), bias_initializer) if use_bias else None
        with self.name_scope():
            self.act = _optional_activation(activation)

    def __repr__(self) -> str:
        outputs, inputs = self.weight.shape
        return f"{type(self).__name__}({inputs or None} -> {outputs}, {self.act or 'linear'})"

    def hybrid_forward(self, F: ModuleType, x: Any, weight: Any, bias: Any = None) -> Any:
        operands = (x, weight) if bias is None else (x, weight, bias)
        y = F.FullyConnected(
            *operands,
            name="fwd",
            num_hidden=self._units,
            flatten=self._flatten,
            no_bias=bias is None,
        )
        return y if self.act is None else self.act(y)


class Dropout(HybridBlock):
    """In training, zero a share `rate` of the values and scale up the rest.

    One draw is shared along each of `axes`.
    """

    def __init__(self, rate: float, axes: Sequence[int] = (), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not 0 <= rate <= 1:
            raise ValueError(f"rate={rate} must be between 0 and 1")
        self._rate, self._axes = rate, axes

    def __repr__(self) -> str:
        return f"{type(self).__name__}(p = {self._rate}, axes={self._axes})"

    def hybrid_forward(self, F: ModuleType, x: Any) -> Any:
        if self._rate == 0:
            return F.identity(x)
        return F.Dropout(x, name="fwd", p=self._rate, axes=self._axes, cudnn_off=False)


class Embedding(HybridBlock):
    """Replace each index below `input_dim` by its learned vector of `output_dim` values."""

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        dtype: Any = "float32",
        weight_initializer: _Init = None,
        sparse_grad: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._kwargs = {
            "input_dim": input_dim,
            "output_dim": output_dim,
            "dtype": dtype,
            "sparse_grad": sparse_grad,
        }
        self.weight = self.params.get(
            "weight",
            shape=(input_dim, output_dim),
            dtype=dtype,
            init=weight_initializer,
            grad_stype="row_sparse" if sparse_grad else "default",
            allow_deferred_init=True,
        )

    def __repr__(self) -> str:
        settings = self._kwargs
        mapping = f"{settings['input_dim']} -> {settings['output_dim']}"
        return f"{type(self).__name__}({mapping}, {settings['dtype']})"

    def hybrid_forward(self, F: ModuleType, x: Any, weight: Any) -> Any:
        return F.Embedding(x, weight, name="fwd", **self._kwargs)


class Flatten(HybridBlock):
    """Merge all axes but the first."""

    def __repr__(self) -> str:
        return type(self).__name__

    def hybrid_forward(self, F: ModuleType, x: Any) -> Any:
        return F.Flatten(x)


def _function_name(function: Any, *namespaces: ModuleType) -> str:
    """The name of a callable, or a string itself once it is found in each namespace."""
    if isinstance(function, str):
        for namespace in namespaces:
            if not callable(getattr(namespace, function, None)):
                raise AssertionError(f"{namespace.__name__} has no function '{function}'")
        return function
    if not callable(function):
        raise ValueError(f"function must be a name or a callable, not {function!r}")
    return getattr(function, "__name__", type(function).__name__)


class Lambda(Block):
    """A block from `function(*arrays)`, or from the name of a function in `mx.nd`."""

    def __init__(self, function: str | Callable[..., Any], prefix: str | None = None) -> None:
        super().__init__(prefix)
        self._func_name = _function_name(function, ndarray)
        self._func_impl = getattr(ndarray, function) if isinstance(function, str) else function

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._func_name})"

    def forward(self, *args: Any) -> Any:
        return self._func_impl(*args)


class HybridLambda(HybridBlock):
    """A hybrid block from `function(F, *inputs)`, or from the name of an operator."""

    def __init__(self, function: str | Callable[..., Any], prefix: str | None = None) -> None:
        super().__init__(prefix)
        self._func_name = _function_name(function, ndarray, symbol)
        self._func = self._call_by_name if isinstance(function, str) else function

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._func_name})"

    def _call_by_name(self, F: ModuleType, *args: Any) -> Any:
        return getattr(F, self._func_name)(*args)

    def hybrid_forward(self, F: ModuleType, x: Any, *args: Any) -> Any:
        return self._func(F, x, *args)
