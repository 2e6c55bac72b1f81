"""The symbol class."""

import builtins
import ctypes
import json
import math
import operator
import warnings
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from .. import _core, _operators, executor
from .._c_api import OwnedSymbolHandle
from ..attribute import checked
from ..base import (
    FilePath,
    MXNetError,
    NotImplementedForSymbol,
    found_in_package,
    numeric_types,
    write_atomically,
)
from ..context import Context, current_context
from . import _internal, op

if TYPE_CHECKING:
    from .._operator_methods import SymbolMethods as _Methods
else:
    _Methods = object

# For the arguments, the outputs and the auxiliary states.
Inferred = tuple[Any, Any, Any]
__getattr__ = found_in_package(__name__)


def _arithmetic(with_symbol: str | None, with_number: str) -> Callable[["Symbol", Any], "Symbol"]:
    """A method for one of Python's operators. The operators' names also name the nodes."""

    def method(self: "Symbol", other: Any) -> "Symbol":
        if with_symbol and isinstance(other, Symbol):
            return getattr(_internal, with_symbol)(self, other)
        if isinstance(other, numeric_types):
            return getattr(_internal, with_number)(self, scalar=other)
        if hasattr(other, "__len__") and not isinstance(other, str):
            raise TypeError(f"a Symbol cannot be combined with a {type(other).__name__}")
        return NotImplemented

    return method


def _needs_values(name: str) -> Callable[..., Any]:
    def method(self: "Symbol", *args: Any, **kwargs: Any) -> Any:
        """Raises `NotImplementedForSymbol`, since a symbol has no values."""
        raise NotImplementedForSymbol(name)

    return method


class Symbol(_Methods):
    """One or more outputs of a graph. Arithmetic between symbols does not broadcast."""

    __slots__ = ("__weakref__", "_c_handle", "_presets", "handle")
    _presets: dict[str, Any]  # Only on what `executor._set_presets` was given.
    __array_priority__ = 1000.0  # NumPy leaves `number * symbol` to this class.

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> _operators.Function: ...

    def __init__(self, handle: _core.Symbol | ctypes.c_void_p) -> None:
        """It takes over a handle of the C API, which then lasts as long as this object."""
        if isinstance(handle, ctypes.c_void_p):
            number = handle.value or 0
            handle = _core.Symbol.of_c_handle(number)
            self._c_handle = OwnedSymbolHandle(number)
        self.handle: _core.Symbol = handle

    __add__ = __radd__ = _arithmetic("_Plus", "_PlusScalar")
    __sub__ = _arithmetic("_Minus", "_MinusScalar")
    __rsub__ = _arithmetic(None, "_RMinusScalar")
    __mul__ = __rmul__ = _arithmetic("_Mul", "_MulScalar")
    __truediv__ = _arithmetic("_Div", "_DivScalar")
    __rtruediv__ = _arithmetic(None, "_RDivScalar")
    __mod__ = _arithmetic("_Mod", "_ModScalar")
    __rmod__ = _arithmetic(None, "_RModScalar")
    __pow__ = _arithmetic("_Power", "_PowerScalar")
    __rpow__ = _arithmetic(None, "_rpower_scalar")
    __eq__ = _arithmetic("_equal", "_equal_scalar")  # type: ignore[assignment]
    __ne__ = _arithmetic("_not_equal", "_not_equal_scalar")  # type: ignore[assignment]
    __gt__ = _arithmetic("_greater", "_greater_scalar")
    __ge__ = _arithmetic("_greater_equal", "_greater_equal_scalar")
    __lt__ = _arithmetic("_lesser", "_lesser_scalar")
    __le__ = _arithmetic("_lesser_equal", "_lesser_equal_scalar")
    __hash__ = object.__hash__

    __bool__ = _needs_values("bool")
    as_in_context = _needs_values("as_in_context")
    asnumpy = _needs_values("asnumpy")
    asscalar = _needs_values("asscalar")
    backward = _needs_values("backward")
    copy = _needs_values("copy")
    detach = _needs_values("detach")
    wait_to_read = _needs_values("wait_to_read")
    astype = op.cast

    def __neg__(self) -> "Symbol":
        return self * -1.0

    def __abs__(self) -> "Symbol":
        return op.abs(self)

    def __repr__(self) -> str:
        name = self.name
        if name is None:
            name = f"group [{', '.join(str(output.name) for output in self)}]"
        return f"<{type(self).__name__} {name}>"

    def __len__(self) -> int:
        return len(self.handle)

    def __iter__(self) -> Iterator["Symbol"]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int | str | builtins.slice) -> "Symbol":
        """An output by its position or its name, or a group of them."""
        if isinstance(index, builtins.slice):
            return Symbol(
                _core.Symbol.group([self.handle.output(each) for each in range(len(self))[index]])
            )
        if isinstance(index, str):
            names = self.list_outputs()
            if names.count(index) != 1:
                raise ValueError(f"the symbol has {names.count(index)} outputs named {index!r}")
            index = names.index(index)
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"there is no output {index}; the symbol has {len(self)}")
        return Symbol(self.handle.output(index % len(self)))

    def __copy__(self) -> "Symbol":
        return self()

    def __deepcopy__(self, memo: Any) -> "Symbol":
        return self()

    def __getstate__(self) -> dict[str, str]:
        return {"handle": self.tojson(remove_amp_cast=False)}

    def __setstate__(self, state: dict[str, str]) -> None:
        self.handle = _core.Symbol.from_json(state["handle"].encode())

    def __reduce__(self) -> tuple[Any, ...]:
        return Symbol, (None,), self.__getstate__()

    def __call__(self, *args: "Symbol", name: str | None = None, **kwargs: "Symbol") -> "Symbol":
        """A copy of the graph with inputs replaced, by position or by name."""
        replacements = self._by_name(args, kwargs, self.list_inputs() if args else [])
        if not all(isinstance(each, Symbol) for each in replacements.values()):
            raise TypeError("the inputs of a symbol can only be replaced by symbols")
        if name is not None and replacements and self.get_children() is None:
            raise ValueError("a variable that is replaced leaves no node to take the name")
        result = self.handle.substitute({key: each.handle for key, each in replacements.items()})
        if name is not None:
            result.rename(name)
        return Symbol(result)

    # These take `inplace` so that one program serves arrays too. A graph's memory is planned.
    def expand_dims(self, axis: int, inplace: bool = False, **kwargs: Any) -> "Symbol":
        """With an axis of size 1 inserted."""
        return op.expand_dims(self, axis, **kwargs)

    def flatten(self, inplace: bool = False, **kwargs: Any) -> "Symbol":
        """With all axes after the first merged."""
        return op.flatten(self, **kwargs)

    def squeeze(self, axis: Any = None, inplace: bool = False, **kwargs: Any) -> "Symbol":
        """Without axes of size 1."""
        return op.squeeze(self, axis, **kwargs)

    def split_v2(
        self, indices_or_sections: Any, axis: int = 0, squeeze_axis: bool = False
    ) -> "Symbol":
        """Cuts an axis into a number of parts, or at a tuple of positions."""
        settings = _operators.split_settings(indices_or_sections)
        return _internal._split_v2(self, axis=axis, squeeze_axis=squeeze_axis, **settings)

    def gradient(self, wrt: Any) -> "Symbol":
        """Refused, as in MXNet 1.9.1: gradients are not symbols."""
        raise MXNetError(
            "a symbol for a gradient is not implemented; bind with args_grad, or use autograd"
        )

    def as_nd_ndarray(self) -> "Symbol":
        """The symbol itself. One of `mx.np` gives the same graph with this interface."""
        return self

    def as_np_ndarray(self) -> Any:
        """The same graph with the interface of `mx.np`."""
        from ..numpy._symbol import _Symbol

        return _Symbol(self.handle)

    @property
    def name(self) -> str | None:
        """The name of the node; None for a group."""
        return self.handle.name()

    def attr(self, key: str) -> str | None:
        """One setting or annotation of the node, as text; None if it has none, or is a group."""
        return None if self.name is None else self.list_attr().get(key)

    def list_attr(self, recursive: bool = False) -> dict[str, str]:
        """The node's settings and annotations."""
        if recursive:
            raise DeprecationWarning("list_attr describes one node; attr_dict describes them all")
        return _with_bare_names(self.handle.attributes())

    def attr_dict(self) -> dict[str, dict[str, str]]:
        """`list_attr` for every node of the graph that has any, by the node's name."""
        return {
            name: _with_bare_names(each) for name, each in self.handle.node_attributes() if each
        }

    def _set_attr(self, **annotations: str) -> None:
        for key, value in checked(annotations).items():
            self.handle.annotate(key, value)

    def _gen_atomic_symbol(self) -> "Symbol":
        """This node's operator and attributes on new variables, which a call then replaces."""
        graph = json.loads(self.tojson(remove_amp_cast=False))
        node = graph["nodes"][-1]
        if self.name is None or node["op"] == "null":
            raise MXNetError(f"{self!r} is not the result of one operator")
        count, definition = len(node["inputs"]), _core.find_operator(node["op"])
        names = definition.inputs
        if definition.is_variadic:
            names = [f"arg{position}" for position in range(count)]
        variables = [{"op": "null", "name": name, "inputs": []} for name in names[:count]]
        node["inputs"] = [[position, 0, 0] for position in range(count)]
        alone = {
            "nodes": [*variables, node],
            "arg_nodes": list(range(count)),
            "heads": [[count, *head[1:]] for head in graph["heads"]],
            "attrs": graph["attrs"],
        }
        return Symbol(_core.Symbol.from_json(json.dumps(alone).encode()))

    def get_internals(self) -> "Symbol":
        """A group of all outputs of all nodes."""
        return Symbol(self.handle.internals())

    def get_children(self) -> "Symbol | None":
        """A group of the inputs of the outputs' nodes, or None if there are none."""
        children = self.handle.children()
        return Symbol(children) if len(children) else None

    def list_inputs(self) -> list[str]:
        """The arguments and the auxiliary states, in the order of the graph."""
        return [name for name, _ in self.handle.inputs()]

    def list_arguments(self) -> list[str]:
        """The names of the data and the parameters, in the order of the graph."""
        return [name for name, is_state in self.handle.inputs() if not is_state]

    def list_auxiliary_states(self) -> list[str]:
        """The inputs that operators update, such as BatchNorm's moving statistics."""
        return [name for name, is_state in self.handle.inputs() if is_state]

    def list_outputs(self) -> list[str]:
        """The names of the outputs, such as "fc1_output"."""
        return self.handle.output_names()

    @staticmethod
    def _by_name(args: tuple[Any, ...], kwargs: dict[str, Any], names: list[str]) -> dict[str, Any]:
        if args and kwargs:
            raise ValueError("give the inputs either by position or by name")
        if len(args) > len(names):
            raise MXNetError(f"{len(args)} inputs were given, but the symbol has {len(names)}")
        given = kwargs or dict(zip(names, args, strict=False))
        return {name: value for name, value in given.items() if value is not None}

    def _known(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        known = self._by_name(args, kwargs, self.list_arguments())
        if unknown := known.keys() - set(self.list_inputs()):
            raise MXNetError(
                f"the symbol has no inputs named {sorted(unknown)}; it has {self.list_inputs()}"
            )
        return known

    def _shapes_to_bind(self, kwargs: dict[str, Any]) -> dict[str, Any]:
        """Programs count on `simple_bind` to pass over what is not the shape of an input."""
        inputs = set(self.list_inputs())
        given = self._by_name((), kwargs, [])
        shapes = {
            name: shape
            for name, shape in given.items()
            if name in inputs and isinstance(shape, tuple | list)
        }
        if others := sorted(given.keys() - shapes.keys()):
            warnings.warn(f"{others} are not shapes of inputs, and have no effect", stacklevel=3)
        return shapes

    def _split(self, inputs: list[Any], outputs: list[Any]) -> Inferred:
        pairs = list(zip(inputs, self.handle.inputs(), strict=True))
        arguments = [fact for fact, (_, is_state) in pairs if not is_state]
        return arguments, outputs, [fact for fact, (_, is_state) in pairs if is_state]

    def _undetermined(self, shapes: list[tuple[Any, bool]]) -> list[str]:
        return [
            name for name, (_, known) in zip(self.list_inputs(), shapes, strict=True) if not known
        ]

    def infer_shape(self, *args: Any, **kwargs: Any) -> Inferred:
        """The shapes of the arguments, the outputs and the auxiliary states, from some of them.

        Warns, and returns three Nones, unless all of them follow.
        """
        inputs, outputs = self.handle.infer_shapes(self._known(args, kwargs))
        if all(known for _, known in inputs + outputs):
            return self._split([shape for shape, _ in inputs], [shape for shape, _ in outputs])
        warnings.warn(
            f"cannot infer the shapes of {self._undetermined(inputs) or 'the outputs'}",
            stacklevel=2,
        )
        return None, None, None

    def infer_shape_partial(self, *args: Any, **kwargs: Any) -> Inferred:
        """`infer_shape`, with 0 for an unknown size and () for an unknown number of axes.

        With NumPy shapes, those are -1 and None.
        """
        inputs, outputs = self.handle.infer_shapes(self._known(args, kwargs))
        return self._split([shape for shape, _ in inputs], [shape for shape, _ in outputs])

    def infer_type(self, *args: Any, **kwargs: Any) -> Inferred:
        """Like `infer_shape`, for NumPy types."""
        inferred = self.infer_type_partial(*args, **kwargs)
        if all(dtype is not None for dtypes in inferred for dtype in dtypes):
            return inferred
        names = self.list_arguments() + self.list_auxiliary_states()
        missing = [
            name
            for name, dtype in zip(names, inferred[0] + inferred[2], strict=True)
            if dtype is None
        ]
        warnings.warn(f"cannot infer the types of {missing}", stacklevel=2)
        return None, None, None

    def infer_type_partial(self, *args: Any, **kwargs: Any) -> Inferred:
        """`infer_type`, with None for an unknown type."""
        return self._split(*self.handle.infer_types(self._known(args, kwargs), False))

    def tojson(self, remove_amp_cast: bool = True) -> str:
        """The graph in MXNet's format, by default without amp_cast and amp_multicast."""
        return (self.handle.without_amp_casts() if remove_amp_cast else self.handle).to_json()

    def debug_str(self) -> str:
        """The graph as text for people: its outputs, and each node with its inputs and settings."""
        return self.handle.to_text()

    def save(self, fname: FilePath, remove_amp_cast: bool = True) -> None:
        """Writes `tojson` to a file. If that fails, an existing file stays whole."""
        write_atomically(fname, self.tojson(remove_amp_cast).encode())

    def get_backend_symbol(self, backend: str) -> "Symbol":
        """`optimize_for` without options."""
        return self.optimize_for(backend)

    def optimize_for(
        self,
        backend: str,
        args: Any = None,
        aux: Any = None,
        ctx: Context | None = None,
        shape_dict: Any = None,
        type_dict: Any = None,
        stype_dict: Any = None,
        skip_infer: bool = False,
        **kwargs: Any,
    ) -> "Symbol":
        """The graph with regions for one of `mx.subgraph.list_backends()`, given its options.

        A region is compiled when it first runs, and so nothing needs to be known of the inputs.
        An executor that is bound from the result starts with the values of `args` and `aux`.
        """
        from ..subgraph._backend import delegated

        kwargs.pop("dedup_subgraph", None)  # It changes no result.
        regions = delegated(self, backend, kwargs)
        if regions is self:
            return type(self)(_core.partition(self.handle, backend))
        executor._set_presets(regions, self, args, aux)
        return regions

    bind = executor.bind
    simple_bind = executor.simple_bind

    def eval(self, ctx: Context | None = None, **kwargs: Any) -> list[Any]:
        """The outputs for the arrays that are given by name."""
        return self.bind(ctx or current_context(), kwargs).forward()


def _with_bare_names(attributes: dict[str, str]) -> dict[str, str]:
    """Also offers `__lr_mult__` and its like as `lr_mult`."""
    bare = {
        key: attributes[f"__{key}__"]
        for key in _core.bare_annotations
        if f"__{key}__" in attributes
    }
    return attributes | bare


def _either_order(
    name: str,
    method: Callable[[Symbol, Any], Any],
    left: Any,
    right: Any,
    on_numbers: Callable[[Any, Any], Any],
) -> Any:
    if not all(isinstance(each, (Symbol, *numeric_types)) for each in (left, right)):
        raise TypeError(f"{name} takes symbols and numbers, not {left!r} and {right!r}")
    if isinstance(left, Symbol):
        return method(left, right)
    return method(right, left) if isinstance(right, Symbol) else on_numbers(left, right)


def maximum(left: Any, right: Any) -> Any:
    """The greater of two symbols or numbers, element by element."""
    return _either_order("maximum", _arithmetic("_Maximum", "_MaximumScalar"), left, right, max)


def minimum(left: Any, right: Any) -> Any:
    """The lesser of two symbols or numbers, element by element."""
    return _either_order("minimum", _arithmetic("_Minimum", "_MinimumScalar"), left, right, min)


def hypot(left: Any, right: Any) -> Any:
    """sqrt(left**2 + right**2) of two symbols or numbers, element by element."""
    return _either_order("hypot", _arithmetic("_Hypot", "_HypotScalar"), left, right, math.hypot)


def power(base: Any, exp: Any) -> Any:
    """base ** exp, element by element."""
    return base**exp


pow = power


def split_v2(
    ary: Symbol, indices_or_sections: Any, axis: int = 0, squeeze_axis: bool = False
) -> Symbol:
    """Cuts an axis into a number of parts, or at a tuple of positions."""
    return ary.split_v2(indices_or_sections, axis, squeeze_axis)


def histogram(a: Symbol, bins: Any = 10, range: Any = None, **kwargs: Any) -> Symbol:
    """The counts and the edges of bins, given as a symbol of edges or by number and `range`."""
    if isinstance(bins, Symbol):
        return _internal._histogram(a, bins, **kwargs)
    if range is None:
        raise ValueError("a symbol's histogram needs either the edges of its bins or their range")
    return _internal._histogram(a, bin_cnt=bins, range=range, **kwargs)


_operators.add_methods(Symbol, op)
_core.set_symbol_class(Symbol)
