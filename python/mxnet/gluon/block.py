"""The base classes of layers and networks."""

from __future__ import annotations

import json
import os
import re
import warnings
from collections import OrderedDict
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, TypeVar

import numpy as np

from .. import ndarray, symbol
from ..base import MXNetError
from ..context import Context, current_context
from ..ndarray import NDArray
from ..symbol import Symbol
from ._naming import _BlockScope
from ._nesting import _flatten, _regroup, _same_arguments, _tensors
from .parameter import (
    _DEFAULT_INIT,
    DeferredInitializationError,
    Parameter,
    ParameterDict,
    _assign,
    _Contexts,
    _first_call_lock,
    _Init,
    _read_arrays,
    _without_kinds,
)
from .utils import HookHandle, _indent, _Path, shape_is_known

__all__ = ["Block", "HybridBlock", "SymbolBlock"]

_Self = TypeVar("_Self", bound="Block")


class Block:
    """A layer or network whose `forward` is ordinary Python.

    Blocks and parameters assigned as attributes become its children and its own parameters. Those
    made inside `name_scope()` are named after `prefix`, by default the class name and a counter.
    Passing another block's `params` shares that block's parameters.
    """

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        self._children: OrderedDict[str, Block] = OrderedDict()
        self._reg_params: dict[str, Parameter] = {}
        self._forward_pre_hooks: OrderedDict[int, Callable[..., Any]] = OrderedDict()
        self._forward_hooks: OrderedDict[int, Callable[..., Any]] = OrderedDict()
        self._scope = _BlockScope(self)
        self._empty_prefix = prefix == ""
        self._prefix, self._params = _BlockScope.create(prefix, params, self._alias())
        self._name = self._prefix.removesuffix("_")

    def __repr__(self) -> str:
        return self._describe({k: v for k, v in vars(self).items() if isinstance(v, Block)})

    def _describe(self, children: dict[str, Block]) -> str:
        lines = (f"  ({key}): {_indent(repr(child), 2)}" for key, child in children.items())
        return type(self).__name__ + "(\n" + "\n".join(lines) + "\n)"

    def __setattr__(self, name: str, value: Any) -> None:
        present = vars(self).get(name)
        for kind in (Block, Parameter):
            if isinstance(present, kind) and not isinstance(value, kind):
                raise TypeError(
                    f"'{name}' holds a {kind.__name__} and cannot become {type(value).__name__}"
                )
        if isinstance(value, (Block, Parameter)) and "_children" not in vars(self):
            raise AttributeError(f"call super().__init__() before assigning '{name}'")
        if isinstance(value, Block):
            self.register_child(value, name)
        elif isinstance(value, Parameter) and self._reg_params.setdefault(name, value) is not value:
            raise AssertionError(
                f"Parameter '{name}' cannot be replaced; share parameters by passing params= "
                "to the constructor"
            )
        super().__setattr__(name, value)

    def _alias(self) -> str:
        """The stem of generated prefixes."""
        return type(self).__name__.lower()

    @property
    def prefix(self) -> str:
        """How the names of its parameters and children begin."""
        return self._prefix

    @property
    def name(self) -> str:
        """The prefix without its closing underscore."""
        return self._name

    @property
    def params(self) -> ParameterDict:
        """Its own parameters, without its children's."""
        return self._params

    def name_scope(self) -> _BlockScope:
        """A context manager in which new blocks and symbols are named after this block."""
        return self._scope

    def register_child(self, block: Block, name: str | None = None) -> None:
        """Adopt a block that is not an attribute. The default name is its position."""
        self._children[str(len(self._children)) if name is None else name] = block

    def register_forward_pre_hook(self, hook: Callable[..., Any]) -> HookHandle:
        """Call `hook(block, inputs)` before each `forward`, until the handle is detached."""
        return HookHandle().attach(self._forward_pre_hooks, hook)

    def register_forward_hook(self, hook: Callable[..., Any]) -> HookHandle:
        """Call `hook(block, inputs, output)` after each `forward`, until the handle is detached."""
        return HookHandle().attach(self._forward_hooks, hook)

    def apply(self: _Self, fn: Callable[[Block], Any]) -> _Self:
        """Call `fn` on every descendant, children first, and then on this block."""
        for child in self._children.values():
            child.apply(fn)
        fn(self)
        return self

    def collect_params(self, select: str | None = None) -> ParameterDict:
        """Its own and its descendants' parameters whose names match the pattern `select`."""
        self._check_container_with_block()
        found = ParameterDict(self._params.prefix)
        found.update({k: v for k, v in self.params.items() if not select or re.match(select, k)})
        for child in self._children.values():
            found.update(child.collect_params(select=select))
        return found

    def _check_container_with_block(self) -> None:
        children = {id(child) for child in self._children.values()}

        def holds_stray(item: Any) -> bool:
            if isinstance(item, (list, tuple, dict)):
                return any(map(holds_stray, item.values() if isinstance(item, dict) else item))
            return isinstance(item, Block) and id(item) not in children

        for key, value in vars(self).items():
            if isinstance(value, (list, tuple, dict)) and holds_stray(value):
                warnings.warn(
                    f"{type(self).__name__}.{key} holds blocks that are not children, so they are "
                    "not trained or saved: use register_child or a Sequential",
                    stacklevel=3,
                )

    def _collect_params_with_prefix(self, prefix: str = "") -> dict[str, Parameter]:
        """Every parameter by its path of attribute names. Saving and loading go through this."""
        path = prefix and prefix + "."
        found = {path + key: param for key, param in self._reg_params.items()}
        for key, child in self._children.items():
            found |= child._collect_params_with_prefix(path + key)
        return found

    def initialize(
        self,
        init: _Init = _DEFAULT_INIT,
        ctx: _Contexts = None,
        verbose: bool = False,
        force_reinit: bool = False,
    ) -> None:
        """Initialize every parameter on `ctx`, by `init` unless it has its own initializer."""
        self.collect_params().initialize(init, ctx, verbose, force_reinit)

    def hybridize(self, active: bool = True, **kwargs: Any) -> None:
        """Hybridize every descendant that is a `HybridBlock`."""
        for child in self._children.values():
            child.hybridize(active, **kwargs)

    def cast(self, dtype: Any) -> None:
        """Convert every parameter to `dtype`."""
        for child in self._children.values():
            child.cast(dtype)
        for param in self.params.values():
            param.cast(dtype)

    def save_parameters(self, filename: _Path, deduplicate: bool = False) -> None:
        """Save the values by attribute path; with `deduplicate`, a shared one only once."""
        params = self._collect_params_with_prefix()
        if deduplicate:
            last_path = {id(param): path for path, param in params.items()}
            params = {path: params[path] for path in last_path.values()}
        ndarray.save(os.fspath(filename), {path: p._reduce() for path, p in params.items()})

    def load_parameters(
        self,
        filename: _Path,
        ctx: _Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """Load a file of `save_parameters`, or one keyed by names without this block's prefix.

        `allow_missing` leaves parameters that the file lacks; `ignore_extra` skips arrays that the
        block lacks. Where types differ, `cast_dtype` converts to the parameter's type
        (`dtype_source="current"`) or the file's (`"saved"`).
        """
        arrays, params = _read_arrays(filename), self._collect_params_with_prefix()
        matches = len(arrays.keys() & params.keys())
        if matches < len(arrays):  # The file may use the other naming.
            named, by_name = _without_kinds(arrays, self.prefix), dict(self.collect_params())
            if len(named.keys() & by_name.keys()) > matches:
                arrays, params = named, by_name
        options = {"ctx": ctx, "cast_dtype": cast_dtype, "dtype_source": dtype_source}
        _assign(params, arrays, f"'{filename}'", allow_missing, ignore_extra, **options)

    def __call__(self, *args: Any) -> Any:
        """Run `forward`, with the hooks."""
        if self._forward_pre_hooks:
            for hook in list(self._forward_pre_hooks.values()):
                hook(self, args)
        output = self.forward(*args)
        if self._forward_hooks:
            for hook in list(self._forward_hooks.values()):
                hook(self, args, output)
        return output

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """The computation. Subclasses define it, with positional arguments."""
        raise NotImplementedError(f"{type(self).__name__} does not define forward")


class HybridBlock(Block):
    """A block whose `hybrid_forward` runs on arrays or on symbols, so that it can be compiled."""

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        super().__init__(prefix, params)
        self._active = False
        self._flags: list[tuple[str, Any]] = []
        self._in_format: Any = None
        self._out_format: Any = None
        self._cached_graph: tuple[Any, ...] = ()  # (input variables, output), once traced.
        self._cached_op: Any = None
        # For each operand of `_cached_op`: (True, position among the inputs) or (False, parameter).
        self._cached_op_args: list[tuple[bool, Any]] = []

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
        are performance hints.
        """
        if backend is not None or kwargs:
            refused = ", ".join(kwargs if backend is None else [f"backend={backend!r}", *kwargs])
            raise NotImplementedError(f"hybridize has no partitioning backends, so no {refused}")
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

    def cast(self, dtype: Any) -> None:
        self._clear_cached_op()
        super().cast(dtype)

    def infer_shape(self, *args: Any) -> None:
        """Complete the parameters' shapes from these inputs, without computing anything."""
        with _first_call_lock:
            inputs, output = self._get_graph(*args)
            used = set(output.list_inputs())
            given = zip(inputs, self._flat_inputs(args), strict=True)
            known = {var.name: array.shape for var, array in given if var.name in used}
            arguments, _, states = output.infer_shape_partial(**known)
            names = output.list_arguments() + output.list_auxiliary_states()
            params = self.collect_params()
            for name, shape in zip(names, arguments + states, strict=True):
                if name in params and shape_is_known(shape):
                    params[name].shape = shape

    def export(self, path: _Path, epoch: int = 0, remove_amp_cast: bool = True) -> None:
        """Write `path-symbol.json` and `path-EPOCH.params`, for `SymbolBlock.imports` or C."""
        if not self._cached_graph:
            raise RuntimeError("export needs a graph: call hybridize() and run one batch first")
        output = self._cached_graph[1]
        kinds = dict.fromkeys(output.list_arguments(), "arg")
        kinds.update(dict.fromkeys(output.list_auxiliary_states(), "aux"))
        used = (param for param in self.collect_params().values() if param.name in kinds)
        arrays = {f"{kinds[param.name]}:{param.name}": param._reduce() for param in used}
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
        if not params:
            return self.hybrid_forward(ndarray, *args)
        try:
            values = {key: param.data(ctx) for key, param in params.items()}
        except DeferredInitializationError:
            self._finish_deferred(list(params.values()), args)
            values = {key: param.data(ctx) for key, param in params.items()}
        return self.hybrid_forward(ndarray, *args, **values)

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
        self._cached_op = None
        self._cached_graph = ()

    def _get_graph(self, *args: Any) -> tuple[Any, ...]:
        """The input variables and the output, traced for arguments nested like `args`."""
        if self._cached_graph:
            return self._cached_graph
        leaves, in_format = _flatten(args, "input")
        count = sum(leaf is not None for leaf in leaves)
        inputs = [symbol.var("data" if count == 1 else f"data{i}") for i in range(count)]
        unplaced = iter(inputs)
        arguments = _regroup(
            [leaf if leaf is None else next(unplaced) for leaf in leaves], in_format
        )
        variables = {key: param.var() for key, param in self._reg_params.items()}
        with self.name_scope():
            result = self.hybrid_forward(symbol, *arguments, **variables)
        self._in_format = in_format
        self._set_graph(inputs, result)
        return self._cached_graph

    def _set_graph(self, inputs: list[Symbol], result: Any) -> None:
        outputs, self._out_format = _flatten(result, "output")
        if not outputs or not all(isinstance(output, Symbol) for output in outputs):
            raise TypeError(f"the graph of '{self.name}' must return symbols, not {result!r}")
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
        sources: dict[str, tuple[bool, Any]] = {
            param.name: (False, param) for param in self.collect_params().values()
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
        self._cached_op = ndarray.CachedOp(output, self._flags)

    def _call_cached_op(self, *args: Any) -> Any:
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
            self._finish_deferred([at for is_input, at in sources if not is_input], args)
            operands = [arrays[at] if is_input else at.data(ctx) for is_input, at in sources]
        result = self._cached_op(*operands)
        return _regroup([result] if isinstance(result, NDArray) else result, self._out_format)


class SymbolBlock(HybridBlock):
    """A block that computes the symbols `outputs` from the variables `inputs`.

    Every other variable becomes a parameter: the one of its name in `params`, or a new one.
    """

    def __init__(self, outputs: Any, inputs: Any, params: ParameterDict | None = None) -> None:
        super().__init__()
        self._prefix = ""
        self._params = ParameterDict("", params)
        variables, self._in_format = _flatten(
            [inputs] if isinstance(inputs, Symbol) else inputs, "input"
        )
        for var in variables:
            if not isinstance(var, Symbol) or var.get_internals().list_outputs() != [var.name]:
                raise AssertionError(f"the inputs of a SymbolBlock are variables, not {var!r}")
        single = isinstance(outputs, (list, tuple)) and len(outputs) == 1
        self._set_graph(variables, outputs[0] if single else outputs)
        self._declare_parameters()

    def _declare_parameters(self) -> None:
        inputs, output = self._cached_graph
        input_names = {var.name for var in inputs}
        argument_types, _, state_types = output.infer_type_partial()
        for names, dtypes, grad_req in (
            (output.list_arguments(), argument_types, "write"),
            (output.list_auxiliary_states(), state_types, "null"),
        ):
            for name, dtype in zip(names, dtypes, strict=True):
                if name not in input_names and self.params._get_impl(name) is None:
                    self.params.get(
                        name, grad_req=grad_req, dtype=dtype or np.float32, allow_deferred_init=True
                    )
        common = len(os.path.commonprefix(list(self.params)))
        self._reg_params = {name[common:]: param for name, param in self.params.items()}

    @staticmethod
    def imports(
        symbol_file: _Path,
        input_names: str | Sequence[str],
        param_file: _Path | None = None,
        ctx: _Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
    ) -> SymbolBlock:
        """Load an exported model or a checkpoint. Its parameters take the file's types."""
        names = [input_names] if isinstance(input_names, str) else input_names
        graph = symbol.load(os.fspath(symbol_file))
        block = SymbolBlock(graph, [symbol.var(name) for name in names])
        if param_file is not None:
            block.collect_params().load(
                param_file, ctx, allow_missing, ignore_extra, dtype_source="saved", cast_dtype=True
            )
        return block

    def __repr__(self) -> str:
        inputs, output = self._cached_graph
        arity = f"{len(inputs)} -> {len(output.list_outputs())}"
        return f"{type(self).__name__}(\n{output} : {arity}\n)"

    def forward(self, x: Any, *args: Any) -> Any:
        """Run the graph on arrays, or splice a copy of it onto symbols."""
        if isinstance(self._first_tensor((x, *args)), NDArray):
            return super().forward(x, *args)
        inputs, output = self._cached_graph
        used = set(output.list_inputs())
        given = zip(inputs, self._flat_inputs((x, *args)), strict=True)
        spliced = output(**{var.name: value for var, value in given if var.name in used})
        return _regroup(spliced, self._out_format)

    def _forward_arrays(self, ctx: Context, *args: Any) -> Any:
        return self._call_cached_op(*args)

    def _clear_cached_op(self) -> None:
        self._cached_op = None  # The graph stays: there is no code to trace it from.

    def cast(self, dtype: Any) -> None:
        """Convert the parameters; as in `nn.BatchNorm`, float16 leaves BatchNorm's in float32."""
        self._clear_cached_op()
        precise: set[str] = set()
        if np.dtype(dtype) == np.float16:
            nodes = json.loads(self._cached_graph[1].tojson())["nodes"]
            norms = (node for node in nodes if "BatchNorm" in node["op"])
            precise = {nodes[entry[0]]["name"] for node in norms for entry in node["inputs"][1:]}
        for name, param in self.params.items():
            param.cast("float32" if name in precise else dtype)

    def reset_ctx(self, ctx: _Contexts) -> None:
        """Move every parameter to other contexts."""
        self.collect_params().reset_ctx(ctx)
