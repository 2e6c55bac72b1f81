"""The base class of layers and networks."""

from __future__ import annotations

import os
import re
import warnings
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, TypeVar

from ... import ndarray
from ...base import FilePath
from ..parameter import Parameter, ParameterDict
from ..parameter._dictionary import _assign, _read_arrays, _without_kinds
from ..parameter._single import _DEFAULT_INIT, _Contexts, _Init
from ..utils import HookHandle, _indent
from ._naming import _BlockScope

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
        if not callable(block):
            raise TypeError(f"a child of '{self.name}' must be a Block, not {type(block).__name__}")
        self._children[str(len(self._children)) if name is None else name] = block

    def register_forward_pre_hook(self, hook: Callable[..., Any]) -> HookHandle:
        """Call `hook(block, inputs)` before each `forward`, until the handle is detached."""
        return HookHandle().attach(self._forward_pre_hooks, hook)

    def register_forward_hook(self, hook: Callable[..., Any]) -> HookHandle:
        """Call `hook(block, inputs, output)` after each `forward`, until the handle is detached."""
        return HookHandle().attach(self._forward_hooks, hook)

    def register_op_hook(self, callback: Callable[..., Any], monitor_all: bool = False) -> None:
        """Have hybridized blocks call `callback(name, operator, handle)` for each node's output.

        The names are bytes, and `NDArray(handle)` gives the array until the callback returns. With
        `monitor_all`, it sees the inputs too.
        """
        for child in self._children.values():
            child.register_op_hook(callback, monitor_all)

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

    def save_parameters(self, filename: FilePath, deduplicate: bool = False) -> None:
        """Save the values by attribute path; with `deduplicate`, a shared one only once."""
        params = self._collect_params_with_prefix()
        if deduplicate:
            last_path = {id(param): path for path, param in params.items()}
            params = {path: params[path] for path in last_path.values()}
        ndarray.save(filename, {path: p._reduce() for path, p in params.items()})

    def load_parameters(
        self,
        filename: FilePath,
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

    def save_params(self, filename: FilePath) -> None:
        """Deprecated. Save the values by name, without this block's prefix."""
        warnings.warn("save_params is deprecated: use save_parameters", stacklevel=2)
        self.collect_params().save(filename, strip_prefix=self.prefix)

    def load_params(
        self,
        filename: FilePath,
        ctx: _Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
    ) -> None:
        """Deprecated name of `load_parameters`."""
        warnings.warn("load_params is deprecated: use load_parameters", stacklevel=2)
        self.load_parameters(filename, ctx, allow_missing, ignore_extra)

    def save(self, prefix: FilePath) -> None:
        """Write `prefix-model.params`, and the hybridized parts' graphs to `prefix-model.json`."""
        from ._model_file import save_model

        save_model(self, os.fspath(prefix))

    def load(self, prefix: FilePath) -> None:
        """Take the values and graphs that `save` wrote from a network of the same structure."""
        from ._model_file import load_model

        load_model(self, os.fspath(prefix))

    def summary(self, *inputs: Any) -> None:
        """Run on `inputs`, and print each layer's output shape and number of parameters.

        No part of the network may be hybridized.
        """
        from ._summary import summarize

        print(summarize(self, inputs))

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
