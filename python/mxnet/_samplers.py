"""The samplers of `mx.nd.random` and `mx.sym.random`, defined once for both."""

import math
import warnings
from typing import Any

from .base import _Null, numeric_types


def _sized(shape: Any, dtype: Any, out: Any) -> dict[str, Any]:
    """The settings of an operator without inputs."""
    if out is not None:
        shape = out.shape if shape is _Null else shape
        dtype = out.dtype if dtype is _Null else dtype
    return {"shape": shape, "dtype": dtype, "out": out}


class Samplers:
    """`internal` is the front end's module of operators."""

    def __init__(self, internal: Any) -> None:
        self._internal = internal

    def _draw(
        self,
        law: str,
        parameters: dict[str, Any],
        shape: Any,
        dtype: Any,
        ctx: Any,
        out: Any,
        options: dict[str, Any],
    ) -> Any:
        are_numbers = {isinstance(value, numeric_types) for value in parameters.values()}
        if are_numbers == {True}:
            operator = getattr(self._internal, f"_random_{law}")
            return operator(**parameters, **_sized(shape, dtype, out), ctx=ctx, **options)
        kinds = ", ".join(f"{name} is {type(value).__name__}" for name, value in parameters.items())
        if True in are_numbers:
            raise AssertionError(f"{law} takes only numbers or only arrays, but {kinds}")
        if not all(hasattr(value, "zeros_like") for value in parameters.values()):
            raise ValueError(f"{law} takes numbers, NDArrays or Symbols, but {kinds}")
        home = getattr(next(iter(parameters.values())), "context", ctx)  # A Symbol has none.
        if ctx not in (None, home):
            message = f"{law} draws where its arrays are, on {home}, so ctx={ctx} has no effect"
            warnings.warn(message, stacklevel=3)
        operator = getattr(self._internal, f"_sample_{law}")
        return operator(*parameters.values(), shape=shape, dtype=dtype, out=out, **options)

    def uniform(
        self,
        low: Any = 0,
        high: Any = 1,
        shape: Any = _Null,
        dtype: Any = _Null,
        ctx: Any = None,
        out: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Numbers drawn evenly from `low` up to `high`."""
        return self._draw("uniform", {"low": low, "high": high}, shape, dtype, ctx, out, kwargs)

    def normal(
        self,
        loc: Any = 0,
        scale: Any = 1,
        shape: Any = _Null,
        dtype: Any = _Null,
        ctx: Any = None,
        out: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Numbers from the normal distribution with mean `loc` and standard deviation `scale`."""
        return self._draw("normal", {"loc": loc, "scale": scale}, shape, dtype, ctx, out, kwargs)

    def poisson(
        self,
        lam: Any = 1,
        shape: Any = _Null,
        dtype: Any = _Null,
        ctx: Any = None,
        out: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Counts from the Poisson distribution with mean `lam`."""
        return self._draw("poisson", {"lam": lam}, shape, dtype, ctx, out, kwargs)

    def exponential(
        self,
        scale: Any = 1,
        shape: Any = _Null,
        dtype: Any = _Null,
        ctx: Any = None,
        out: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Numbers from the exponential distribution with mean `scale`."""
        if isinstance(scale, numeric_types) and scale == 0:
            raise ZeroDivisionError("the scale of an exponential distribution cannot be 0")
        return self._draw("exponential", {"lam": 1 / scale}, shape, dtype, ctx, out, kwargs)

    def gamma(
        self,
        alpha: Any = 1,
        beta: Any = 1,
        shape: Any = _Null,
        dtype: Any = _Null,
        ctx: Any = None,
        out: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Numbers from the gamma distribution with shape `alpha` and scale `beta`."""
        return self._draw("gamma", {"alpha": alpha, "beta": beta}, shape, dtype, ctx, out, kwargs)

    def negative_binomial(
        self,
        k: Any = 1,
        p: Any = 1,
        shape: Any = _Null,
        dtype: Any = _Null,
        ctx: Any = None,
        out: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Counts of the failures before `k` successes, each of probability `p`."""
        return self._draw("negative_binomial", {"k": k, "p": p}, shape, dtype, ctx, out, kwargs)

    def generalized_negative_binomial(
        self,
        mu: Any = 1,
        alpha: Any = 1,
        shape: Any = _Null,
        dtype: Any = _Null,
        ctx: Any = None,
        out: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Negative binomial counts with mean `mu` and variance `mu + alpha * mu ** 2`."""
        return self._draw(
            "generalized_negative_binomial",
            {"mu": mu, "alpha": alpha},
            shape,
            dtype,
            ctx,
            out,
            kwargs,
        )

    def randn(self, *shape: int, **kwargs: Any) -> Any:
        """`normal`, with the sizes as positional arguments."""
        return self.normal(shape=shape or _Null, **kwargs)

    def randint(
        self,
        low: int,
        high: int,
        shape: Any = _Null,
        dtype: Any = _Null,
        ctx: Any = None,
        out: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Integers drawn evenly from `low` up to, but without, `high`."""
        return self._internal._random_randint(
            low, high, **_sized(shape, dtype, out), ctx=ctx, **kwargs
        )

    def shuffle(self, data: Any, **kwargs: Any) -> Any:
        """`data` in a random order along its first axis."""
        return self._internal._shuffle(data, **kwargs)

    def rand_zipfian(
        self, true_classes: Any, num_sampled: int, range_max: int, ctx: Any = None
    ) -> tuple[Any, Any, Any]:
        """Classes drawn with replacement, then the expected counts of the true and the drawn ones.

        Class k has a probability of `log((k + 2) / (k + 1)) / log(range_max + 1)`.
        """
        log_range = math.log1p(range_max)
        positions = self.uniform(0, log_range, num_sampled, "float64", ctx).expm1()
        drawn = positions.clip(0, range_max - 1).astype("int64")
        if hasattr(drawn, "context"):  # A Symbol has none.
            true_classes = true_classes.as_in_context(drawn.context)

        def expected(classes: Any) -> Any:
            return (1 / (classes.astype("float64") + 1)).log1p() * (num_sampled / log_range)

        return drawn, expected(true_classes), expected(drawn)
