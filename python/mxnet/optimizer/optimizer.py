"""All optimizers, under the module path that is part of the `.states` format."""

from typing import Any

from .. import ndarray
from ._adaptive import FTML, LAMB, AdaDelta, AdaGrad, Adam, Adamax, Ftrl, Nadam, RMSProp
from ._base import Optimizer, create, register
from ._descent import DCASGD, LARS, LBSGD, NAG, SGD, SGLD, Signum, Test, ccSGD
from ._updater import Updater, get_updater

__all__ = [
    "AdaDelta",
    "AdaGrad",
    "Adam",
    "Adamax",
    "DCASGD",
    "FTML",
    "Ftrl",
    "LAMB",
    "LARS",
    "LBSGD",
    "NAG",
    "NDabs",
    "Nadam",
    "Optimizer",
    "RMSProp",
    "SGD",
    "SGLD",
    "Signum",
    "Test",
    "Updater",
    "ccSGD",
    "create",
    "get_updater",
    "register",
]


def NDabs(data: Any = None, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """`mx.nd.abs`, under the name that custom optimizers import."""
    return ndarray.abs(data, out=out, name=name, **kwargs)
