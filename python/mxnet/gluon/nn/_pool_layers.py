"""Pooling over one, two or three spatial axes. Sizes and layouts are as for convolutions."""

from __future__ import annotations

from collections.abc import Sequence
from types import ModuleType
from typing import Any

from ..block import HybridBlock
from ._window import _check_layout, _per_axis, _Size

__all__ = [
    "AvgPool1D",
    "AvgPool2D",
    "AvgPool3D",
    "GlobalAvgPool1D",
    "GlobalAvgPool2D",
    "GlobalAvgPool3D",
    "GlobalMaxPool1D",
    "GlobalMaxPool2D",
    "GlobalMaxPool3D",
    "MaxPool1D",
    "MaxPool2D",
    "MaxPool3D",
]


class _Pooling(HybridBlock):
    """Pooling whose rank is the length of `pool_size`, which is also the default for `strides`.

    `ceil_mode` keeps a last window that reaches past the edge. `count_include_pad` says whether
    padding counts in an average.
    """

    def __init__(
        self,
        pool_size: Sequence[int],
        strides: _Size | None,
        padding: _Size,
        ceil_mode: bool,
        global_pool: bool,
        pool_type: str,
        layout: str,
        count_include_pad: bool | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        rank = len(pool_size)
        _check_layout(layout, rank)
        self._kwargs: dict[str, Any] = {
            "kernel": tuple(pool_size),
            "stride": _per_axis(pool_size if strides is None else strides, rank, "strides"),
            "pad": _per_axis(padding, rank, "padding"),
            "global_pool": global_pool,
            "pool_type": pool_type,
            "layout": layout,
            "pooling_convention": "full" if ceil_mode else "valid",
        }
        if count_include_pad is not None:
            self._kwargs["count_include_pad"] = count_include_pad

    def __repr__(self) -> str:
        settings = self._kwargs
        shown = {
            "size": settings["kernel"],
            "stride": settings["stride"],
            "padding": settings["pad"],
            "ceil_mode": settings["pooling_convention"] == "full",
            **{key: settings[key] for key in ("global_pool", "pool_type", "layout")},
        }
        return f"{type(self).__name__}({', '.join(f'{k}={v}' for k, v in shown.items())})"

    def _alias(self) -> str:
        return "pool"

    def hybrid_forward(self, F: ModuleType, x: Any) -> Any:
        return F.Pooling(x, name="fwd", **self._kwargs)


class MaxPool1D(_Pooling):
    """The maximum of each window of a sequence. The arguments are as in `MaxPool2D`."""

    def __init__(
        self,
        pool_size: _Size = 2,
        strides: _Size | None = None,
        padding: _Size = 0,
        layout: str = "NCW",
        ceil_mode: bool = False,
        **kwargs: Any,
    ) -> None:
        window = (_per_axis(pool_size, 1, "pool_size"), strides, padding, ceil_mode)
        super().__init__(*window, False, "max", layout, **kwargs)


class MaxPool2D(_Pooling):
    """The maximum of each window of an image in the `layout` "NCHW" or "NHWC".

    `pool_size`, `strides` and `padding` are each one number, or one for each spatial axis.
    `strides` defaults to `pool_size`. `ceil_mode` keeps a last window that reaches past the edge.
    """

    def __init__(
        self,
        pool_size: _Size = (2, 2),
        strides: _Size | None = None,
        padding: _Size = 0,
        layout: str = "NCHW",
        ceil_mode: bool = False,
        **kwargs: Any,
    ) -> None:
        window = (_per_axis(pool_size, 2, "pool_size"), strides, padding, ceil_mode)
        super().__init__(*window, False, "max", layout, **kwargs)


class MaxPool3D(_Pooling):
    """The maximum of each window of a volume. The arguments are as in `MaxPool2D`."""

    def __init__(
        self,
        pool_size: _Size = (2, 2, 2),
        strides: _Size | None = None,
        padding: _Size = 0,
        ceil_mode: bool = False,
        layout: str = "NCDHW",
        **kwargs: Any,
    ) -> None:
        window = (_per_axis(pool_size, 3, "pool_size"), strides, padding, ceil_mode)
        super().__init__(*window, False, "max", layout, **kwargs)


class AvgPool1D(_Pooling):
    """The mean of each window of a sequence. The arguments are as in `AvgPool2D`."""

    def __init__(
        self,
        pool_size: _Size = 2,
        strides: _Size | None = None,
        padding: _Size = 0,
        layout: str = "NCW",
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        **kwargs: Any,
    ) -> None:
        window = (_per_axis(pool_size, 1, "pool_size"), strides, padding, ceil_mode)
        super().__init__(*window, False, "avg", layout, count_include_pad, **kwargs)


class AvgPool2D(_Pooling):
    """The mean of each window of an image.

    `count_include_pad` says whether padding counts in it. The other arguments are as in
    `MaxPool2D`.
    """

    def __init__(
        self,
        pool_size: _Size = (2, 2),
        strides: _Size | None = None,
        padding: _Size = 0,
        ceil_mode: bool = False,
        layout: str = "NCHW",
        count_include_pad: bool = True,
        **kwargs: Any,
    ) -> None:
        window = (_per_axis(pool_size, 2, "pool_size"), strides, padding, ceil_mode)
        super().__init__(*window, False, "avg", layout, count_include_pad, **kwargs)


class AvgPool3D(_Pooling):
    """The mean of each window of a volume. The arguments are as in `AvgPool2D`."""

    def __init__(
        self,
        pool_size: _Size = (2, 2, 2),
        strides: _Size | None = None,
        padding: _Size = 0,
        ceil_mode: bool = False,
        layout: str = "NCDHW",
        count_include_pad: bool = True,
        **kwargs: Any,
    ) -> None:
        window = (_per_axis(pool_size, 3, "pool_size"), strides, padding, ceil_mode)
        super().__init__(*window, False, "avg", layout, count_include_pad, **kwargs)


class GlobalMaxPool1D(_Pooling):
    """The maximum of each channel of a sequence."""

    def __init__(self, layout: str = "NCW", **kwargs: Any) -> None:
        super().__init__((1,), None, 0, True, True, "max", layout, **kwargs)


class GlobalMaxPool2D(_Pooling):
    """The maximum of each channel of an image."""

    def __init__(self, layout: str = "NCHW", **kwargs: Any) -> None:
        super().__init__((1, 1), None, 0, True, True, "max", layout, **kwargs)


class GlobalMaxPool3D(_Pooling):
    """The maximum of each channel of a volume."""

    def __init__(self, layout: str = "NCDHW", **kwargs: Any) -> None:
        super().__init__((1, 1, 1), None, 0, True, True, "max", layout, **kwargs)


class GlobalAvgPool1D(_Pooling):
    """The mean of each channel of a sequence."""

    def __init__(self, layout: str = "NCW", **kwargs: Any) -> None:
        super().__init__((1,), None, 0, True, True, "avg", layout, **kwargs)


class GlobalAvgPool2D(_Pooling):
    """The mean of each channel of an image."""

    def __init__(self, layout: str = "NCHW", **kwargs: Any) -> None:
        super().__init__((1, 1), None, 0, True, True, "avg", layout, **kwargs)


class GlobalAvgPool3D(_Pooling):
    """The mean of each channel of a volume."""

    def __init__(self, layout: str = "NCDHW", **kwargs: Any) -> None:
        super().__init__((1, 1, 1), None, 0, True, True, "avg", layout, **kwargs)
