"""Variables, groups, constants, and symbols from files."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from .. import _core
from ..attribute import AttrScope, checked
from ..base import FilePath, dtype_flag
from ..ndarray.ndarray import _STORAGE_TYPE_STR_TO_ID, _is_sparse_type
from . import _internal
from .symbol import Symbol


def var(
    name: str,
    attr: Mapping[str, str] | None = None,
    shape: Any = None,
    lr_mult: float | None = None,
    wd_mult: float | None = None,
    dtype: Any = None,
    init: Any = None,
    stype: str | None = None,
    **kwargs: Any,
) -> Symbol:
    """An input. The other arguments become its annotations; a size of 0 in `shape` is unknown."""
    if not isinstance(name, str):
        raise TypeError(f"the name of a variable must be a string, not {name!r}")
    for key in kwargs:
        if not (key.startswith("__") and key.endswith("__")):
            raise ValueError(f"the annotation {key} must have the form __{key}__")
    storage = _STORAGE_TYPE_STR_TO_ID[stype] if stype and _is_sparse_type(stype) else 0
    if isinstance(shape, Iterable):
        shape = tuple(map(int, shape))
    given = {
        "__shape__": shape,
        "__lr_mult__": lr_mult,
        "__wd_mult__": wd_mult,
        "__dtype__": None if dtype is None else dtype_flag(dtype),
        "__init__": init if isinstance(init, str | None) else init.dumps(),
        "__storage_type__": None if stype is None else storage,
        **kwargs,
    }
    variable = Symbol(_core.Symbol.variable(name, AttrScope.current.get(checked(attr or {}))))
    variable._set_attr(**{key: str(value) for key, value in given.items() if value is not None})
    return variable


Variable = var


def Group(symbols: Iterable[Symbol], create_fn: type[Symbol] = Symbol) -> Symbol:
    """One symbol, of the class `create_fn`, with the outputs of all."""
    parts = list(symbols)
    if not parts or not all(isinstance(part, Symbol) for part in parts):
        raise TypeError("a group needs a list of one or more symbols")
    return create_fn(_core.Symbol.group([part.handle for part in parts]))


def load(fname: FilePath) -> Symbol:
    """The symbol in a file that any version of MXNet, or Sennit, saved."""
    return Symbol(_core.Symbol.load(os.fsencode(fname))[0])


def load_json(json_str: str) -> Symbol:
    """`load`, from the contents of a file."""
    if not isinstance(json_str, str):
        raise TypeError(f"the JSON must be a string, not {type(json_str).__name__}")
    return Symbol(_core.Symbol.from_json(json_str.encode(errors="surrogateescape")))


def _or_float32(dtype: Any) -> Any:
    return "float32" if dtype is None else dtype


def zeros(shape: Any, dtype: Any = None, **kwargs: Any) -> Symbol:
    """Zeros. A size of 0 is taken from whatever uses them."""
    return _internal._zeros(shape=shape, dtype=_or_float32(dtype), **kwargs)


def ones(shape: Any, dtype: Any = None, **kwargs: Any) -> Symbol:
    """Ones. A size of 0 is taken from whatever uses them."""
    return _internal._ones(shape=shape, dtype=_or_float32(dtype), **kwargs)


def full(shape: Any, val: float, dtype: Any = None, **kwargs: Any) -> Symbol:
    """One value throughout. A size of 0 is taken from whatever uses the result."""
    return _internal._full(shape=shape, dtype=_or_float32(dtype), value=float(val), **kwargs)


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    repeat: int = 1,
    infer_range: bool = False,
    name: str | None = None,
    dtype: Any = None,
) -> Symbol:
    """Values from `start` up to `stop`, each `repeat` times. `arange(n)` counts from 0."""
    return _internal._arange(
        start=start,
        stop=stop,
        step=step,
        repeat=repeat,
        infer_range=infer_range,
        name=name,
        dtype=_or_float32(dtype),
    )


def linspace(
    start: float,
    stop: float,
    num: int,
    endpoint: bool = True,
    name: str | None = None,
    dtype: Any = None,
) -> Symbol:
    """`num` evenly spaced values from `start` up to `stop`, which is the last if `endpoint`."""
    return _internal._linspace(
        start=start, stop=stop, num=num, endpoint=endpoint, name=name, dtype=_or_float32(dtype)
    )


def eye(N: int, M: int = 0, k: int = 0, dtype: Any = None, **kwargs: Any) -> Symbol:
    """An N by M matrix, square if M is 0, with ones on the diagonal `k` above the main one."""
    return _internal._eye(N=N, M=M, k=k, dtype=_or_float32(dtype), **kwargs)
