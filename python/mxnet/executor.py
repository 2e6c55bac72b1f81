"""Symbols that are bound to arrays."""

import copy
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from . import _core
from .base import MXNetError
from .context import Context
from .ndarray import NDArray
from .ndarray._handles import reporter
from .ndarray.ndarray import _STORAGE_TYPE_ID_TO_STR

if TYPE_CHECKING:
    from .symbol import Symbol

__all__ = ["Executor"]

Arrays = Sequence[NDArray] | Mapping[str, NDArray]
Groups = Mapping[str, Context]
Requests = str | Sequence[str] | Mapping[str, str]


class Executor:
    """Runs a symbol on the arrays that `Symbol.bind` or `Symbol.simple_bind` gave it.

    `arg_arrays`, `grad_arrays` and `aux_arrays` list those, and `arg_dict`, `grad_dict` and
    `aux_dict` have them by name. `outputs` holds the results of the last `forward`.
    """

    def __init__(
        self,
        symbol: "Symbol",
        ctx: Context,
        args: list[NDArray],
        grads: list[NDArray | None],
        requests: list[str],
        states: list[NDArray],
        group2ctx: Groups | None = None,
        spare_outputs: Sequence[NDArray] = (),
        relative: "Executor | None" = None,
    ) -> None:
        self._symbol, self._ctx, self._requests = symbol, ctx, requests
        self._group2ctx = dict(group2ctx or {})
        self._monitor: tuple[Callable[..., Any], bool] | None = None
        self.arg_arrays, self.grad_arrays, self.aux_arrays = args, grads, states
        self.arg_dict = dict(zip(symbol.list_arguments(), args, strict=True))
        self.grad_dict = dict(zip(symbol.list_arguments(), grads, strict=True))
        self.aux_dict = dict(zip(symbol.list_auxiliary_states(), states, strict=True))
        graph, bindings = _for_backend_of_environment(symbol, self._bindings())
        self._executor: _core.Executor = _core.Executor(
            graph,
            ctx,
            bindings,
            self._group2ctx,
            list(spare_outputs),
            relative._executor if relative else None,
        )
        self.outputs: list[NDArray] = self._executor.outputs()

    def _bindings(self) -> list[tuple[NDArray, NDArray | None, str]]:
        """For each input, in the order of the graph: its array, its gradient and the request."""
        arguments = zip(self.arg_arrays, self.grad_arrays, self._requests, strict=True)
        states = ((state, None, "null") for state in self.aux_arrays)
        return [next(states if each[1] else arguments) for each in self._symbol.handle.inputs()]

    @property
    def output_dict(self) -> dict[str, NDArray]:
        """`outputs` by name."""
        return dict(zip(self._symbol.list_outputs(), self.outputs, strict=True))

    def forward(self, is_train: bool = False, **kwargs: Any) -> list[NDArray]:
        """Copies the given values into the arguments of their names, and computes `outputs`."""
        for name, value in kwargs.items():
            if name not in self.arg_dict:
                raise TypeError(f"the symbol has no argument named {name}")
            if not hasattr(value, "shape"):
                raise ValueError(f"{name} must be an array, not {type(value).__name__}")
            if value.shape != self.arg_dict[name].shape:
                raise ValueError(
                    f"{name} is bound with shape {self.arg_dict[name].shape}, not {value.shape}"
                )
            self.arg_dict[name][:] = value
        self._executor.forward(bool(is_train))
        if not self._executor.has_fixed_outputs():
            self.outputs = self._executor.outputs()
        return self.outputs

    def backward(self, out_grads: NDArray | Arrays | None = None, is_train: bool = True) -> None:
        """Differentiates the last forward pass, in the mode in which that ran.

        The outputs' gradients are ones unless they are given. A list of them may leave out those
        at its end that belong to losses.
        """
        if isinstance(out_grads, NDArray):
            out_grads = [out_grads]
        elif isinstance(out_grads, Mapping):
            out_grads = _in_order(out_grads, self._symbol.list_outputs(), "out_grads")
        given, count = list(out_grads or ()), len(self.outputs)
        if len(given) > count:  # MXNet lets this pass.
            warnings.warn(f"{len(given)} gradients were given for {count} outputs", stacklevel=2)
        self._executor.backward(given[:count])

    def set_monitor_callback(self, callback: Callable[..., Any], monitor_all: bool = False) -> None:
        """Calls `callback(name, handle)` for each node's outputs and its inputs' gradients.

        With `monitor_all`, it sees the inputs too. The name is bytes, and `NDArray(handle)` gives
        the array until the callback returns. From now on the graph runs node by node.
        """
        self._monitor = callback, bool(monitor_all)
        self._executor.set_monitor(reporter(self, with_operator=False), bool(monitor_all))

    def _inherit_monitor(self, other: "Executor") -> "Executor":
        if other._monitor:
            self.set_monitor_callback(*other._monitor)
        return self

    def get_optimized_symbol(self) -> "Symbol":
        """A copy of the graph of operators that this runs.

        Merging and fusion come later, among the primitives that those operators are lowered to.
        """
        return copy.copy(self._symbol)

    def debug_str(self) -> str:
        """The bound graph as text, and the memory that it holds unless it runs in stages."""
        text: str = self._symbol.debug_str()
        if (held := self._executor.held_bytes()) is None:
            return text
        # Programs that compare memory plans take the number from the last line but one.
        return (
            f"{text.rstrip()}\nTotal {held >> 20} MB allocated\n"
            "for outputs and saved values; each pass borrows more while it runs\n"
        )

    def reshape(
        self, partial_shaping: bool = False, allow_up_sizing: bool = False, **kwargs: Any
    ) -> "Executor":
        """An executor for other input shapes, which shares this one's memory where that suffices.

        Arrays that are not named may change their shapes only with `partial_shaping`, and any
        array may grow only with `allow_up_sizing`.
        """
        pairs = _core.Executor.reshaped_arrays(
            self._symbol.handle,
            self._bindings(),
            self._symbol._known((), kwargs),
            bool(partial_shaping),
            bool(allow_up_sizing),
        )
        args, grads, states = _by_role(self._symbol, pairs)
        return Executor(
            self._symbol,
            self._ctx,
            args,
            grads,
            self._requests,
            states,
            self._group2ctx,
            self.outputs,
            self,
        )._inherit_monitor(self)

    def copy_params_from(
        self,
        arg_params: Mapping[str, NDArray],
        aux_params: Mapping[str, NDArray] | None = None,
        allow_extra_params: bool = False,
    ) -> None:
        """Copies values into the arguments and the auxiliary states of their names."""
        for values, targets in ((arg_params, self.arg_dict), (aux_params or {}, self.aux_dict)):
            for name, value in values.items():
                if name in targets:
                    value.copyto(targets[name])
                elif not allow_extra_params:
                    raise ValueError(f"the symbol has no such input as {name}")


def _for_backend_of_environment(
    symbol: "Symbol", bindings: list[Any]
) -> tuple[_core.Symbol, list[Any]]:
    """The graph that MXNET_SUBGRAPH_BACKEND asks for, and the bindings in its order."""
    backend = os.environ.get("MXNET_SUBGRAPH_BACKEND") or "NONE"
    if backend in ("NONE", *_core.fusing_backends()):
        return symbol.handle, bindings
    from .subgraph._backend import delegated

    def variables(graph: _core.Symbol) -> list[Any]:
        return [outputs.identity() for outputs, op, _, _ in graph.nodes()[0] if op == "null"]

    try:
        graph = delegated(symbol, backend, {}).handle
    except MXNetError as error:
        raise MXNetError(f"MXNET_SUBGRAPH_BACKEND: {error}") from error
    by_variable = dict(zip(variables(symbol.handle), bindings, strict=True))
    return graph, [by_variable[each] for each in variables(graph)]


def _set_presets(
    target: "Symbol", original: "Symbol", args: Arrays | None, aux: Arrays | None
) -> None:
    """Keeps arrays for the executors of `target`. Lists are in the order of `original`.

    MXNet moves the weights into a backend's engine, so programs do not hand them over again.
    """
    presets: dict[str, NDArray] = {}
    for given, names, role in (
        (args, original.list_arguments(), "args"),
        (aux, original.list_auxiliary_states(), "aux"),
    ):
        arrays = zip(names, _in_order(given or {}, names, role, optional=True), strict=True)
        presets |= {name: each for name, each in arrays if each is not None}
    target._presets = presets


def _presets(symbol: "Symbol") -> dict[str, NDArray]:
    return getattr(symbol, "_presets", {})


def _with_presets(symbol: "Symbol", ctx: Context, given: Arrays, names: list[str]) -> Arrays:
    if not isinstance(given, Mapping):
        return given
    kept = _presets(symbol)
    lacking = (name for name in names if name in kept and name not in given)
    return {**given, **{name: kept[name].copyto(ctx) for name in lacking}}


def _in_order(values: Any, names: list[str], role: str, optional: bool = False) -> list[Any]:
    """A list or dict as a list. What an optional dict lacks is None."""
    if isinstance(values, Mapping):
        if not optional and (missing := [name for name in names if name not in values]):
            raise ValueError(f"{role} lacks {missing}")
        return [values.get(name) for name in names]
    if not isinstance(values, list | tuple):
        raise TypeError(f"{role} must be a list or a dict, not {type(values).__name__}")
    if len(values) != len(names):
        raise ValueError(f"{role} has {len(values)} items, but needs one for each of {names}")
    return list(values)


def _requests(grad_req: Requests, names: list[str]) -> list[str]:
    if isinstance(grad_req, str):
        return [grad_req] * len(names)
    return [each or "null" for each in _in_order(grad_req, names, "grad_req", optional=True)]


def bind(
    self: "Symbol",
    ctx: Context,
    args: Arrays,
    args_grad: Arrays | None = None,
    grad_req: Requests = "write",
    aux_states: Arrays | None = None,
    group2ctx: Groups | None = None,
    shared_exec: Executor | None = None,
) -> Executor:
    """An executor on these arrays. An argument without an array in `args_grad` gets no gradient.

    `group2ctx` gives a device for each value of the nodes' `ctx_group` annotation.
    A `shared_exec` of the same symbol shares its compiled programs.
    """
    names = self.list_arguments()
    grads = _in_order(args_grad or {}, names, "args_grad", optional=True)
    requests = [
        "null" if grad is None else request
        for grad, request in zip(grads, _requests(grad_req, names), strict=True)
    ]
    state_names = self.list_auxiliary_states()
    aux_states = _with_presets(self, ctx, aux_states or {}, state_names)
    states = _in_order(aux_states, state_names, "aux_states")
    values = _in_order(_with_presets(self, ctx, args, names), names, "args")
    return Executor(self, ctx, values, grads, requests, states, group2ctx, relative=shared_exec)


def _by_role(
    symbol: "Symbol", pairs: list[tuple[NDArray, Any]]
) -> tuple[list[NDArray], list[Any], list[NDArray]]:
    """The arguments, their gradients and the states, of an array and a gradient for each input."""
    arguments, _, states = symbol._split(pairs, [])
    return [each[0] for each in arguments], [each[1] for each in arguments], [s[0] for s in states]


def _declared_storage(symbol: "Symbol") -> dict[str, str]:
    """The storage types of the variables that were declared sparse."""
    return {
        name: _STORAGE_TYPE_ID_TO_STR[int(attrs["__storage_type__"])]
        for name, attrs in symbol.attr_dict().items()
        if attrs.get("__storage_type__") in ("1", "2")
    }


def simple_bind(
    self: "Symbol",
    ctx: Context,
    grad_req: Requests = "write",
    type_dict: Mapping[str, Any] | None = None,
    stype_dict: Mapping[str, str] | None = None,
    group2ctx: Groups | None = None,
    shared_arg_names: Sequence[str] | None = None,
    shared_exec: Executor | None = None,
    shared_buffer: dict[str, NDArray] | None = None,
    **kwargs: Any,
) -> Executor:
    """An executor on new arrays of zeros, whose shapes follow from those given by name.

    The arguments in `shared_arg_names` and their gradients are those of `shared_exec`, if there is
    one. The other arguments reuse the memory in `shared_buffer`, which gains what it lacks. With
    either of the two, the auxiliary states of `shared_exec` are shared by name too.

    `stype_dict` overrides the variables' storage types. A gradient is row_sparse where the
    operators give it so.
    """
    names = self.list_arguments()
    requests = _requests(grad_req, names)
    tables = {"grad_req": grad_req, "type_dict": type_dict, "stype_dict": stype_dict}
    for role, table in tables.items():
        if isinstance(table, Mapping) and (others := sorted(table.keys() - self.list_inputs())):
            warnings.warn(f"{others} in {role} are no inputs, and have no effect", stacklevel=2)
    lent = None
    if shared_exec:
        arrays = shared_exec.arg_dict | shared_exec.aux_dict
        lent = {name: (arrays[name], shared_exec.grad_dict.get(name), "null") for name in arrays}
    pairs = _core.Executor.new_arrays(
        self.handle,
        ctx,
        dict(group2ctx or {}),
        self._shapes_to_bind(kwargs),
        dict(type_dict or {}),
        dict(stype_dict or {}),
        dict(zip(names, requests, strict=True)),
        lent,
        set(shared_arg_names or ()),
        shared_buffer,
    )
    if (kept := _presets(self)) and not shared_exec:
        for name, (array, _) in zip(self.list_inputs(), pairs, strict=True):
            if name in kept and kept[name].shape == array.shape:  # A batch may have another size.
                kept[name].copyto(array)
    args, grads, states = _by_role(self, pairs)
    return bind(self, ctx, args, grads, requests, states, group2ctx, shared_exec)
