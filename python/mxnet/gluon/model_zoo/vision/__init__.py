"""Image classifiers."""

from __future__ import annotations

from typing import Any

from ...block import HybridBlock
from . import resnet
from .resnet import *  # noqa: F403


def get_model(name: str, **kwargs: Any) -> HybridBlock:
    """The network called `name`, such as "resnet50_v1", made with `kwargs`."""
    known = [function for function in resnet.__all__ if function.startswith("resnet")]
    if name.lower() not in known:
        raise ValueError(f"no model is named '{name}'; choose from {', '.join(known)}")
    model: HybridBlock = getattr(resnet, name.lower())(**kwargs)
    return model
