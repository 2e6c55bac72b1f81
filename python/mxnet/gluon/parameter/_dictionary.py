"""Collections of parameters, and their files."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import ItemsView, Iterator, KeysView, Mapping, ValuesView
from typing import Any

import numpy as np

from ... import initializer, ndarray
from ...base import FilePath, _untagged
from ...context import Context
from ...ndarray import NDArray
from ..utils import _brief_print_list
from ._single import _DEFAULT_INIT, Constant, Parameter, _Contexts, _Init, _same_dtype


def _read_arrays(filename: FilePath) -> dict[str, NDArray]:
    """The named arrays of a parameter file."""
    arrays = ndarray.load(filename)
    if isinstance(arrays, dict):
        return arrays
    if arrays:
        raise ValueError(f"'{filename}' is not a parameter file: its arrays have no names")
    return {}


def _without_kinds(arrays: Mapping[str, NDArray], prefix: str = "") -> dict[str, NDArray]:
    """Replace the `arg:` and `aux:` of exported names by `prefix`, and put it before the others."""
    return {prefix + _untagged(name): array for name, array in arrays.items()}


def _assign(
    params: Mapping[str, Parameter],
    arrays: Mapping[str, NDArray],
    source: str,
    allow_missing: bool,
    ignore_extra: bool,
    **options: Any,
) -> None:
    """Load each array into the parameter of its name, or none if one of them does not fit.

    One name is enough for a shared parameter.
    """
    supplied = {id(params[name]) for name in arrays if name in params}
    missing = [name for name, param in params.items() if id(param) not in supplied]
    if missing and not allow_missing:
        raise AssertionError(
            f"{source} lacks {_brief_print_list(missing)}; it has {_brief_print_list(arrays)}. "
            "allow_missing=True loads what is there"
        )
    extra = [name for name in arrays if name not in params]
    if extra and not ignore_extra:
        raise AssertionError(
            f"{source} has {_brief_print_list(extra)}, but the network has only "
            f"{_brief_print_list(params)}. ignore_extra=True skips the others"
        )
    pairs = [(params[name], array) for name, array in arrays.items() if name in params]
    for param, array in pairs:
        param._check_load(array, **options)
    for param, array in pairs:
        param._load_init(array, **options)


class ParameterDict:
    """Parameters by full name. `get` puts `prefix` before names and reuses those of `shared`."""

    def __init__(self, prefix: str = "", shared: ParameterDict | None = None) -> None:
        self._params: OrderedDict[str, Parameter] = OrderedDict()
        self._prefix = prefix
        self._shared = shared

    def __repr__(self) -> str:
        title = f"{self._prefix} " if self._prefix else ""
        return title + "(\n" + "\n".join(f"  {param!r}" for param in self.values()) + "\n)"

    def __getitem__(self, key: str) -> Parameter:
        return self._params[key]

    def __contains__(self, key: object) -> bool:
        return key in self._params

    def __iter__(self) -> Iterator[str]:
        return iter(self._params)

    def keys(self) -> KeysView[str]:
        """The full names, in the order in which the parameters were added."""
        return self._params.keys()

    def values(self) -> ValuesView[Parameter]:
        """The parameters, in the order of `keys`."""
        return self._params.values()

    def items(self) -> ItemsView[str, Parameter]:
        """The pairs of a full name and its parameter."""
        return self._params.items()

    @property
    def prefix(self) -> str:
        """What `get` puts before a name."""
        return self._prefix

    def _get_impl(self, name: str) -> Parameter | None:
        if name not in self._params and self._shared is not None and name in self._shared:
            self._params[name] = self._shared[name]
        return self._params.get(name)

    def get(self, name: str, **kwargs: Any) -> Parameter:
        """The parameter `prefix + name`: one that exists and agrees with `kwargs`, or a new one."""
        name = self.prefix + name
        param = self._get_impl(name)
        if param is None:
            param = self._params[name] = Parameter(name, **kwargs)
            return param
        Parameter(name, **kwargs)  # Refuses what a new parameter would refuse.
        param.shape = kwargs.pop("shape", None)
        for key, wanted in kwargs.items():
            # Settings without a public attribute stay as the first owner chose them.
            if wanted is None or not hasattr(param, key):
                continue
            present = getattr(param, key)
            if present is None:
                setattr(param, key, wanted)
            elif not (_same_dtype(present, wanted) if key == "dtype" else present == wanted):
                raise AssertionError(f"Parameter '{name}' has {key}={present!r}, not {wanted!r}")
        return param

    def get_constant(self, name: str, value: Any = None) -> Parameter:
        """The constant `prefix + name`: one that exists and equals `value`, or a new one."""
        name = self.prefix + name
        param = self._get_impl(name)
        if param is None:
            if value is None:
                raise KeyError(f"there is no constant '{name}', and no value to make it from")
            param = self._params[name] = Constant(name, value)
        elif value is not None:
            if not isinstance(param, Constant):
                raise AssertionError(f"Parameter '{name}' exists and is not a constant")
            if not np.array_equal(param.value.asnumpy(), Constant(name, value).value.asnumpy()):
                raise AssertionError(f"Constant '{name}' exists with another value")
        return param

    def update(self, other: ParameterDict | Mapping[str, Parameter]) -> None:
        """Add the parameters of `other`."""
        for name, param in other.items():
            if self._params.get(name, param) is not param:
                raise AssertionError(f"two different parameters are both named '{name}'")
        self._params.update(other.items())

    def initialize(
        self,
        init: _Init = _DEFAULT_INIT,
        ctx: _Contexts = None,
        verbose: bool = False,
        force_reinit: bool = False,
    ) -> None:
        """Initialize every parameter, by `init` unless it has an initializer of its own."""
        if verbose:
            own = init is not None and init is not _DEFAULT_INIT
            init = initializer.create(init if own else "uniform").set_verbosity(True)
        for param in self.values():
            param.initialize(None, ctx, init, force_reinit)

    def zero_grad(self) -> None:
        """Set every gradient to zero."""
        for param in self.values():
            param.zero_grad()

    def reset_ctx(self, ctx: _Contexts) -> None:
        """Move every parameter to other contexts."""
        for param in self.values():
            param.reset_ctx(ctx)

    def list_ctx(self) -> list[Context]:
        """Every context that holds a parameter."""
        return list(dict.fromkeys(ctx for param in self.values() for ctx in param.list_ctx()))

    def setattr(self, name: str, value: Any) -> None:
        """Set an attribute, such as `grad_req` or `lr_mult`, on every parameter."""
        for param in self.values():
            setattr(param, name, value)

    def save(self, filename: FilePath, strip_prefix: str = "") -> None:
        """Save the values under their parameters' names, without `strip_prefix`."""
        arrays = {}
        for param in self.values():
            if not param.name.startswith(strip_prefix):
                raise ValueError(f"strip_prefix={strip_prefix!r} does not begin '{param.name}'")
            arrays[param.name.removeprefix(strip_prefix)] = param._reduce()
        ndarray.save(filename, arrays)

    def load(
        self,
        filename: FilePath,
        ctx: _Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        restore_prefix: str = "",
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """`load_dict` from a file written by `save`, `export` or a checkpoint."""
        rules = (allow_missing, ignore_extra, restore_prefix)
        self.load_dict(_read_arrays(filename), ctx, *rules, filename, cast_dtype, dtype_source)

    def load_dict(
        self,
        param_dict: Mapping[str, NDArray],
        ctx: _Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        restore_prefix: str = "",
        filename: FilePath | None = None,
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """Give each array to the parameter named `restore_prefix` plus its key.

        `filename` is for messages. The other arguments are those of `Block.load_parameters`.
        """
        _assign(
            self._params,
            _without_kinds(param_dict, restore_prefix),
            f"'{filename}'" if filename else "param_dict",
            allow_missing,
            ignore_extra,
            ctx=ctx,
            cast_dtype=cast_dtype,
            dtype_source=dtype_source,
        )
