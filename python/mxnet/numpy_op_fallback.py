"""The custom operators by which MXNet's saved symbols hold four functions of `mx.np`."""

import ast
import inspect
from collections.abc import Callable
from typing import Any

from . import numpy as np
from . import operator
from .numpy import _internal as npi
from .numpy._operands import is_symbol
from .symbol import var


def register(
    op_name: str, imperative: bool = True, symbolic: bool = True
) -> Callable[[type], type]:
    """A decorator for a `CustomOpProp`, which also makes it `F.np._internal.<op_name>`.

    That function takes arrays if `imperative`, and symbols if `symbolic`.
    """

    def function(*args: Any, **kwargs: Any) -> Any:
        on_symbols = any(map(is_symbol, (*args, *kwargs.values())))
        if not (symbolic if on_symbols else imperative):
            raise TypeError(f"{op_name} takes no {'symbols' if on_symbols else 'arrays'}")
        return npi.Custom(*args, op_type=op_name, **kwargs)

    def add(prop_cls: type) -> type:
        setattr(npi, op_name, function)
        return operator.register(op_name)(prop_cls)

    return add


def _define(
    name: str, op_type: str, function: Callable[..., Any], inputs: list[str], **defaults: Any
) -> tuple[type, type]:
    """A `CustomOp` and its `CustomOpProp`, whose constructors take the settings in `defaults`.

    `function(*inputs, **settings)` also gives the result's form, when it is given symbols.
    """
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    constructor = inspect.Signature(
        [inspect.Parameter(key, kind, default=value) for key, value in defaults.items()]
    )

    class Call(operator.CustomOp):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            self._settings = constructor.bind(*args, **kwargs).arguments

        def forward(self, is_train: bool, req: Any, in_data: Any, out_data: Any, aux: Any) -> None:
            arrays = (each.as_np_ndarray() for each in in_data)
            self.assign(out_data[0], req[0], function(*arrays, **self._settings))

        def backward(self, *args: Any, **kwargs: Any) -> None:
            raise NotImplementedError("it has no gradient")

    class Properties(operator.CustomOpProp):
        def __init__(self, *args: str, **kwargs: str) -> None:
            super().__init__()
            texts = constructor.bind(*args, **kwargs).arguments
            self._settings = {key: _parsed(text) for key, text in texts.items()}
            variables = (var(each).as_np_ndarray() for each in inputs)
            self._graph = function(*variables, **self._settings)

        def list_arguments(self) -> list[str]:
            return inputs

        def infer_shape(self, in_shape: Any) -> Any:
            known = dict(zip(inputs, in_shape, strict=True))
            return in_shape, self._graph.infer_shape_partial(**known)[1]

        def infer_type(self, in_type: Any) -> Any:
            known = dict(zip(inputs, in_type, strict=True))
            return in_type, self._graph.infer_type_partial(**known)[1], []

        def create_operator(self, ctx: Any, in_shapes: Any, in_dtypes: Any) -> Call:
            return Call(**self._settings)

    Call.__name__ = Call.__qualname__ = name
    Properties.__name__ = Properties.__qualname__ = f"{name}Prop"
    Call.__doc__ = f'Computes the custom operator "{op_type}", which has no gradient.'
    Properties.__doc__ = f'Describes the custom operator "{op_type}".'
    return Call, register(op_type)(Properties)


def _parsed(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):  # A word; or a type, as in "<class 'numpy.float16'>".
        return text.removeprefix("<class '").removeprefix("numpy.").removesuffix("'>")


def _coordinates(indices: Any, shape: Any) -> Any:
    coordinates = np.unravel_index(indices, shape)
    return np.stack(coordinates) if isinstance(coordinates, tuple | list) else coordinates


EmptyLike, EmptyLikeProp = _define(
    "EmptyLike",
    "empty_like_fallback",
    np.empty_like,
    ["prototype"],
    dtype=None,
    order="C",
    subok=False,
    shape=None,
)
MultivariateNormal, MultivariateNormalProp = _define(
    "MultivariateNormal", "mvn_fallback", np.random.multivariate_normal, ["mean", "cov"], size=None
)
Resize, ResizeProp = _define("Resize", "resize_fallback", np.resize, ["a"], new_shape=None)
Unravel_index, Unravel_indexProp = _define(
    "Unravel_index", "unravel_index_fallback", _coordinates, ["indices"], shape=None
)
