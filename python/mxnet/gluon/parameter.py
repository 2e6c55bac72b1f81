"""A network's trainable arrays, and collections of them."""

from __future__ import annotations

import os
import threading
import warnings
from collections import OrderedDict
from collections.abc import ItemsView, Iterator, KeysView, Mapping, Sequence, ValuesView
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from .. import autograd, initializer, ndarray, symbol
from ..base import MXNetError
from ..context import Context, cpu, current_context
from ..initializer import Initializer
from ..ndarray import NDArray
from ..symbol import Symbol
from .utils import _brief_print_list, _Path, shape_is_known

if TYPE_CHECKING:
    from .trainer import Trainer

__all__ = ["Constant", "DeferredInitializationError", "Parameter", "ParameterDict", "tensor_types"]

tensor_types = (Symbol, NDArray)

_Contexts: TypeAlias = Context | Sequence[Context] | None
_Init = Initializer | str | None
_DEFAULT_INIT = initializer.Uniform()

# Held for the one-off work of a first call (tracing, deferred initialization), so that threads
# which share a network agree on its weights. A fork waits for that work to end.
_first_call_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_first_call_lock.acquire,
        after_in_parent=_first_call_lock.release,
        after_in_child=_first_call_lock.release,
    )


class DeferredInitializationError(MXNetError):
    """A parameter was used while it still waits for its shape."""


def _context_list(ctx: _Contexts) -> list[Context]:
    if ctx is None:
        return [current_context()]
    contexts = list(ctx) if isinstance(ctx, (list, tuple)) else [ctx]
    checked = [item for item in contexts if isinstance(item, Context)]
    if not checked or len(checked) != len(contexts):
        raise TypeError(f"ctx must be a Context or a non-empty list of them, not {ctx!r}")
    return checked


def _same_dtype(a: Any, b: Any) -> bool:
    return bool(np.dtype(a) == np.dtype(b))


class Parameter:
    """A named array with one copy, and one gradient, on each context it is initialized for.

    A 0 in `shape` is a size not known yet; with `allow_deferred_init`, initialization then waits
    for the first forward pass. `grad_req` is "write", "add" (accumulate until `zero_grad`) or
    "null", and is always "null" unless `differentiable`. `lr_mult` and `wd_mult` scale the
    optimizer's rate and decay. `init` takes precedence over the network's initializer.
    """

    def __init__(
        self,
        name: str,
        grad_req: str = "write",
        shape: int | Sequence[int] | None = None,
        dtype: Any = np.float32,
        lr_mult: float = 1.0,
        wd_mult: float = 1.0,
        init: _Init = None,
        allow_deferred_init: bool = False,
        differentiable: bool = True,
        stype: str = "default",
        grad_stype: str = "default",
    ) -> None:
        for argument, storage in (("stype", stype), ("grad_stype", grad_stype)):
            if storage != "default":
                raise NotImplementedError(
                    f"Parameter '{name}': {argument}={storage!r} is not supported, only 'default'"
                )
        self.name = name
        self.init = init
        self.lr_mult, self.wd_mult = lr_mult, wd_mult
        self._stype, self._grad_stype = stype, grad_stype
        self._dtype = dtype
        self._differentiable = differentiable
        self._allow_deferred_init = allow_deferred_init
        self._shape: tuple[int, ...] | None = None
        self._data: list[NDArray] | None = None
        self._grad: list[NDArray] | None = None
        self._ctx_list: list[Context] | None = None
        # `[device_typeid & 1][device_id]` is a position in `_data`: GPUs first, then all CPU kinds.
        self._ctx_map: Any = None
        # (init, contexts, default_init, value or None) from `initialize` until the shape is known.
        self._deferred_init: tuple[Any, ...] = ()
        self._var: Symbol | None = None
        self._trainer: Trainer | None = None
        self._grad_req = "null"
        self.shape = shape
        self.grad_req = grad_req

    def __repr__(self) -> str:
        return f"Parameter {self.name} (shape={self.shape}, dtype={self.dtype})"

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        # Copied arrays have lost the link between value and gradient.
        if isinstance(state.get("_grad"), list):
            autograd.mark_variables(state["_data"], state["_grad"], self._grad_req)

    @property
    def grad_req(self) -> str:
        """How backward treats the gradient. A change clears the gradient."""
        return self._grad_req

    @grad_req.setter
    def grad_req(self, req: str) -> None:
        if req not in ("write", "add", "null"):
            raise AssertionError(
                f"Parameter '{self.name}': grad_req={req!r} is not 'write', 'add' or 'null'"
            )
        req = req if self._differentiable else "null"
        if req == self._grad_req:
            return
        self._grad_req = req
        if self._data is not None:
            self._publish([copy.detach() for copy in self._data] if req == "null" else self._data)

    @property
    def dtype(self) -> Any:
        """The element type. Assigning to it casts."""
        return self._dtype

    @dtype.setter
    def dtype(self, dtype: Any) -> None:
        self.cast(dtype)

    @property
    def shape(self) -> Any:
        """The sizes, with 0 for an unknown one, or None. Assigning fills in unknown sizes."""
        return self._shape

    @shape.setter
    def shape(self, shape: Any) -> None:
        if shape is not None:
            self._shape = self._merged_shape(shape)

    def _merged_shape(self, shape: Any) -> tuple[int, ...]:
        new = tuple(map(int, shape)) if np.iterable(shape) else (int(shape),)
        old = self._shape or new
        pairs = list(zip(old, new, strict=False))
        if len(old) != len(new) or any(a != b and a > 0 and b > 0 for a, b in pairs):
            raise AssertionError(f"Parameter '{self.name}' has shape {old}, not {new}")
        return tuple(a if a > 0 else b for a, b in pairs)

    def initialize(
        self,
        init: _Init = None,
        ctx: _Contexts = None,
        default_init: _Init = _DEFAULT_INIT,
        force_reinit: bool = False,
    ) -> None:
        """Fill the array by `init`, or else `self.init`, or else `default_init`, on each `ctx`."""
        if self._data is not None and not force_reinit:
            warnings.warn(
                f"Parameter '{self.name}' is already initialized and keeps its value; "
                "force_reinit=True would replace it",
                stacklevel=2,
            )
            return
        known = shape_is_known(self.shape)
        if not known and not self._allow_deferred_init:
            raise ValueError(
                f"Parameter '{self.name}' needs a full shape or allow_deferred_init=True, "
                f"but has shape {self.shape}"
            )
        default_init = default_init or _DEFAULT_INIT
        chosen = init or self.init or default_init
        self._deferred_init = (chosen, _context_list(ctx), default_init, None)
        self._data = self._grad = None
        if known:
            self._finish_deferred_init()

    def data(self, ctx: Context | None = None) -> NDArray:
        """The copy on `ctx`: by default the only one, or else that on the current context."""
        copy: NDArray = self._check_and_get(self._data, ctx)
        return copy

    def list_data(self) -> list[NDArray]:
        """Every copy, in the order of `list_ctx`."""
        copies: list[NDArray] = self._check_and_get(self._data, list)
        return copies

    def grad(self, ctx: Context | None = None) -> NDArray:
        """The gradient of `data(ctx)`."""
        grad: NDArray = self._check_and_get(self._gradients(), ctx)
        return grad

    def list_grad(self) -> list[NDArray]:
        """Every gradient, in the order of `list_ctx`."""
        grads: list[NDArray] = self._check_and_get(self._gradients(), list)
        return grads

    def list_ctx(self) -> list[Context]:
        """The contexts that hold, or are waiting to hold, a copy."""
        if self._deferred_init:
            return list(self._deferred_init[1])
        if self._data is None or self._ctx_list is None:
            raise RuntimeError(self._never_initialized())
        return self._ctx_list

    def set_data(self, data: Any) -> None:
        """Write `data` into every copy, or keep it as the first value if those are deferred."""
        if self._data is None and not self._deferred_init:
            raise AssertionError(self._never_initialized())
        self.shape = data.shape
        if self._data is None:
            self._deferred_init = (*self._deferred_init[:3], data)
        else:
            for copy in self._data:
                copy[:] = data

    def zero_grad(self) -> None:
        """Set every gradient to zero."""
        for grad in self._grad or ():
            grad[:] = 0

    def reset_ctx(self, ctx: _Contexts) -> None:
        """Move the parameter to other contexts."""
        contexts = _context_list(ctx)
        if self._data is not None:
            self._init_impl(self._reduce(), contexts)
        elif self._deferred_init:
            init, _, *rest = self._deferred_init
            self._deferred_init = (init, contexts, *rest)
        else:
            raise ValueError(self._never_initialized())

    def cast(self, dtype: Any) -> None:
        """Convert every copy and gradient to `dtype`."""
        self._dtype = dtype
        self._var = None  # It declares the old type.
        if self._data is not None:
            with autograd.pause():
                grads = self._grad and [grad.astype(dtype) for grad in self._grad]
                self._publish([copy.astype(dtype) for copy in self._data], grads)

    def var(self) -> Symbol:
        """The variable that stands for this parameter in a graph."""
        if self._var is None:
            self._var = symbol.var(
                self.name,
                init=self._declared_init(),
                stype=self._stype,
                **{key: getattr(self, key) for key in ("shape", "dtype", "lr_mult", "wd_mult")},
            )
        return self._var

    def _declared_init(self) -> _Init:
        return self.init

    def _never_initialized(self) -> str:
        return (
            f"Parameter '{self.name}' has not been initialized: call initialize() or "
            "load_parameters() on the block that holds it, or on a parent"
        )

    def _gradients(self) -> list[NDArray] | None:
        if self._data is not None and self._grad is None:
            raise RuntimeError(f"Parameter '{self.name}' has no gradient: its grad_req is 'null'")
        return self._grad

    def _check_and_get(self, arr_list: list[NDArray] | None, ctx: Any) -> Any:
        """The member of `_data` or `_grad` on `ctx`, or all of them if `ctx` is the type `list`."""
        if arr_list is None:
            # `_data` is set if another thread has just finished: the caller's retry will succeed.
            if self._deferred_init or self._data is not None:
                raise DeferredInitializationError(
                    f"Parameter '{self.name}' has shape {self.shape} and no value until the first "
                    "forward pass: run one batch, or give the layer its input size"
                )
            raise RuntimeError(self._never_initialized())
        if ctx is None:
            if len(arr_list) == 1:
                return arr_list[0]
            ctx = current_context()
        elif ctx is list:
            return arr_list
        try:
            return arr_list[self._ctx_map[ctx.device_typeid & 1][ctx.device_id]]
        except (IndexError, TypeError):  # Past the end of the map, or at a None in it.
            raise RuntimeError(
                f"Parameter '{self.name}' was not initialized on {ctx}, only on {self._ctx_list}"
            ) from None

    def _finish_deferred_init(self) -> None:
        with _first_call_lock:
            if not self._deferred_init:
                return
            init, contexts, default_init, value = self._deferred_init
            if not shape_is_known(self.shape):
                raise AssertionError(
                    f"Parameter '{self.name}' still has the partial shape {self.shape}: "
                    "give its layer in_units or in_channels"
                )
            with autograd.pause():
                first = ndarray.zeros(self.shape, ctx=cpu(), dtype=self.dtype)
                if value is None:
                    desc = initializer.InitDesc(self.name, {"__init__": init})
                    initializer.create(default_init)(desc, first)
                else:
                    first[:] = value
                self._init_impl(first, contexts)

    def _init_impl(self, data: NDArray, ctx_list: Sequence[Context]) -> None:
        """Replace the arrays by copies of `data`, one on each context."""
        with autograd.pause():
            copies = [data.copyto(ctx) for ctx in ctx_list]
        ctx_map: list[list[int | None]] = [[], []]
        for position, ctx in enumerate(ctx_list):
            row = ctx_map[ctx.device_typeid & 1]
            row.extend([None] * (ctx.device_id + 1 - len(row)))
            row[ctx.device_id] = position
        self._ctx_list, self._ctx_map = list(ctx_list), ctx_map
        self._publish(copies)
        self._deferred_init = ()

    def _publish(self, copies: list[NDArray], grads: list[NDArray] | None = None) -> None:
        """Attach gradients, by default zeros. `_data` is set last: other threads may be reading."""
        if self.grad_req == "null":
            self._grad = None
        else:
            self._grad = grads or [ndarray.zeros(c.shape, c.context, c.dtype) for c in copies]
            autograd.mark_variables(copies, self._grad, self.grad_req)
        self._data = copies

    def _check_load(
        self, data: NDArray, ctx: _Contexts, cast_dtype: bool, dtype_source: str
    ) -> list[Context]:
        """Raise if `_load_init` would refuse these arguments; return the contexts to load on."""
        if dtype_source not in ("current", "saved"):
            raise AssertionError(f"dtype_source={dtype_source!r} is not 'current' or 'saved'")
        placed = self.list_ctx() if self._data is not None or self._deferred_init else None
        contexts = (placed or [cpu()]) if ctx is None else _context_list(ctx)
        if placed and set(placed) != set(contexts):
            raise AssertionError(
                f"Parameter '{self.name}' is initialized on {placed}, so cannot load on {contexts}"
            )
        if not (cast_dtype or _same_dtype(self.dtype, data.dtype)):
            raise AssertionError(
                f"Parameter '{self.name}' is {np.dtype(self.dtype)} but was saved as "
                f"{np.dtype(data.dtype)}; cast_dtype=True converts it"
            )
        self._merged_shape(data.shape)
        return contexts

    def _load_init(
        self, data: NDArray, ctx: _Contexts, cast_dtype: bool = False, dtype_source: str = "current"
    ) -> None:
        """Take a saved value, whether or not `initialize` was called."""
        contexts = self._check_load(data, ctx, cast_dtype, dtype_source)
        self.shape = data.shape
        converts = not _same_dtype(self.dtype, data.dtype)
        if converts and dtype_source == "saved":
            self.cast(data.dtype)
        elif converts:
            data = data.astype(self.dtype)
        if self._data is None:
            self._init_impl(data, contexts)
        else:
            self.set_data(data)

    def _reduce(self) -> NDArray:
        """The value to save, on the CPU: the mean, as copies such as batch statistics differ."""
        with autograd.pause():
            copies = [copy.copyto(cpu()) for copy in self.list_data()]
            value: NDArray = copies[0]
            if len(copies) > 1 and np.dtype(value.dtype).kind == "f":
                value = ndarray.add_n(*copies) / len(copies)
        return value


class Constant(Parameter):
    """A parameter that keeps `value`: it is saved and moved with the network, but never trained."""

    def __init__(self, name: str, value: Any) -> None:
        self.value: NDArray = value if isinstance(value, NDArray) else ndarray.array(value)
        init = initializer.Constant(self.value)
        super().__init__(name, "null", self.value.shape, self.value.dtype, init=init)

    def __repr__(self) -> str:
        return f"Constant {self.name} (shape={self.shape}, dtype={self.dtype})"

    @property
    def grad_req(self) -> str:
        return "null"

    @grad_req.setter
    def grad_req(self, req: str) -> None:
        if req != "null":
            warnings.warn(
                f"Constant '{self.name}' keeps grad_req='null' instead of {req!r}", stacklevel=2
            )

    def _declared_init(self) -> _Init:
        return None  # The value belongs in the parameter file, not in the graph's JSON.


def _read_arrays(filename: _Path) -> dict[str, NDArray]:
    """The named arrays of a parameter file."""
    arrays = ndarray.load(os.fspath(filename))
    if isinstance(arrays, dict):
        return arrays
    if arrays:
        raise ValueError(f"'{filename}' is not a parameter file: its arrays have no names")
    return {}


def _without_kinds(arrays: Mapping[str, NDArray], prefix: str = "") -> dict[str, NDArray]:
    """Replace the `arg:` and `aux:` of exported names by `prefix`, and put it before the others."""
    return {
        prefix + (name[4:] if name.startswith(("arg:", "aux:")) else name): array
        for name, array in arrays.items()
    }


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
        return self._params.keys()

    def values(self) -> ValuesView[Parameter]:
        return self._params.values()

    def items(self) -> ItemsView[str, Parameter]:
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

    def save(self, filename: _Path, strip_prefix: str = "") -> None:
        """Save the values under their parameters' names, without `strip_prefix`."""
        arrays = {}
        for param in self.values():
            if not param.name.startswith(strip_prefix):
                raise ValueError(f"strip_prefix={strip_prefix!r} does not begin '{param.name}'")
            arrays[param.name.removeprefix(strip_prefix)] = param._reduce()
        ndarray.save(os.fspath(filename), arrays)

    def load(
        self,
        filename: _Path,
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
        filename: _Path | None = None,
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
