"""Operators written in Python, for `mx.nd.Custom` and `mx.sym.Custom`.

Their methods run on the thread that calls the operator or the backward pass. `import *` also
brings what a monitor's callback needs to read its arguments, as programs expect.
"""

import ctypes  # noqa: F401
import itertools
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

from . import _core, _custom, ndarray, symbol
from .base import NDArrayHandle, py_str  # noqa: F401
from .context import Context
from .ndarray import NDArray

Arrays = list[NDArray]


class CustomOp:
    """The computation. An instance may keep, from `forward`, whatever `backward` needs."""

    def forward(
        self, is_train: bool, req: list[str], in_data: Arrays, out_data: Arrays, aux: Arrays
    ) -> None:
        """Fills `out_data`, and may change `aux`."""

    def backward(
        self,
        req: list[str],
        out_grad: Arrays,
        in_data: Arrays,
        out_data: Arrays,
        in_grad: Arrays,
        aux: Arrays,
    ) -> None:
        """Fills `in_grad`, which starts as zeros."""

    def assign(self, dst: NDArray, req: str, src: Any) -> None:
        """Writes `src` to `dst`, adds it or drops it, as `req` says."""
        if req in ("write", "inplace"):
            dst[:] = src
        elif req == "add":
            addend = ndarray.zeros_like(dst)
            addend[:] = src  # Converts and broadcasts, as writing does.
            dst[:] = dst + addend
        elif req != "null":
            raise ValueError(f"req must be 'write', 'inplace', 'add' or 'null', not {req!r}")


class CustomOpProp:
    """Describes an operator. Its constructor gets the operator's settings, as strings.

    A loss, which ignores the gradients of its outputs, says `need_top_grad=False`.
    """

    need_top_grad_ = True

    def __init__(self, need_top_grad: bool = True) -> None:
        self.need_top_grad_ = need_top_grad

    def list_arguments(self) -> list[str]:
        """The names of the inputs that can have gradients."""
        return ["data"]

    def list_outputs(self) -> list[str]:
        """The names of the outputs."""
        return ["output"]

    def list_auxiliary_states(self) -> list[str]:
        """The names of the inputs that `forward` may change, and that have no gradients."""
        return []

    def infer_shape(self, in_shape: list[Any]) -> tuple[Any, ...]:
        """The shapes of the arguments, the outputs and the states. An unknown one is empty."""
        return in_shape, (in_shape[0],) * len(self.list_outputs()), ()

    def infer_type(self, in_type: list[Any]) -> tuple[Any, ...]:
        """The same for dtypes. An unknown one is None."""
        outputs, states = self.list_outputs(), self.list_auxiliary_states()
        return in_type, [in_type[0]] * len(outputs), [in_type[0]] * len(states)

    def infer_storage_type(self, in_stype: list[str]) -> tuple[Any, ...]:
        """The same for storage types. By default the outputs are dense."""
        outputs, states = self.list_outputs(), self.list_auxiliary_states()
        return in_stype, ["default"] * len(outputs), ["default"] * len(states)

    def infer_storage_type_backward(
        self,
        ograd_stype: list[str],
        in_stype: list[str],
        out_stype: list[str],
        igrad_stype: list[str],
        aux_stype: list[str],
    ) -> tuple[Any, ...]:
        """The storage types of the five groups of arrays, of which the inputs' gradients count."""
        groups = (ograd_stype, in_stype, out_stype, igrad_stype, aux_stype)
        return tuple(["default"] * len(group) for group in groups)

    def declare_backward_dependency(
        self, out_grad: list[int], in_data: list[int], out_data: list[int]
    ) -> list[int]:
        """A hint about memory. `backward` gets every array whatever this says."""
        return [*(out_grad if self.need_top_grad_ else ()), *in_data, *out_data]

    def create_operator(self, ctx: Context, in_shapes: list[Any], in_dtypes: list[Any]) -> CustomOp:
        """The `CustomOp` for arguments of these shapes and types on `ctx`."""
        return CustomOp()


def register(reg_name: str) -> Callable[[type], type]:
    """A decorator that makes a subclass of `CustomOpProp` available as `op_type=reg_name`."""

    def add(prop_cls: type) -> type:
        _custom.registered[reg_name] = prop_cls
        return prop_cls

    return add


class OperatorArguments(NamedTuple):
    """The number of an operator's parameters, their names, and a description of each type."""

    narg: int
    names: list[str]
    types: list[str]


def get_all_registered_operators() -> list[str]:
    """The names and aliases of the built-in operators."""
    operators = map(_core.find_operator, _core.list_operators())
    return [name for each in operators for name in (each.name, *each.aliases)]


def get_operator_arguments(op_name: str) -> OperatorArguments:
    """A built-in operator's inputs, then its settings."""
    operator = _core.find_operator(op_name)
    names = [*operator.inputs, *(each.name for each in operator.attributes)]
    types = ["NDArray-or-Symbol" + "[]" * operator.is_variadic] * len(operator.inputs)
    for each in operator.attributes:
        default = "required" if each.default is None else f"optional, default={each.default}"
        types.append(f"{each.type}, {default}")
    return OperatorArguments(len(names), names, types)


class PythonOp:
    """The interface before `CustomOp`, in which one object both describes and computes."""

    _numbers = itertools.count()

    def __init__(self, need_top_grad: bool = True) -> None:
        warnings.warn(f"{type(self).__name__}: write new operators with CustomOp", stacklevel=2)
        self.need_top_grad_ = need_top_grad

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.get_symbol(*args, **kwargs)

    def get_symbol(self, *args: Any, **kwargs: Any) -> Any:
        """A node that calls this object, and so cannot be loaded by another process."""
        op_type = f"{type(self).__name__}#{next(self._numbers)}"
        _custom.registered[op_type] = lambda **_: _Adapter(self)  # type: ignore[assignment]
        return symbol.Custom(*args, op_type=op_type, **kwargs)

    def _call(self, method: Callable[..., None], result: str, **groups: Arrays) -> None:
        """Calls `method` with the groups of arrays, of which it fills that named `result`."""
        method(**groups)

    def forward(self, in_data: list[Any], out_data: list[Any]) -> None:
        """Fills `out_data`. By default it copies the first input."""
        out_data[0][:] = in_data[0]

    def backward(
        self, out_grad: list[Any], in_data: list[Any], out_data: list[Any], in_grad: list[Any]
    ) -> None:
        """Fills `in_grad`. By default the first input's gradient is 1."""
        in_grad[0][:] = 1.0

    def infer_shape(self, in_shape: list[Any]) -> tuple[Any, ...]:
        """The shapes of the arguments and of the outputs."""
        return in_shape, [in_shape[0]]

    def list_arguments(self) -> list[str]:
        """The names of the inputs."""
        return ["data"]

    def list_outputs(self) -> list[str]:
        """The names of the outputs."""
        return ["output"]

    def need_top_grad(self) -> bool:
        """Whether `backward` reads `out_grad`. That of a loss does not."""
        return self.need_top_grad_


class NDArrayOp(PythonOp):
    """A `PythonOp` whose methods get NDArrays."""

    declare_backward_dependency: Any = CustomOpProp.declare_backward_dependency


class NumpyOp(PythonOp):
    """A `PythonOp` whose methods get NumPy arrays."""

    def _call(self, method: Callable[..., None], result: str, **groups: Arrays) -> None:
        copies = {name: [each.asnumpy() for each in group] for name, group in groups.items()}
        method(**copies)
        for array, values in zip(groups[result], copies[result], strict=True):
            array[:] = values


class _Adapter(CustomOpProp):
    """Presents a `PythonOp` both as a `CustomOpProp` and as its operator."""

    def __init__(self, op: PythonOp) -> None:
        super().__init__(op.need_top_grad())
        self._op = op
        vars(self).update(
            list_arguments=op.list_arguments,
            list_outputs=op.list_outputs,
            infer_shape=op.infer_shape,
        )

    def create_operator(self, ctx: Context, in_shapes: list[Any], in_dtypes: list[Any]) -> Any:
        return self

    def forward(self, is_train: bool, req: list[str], aux: Arrays, **groups: Arrays) -> None:
        self._op._call(self._op.forward, "out_data", **groups)

    def backward(self, req: list[str], aux: Arrays, **groups: Arrays) -> None:
        self._op._call(self._op.backward, "in_grad", **groups)
