"""Image classifiers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .alexnet import *  # noqa: F403
from .densenet import *  # noqa: F403
from .inception import *  # noqa: F403
from .mobilenet import *  # noqa: F403
from .resnet import *  # noqa: F403
from .resnetv1b import *  # noqa: F403
from .squeezenet import *  # noqa: F403
from .vgg import *  # noqa: F403

if TYPE_CHECKING:
    from ...block import HybridBlock

_WIDTHS = ("0.25", "0.5", "0.75", "1.0")
# For each model's name, that of the function that makes it.
_MODELS = {
    "alexnet": "alexnet",
    **{f"densenet{n}": f"densenet{n}" for n in (121, 161, 169, 201)},
    "inceptionv3": "inception_v3",
    **{f"mobilenet{w}": f"mobilenet{w.replace('.', '_')}" for w in _WIDTHS},
    **{f"mobilenetv2_{w}": f"mobilenet_v2_{w.replace('.', '_')}" for w in _WIDTHS},
    **{
        f"resnet{n}_{version}": f"resnet{n}_{version}"
        for version in ("v1", "v1b", "v2")
        for n in (18, 34, 50, 101, 152)
    },
    "squeezenet1.0": "squeezenet1_0",
    "squeezenet1.1": "squeezenet1_1",
    **{f"vgg{n}{bn}": f"vgg{n}{bn}" for bn in ("", "_bn") for n in (11, 13, 16, 19)},
}


def get_model(name: str, **kwargs: Any) -> HybridBlock:
    """The network called `name`, such as "resnet50_v1" or "mobilenet0.5".

    It is uninitialized unless `pretrained` is set: to True for the published weights, which
    `model_store.get_model_file` finds in or fetches into `root`, or to a file, folder or
    repository for `hub.load_weights`. The weights go to `ctx`. Other keywords, such as `classes`,
    are those of the network's class.
    """
    if name.lower() not in _MODELS:
        raise ValueError(f"no model is named '{name}'; choose from {', '.join(_MODELS)}")
    model: HybridBlock = globals()[_MODELS[name.lower()]](**kwargs)
    return model
