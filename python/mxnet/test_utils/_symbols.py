"""Checks of a symbol's outputs and gradients."""

import json
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .. import ndarray, symbol
from ..base import _as_list
from ..context import Context
from ..executor import Executor
from ..ndarray import NDArray
from ..symbol import Symbol
from ._comparison import (
    Tolerance,
    assert_almost_equal,
    default_numeric_eps,
    get_tolerance,
    on_host,
)
from ._harness import default_context

_PROJECTION = "__random_proj"


def _named(values: Any, names: Sequence[str]) -> dict[str, Any]:
    return dict(values) if isinstance(values, Mapping) else dict(zip(names, values, strict=False))


def _converted(value: Any, ctx: Context, dtype: Any) -> NDArray:
    if isinstance(value, NDArray):
        return value
    keeps_dtype = isinstance(dtype, str) and dtype == "asnumpy"
    return ndarray.array(value, ctx, np.asarray(value).dtype if keeps_dtype else dtype)


def _inputs(
    sym: Symbol, location: Any, aux_states: Any, ctx: Context, dtype: Any
) -> list[dict[str, NDArray]]:
    """The arguments and the auxiliary states as NDArrays by name."""
    groups = []
    for role, values, names in (
        ("location", location, sym.list_arguments()),
        ("aux_states", {} if aux_states is None else aux_states, sym.list_auxiliary_states()),
    ):
        named = _named(values, names)
        if named.keys() != set(names):
            raise ValueError(f"{role} gives {sorted(named)}, but the symbol needs {sorted(names)}")
        groups.append({name: _converted(named[name], ctx, dtype) for name in sorted(named)})
    return groups


def _noise_like(array: NDArray, sigma: float, stype: str | None = None) -> NDArray:
    noise = ndarray.array(np.random.normal(0, sigma, array.shape), array.context, array.dtype)
    return noise if stype is None else noise.tostype(stype)


def _assert_gradient(
    expected: Any, before: Any, after: NDArray, request: str, name: str, **options: Any
) -> None:
    """`before` and `after` are what the gradient's array held around the backward pass."""
    if request not in ("write", "add", "null"):
        raise ValueError(f"the grad_req of {name} is {request!r}, not 'write', 'add' or 'null'")
    assert_almost_equal(
        before if request == "null" else expected,
        after.asnumpy() - before if request == "add" else after,
        names=(f"expected gradient of {name}", "backward"),
        **options,
    )


def simple_forward(
    sym: Symbol, ctx: Context | None = None, is_train: bool = False, **inputs: Any
) -> Any:
    """The output for NumPy inputs as a NumPy array, or a list if there are several."""
    ctx = ctx or default_context()
    executor = sym.bind(ctx, {name: ndarray.array(value, ctx) for name, value in inputs.items()})
    outputs = [output.asnumpy() for output in executor.forward(is_train)]
    return outputs[0] if len(outputs) == 1 else outputs


def numeric_grad(
    executor: Executor,
    location: Mapping[str, Any],
    aux_states: Mapping[str, Any] | None = None,
    eps: float = 1e-4,
    use_forward_train: bool = True,
    dtype: Any = np.float32,
) -> dict[str, Any]:
    """The gradient of the first output's sum by central differences between points `eps` apart.

    Arguments that are not floating point get zeros.
    """
    start = {name: on_host(value) for name, value in location.items()}
    return _differences(executor, start, list(start), aux_states, eps, use_forward_train, dtype)


def _differences(
    executor: Executor,
    start: Mapping[str, Any],
    varied: Sequence[str],
    aux_states: Mapping[str, Any] | None,
    eps: float,
    is_train: bool,
    dtype: Any,
) -> dict[str, Any]:
    def output(name: str, index: tuple[int, ...], step: float) -> Any:
        moved = start[name].copy()
        moved[index] += step
        executor.arg_dict[name][:] = moved
        for state, value in (aux_states or {}).items():
            executor.aux_dict[state][:] = value
        return executor.forward(is_train)[0].asnumpy()

    for name, value in start.items():
        executor.arg_dict[name][:] = value
    gradients = {name: np.zeros(start[name].shape, dtype) for name in varied}
    for name, gradient in gradients.items():
        if start[name].dtype.kind == "f":
            for index in np.ndindex(gradient.shape):
                rise = output(name, index, eps / 2) - output(name, index, -eps / 2)
                gradient[index] = rise.sum(dtype=np.float64) / eps
            executor.arg_dict[name][:] = start[name]
    return gradients


def check_numeric_gradient(
    sym: Symbol,
    location: Any,
    aux_states: Any = None,
    numeric_eps: Tolerance = None,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    grad_nodes: Sequence[str] | Mapping[str, str] | None = None,
    use_forward_train: bool = True,
    ctx: Context | None = None,
    grad_stype_dict: Mapping[str, str] | None = None,
    dtype: Any = np.float32,
) -> None:
    """Assert that backward agrees with finite differences of a random projection of the output.

    `grad_nodes` lists the arguments to check, by default all, or maps them to their `grad_req`.
    """
    if len(sym.list_outputs()) != 1:
        raise ValueError(f"the symbol must have one output, not {sym.list_outputs()}")
    ctx = ctx or default_context()
    args, states = _inputs(sym, location, aux_states, ctx, dtype)
    start, start_states = (
        {name: value.asnumpy() for name, value in group.items()} for group in (args, states)
    )
    checked = sym.list_arguments() if grad_nodes is None else grad_nodes
    requests = dict(checked) if isinstance(checked, Mapping) else dict.fromkeys(checked, "write")

    _, (shape,), _ = sym.infer_shape(**{name: value.shape for name, value in args.items()})
    # Weights away from 0, so that an error in any output shows.
    weights = {_PROJECTION: _converted(np.random.uniform(size=shape) + 0.1, ctx, dtype)}
    stypes = grad_stype_dict or {}
    grads = {name: _noise_like(args[name], 0.01, stypes.get(name)) for name in requests}
    before = {name: grad.asnumpy() for name, grad in grads.items()}
    projected = sym * symbol.var(_PROJECTION)
    executor = projected.bind(ctx, {**args, **weights}, grads, requests, states)
    (output,) = executor.forward(is_train=True)
    executor.backward([ndarray.ones(output.shape, output.context, output.dtype)])

    eps = get_tolerance(output, numeric_eps, default_numeric_eps())
    varied = [name for name, request in requests.items() if request != "null"]
    numeric = _differences(executor, start, varied, start_states, eps, use_forward_train, dtype)
    for name, request in requests.items():
        expected = numeric.get(name)
        _assert_gradient(expected, before[name], grads[name], request, name, rtol=rtol, atol=atol)


def check_symbolic_forward(
    sym: Symbol,
    location: Any,
    expected: Any,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    aux_states: Any = None,
    ctx: Context | None = None,
    equal_nan: bool = False,
    dtype: Any = np.float32,
) -> list[NDArray]:
    """Assert that the outputs in inference are `expected`, a list or a dict, and return them."""
    ctx = ctx or default_context()
    args, states = _inputs(sym, location, aux_states, ctx, dtype)
    outputs = sym.bind(ctx, args, aux_states=states).forward(is_train=False)
    names = sym.list_outputs()
    if isinstance(expected, Mapping):
        expected = [expected[name] for name in names]
    for name, wanted, output in zip(names, expected, outputs, strict=False):
        assert_almost_equal(wanted, output, rtol, atol, (f"expected {name}", "forward"), equal_nan)
    return outputs


def check_symbolic_backward(
    sym: Symbol,
    location: Any,
    out_grads: Any,
    expected: Any,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    aux_states: Any = None,
    grad_req: str | Sequence[str] | Mapping[str, str] = "write",
    ctx: Context | None = None,
    grad_stypes: Any = None,
    equal_nan: bool = False,
    dtype: Any = np.float32,
) -> dict[str, NDArray]:
    """Assert that the gradients are `expected`, a list or a dict, and return them by name.

    The gradients' arrays start out random, which shows whether `grad_req` is obeyed.
    """
    ctx = ctx or default_context()
    names = sym.list_arguments()
    stypes = _named(grad_stypes or {}, names)
    args, states = _inputs(sym, location, aux_states, ctx, dtype)
    expected = _named(expected, names)
    requests = _named([grad_req] * len(names) if isinstance(grad_req, str) else grad_req, names)
    grads = {name: _noise_like(args[name], 1, stypes.get(name)) for name in sorted(expected)}
    # As float64, so that subtracting it from a sum rounds no further.
    before = {name: grad.asnumpy().astype(np.float64) for name, grad in grads.items()}

    executor = sym.bind(ctx, args, grads, requests, states)
    executor.forward(is_train=True)
    if isinstance(out_grads, Mapping):
        out_grads = [out_grads[name] for name in sym.list_outputs()]
    heads = [] if out_grads is None else _as_list(out_grads)[: len(executor.outputs)]
    executor.backward([_converted(head, ctx, dtype) for head in heads] or None)
    options = {"rtol": rtol, "atol": atol, "equal_nan": equal_nan}
    for name, grad in grads.items():
        _assert_gradient(expected[name], before[name], grad, requests[name], name, **options)
    return grads


def check_speed(
    sym: Symbol,
    location: Mapping[str, Any] | None = None,
    ctx: Context | None = None,
    N: int = 20,
    grad_req: Any = None,
    typ: str = "whole",
    **kwargs: Any,
) -> float:
    """The mean seconds of `N` passes: "forward" in inference, or "whole" with the backward pass.

    Without a `location`, the keywords give the shapes of random inputs.
    """
    if typ not in ("whole", "forward"):
        raise ValueError(f"typ={typ!r} is neither 'whole' nor 'forward'")
    shapes = {name: value.shape for name, value in (location or {}).items()}
    executor = sym.simple_bind(ctx or default_context(), grad_req or "write", **shapes, **kwargs)
    for name, array in executor.arg_dict.items():
        array[:] = location[name] if location and name in shapes else _noise_like(array, 1)

    def seconds(passes: int) -> float:
        start = time.perf_counter()
        for _ in range(passes):
            outputs = executor.forward(is_train=typ == "whole")
            if typ == "whole":
                executor.backward(outputs)
        ndarray.waitall()
        return time.perf_counter() - start

    seconds(1)  # Compiles.
    return seconds(N) / N


def same_symbol_structure(sym1: Symbol, sym2: Symbol) -> bool:
    """Whether two graphs have the same operators in the same order, whatever their settings."""
    first, second = (
        [node["op"] for node in json.loads(each.tojson())["nodes"]] for each in (sym1, sym2)
    )
    return first == second
