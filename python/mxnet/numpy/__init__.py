"""NumPy's interface, for arrays on any device that autograd can follow.

New arrays are float32 and on the current device unless told otherwise. In a reduction, `axis=None`
means all axes. A hybrid block finds the same functions, for symbols too, as `F.np`.
"""

from typing import TYPE_CHECKING, Any

from .. import _core
from . import (
    _conversion,
    _creation,
    _elementwise,
    _internal,
    _joining,
    _namespaces,
    _products,
    _rearranging,
    _reductions,
    _shapes,
    _statistics,
    _symbol,
    fallback_linalg,
    linalg,
    random,
)
from .arrayprint import *  # noqa: F403
from .fallback import *  # noqa: F403
from .function_base import *  # noqa: F403
from .io import *  # noqa: F403
from .multiarray import ndarray
from .stride_tricks import *  # noqa: F403
from .utils import *  # noqa: F403

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...


_namespaces.gather(
    __name__,
    _conversion,
    _creation,
    _elementwise,
    _joining,
    _products,
    _rearranging,
    _reductions,
    _shapes,
    _statistics,
)
_core.set_numpy_classes(ndarray, _symbol._Symbol)
_namespaces.publish(__name__, "np", _internal=_internal, _symbol=_symbol, _Symbol=_symbol._Symbol)
