"""The samplers of `mx.nd.random` and `mx.sym.random`, defined once for both."""

from typing import Any

from .base import _Null, numeric_types


class Samplers:
    """`internal` is the front end's module of operators."""

    def __init__(self, internal: Any) -> None:
        self._internal = internal

    def _draw(
        self, operator: str, parameters: dict[str, Any], shape: Any, dtype: Any, **options: Any
    ) -> Any:
        for name, value in parameters.items():
            if not isinstance(value, numeric_types):
                raise TypeError(f"{name} must be a number, not {type(value).__name__}")
        if (out := options.get("out")) is not None:
            shape = out.shape if shape is _Null else shape
            dtype = out.dtype if dtype is _Null else dtype
        return getattr(self._internal, operator)(
            **parameters, shape=1 if shape is _Null else shape, dtype=dtype, **options
        )

    def uniform(
        self,
        low: float = 0,
        high: float = 1,
        shape: Any = _Null,
        dtype: Any = _Null,
        ctx: Any = None,
        out: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Numbers drawn evenly from `low` up to `high`."""
        return self._draw(
            "_random_uniform", {"low": low, "high": high}, shape, dtype, ctx=ctx, out=out, **kwargs
        )

    def normal(
        self,
        loc: float = 0,
        scale: float = 1,
        shape: Any = _Null,
        dtype: Any = _Null,
        ctx: Any = None,
        out: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Numbers from the normal distribution with mean `loc` and standard deviation `scale`."""
        return self._draw(
            "_random_normal", {"loc": loc, "scale": scale}, shape, dtype, ctx=ctx, out=out, **kwargs
        )

    def randn(self, *shape: int, **kwargs: Any) -> Any:
        """`normal`, with the sizes as positional arguments."""
        return self.normal(shape=shape or _Null, **kwargs)
