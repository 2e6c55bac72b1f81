"""Calls the classes of `mxnet.operator` for the core's operator `Custom`."""

import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from . import _flavors, autograd
from ._core import call_as_custom_operator, detach, record_function, wants_gradient
from .base import MXNetError
from .context import Context
from .ndarray import NDArray
from .ndarray._creation import zeros_as_given
from .util import is_np_shape

registered: dict[str, type] = {}


def _zeros_like(array: NDArray, stype: str | None = None) -> NDArray:
    return _flavors.like(array, zeros_as_given(array.shape, array.context, array.dtype, stype))


class Use:
    """One type of custom operator with its settings, as a node or an eager call holds it."""

    def __init__(self, op_type: str, settings: dict[str, str]) -> None:
        if op_type not in registered:
            raise MXNetError(
                f"no custom operator is registered as {op_type!r}; there are {sorted(registered)}"
            )
        self.op_type = op_type
        with self.blame("__init__"):
            self.prop = registered[op_type](**settings)
            self.arguments = list(self.prop.list_arguments())
            self.states = list(self.prop.list_auxiliary_states())
            self.outputs = list(self.prop.list_outputs())
        # The operator that ran last, with the forms that it was made for, unless it is still needed
        # for a backward pass. A bound graph thus keeps one instance from call to call.
        self.idle: dict[Any, Any] = {}

    @contextmanager
    def blame(self, method: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise MXNetError(
                f"{method} of the custom operator {self.op_type!r} raised "
                f"{type(error).__name__}: {error}\n{traceback.format_exc()}"
            ) from error

    def _arranged(self, answer: Sequence[Sequence[Any]]) -> list[Any]:
        """What an inference method returned, for the arguments, the states and the outputs."""
        arguments, outputs, states = answer if len(answer) != 2 else (*answer, ())
        for found, names in (
            (arguments, self.arguments),
            (outputs, self.outputs),
            (states, self.states),
        ):
            if len(found) != len(names):
                raise ValueError(f"it gave {len(found)} results for {names}")
        return [*arguments, *states, *outputs]

    def infer_shapes(self, shapes: list[list[int]]) -> list[Any]:
        """Unknown shapes are empty, or None with NumPy shapes.

        A rule may fail while it knows none: it is asked again.
        """
        unknown = -1 if is_np_shape() else 0
        ranked = [shape for shape in shapes if shape or (shape is not None and is_np_shape())]
        has_facts = not shapes or any(unknown not in shape for shape in ranked)
        try:
            with self.blame("infer_shape"):
                found = self._arranged(self.prop.infer_shape(shapes))
                return [shape if shape is None else tuple(map(int, shape)) for shape in found]
        except MXNetError:
            if has_facts:
                raise
            return []

    def infer_types(self, dtypes: list[Any]) -> list[Any]:
        with self.blame("infer_type"):
            return self._arranged(self.prop.infer_type(dtypes))

    def infer_storage(self, stypes: list[str]) -> list[str]:
        """Those of the outputs."""
        with self.blame("infer_storage_type"):
            return self._arranged(self.prop.infer_storage_type(stypes))[-len(self.outputs) :]

    def run(self, inputs: list[NDArray], context: Context) -> list[NDArray]:
        call = _Call(self, inputs, context)
        if not autograd.is_recording():
            return call.outputs
        arguments = inputs[: len(self.arguments)]
        return record_function(arguments, call.outputs, call.pull, not self.prop.need_top_grad_)


class _Call:
    """A forward pass, which lives as long as a backward pass may follow."""

    def __init__(self, use: Use, inputs: list[NDArray], context: Context) -> None:
        self._use, self._context = use, context
        self._operator: Any = None
        count = len(use.arguments)
        self._requests = ["write" if wants_gradient(each) else "null" for each in inputs[:count]]
        arrays = [_flavors.current(detach(each)) for each in inputs]
        self._arguments, self._states = arrays[:count], arrays[count:]
        self._forms = (context, *((each.shape, each.dtype) for each in inputs))

        shapes = [list(each.shape) for each in self._arguments]
        dtypes = [each.dtype for each in self._arguments]
        needed = list(
            zip(use.infer_shapes(list(shapes)), use.infer_types(list(dtypes)), strict=True)
        )
        for name, array, (shape, dtype) in zip(
            use.arguments + use.states, inputs, needed, strict=False
        ):
            if (shape and shape != array.shape) or (dtype and np.dtype(dtype) != array.dtype):
                raise MXNetError(
                    f"the input {name} has shape {array.shape} and type {np.dtype(array.dtype)}, "
                    f"but needs shape {shape} and type {np.dtype(dtype or array.dtype)}"
                )
        stypes = use.infer_storage([each.stype for each in self._arguments])
        self.outputs = [
            _flavors.current(zeros_as_given(shape, context, dtype, stype))
            for (shape, dtype), stype in zip(needed[len(inputs) :], stypes, strict=True)
        ]
        with autograd.pause(autograd.is_training()), context:
            self._operator = use.idle.pop(self._forms, None)
            if self._operator is None:
                with use.blame("create_operator"):
                    self._operator = use.prop.create_operator(context, shapes, dtypes)
            with use.blame("forward"):
                call_as_custom_operator(
                    use.op_type,
                    self._operator.forward,
                    is_train=autograd.is_training(),
                    req=["write"] * len(self.outputs),
                    in_data=list(self._arguments),
                    out_data=list(self.outputs),
                    aux=list(self._states),
                )

    def __del__(self) -> None:
        if self._operator is not None:
            self._use.idle = {self._forms: self._operator}

    def pull(self, cotangents: list[NDArray | None]) -> list[NDArray]:
        with self._use.blame("infer_storage_type_backward"):
            *_, stypes, _ = self._use.prop.infer_storage_type_backward(
                ["default"] * len(self.outputs),
                [each.stype for each in self._arguments],
                [each.stype for each in self.outputs],
                ["default"] * len(self._arguments),
                [each.stype for each in self._states],
            )
        gradients = list(map(_zeros_like, self._arguments, stypes))
        with self._use.blame("backward"), self._context:
            if autograd.is_recording():
                raise MXNetError("it cannot be differentiated twice: forward was not recorded")
            call_as_custom_operator(
                f"_backward_{self._use.op_type}",
                self._operator.backward,
                req=list(self._requests),
                out_grad=[
                    _zeros_like(output) if given is None else _flavors.like(output, given)
                    for given, output in zip(cotangents, self.outputs, strict=True)
                ],
                in_data=list(self._arguments),
                out_data=list(self.outputs),
                in_grad=list(gradients),
                aux=list(self._states),
            )
        return gradients
