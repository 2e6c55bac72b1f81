"""Symbols that are called on arrays."""

import ctypes
import functools
import weakref
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from .. import _c_api, _core, _flavors
from ..context import current_context
from ._handles import reporter
from .ndarray import NDArray

if TYPE_CHECKING:
    from ..symbol import Symbol


class CachedOp:
    """Compiles a symbol for each set of shapes that it is called with. Autograd records it."""

    def __init__(self, sym: "Symbol", flags: Iterable[tuple[str, Any]] = ()) -> None:
        for name in dict(flags):
            _core.CachedOp.require_flag(str(name))
        self._symbol = sym
        self.is_np_sym = _flavors.is_numpy(sym)
        self._monitor: Any = None
        self._graph = _core.CachedOp(sym.handle)

    @functools.cached_property
    def handle(self) -> ctypes.c_void_p:
        """The graph for the C API, valid while this lives. It has its own programs and hook."""
        handle, library = _c_api.CachedOpHandle(), _c_api.library()
        _c_api.check_call(library.MXCreateCachedOp(self._symbol.handle, ctypes.byref(handle)))
        weakref.finalize(self, library.MXFreeCachedOp, handle)
        return handle

    def __reduce__(self) -> tuple[Any, ...]:
        return CachedOp, (self._symbol,)

    def _register_op_hook(self, callback: Callable[..., Any], monitor_all: bool = False) -> None:
        """Calls `callback(name, operator, handle)` for the outputs of each node.

        With `monitor_all`, the inputs come first. See `Executor.set_monitor_callback`.
        """
        if self._monitor is None or self._monitor[1] != monitor_all:
            self._graph.set_monitor(reporter(self, with_operator=True), bool(monitor_all))
        self._monitor = callback, monitor_all

    def __call__(self, *args: NDArray, out: Any = None) -> Any:
        """Takes the arrays in the order of `list_inputs`, and returns one array or a list.

        They are `mx.np` arrays if the symbol or the first argument belongs to `mx.np`.
        """
        is_numpy = self.is_np_sym or (bool(args) and _flavors.is_numpy(args[0]))
        return self._graph.run(args, out, None if args else current_context(), is_numpy)
