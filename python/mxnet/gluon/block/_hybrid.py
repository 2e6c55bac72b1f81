"""Blocks that can be traced into a graph."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from ... import _flavors, ndarray, symbol
from ...base import FilePath, MXNetError
from ...context import Context, current_context
from ...ndarray import NDArray
from ...symbol import Symbol
from ...util import is_np_array, is_np_shape, np_shape
from ..parameter import DeferredInitializationError, Parameter, ParameterDict
from ..parameter._single import _first_call_lock
from ..utils import shape_is_known
from ._base import Block
from ._nesting import _flatten, _regroup_tensors, _same_arguments, _tensors

_FURTHER_HINTS = ("data_indices", "param_indices", "dedup_subgraph")


class HybridBlock(Block):
    """A block whose `hybrid_forward` runs on arrays or on symbols, so that it can be compiled."""

    # Whether the graph gives `mx.np` arrays. With None, it does if it is given them.
    _returns_numpy: bool | None = None
    # Whether the graph was made under NumPy shapes. It then keeps them, whichever thread uses it.
    _has_numpy_shapes = False

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        super().__init__(prefix, params)
        self._has_numpy_shapes = False
        self._active = False
        self._flags: list[tuple[str, Any]] = []
        self._in_format: Any = None
        self._out_format: Any = None
        self._cached_graph: tuple[Any, ...] = ()  # (input variables, output), once traced.
        self._cached_op: Any = None
        # For each operand of `_cached_op`: (True, position among the inputs) or (False, parameter).
        self._cached_op_args: list[tuple[bool, Any]] = []
        self._callback: Callable[..., Any] | None = None
        self._monitor_all = False
        self._backend: str | None = None
        self._backend_opts: dict[str, Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_cached_op": None}  # A copy compiles its own.

    def register_child(self, block: Block, name: str | None = None) -> None:
        if not isinstance(block, HybridBlock):
            raise ValueError(
                f"the children of a HybridBlock must be hybrid too, but {type(block).__name__} is "
                "not (for a Sequential, use HybridSequential)"
            )
        super().register_child(block, name)
        self._clear_cached_op()

    def hybridize(
        self,
        active: bool = True,
        backend: str | None = None,
        clear: bool = True,
        static_alloc: bool = False,
        static_shape: bool = False,
        inline_limit: int = 2,
        forward_bulk_size: int | None = None,
        backward_bulk_size: int | None = None,
        **kwargs: Any,
    ) -> None:
        """Run as one compiled graph, traced at the next call; or eagerly again if not `active`.

        `clear=False` keeps a graph that was already traced. The arguments from `static_alloc` on
        are performance hints, and so are MXNet's own backends: every graph gets their fusions.
        Another of `mx.subgraph.list_backends()` gets regions of the graph, and further keywords.
        """
        options = {key: value for key, value in kwargs.items() if key not in _FURTHER_HINTS}
        options.update(options.pop("backend_opts", None) or {})
        if backend is not None:
            from ...subgraph._backend import create

            create(backend, options)  # To refuse now what the first call would.
        elif options:
            raise NotImplementedError(f"the backend_opts {sorted(options)} need a backend")
        if (backend, options) != (self._backend, self._backend_opts):
            self._backend, self._backend_opts, self._cached_op = backend, options, None
        hints = {
            "static_alloc": static_alloc,
            "static_shape": static_shape,
            "inline_limit": inline_limit,
            "forward_bulk_size": forward_bulk_size,
            "backward_bulk_size": backward_bulk_size,
        }
        self._flags = [(key, value) for key, value in hints.items() if value is not None]
        self._active = active
        if clear:
            self._clear_cached_op()
        if active and (self._forward_hooks or self._forward_pre_hooks):
            warnings.warn(
                f"'{self.name}' has hooks, which are not called once a parent is hybridized",
                stacklevel=2,
            )
        super().hybridize(active, **dict(self._flags))

    def optimize_for(
        self,
        x: Any,
        *args: Any,
        backend: str | None = None,
        clear: bool = False,
        static_alloc: bool = False,
        static_shape: bool = False,
        inline_limit: int = 2,
        forward_bulk_size: int | None = None,
        backward_bulk_size: int | None = None,
        **kwargs: Any,
    ) -> None:
        """`hybridize` for `backend` and trace for these inputs, so that `export` can follow."""
        if not backend:
            raise ValueError("optimize_for needs a backend")
        hints = (static_alloc, static_shape, inline_limit, forward_bulk_size, backward_bulk_size)
        self.hybridize(True, backend, clear, *hints, **kwargs)
        with _first_call_lock:
            self._build_cache(x, *args)
            self._finish_deferred(self._graph_parameters(), (x, *args))

    def register_op_hook(self, callback: Callable[..., Any], monitor_all: bool = False) -> None:
        self._callback, self._monitor_all = callback, monitor_all
        self._cached_op = None
        super().register_op_hook(callback, monitor_all)

    def cast(self, dtype: Any) -> None:
        self._clear_cached_op()
        super().cast(dtype)

    def infer_shape(self, *args: Any) -> None:
        """Complete the parameters' shapes from these inputs, without computing anything."""
        with _first_call_lock:
            for param, shape in self._infer("shape", "infer_shape_partial", args):
                if shape_is_known(shape):
                    param.shape = shape

    def infer_type(self, *args: Any) -> None:
        """Give the parameters made with `dtype=None` the types that these inputs imply."""
        with _first_call_lock:
            for param, dtype in self._infer("dtype", "infer_type_partial", args):
                if dtype is not None and param.dtype is None:
                    param.dtype = dtype

    def _infer(self, fact: str, method: str, args: Sequence[Any]) -> list[tuple[Parameter, Any]]:
        """Each parameter of the graph, with what `method` infers from that fact of the inputs."""
        inputs, output = self._get_graph(*args)
        used = set(output.list_inputs())
        given = zip(inputs, self._flat_inputs(args), strict=True)
        known = {var.name: getattr(array, fact) for var, array in given if var.name in used}
        arguments, _, states = getattr(output, method)(**known)
        names = output.list_arguments() + output.list_auxiliary_states()
        params = self._params_by_name()
        found = zip(names, arguments + states, strict=True)
        return [(params[name], value) for name, value in found if name in params]

    def _params_by_name(self) -> dict[str, Parameter]:
        return {param.name: param for param in self.collect_params().values()}

    def _used_parameters(self) -> list[Parameter]:
        used = set(self._cached_graph[1].list_inputs())
        return [param for param in self.collect_params().values() if param.name in used]

    def _graph_values(self) -> tuple[dict[str, NDArray], dict[str, NDArray]]:
        """The traced graph's arguments and its auxiliary states, on the CPU."""
        values = {param.name: param._reduce() for param in self._used_parameters()}
        names = self._cached_graph[1].list_auxiliary_states()
        states = {name: values.pop(name) for name in names if name in values}
        return values, states

    def _for_backend(self, output: Symbol) -> Symbol:
        if self._backend is None:
            return output
        from ...subgraph._backend import delegated

        return delegated(output, self._backend, self._backend_opts)

    def export(self, path: FilePath, epoch: int = 0, remove_amp_cast: bool = True) -> None:
        """Write `path-symbol.json` and `path-EPOCH.params`, for `SymbolBlock.imports` or C."""
        if not self._cached_graph:
            raise RuntimeError("export needs a graph: call hybridize() and run one batch first")
        output = self._for_backend(self._cached_graph[1])
        states = set(output.list_auxiliary_states())
        arrays = {
            f"{'aux' if param.name in states else 'arg'}:{param.name}": param._reduce()
            for param in self._used_parameters()
        }
        with np_shape(self._has_numpy_shapes or is_np_shape()):
            ndarray.save(f"{os.fspath(path)}-{epoch:04d}.params", arrays)
            output.save(f"{os.fspath(path)}-symbol.json", remove_amp_cast=remove_amp_cast)

    def forward(self, x: Any, *args: Any) -> Any:
        """Run `hybrid_forward`, or its compiled graph, on the context of the first array."""
        first = x if not args and isinstance(x, NDArray) else self._first_tensor((x, *args))
        if isinstance(first, Symbol):
            variables = {key: param.var() for key, param in self._reg_params.items()}
            with self.name_scope():
                return self.hybrid_forward(symbol, x, *args, **variables)
        ctx = first.context
        if ctx == current_context():
            return self._forward_arrays(ctx, x, *args)
        with Context(ctx):
            return self._forward_arrays(ctx, x, *args)

    def hybrid_forward(self, F: ModuleType, x: Any, *args: Any, **kwargs: Any) -> Any:
        """The computation, written with `F`, which is `mx.nd` or `mx.sym`.

        The block's own parameters arrive as keywords, named as its attributes are.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define hybrid_forward")

    def _first_tensor(self, args: Sequence[Any]) -> NDArray | Symbol:
        tensors = list(_tensors(args))
        if not tensors:
            kinds = ", ".join(type(arg).__name__ for arg in args)
            raise ValueError(f"'{self.name}' needs an NDArray or a Symbol, but was given {kinds}")
        if len({isinstance(tensor, Symbol) for tensor in tensors}) > 1:
            raise ValueError(f"'{self.name}' was given both arrays and symbols")
        return tensors[0]

    def _forward_arrays(self, ctx: Context, *args: Any) -> Any:
        if self._active:
            return self._call_cached_op(*args)
        params = self._reg_params
        try:
            values = {key: param.data(ctx) for key, param in params.items()} if params else {}
        except DeferredInitializationError:
            self._finish_deferred(list(params.values()), args)
            values = {key: param.data(ctx) for key, param in params.items()}
        result = self.hybrid_forward(ndarray, *args, **values)
        if isinstance(result, (list, tuple)) and is_np_array():
            self._require_one_flavor(result)
        return result

    def _require_one_flavor(self, outputs: Sequence[Any]) -> None:
        if len(set(map(_flavors.is_numpy, _tensors(outputs)))) > 1:
            raise TypeError(f"'{self.name}' returns both mx.np and classic arrays")

    def _finish_deferred(self, params: list[Parameter], args: Sequence[Any]) -> None:
        with _first_call_lock:
            waiting = [param for param in params if param._deferred_init]
            if not all(shape_is_known(param.shape) for param in waiting):
                self._deferred_infer_shape(*args)
            for param in params:
                param._finish_deferred_init()

    def _deferred_infer_shape(self, *args: Any) -> None:
        try:
            self.infer_shape(*args)
        except MXNetError as error:
            raise ValueError(
                f"the parameter shapes of '{self.name}' cannot be inferred: {error}"
            ) from error

    def _clear_cached_op(self) -> None:
        self._cached_op = self._returns_numpy = None
        self._cached_graph, self._has_numpy_shapes = (), False

    def _get_graph(self, *args: Any) -> tuple[Any, ...]:
        """The input variables and the output, traced for arguments nested like `args`."""
        if self._cached_graph:
            return self._cached_graph
        leaves, in_format = _flatten(args, "input")
        given = [leaf for leaf in leaves if leaf is not None]
        inputs = [
            _flavors.like(leaf, symbol.var("data" if len(given) == 1 else f"data{i}"))
            for i, leaf in enumerate(given)
        ]
        arguments = _regroup_tensors(inputs, in_format)
        variables = {key: param.var() for key, param in self._reg_params.items()}
        with self.name_scope():
            result = self.hybrid_forward(symbol, *arguments, **variables)
        self._in_format = in_format
        self._returns_numpy = any(map(_flavors.is_numpy, _tensors([result])))
        self._set_graph(inputs, result)
        return self._cached_graph

    def _set_graph(self, inputs: list[Symbol], result: Any) -> None:
        leaves, self._out_format = _flatten(result, "output")
        outputs = [leaf for leaf in leaves if leaf is not None]
        if not outputs or not all(isinstance(output, Symbol) for output in outputs):
            raise TypeError(f"the graph of '{self.name}' must return symbols, not {result!r}")
        self._require_one_flavor(outputs)
        self._has_numpy_shapes = is_np_shape()
        self._cached_graph = (inputs, symbol.Group(outputs))

    def _flat_inputs(self, args: Sequence[Any]) -> list[Any]:
        """One value for each input variable of the traced graph."""
        leaves, in_format = _flatten(args, "input")
        if in_format != self._in_format and not _same_arguments(in_format, self._in_format):
            raise ValueError(
                f"'{self.name}' was traced for arguments nested as {self._in_format}, but these "
                f"are nested as {in_format} (0 is an array, -1 is None)"
            )
        return [leaf for leaf in leaves if leaf is not None]

    def _build_cache(self, *args: Any) -> None:
        inputs, output = self._get_graph(*args)
        output = self._for_backend(output)
        sources: dict[str, tuple[bool, Any]] = {
            name: (False, param) for name, param in self._params_by_name().items()
        }
        sources.update((var.name, (True, position)) for position, var in enumerate(inputs))
        needed = output.list_inputs()
        if unknown := [name for name in needed if name not in sources]:
            raise AssertionError(
                f"the graph of '{self.name}' reads {unknown}, which are neither its inputs nor "
                "parameters of it or its children"
            )
        if unused := sorted(sources.keys() - set(needed)):
            warnings.warn(f"the graph of '{self.name}' does not use {unused}", stacklevel=6)
        self._cached_op_args = [sources[name] for name in needed]
        compiled = ndarray.CachedOp(output, self._flags)
        if self._callback is not None:
            compiled._register_op_hook(self._callback, self._monitor_all)
        self._cached_op = compiled  # Last: other threads take it as the sign that all is ready.

    def _graph_parameters(self) -> list[Parameter]:
        return [source for is_input, source in self._cached_op_args if not is_input]

    def _call_cached_op(self, *args: Any) -> Any:
        if self._has_numpy_shapes and not is_np_shape():
            with np_shape():
                return self._call_cached_op(*args)
        if self._cached_op is None:
            with _first_call_lock:
                if self._cached_op is None:
                    self._build_cache(*args)
        arrays = self._flat_inputs(args)
        ctx = arrays[0].context
        for array in arrays[1:]:
            if array.context != ctx:
                raise ValueError(f"'{self.name}' has inputs on both {ctx} and {array.context}")
        sources = self._cached_op_args
        try:
            operands = [arrays[at] if is_input else at.data(ctx) for is_input, at in sources]
        except DeferredInitializationError:
            self._finish_deferred(self._graph_parameters(), args)
            operands = [arrays[at] if is_input else at.data(ctx) for is_input, at in sources]
        result = self._cached_op(*operands)
        outputs = [result] if isinstance(result, NDArray) else result
        is_numpy = self._returns_numpy
        if is_numpy or (is_numpy is None and _flavors.is_numpy(arrays[0])):
            outputs = list(map(_flavors.as_numpy, outputs))
        elif _flavors.is_numpy(outputs[0]):
            outputs = [output.as_nd_ndarray() for output in outputs]
        return _regroup_tensors(outputs, self._out_format)
