"""The older home of `mx.nd.contrib` and `mx.sym.contrib`."""

from . import ndarray, symbol
from . import ndarray as nd
from . import symbol as sym

__all__ = ["nd", "ndarray", "sym", "symbol"]
