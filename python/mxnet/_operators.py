"""Turns the registry's operators into the functions of `mx.nd` and `mx.sym`."""

import functools
import inspect
import numbers
import sys
import textwrap
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from . import _core
from .base import _Null

Function = Callable[..., Any]
_Args = tuple[Any, ...]
_Kwargs = dict[str, Any]
# Makes a function for an operator, given the name by which it will be called.
Maker = Callable[[_core.Operator, str], Function]

# The parameters that follow an operator's own.
ARRAY_EXTRAS = ("out", "name")
SYMBOL_EXTRAS = ("name", "attr", "out")
# What MXNet's signatures leave out. It has no position, so that the rest keep theirs.
_UNLISTED = {
    "BatchNorm_v1": ("moving_mean", "moving_var"),
    "IdentityAttachKLSparseReg": ("moving_avg",),
    "_contrib_SparseEmbedding": ("deterministic",),
    "_linalg_potrf": ("lower",),
    "_linalg_potri": ("lower",),
    "_set_value": ("shape", "ctx", "dtype"),
}

# The operators that are also methods of NDArray and Symbol.
METHODS = """
    abs arccos arccosh arcsin arcsinh arctan arctanh argmax argmax_channel argmin argsort
    broadcast_axes broadcast_like broadcast_to cbrt ceil clip cos cosh degrees depth_to_space diag
    exp expand_dims expm1 fix flatten flip floor log log10 log1p log2 log_softmax max mean min
    nanprod nansum norm one_hot ones_like pick prod radians rcbrt reciprocal relu repeat reshape
    reshape_like rint round rsqrt shape_array sigmoid sign sin sinh size_array slice slice_axis
    slice_like softmax sort space_to_depth split sqrt square squeeze sum swapaxes take tan tanh
    tile topk transpose trunc zeros_like
    pad softmin
""".split()


# Operators share most of their words, and importing the package takes these for all of them.
_parameter = functools.cache(inspect.Parameter)


@functools.cache
def _paragraph(text: str, indent: str = "") -> str:
    return textwrap.indent(textwrap.fill(text), indent) if len(text) > 70 else indent + text


@functools.cache
def signature(operator: _core.Operator, extras: tuple[str, ...]) -> inspect.Signature:
    kinds = inspect.Parameter
    defaults = [(name, None) for name in operator.inputs]
    defaults += [(each.name, _Null) for each in operator.attributes]
    defaults += [(name, None) for name in extras]
    unlisted = _UNLISTED.get(operator.name, ())
    if operator.is_variadic:
        parameters = [_parameter(defaults[0][0], kinds.VAR_POSITIONAL)]
        named = defaults[1:]
    else:
        parameters = [
            _parameter(name, kinds.POSITIONAL_OR_KEYWORD, default=default)
            for name, default in defaults
            if name not in unlisted
        ]
        named = [pair for pair in defaults if pair[0] in unlisted]
    parameters += [_parameter(name, kinds.KEYWORD_ONLY, default=default) for name, default in named]
    return inspect.Signature([*parameters, _parameter("kwargs", kinds.VAR_KEYWORD)])


def _named_from(
    first: int, operator: _core.Operator, extras: tuple[str, ...], args: _Args, kwargs: _Kwargs
) -> tuple[_Args, _Kwargs]:
    """The same call, with keywords for the arguments from the position `first` on."""
    parameters = signature(operator, extras).parameters.values()
    names = [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]
    if len(args) > len(names):
        raise TypeError(f"{operator.name} takes at most {len(names)} positional arguments")
    named = dict(zip(names[first:], args[first:], strict=False))
    if twice := named.keys() & kwargs.keys():
        raise TypeError(f"{operator.name} got two values for {min(twice)!r}")
    return args[:first], named | kwargs


def extras_by_name(operator: _core.Operator, args: _Args, kwargs: _Kwargs) -> tuple[_Args, _Kwargs]:
    """A call on symbols, with keywords for the SYMBOL_EXTRAS that it gives by position."""
    if len(args) > 1 and not operator.is_variadic:  # Every operator has an input or a setting.
        own = len(signature(operator, ()).parameters) - 1
        if len(args) > own:
            return _named_from(own, operator, SYMBOL_EXTRAS, args, kwargs)
    return args, kwargs


def _skipping_unlisted(
    function: Function, operator: _core.Operator, extras: tuple[str, ...]
) -> Function:
    """Unlisted inputs may still stand in their places, where no array could mean anything else."""
    names = [*operator.inputs, *(each.name for each in operator.attributes)]
    first = names.index(_UNLISTED[operator.name][0])
    is_input = first < len(operator.inputs)

    def skipping(*args: Any, **kwargs: Any) -> Any:
        if len(args) > first and not (is_input and hasattr(args[first], "as_nd_ndarray")):
            args, kwargs = _named_from(first, operator, extras, args, kwargs)
        return function(*args, **kwargs)

    return skipping


@functools.cache
def _docstring(operator: _core.Operator, input_type: str) -> str:
    lines = [_paragraph(operator.doc), "", "Parameters", "----------"]
    lines += [f"{'*' * operator.is_variadic}{name} : {input_type}" for name in operator.inputs]
    for each in operator.attributes:
        status = "required" if each.default is None else f"default {each.default or repr('')}"
        lines += [
            f"{each.name} : {each.type}, {status}",
            _paragraph(each.doc, "    "),
        ]
    return "\n".join(lines)


@functools.cache
def _operators_by_name() -> dict[str, _core.Operator]:
    """With their aliases. The same object for each name lets the caches above find it."""
    operators = map(_core.find_operator, _core.list_operators())
    return {name: each for each in operators for name in (each.name, *each.aliases)}


def _in_namespace(
    namespace: str, operators: dict[str, _core.Operator]
) -> Iterator[tuple[_core.Operator, str]]:
    """Each operator that belongs there, with its name there."""
    prefix = f"_{namespace}_"
    for name, operator in operators.items():
        if namespace == ("_internal" if name[0] == "_" else "op"):
            yield operator, name
        elif name.startswith(prefix):
            yield operator, name.removeprefix(prefix)


# For each module of operators, what adds the functions for some of them and returns those.
_fillers: dict[str, Callable[[dict[str, _core.Operator]], dict[str, Function]]] = {}


def populate(
    module_name: str, make: Maker, input_type: str, extras: tuple[str, ...], namespace: str = ""
) -> None:
    """Fills a module such as `mxnet.ndarray.op`, `._internal` or `.image`.

    The last part of its name is the namespace, unless that is given.
    """
    members = vars(sys.modules[module_name])
    package, _, last = module_name.rpartition(".")
    holders = [members]
    if not namespace:  # MXNet keeps the generated functions in a module of their own.
        module = sys.modules[f"{package}.gen_{last}"] = ModuleType(f"{package}.gen_{last}")
        holders.append(vars(module))

    def fill(operators: dict[str, _core.Operator]) -> dict[str, Function]:
        functions = {}
        for operator, name in _in_namespace(namespace or last, operators):
            function = make(operator, name)
            if operator.name in _UNLISTED:
                function = _skipping_unlisted(function, operator, extras)
            function.__name__ = function.__qualname__ = name
            function.__module__ = module_name
            function.__doc__ = _docstring(operator, input_type)
            vars(function).update(__signature__=signature(operator, extras), _operator=operator)
            functions[name] = function
        for holder in holders:
            holder.update(functions)
            holder.setdefault("__all__", []).extend(functions)
        return functions

    _fillers[module_name] = fill
    fill(_operators_by_name())


def populated_modules() -> list[str]:
    return list(_fillers)


def add_late(names: list[str]) -> None:
    """Gives functions to operators that have joined the registry since the package was imported."""
    known = _operators_by_name()
    new = {name: _core.find_operator(name) for name in names if name not in known}
    known.update(new)
    for module_name, fill in _fillers.items():
        functions = fill(new)
        if module_name.endswith("op"):  # Its package offers the same.
            vars(sys.modules[module_name.rpartition(".")[0]]).update(functions)


def documenting(base: type, **operators: str) -> dict[str, type]:
    """For each name, a subclass in the base's module whose docstring is that of an operator."""
    return {
        name: type(
            name, (base,), {"__doc__": _core.find_operator(each).doc, "__module__": base.__module__}
        )
        for name, each in operators.items()
    }


def split_settings(indices_or_sections: Any) -> dict[str, Any]:
    """The argument of `split_v2`, as its operator takes it."""
    if isinstance(indices_or_sections, tuple):
        return {"indices": [0, *indices_or_sections], "sections": 0}
    if not isinstance(indices_or_sections, numbers.Integral) or indices_or_sections < 1:
        raise ValueError(
            f"split_v2 takes a positive integer or a tuple of them, not {indices_or_sections!r}"
        )
    return {"indices": [], "sections": indices_or_sections}


def add_methods(cls: type, operators: Any) -> None:
    """Gives a class the METHODS that it does not define itself."""

    def diag(self: Any, k: int = 0, **kwargs: Any) -> Any:
        return operators.diag(self, k, **kwargs)

    diag.__doc__ = operators.diag.__doc__
    for name in METHODS:
        if name not in vars(cls):
            setattr(cls, name, diag if name == "diag" else getattr(operators, name))
