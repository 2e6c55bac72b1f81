"""One array of a network, with its copies and gradients."""

from __future__ import annotations

import os
import threading
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ... import _flavors, _replicas, autograd, initializer, ndarray, symbol
from ...base import MXNetError, numpy_dtype
from ...context import Context, cpu, current_context
from ...initializer import Initializer
from ...ndarray import NDArray
from ...ndarray._creation import confirmed, zeros_as_given
from ...symbol import Symbol
from ...util import is_np_shape
from ..utils import shape_is_known

if TYPE_CHECKING:
    from ..trainer import Trainer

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
    return bool(numpy_dtype(a) == numpy_dtype(b))


class Parameter:
    """A named array with one copy, and one gradient, on each context it is initialized for.

    A 0 in `shape` is a size not known yet; with `allow_deferred_init`, initialization then waits
    for the first forward pass. `grad_req` is "write", "add" (accumulate until `zero_grad`) or
    "null", and is always "null" unless `differentiable`. `lr_mult` and `wd_mult` scale the
    optimizer's rate and decay. `init` takes precedence over the network's initializer.

    With `grad_stype="row_sparse"`, the gradient stores only the rows that were used. With
    `stype="row_sparse"`, the value is in the trainer's kvstore, and `row_sparse_data` reads it.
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
            if storage not in ("default", "row_sparse", "csr"):
                raise AssertionError(
                    f"Parameter '{name}': {argument}={storage!r} is no storage type"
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

    def __getstate__(self) -> dict[str, Any]:
        self._restore_rows()
        return vars(self)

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
        """The sizes, with 0 for an unknown one, or None. Assigning fills in unknown sizes.

        With NumPy shapes, an unknown size reads as -1.
        """
        if self._shape and 0 in self._shape and is_np_shape():
            return tuple(size or -1 for size in self._shape)
        return self._shape

    @shape.setter
    def shape(self, shape: Any) -> None:
        if shape is not None:
            self._shape = self._merged_shape(shape)

    def _merged_shape(self, shape: Any) -> tuple[int, ...]:
        new = tuple(map(int, shape)) if np.iterable(shape) else (int(shape),)
        old = self._shape if self._shape or (self._shape == () and is_np_shape()) else new
        pairs = list(zip(old, new, strict=False))
        if len(old) != len(new) or any(a != b and a > 0 and b > 0 for a, b in pairs):
            raise AssertionError(f"Parameter '{self.name}' has shape {old}, not {new}")
        return tuple(max(a, b, 0) for a, b in pairs)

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
        self._restore_rows()
        self._deferred_init = (chosen, _context_list(ctx), default_init, None)
        self._data = self._grad = None
        if known:
            self._finish_deferred_init()

    def data(self, ctx: Context | None = None) -> NDArray:
        """The copy on `ctx`: by default the only one, or else that on the current context."""
        if self._stype != "default":
            raise RuntimeError(f"Parameter '{self.name}' is sparse: use row_sparse_data()")
        copy: NDArray = self._check_and_get(self._data, ctx)
        return copy

    def list_data(self) -> list[NDArray]:
        """Every copy, in the order of `list_ctx`."""
        if self._stype != "default":
            raise RuntimeError(f"Parameter '{self.name}' is sparse: use list_row_sparse_data()")
        return self._copies()

    def _copies(self) -> list[NDArray]:
        """`list_data` for any storage. Sparse copies may hold only the rows last asked for."""
        copies: list[NDArray] = self._check_and_get(self._data, list)
        return copies

    def row_sparse_data(self, row_id: NDArray) -> NDArray:
        """The copy on the context of `row_id`, which then holds just those rows."""
        if not isinstance(row_id, NDArray):
            raise TypeError(f"row_id must be an NDArray, not {type(row_id).__name__}")
        copy: NDArray = self._with_rows(row_id.context, row_id)
        return copy

    def list_row_sparse_data(self, row_id: NDArray) -> list[NDArray]:
        """`row_sparse_data` for each context."""
        copies: list[NDArray] = self._with_rows(list, row_id)
        return copies

    def _with_rows(self, ctx: Any, row_id: NDArray) -> Any:
        if self._stype != "row_sparse":
            raise RuntimeError(f"Parameter '{self.name}' is not row_sparse: use data()")
        if self._trainer is None:
            raise RuntimeError(f"Parameter '{self.name}' needs a Trainer to fetch its rows")
        copies = self._check_and_get(self._data, ctx)
        self._trainer._row_sparse_pull(self, copies, row_id)
        return copies

    def _restore_rows(self) -> None:
        """Make the copies whole and current, as they must be before they are read or replaced."""
        if self._stype != "default" and self._trainer is not None:
            self._trainer._take_back(self)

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
        if not hasattr(data, "shape"):
            raise TypeError(f"Parameter '{self.name}' takes an array, not {type(data).__name__}")
        self.shape = data.shape
        if self._data is None:
            self._deferred_init = (*self._deferred_init[:3], data)
        else:
            self._restore_rows()
            for copy in self._data:
                copy[:] = data
            if self._trainer is not None:
                self._trainer._parameter_replaced(self)

    def zero_grad(self) -> None:
        """Set every gradient to zero."""
        for grad in self._grad or ():
            grad[:] = 0

    def reset_ctx(self, ctx: _Contexts) -> None:
        """Move the parameter to other contexts."""
        contexts = _context_list(ctx)
        if self._data is not None:
            self._init_impl(self._reduce(), contexts)
            if self._trainer is not None:
                self._trainer._parameter_moved(self)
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
            self._restore_rows()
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
        return _flavors.current(self._var)

    def _declared_init(self) -> _Init:
        return self.init

    def _set_trainer(self, trainer: Trainer | None) -> None:
        if self._stype != "default" and trainer and self._trainer not in (None, trainer):
            raise RuntimeError(
                f"Parameter '{self.name}' is sparse, and so can have one Trainer only"
            )
        self._restore_rows()
        self._trainer = trainer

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
                first = _flavors.current(zeros_as_given(self.shape, ctx=cpu(), dtype=self.dtype))
                if value is None:
                    desc = initializer.InitDesc(self.name, {"__init__": init})
                    initializer.create(default_init)(desc, first)
                else:
                    first[:] = value
                self._init_impl(first, contexts)

    def _init_impl(self, data: NDArray, ctx_list: Sequence[Context]) -> None:
        """Replace the arrays by copies of `data`, one on each context."""
        with autograd.pause():
            if data.stype != self._stype:
                data = data.tostype(self._stype)
            copies = [_flavors.current(data.copyto(ctx)) for ctx in ctx_list]
        confirmed(copies)
        ctx_map: list[list[int | None]] = [[], []]
        for position, ctx in enumerate(ctx_list):
            row = ctx_map[ctx.device_typeid & 1]
            row.extend([None] * (ctx.device_id + 1 - len(row)))
            row[ctx.device_id] = position
        self._ctx_list, self._ctx_map = list(ctx_list), ctx_map
        self._publish(copies)
        self._deferred_init = ()

    def _init_grad(self) -> None:
        """Give the present copies new gradients."""
        self._publish(self._copies())

    def _publish(self, copies: list[NDArray], grads: list[NDArray] | None = None) -> None:
        """Attach gradients, by default zeros. `_data` is set last: other threads may be reading."""
        if self.grad_req == "null":
            self._grad = None
        else:
            self._grad = grads or confirmed(
                [
                    _flavors.like(c, zeros_as_given(c.shape, c.context, c.dtype, self._grad_stype))
                    for c in copies
                ]
            )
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
                f"Parameter '{self.name}' is {numpy_dtype(self.dtype)} but was saved as "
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
        self._restore_rows()
        with autograd.pause():
            copies = [copy.copyto(cpu()) for copy in self._copies()]
            return copies[0] if np.dtype(copies[0].dtype).kind in "biu" else _replicas.mean(copies)


class Constant(Parameter):
    """A parameter that keeps `value`: it is saved and moved with the network, but never trained."""

    def __init__(self, name: str, value: Any) -> None:
        self.value: NDArray = (
            value if isinstance(value, NDArray) else _flavors.current(ndarray.array(value))
        )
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
