"""`init_output=False` of the `all_finite` operators, which reads `out` as no operator can."""

import functools
from typing import Any

from .._operators import Function


def accumulating(check: Function) -> Function:
    @functools.wraps(check)
    def function(*args: Any, **kwargs: Any) -> Any:
        out = kwargs.get("out")
        if out is None or str(kwargs.get("init_output")) not in ("False", "false", "0"):
            return check(*args, **kwargs)
        out *= check(*args, **{**kwargs, "init_output": True, "out": None})
        return out

    return function
