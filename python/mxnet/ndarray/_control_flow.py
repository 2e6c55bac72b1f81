"""Loops and branches on arrays, which give what their symbolic namesakes give."""

from collections.abc import Callable, Iterable
from typing import Any

from .. import _core, _nests
from ..base import _as_list
from . import op
from ._creation import zeros_as_given
from .ndarray import NDArray


def _holds(condition: Any) -> bool:
    return bool(condition.asnumpy().item() if isinstance(condition, NDArray) else condition)


def _rows(sequence: NDArray) -> Iterable[NDArray]:
    """Indexed one by one, each row would have a gradient as large as the whole sequence."""
    if _core.is_recording() and _core.wants_gradient(sequence) and sequence.stype == "default":
        return _core.row_views(sequence)
    return (sequence[position] for position in range(len(sequence)))


def _stacked(steps: list[Any], length: int) -> Any:
    """Stacks the steps' outputs, and pads them with zeros."""
    rows = [_nests.leaves(step, NDArray, "a step's output") for step in steps]
    if len(counts := {len(each) for each in rows}) > 1:
        raise ValueError(f"the steps gave different numbers of outputs: {sorted(counts)}")
    stacks = []
    for column in zip(*rows, strict=True):
        if len(shapes := {each.shape for each in column}) > 1:
            raise ValueError(f"the steps gave one output different shapes: {sorted(shapes)}")
        stack = op.stack(*column)
        if len(steps) < length:
            rest = zeros_as_given(
                (length - len(steps), *stack.shape[1:]), stack.context, stack.dtype
            )
            stack = op.concat(stack, rest, dim=0)
        stacks.append(stack)
    return _nests.refilled(steps[0], stacks) if steps else []


def foreach(body: Callable[[Any, Any], Any], data: Any, init_states: Any) -> tuple[Any, Any]:
    """Calls `outputs, states = body(rows, states)` for each row of the data.

    Returns the outputs, stacked along a new first axis, and the last states. Each of these may be
    an array or nested lists of arrays.
    """
    sequences = _nests.leaves(data, NDArray, "data")
    _nests.leaves(init_states, NDArray, "init_states")
    if len(lengths := {len(each) for each in sequences}) != 1:
        raise ValueError(f"foreach needs sequences of one length, not {sorted(lengths)}")
    steps, states = [], init_states
    for rows in zip(*map(_rows, sequences), strict=True):
        outputs, states = body(_nests.refilled(data, rows), states)
        steps.append(outputs)
    return _stacked(steps, len(steps)), states


def while_loop(
    cond: Callable[..., Any], func: Callable[..., Any], loop_vars: Any, max_iterations: Any = None
) -> tuple[Any, Any]:
    """Calls `outputs, loop_vars = func(*loop_vars)` while `cond(*loop_vars)` is not 0.

    Returns the outputs, stacked and padded with zeros to `max_iterations` rows, and the last
    variables. If no step runs, the outputs are an empty list.
    """
    limit = _nests.checked_limit(max_iterations)
    count = len(_nests.leaves(loop_vars, NDArray, "loop_vars"))
    if count == 0:
        raise ValueError("while_loop needs at least one loop variable")
    steps: list[Any] = []
    while len(steps) < limit and _holds(cond(*_as_list(loop_vars))):
        outputs, following = func(*_as_list(loop_vars))
        values = _nests.leaves([] if following is None else following, NDArray, "loop_vars")
        if len(values) != count:
            raise ValueError(f"func returned {len(values)} loop variables, not {count}")
        steps.append([] if outputs is None else outputs)
        loop_vars = _nests.refilled(loop_vars, values)
    return _stacked(steps, limit), loop_vars


def cond(pred: Any, then_func: Callable[[], Any], else_func: Callable[[], Any]) -> Any:
    """What `then_func()` returns if `pred` is not 0, and otherwise what `else_func()` does."""
    return then_func() if _holds(pred) else else_func()
