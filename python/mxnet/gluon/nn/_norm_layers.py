"""Layers that normalize their input, then multiply by `gamma` and add `beta`."""

from __future__ import annotations

from types import ModuleType
from typing import Any

from ...base import is_16_bit_float
from ..block import HybridBlock
from ..parameter import Parameter, ParameterDict, _Init

__all__ = ["BatchNorm", "BatchNormReLU", "GroupNorm", "InstanceNorm", "LayerNorm"]


def _describe_settings(layer: HybridBlock, **settings: Any) -> str:
    return f"{type(layer).__name__}({', '.join(f'{k}={v!r}' for k, v in settings.items())})"


class _BatchNorm(HybridBlock):
    """`BatchNorm`, followed by a ReLU if `fuse_relu`."""

    def __init__(
        self,
        axis: int = 1,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        use_global_stats: bool = False,
        fuse_relu: bool = False,
        beta_initializer: _Init = "zeros",
        gamma_initializer: _Init = "ones",
        running_mean_initializer: _Init = "zeros",
        running_variance_initializer: _Init = "ones",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._kwargs: dict[str, Any] = {
            "axis": axis,
            "eps": epsilon,
            "momentum": momentum,
            "fix_gamma": not scale,
            "use_global_stats": use_global_stats,
        }
        self.fuse_relu = fuse_relu
        if in_channels:
            self.in_channels = in_channels

        def declare(name: str, init: _Init, trained: bool) -> Parameter:
            return self.params.get(
                name,
                shape=(in_channels,),
                init=init,
                differentiable=trained,
                grad_req="write" if trained else "null",
                allow_deferred_init=True,
            )

        self.gamma = declare("gamma", gamma_initializer, scale)
        self.beta = declare("beta", beta_initializer, center)
        self.running_mean = declare("running_mean", running_mean_initializer, False)
        self.running_var = declare("running_var", running_variance_initializer, False)

    def __repr__(self) -> str:
        return _describe_settings(self, **self._kwargs, in_channels=self.gamma.shape[0] or None)

    def cast(self, dtype: Any) -> None:
        """Convert the parameters, except to 16 bits: those take float32 statistics."""
        super().cast("float32" if is_16_bit_float(dtype) else dtype)

    def hybrid_forward(
        self, F: ModuleType, x: Any, gamma: Any, beta: Any, running_mean: Any, running_var: Any
    ) -> Any:
        operator = F.contrib.BatchNormWithReLU if self.fuse_relu else F.BatchNorm
        return operator(x, gamma, beta, running_mean, running_var, name="fwd", **self._kwargs)


class BatchNorm(_BatchNorm):
    """Normalize each channel along `axis`, then multiply by `gamma` and add `beta`.

    Training uses the batch's statistics and moves the running ones towards them, keeping the share
    `momentum`; prediction, and training with `use_global_stats`, use the running ones. Without
    `scale`, gamma is 1; without `center`, beta is not trained. `in_channels` is taken from the
    first batch when it is 0.
    """

    def __init__(
        self,
        axis: int = 1,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        use_global_stats: bool = False,
        beta_initializer: _Init = "zeros",
        gamma_initializer: _Init = "ones",
        running_mean_initializer: _Init = "zeros",
        running_variance_initializer: _Init = "ones",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        settings = (axis, momentum, epsilon, center, scale, use_global_stats, False)
        learned = (beta_initializer, gamma_initializer)
        running = (running_mean_initializer, running_variance_initializer)
        super().__init__(*settings, *learned, *running, in_channels, **kwargs)


class BatchNormReLU(_BatchNorm):
    """`BatchNorm` followed by a ReLU."""

    def __init__(
        self,
        axis: int = 1,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        use_global_stats: bool = False,
        beta_initializer: _Init = "zeros",
        gamma_initializer: _Init = "ones",
        running_mean_initializer: _Init = "zeros",
        running_variance_initializer: _Init = "ones",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        settings = (axis, momentum, epsilon, center, scale, use_global_stats, True)
        learned = (beta_initializer, gamma_initializer)
        running = (running_mean_initializer, running_variance_initializer)
        super().__init__(*settings, *learned, *running, in_channels, **kwargs)


class _SampleNorm(HybridBlock):
    """A normalization within each sample, which keeps no running statistics."""

    def _declare_affine(
        self, size: int, scale: bool, center: bool, gamma_init: _Init, beta_init: _Init
    ) -> None:
        def declare(name: str, init: _Init, trained: bool) -> Parameter:
            grad_req = "write" if trained else "null"
            return self.params.get(
                name, shape=(size,), init=init, grad_req=grad_req, allow_deferred_init=True
            )

        self.gamma = declare("gamma", gamma_init, scale)
        self.beta = declare("beta", beta_init, center)


class InstanceNorm(_SampleNorm):
    """Normalize each channel of each sample; the channels lie along `axis`.

    `scale` and `center` say whether gamma and beta are trained. `in_channels` is taken from the
    first batch when it is 0.
    """

    def __init__(
        self,
        axis: int = 1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = False,
        beta_initializer: _Init = "zeros",
        gamma_initializer: _Init = "ones",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._epsilon, self._axis = epsilon, axis
        self._kwargs = {"eps": epsilon, "axis": axis, "center": center, "scale": scale}
        self._declare_affine(in_channels, scale, center, gamma_initializer, beta_initializer)

    def __repr__(self) -> str:
        return _describe_settings(self, **self._kwargs, in_channels=self.gamma.shape[0])

    def hybrid_forward(self, F: ModuleType, x: Any, gamma: Any, beta: Any) -> Any:
        def exchange(value: Any) -> Any:
            return value if self._axis == 1 else F.swapaxes(value, dim1=1, dim2=self._axis)

        return exchange(F.InstanceNorm(exchange(x), gamma, beta, eps=self._epsilon, name="fwd"))


class LayerNorm(_SampleNorm):
    """Normalize along `axis`, whose size, `in_channels`, is taken from the first batch when 0.

    `scale` and `center` say whether gamma and beta are trained.
    """

    def __init__(
        self,
        axis: int = -1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        beta_initializer: _Init = "zeros",
        gamma_initializer: _Init = "ones",
        in_channels: int = 0,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        self._epsilon, self._axis, self._center, self._scale = epsilon, axis, center, scale
        self._kwargs = {"eps": epsilon, "axis": axis, "center": center, "scale": scale}
        self._declare_affine(in_channels, scale, center, gamma_initializer, beta_initializer)

    def __repr__(self) -> str:
        return _describe_settings(self, **self._kwargs, in_channels=self.gamma.shape[0])

    def hybrid_forward(self, F: ModuleType, data: Any, gamma: Any, beta: Any) -> Any:
        return F.LayerNorm(data, gamma, beta, eps=self._epsilon, axis=self._axis)


class GroupNorm(_SampleNorm):
    """Normalize each of `num_groups` runs of channels in each sample.

    Gamma and beta have one value for each group; `scale` and `center` say whether they are trained.
    """

    def __init__(
        self,
        num_groups: int = 1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        beta_initializer: _Init = "zeros",
        gamma_initializer: _Init = "ones",
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        if num_groups < 1:
            raise ValueError(f"num_groups={num_groups} must be at least 1")
        self._epsilon, self._num_groups = epsilon, num_groups
        self._center, self._scale = center, scale
        self._kwargs = {"eps": epsilon, "num_groups": num_groups, "center": center, "scale": scale}
        self._declare_affine(num_groups, scale, center, gamma_initializer, beta_initializer)

    def __repr__(self) -> str:
        return _describe_settings(self, **self._kwargs)

    def hybrid_forward(self, F: ModuleType, data: Any, gamma: Any, beta: Any) -> Any:
        return F.GroupNorm(data, gamma, beta, eps=self._epsilon, num_groups=self._num_groups)
