"""Rules that give parameters their first values."""

from __future__ import annotations

import json
import logging
import math
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from . import ndarray, registry
from .base import BFLOAT16, FilePath, _untagged
from .ndarray import NDArray

# The method that fills a parameter without an initializer of its own, by how its name ends.
_METHOD_BY_SUFFIX = {
    "weight": "_init_weight",
    "bias": "_init_bias",
    "gamma": "_init_gamma",
    "beta": "_init_beta",
    "min": "_init_zero",
    "max": "_init_one",
    "moving_mean": "_init_zero",
    "moving_var": "_init_one",
    "moving_inv_var": "_init_zero",
    "moving_avg": "_init_zero",
    "weight_quantize": "_init_quantized_weight",
    "bias_quantize": "_init_quantized_bias",
}
# The gates of each kind of recurrent cell, in the order of the fused RNN operator's parameters.
_GATES = {
    "rnn_relu": ("",),
    "rnn_tanh": ("",),
    "lstm": ("_i", "_f", "_c", "_o"),
    "gru": ("_r", "_z", "_o"),
}


class InitDesc(str):
    """A parameter's name, with its symbol attributes and the network-wide initializer."""

    attrs: dict[str, Any]
    global_init: Initializer | None

    def __new__(
        cls, name: str, attrs: dict[str, Any] | None = None, global_init: Initializer | None = None
    ) -> InitDesc:
        desc = super().__new__(cls, name)
        desc.attrs = attrs or {}
        desc.global_init = global_init
        return desc


def _root_mean_square(arr: NDArray) -> str:
    return str(np.sqrt(np.mean(np.square(arr.asnumpy(), dtype=np.float64))))


class Initializer:
    """Base class. A subclass defines `_init_weight` and passes its arguments up for `dumps`."""

    # Defaults for subclasses that do not call `__init__`.
    _verbose = False
    _print_func: Callable[[NDArray], str] | None = None

    def __init__(self, **kwargs: Any) -> None:
        self._kwargs = kwargs

    def set_verbosity(
        self, verbose: bool = False, print_func: Callable[[NDArray], str] | None = None
    ) -> Initializer:
        """Log `print_func(array)`, by default the root mean square, for each array filled."""
        self._verbose = verbose
        self._print_func = print_func or _root_mean_square
        return self

    def dumps(self) -> str:
        """This initializer as JSON, which `create` reads back."""
        return json.dumps([type(self).__name__.lower(), self._kwargs])

    def __call__(self, desc: str, arr: NDArray) -> None:
        """Fill `arr` by the `__init__` attribute of `desc`, or else by how the name ends."""
        if not isinstance(desc, InitDesc):
            self._legacy_init(desc, arr)
            return
        if desc.global_init is None:
            desc.global_init = self
        own = desc.attrs.get("__init__")
        if own:
            create(own)._init_weight(desc, arr)
        else:
            self._init_by_suffix(desc, arr)
        self._verbose_print(desc, own or self, arr)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Initializer):
            return NotImplemented
        return type(self) is type(other) and self._kwargs == other._kwargs

    def _verbose_print(self, desc: str, init: object, arr: NDArray) -> None:
        if self._verbose and self._print_func:
            logging.info("Initialized %s as %s: %s", desc, init, self._print_func(arr))

    def _legacy_init(self, name: str, arr: NDArray) -> None:
        """A plain name carries no attributes, so two kinds of layer are known by their prefix."""
        if not isinstance(name, str):
            raise TypeError(f"a parameter's name must be a string, not {type(name).__name__}")
        if name.startswith("upsampling"):
            self._init_bilinear(name, arr)
        elif name.startswith("stn_loc") and name.endswith("weight"):
            self._init_zero(name, arr)
        elif name.startswith("stn_loc") and name.endswith("bias"):
            self._init_loc_bias(name, arr)
        else:
            self._init_by_suffix(name, arr)

    def _init_by_suffix(self, name: str, arr: NDArray) -> None:
        methods = (method for suffix, method in _METHOD_BY_SUFFIX.items() if name.endswith(suffix))
        getattr(self, next(methods, "_init_default"))(name, arr)

    def _init_weight(self, name: str, arr: NDArray) -> None:
        raise NotImplementedError(f"{type(self).__name__} does not define _init_weight")

    def _init_default(self, name: str, arr: NDArray) -> None:
        raise ValueError(
            f"no rule initializes '{name}': give it an initializer of its own, or end its name "
            f"with one of {', '.join(_METHOD_BY_SUFFIX)}"
        )

    def _init_zero(self, name: str, arr: NDArray) -> None:
        arr[:] = 0

    def _init_one(self, name: str, arr: NDArray) -> None:
        arr[:] = 1

    _init_bias = _init_beta = _init_quantized_bias = _init_zero
    _init_gamma = _init_one

    def _init_quantized_weight(self, name: str, arr: NDArray) -> None:
        arr[:] = ndarray.random.uniform(-127, 127, arr.shape).astype(arr.dtype)

    def _init_loc_bias(self, name: str, arr: NDArray) -> None:
        arr[:] = np.eye(2, 3).ravel()  # The affine map that changes nothing.

    def _init_bilinear(self, name: str, arr: NDArray) -> None:
        """Fill the last two axes with the kernel of bilinear upsampling."""
        height, width = arr.shape[-2:]
        factor = (width + 1) // 2
        peak = factor - (1 + factor % 2) / 2
        rows, columns = (1 - np.abs(np.arange(size) - peak) / factor for size in (height, width))
        arr[:] = np.broadcast_to(np.outer(rows, columns), arr.shape).copy()


register = registry.get_register_func(Initializer, "initializer")
alias = registry.get_alias_func(Initializer, "initializer")
create = registry.get_create_func(Initializer, "initializer")


def _draw(sampler: Any, arr: NDArray, first: float, second: float) -> None:
    if arr.dtype == BFLOAT16:  # The samplers lack this type.
        sampler(first, second, arr.shape, ctx=arr.context).copyto(arr)
    else:
        sampler(first, second, arr.shape, dtype=arr.dtype, ctx=arr.context, out=arr)


def _draw_uniform(arr: NDArray, bound: float) -> None:
    _draw(ndarray.random.uniform, arr, -bound, bound)


def _draw_normal(arr: NDArray, sigma: float) -> None:
    _draw(ndarray.random.normal, arr, 0, sigma)


@register
@alias("zeros")
class Zero(Initializer):
    """All zeros."""

    def __init__(self) -> None:
        super().__init__()

    _init_weight = Initializer._init_zero


@register
@alias("ones")
class One(Initializer):
    """All ones."""

    def __init__(self) -> None:
        super().__init__()

    _init_weight = Initializer._init_one


@register
class Constant(Initializer):
    """A given number, or an array that broadcasts to the parameter's shape."""

    def __init__(self, value: Any) -> None:
        super().__init__(value=value)
        self.value = value

    def _init_weight(self, name: str, arr: NDArray) -> None:
        arr[:] = np.asarray(self.value) if isinstance(self.value, (list, tuple)) else self.value

    def dumps(self) -> str:
        value = self.value.asnumpy() if isinstance(self.value, NDArray) else np.asarray(self.value)
        self._kwargs["value"] = value.tolist()
        return super().dumps()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Constant) and self.dumps() == other.dumps()


@register
class Uniform(Initializer):
    """Values drawn evenly between `-scale` and `scale`."""

    def __init__(self, scale: float = 0.07) -> None:
        super().__init__(scale=scale)
        self.scale = scale

    def _init_weight(self, name: str, arr: NDArray) -> None:
        _draw_uniform(arr, self.scale)


@register
class Normal(Initializer):
    """Gaussian values with mean 0 and standard deviation `sigma`."""

    def __init__(self, sigma: float = 0.01) -> None:
        super().__init__(sigma=sigma)
        self.sigma = sigma

    def _init_weight(self, name: str, arr: NDArray) -> None:
        _draw_normal(arr, self.sigma)


@register
class Xavier(Initializer):
    """Random values of scale `sqrt(magnitude / fan)`.

    The scale is the bound when `rnd_type` is "uniform" and the standard deviation when it is
    "gaussian". `factor_type` picks the fan: "in", "out" or their average, "avg".
    """

    def __init__(
        self, rnd_type: str = "uniform", factor_type: str = "avg", magnitude: float = 3
    ) -> None:
        super().__init__(rnd_type=rnd_type, factor_type=factor_type, magnitude=magnitude)
        self.rnd_type = rnd_type
        self.factor_type = factor_type
        self.magnitude = float(magnitude)

    def _init_weight(self, name: str, arr: NDArray) -> None:
        if len(arr.shape) < 2:
            raise ValueError(f"Xavier needs two or more axes, but '{name}' has shape {arr.shape}")
        outputs, inputs, *window = arr.shape
        fans = {"in": inputs, "out": outputs, "avg": (inputs + outputs) / 2}
        draws = {"uniform": _draw_uniform, "gaussian": _draw_normal}
        if self.factor_type not in fans:
            raise ValueError(f"factor_type={self.factor_type!r} is not one of {list(fans)}")
        if self.rnd_type not in draws:
            raise ValueError(f"rnd_type={self.rnd_type!r} is not one of {list(draws)}")
        fan = fans[self.factor_type] * math.prod(window)
        draws[self.rnd_type](arr, math.sqrt(self.magnitude / fan))


@register
class MSRAPrelu(Xavier):
    """He initialization, for rectifiers whose negative side has the given `slope`."""

    def __init__(self, factor_type: str = "avg", slope: float = 0.25) -> None:
        super().__init__("gaussian", factor_type, magnitude=2 / (1 + slope * slope))
        self._kwargs = {"factor_type": factor_type, "slope": slope}


@register
class Orthogonal(Initializer):
    """`scale` times a random matrix with orthonormal rows, or columns if those are fewer.

    The first axis is the rows. `rand_type`, "uniform" or "normal", is how its draw begins.
    """

    def __init__(self, scale: float = 1.414, rand_type: str = "uniform") -> None:
        super().__init__(scale=scale, rand_type=rand_type)
        self.scale = scale
        self.rand_type = rand_type

    def _init_weight(self, name: str, arr: NDArray) -> None:
        draws = {"uniform": _draw_uniform, "normal": _draw_normal}
        if self.rand_type not in draws:
            raise ValueError(f"rand_type={self.rand_type!r} is not one of {list(draws)}")
        start = ndarray.zeros((arr.shape[0], math.prod(arr.shape[1:])))
        draws[self.rand_type](start, 1)
        left, _, right = np.linalg.svd(start.asnumpy(), full_matrices=False)
        arr[:] = self.scale * (left @ right).reshape(arr.shape)


@register
class Bilinear(Initializer):
    """The kernel with which a deconvolution upsamples by bilinear interpolation."""

    def __init__(self) -> None:
        super().__init__()

    _init_weight = Initializer._init_bilinear


@register
class LSTMBias(Initializer):
    """Zeros, but `forget_bias` for the forget gate, which is the second quarter."""

    def __init__(self, forget_bias: float = 1.0) -> None:
        super().__init__(forget_bias=forget_bias)
        self.forget_bias = forget_bias

    def _init_weight(self, name: str, arr: NDArray) -> None:
        units = arr.shape[0] // 4
        arr[:] = 0
        arr[units : 2 * units] = self.forget_bias


@register
class FusedRNN(Initializer):
    """Fills the one parameter vector of the RNN operator, gate by gate.

    `init`, or if that is None the network's initializer, sees each gate's weight and bias as a
    parameter of its own. The biases of an LSTM's forget gates are `forget_bias`.
    """

    def __init__(
        self,
        init: Initializer | str | None,
        num_hidden: int,
        num_layers: int,
        mode: str,
        bidirectional: bool = False,
        forget_bias: float = 1.0,
    ) -> None:
        if mode not in _GATES:
            raise ValueError(f"mode={mode!r} is not one of {list(_GATES)}")
        self._init = create(init) if isinstance(init, str) else init
        super().__init__(
            init=None if self._init is None else self._init.dumps(),
            num_hidden=num_hidden,
            num_layers=num_layers,
            mode=mode,
            bidirectional=bidirectional,
            forget_bias=forget_bias,
        )
        self._num_hidden, self._num_layers, self._mode = num_hidden, num_layers, mode
        self._bidirectional, self._forget_bias = bidirectional, forget_bias

    def _pieces(self, inputs: int) -> Iterator[tuple[str, tuple[int, ...]]]:
        """The name and shape of each piece of the vector, for a first layer of `inputs` inputs."""
        units, directions = self._num_hidden, "lr" if self._bidirectional else "l"
        for kind in ("weight", "bias"):
            for layer in range(self._num_layers):
                widths = {"i2h": units * len(directions) if layer else inputs, "h2h": units}
                for direction in directions:
                    for source, width in widths.items():
                        shape = (units, width) if kind == "weight" else (units,)
                        for gate in _GATES[self._mode]:
                            yield f"{direction}{layer}_{source}{gate}_{kind}", shape

    def _input_size(self, name: str, size: int) -> int:
        """The inputs of the first layer, for which the vector `name` has `size` values."""
        fixed, with_one = (sum(math.prod(shape) for _, shape in self._pieces(n)) for n in (0, 1))
        inputs, rest = divmod(size - fixed, with_one - fixed)
        if rest or inputs < 1:
            raise ValueError(f"the {size} values of '{name}' do not fit {self.dumps()}")
        return inputs

    def _init_weight(self, name: str, arr: NDArray) -> None:
        inputs = self._input_size(name, arr.size)
        global_init = getattr(name, "global_init", None)
        init = global_init if self._init is None else self._init
        if init is None:
            raise ValueError(f"'{name}' has neither an initializer nor a network-wide one")
        values = []
        for piece_name, shape in self._pieces(inputs):
            piece = ndarray.zeros(shape, arr.context, arr.dtype)
            if piece_name.endswith("_f_bias"):
                piece[:] = self._forget_bias
            else:
                init(InitDesc(piece_name, global_init=global_init), piece)
            values.append(piece.asnumpy().ravel())
        arr[:] = np.concatenate(values).reshape(arr.shape)


class Load:
    """Takes values from `param`, a dict or a `.params` file, and leaves the rest to `default_init`.

    The prefixes "arg:" and "aux:" of checkpoints are dropped from the names.
    """

    def __init__(
        self,
        param: Mapping[str, NDArray] | FilePath,
        default_init: Callable[[str, NDArray], None] | None = None,
        verbose: bool = False,
    ) -> None:
        arrays = ndarray.load(param) if isinstance(param, str | os.PathLike) else param
        if not isinstance(arrays, Mapping):
            raise AssertionError(f"param must hold named arrays, not a {type(arrays).__name__}")
        self.param = {_untagged(name): value for name, value in arrays.items()}
        self.default_init = default_init
        self.verbose = verbose

    def __call__(self, name: str, arr: NDArray) -> None:
        if name in self.param:
            if (shape := self.param[name].shape) != arr.shape:
                raise AssertionError(f"'{name}' has shape {arr.shape}, but was saved as {shape}")
            arr[:] = self.param[name]
        elif self.default_init is None:
            raise AssertionError(f"'{name}' was not saved, and there is no default_init")
        else:
            self.default_init(name, arr)
        if self.verbose:
            logging.info(
                "Initialized %s by %s", name, "loading" if name in self.param else "default"
            )


class Mixed:
    """Uses the initializer of the first regular expression that matches the start of the name."""

    def __init__(
        self, patterns: Sequence[str], initializers: Sequence[Callable[[str, NDArray], None]]
    ) -> None:
        if len(patterns) != len(initializers):
            raise AssertionError(f"{len(patterns)} patterns have {len(initializers)} initializers")
        self.map = list(zip(map(re.compile, patterns), initializers, strict=True))

    def __call__(self, name: str, arr: NDArray) -> None:
        for pattern, init in self.map:
            if pattern.match(name):
                init(name, arr)
                return
        raise ValueError(f"no pattern matches '{name}'; a last pattern of '.*' would take the rest")
