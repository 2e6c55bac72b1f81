"""Comparison of two implementations of an optimizer."""

from typing import Any

import numpy as np

from .. import ndarray
from ..ndarray.ndarray import require_dense
from ._comparison import Tolerance, compare_ndarray_tuple


def compare_optimizer(
    opt1: Any,
    opt2: Any,
    shape: Any,
    dtype: Any,
    w_stype: str = "default",
    g_stype: str = "default",
    rtol: Tolerance = 1e-4,
    atol: Tolerance = 1e-5,
    compare_states: bool = True,
    ntensors: int = 1,
) -> None:
    """Assert that one update of random weights by either optimizer has the same result.

    With `ntensors` above 1, `shape` lists the shapes. `opt1` then updates the weights one by one,
    and `opt2` all in one call.
    """
    require_dense(w_stype)
    require_dense(g_stype)
    shapes = [shape] if ntensors == 1 else list(shape)
    if len(shapes) != ntensors:
        raise ValueError(f"ntensors={ntensors}, but {len(shapes)} shapes were given")
    values = [[np.random.uniform(size=each) for each in shapes] for _ in ("weights", "gradients")]

    def updated(optimizer: Any, together: bool) -> tuple[Any, Any]:
        weights, grads = ([ndarray.array(each, dtype=dtype) for each in part] for part in values)
        indices = list(range(ntensors))
        states = list(map(optimizer.create_state_multi_precision, indices, weights))
        if together:
            optimizer.update_multi_precision(indices, weights, grads, states)
        else:
            for arguments in zip(indices, weights, grads, states, strict=True):
                optimizer.update_multi_precision(*arguments)
        return weights, states if compare_states else None

    compare_ndarray_tuple(updated(opt1, False), updated(opt2, ntensors > 1), rtol, atol)
