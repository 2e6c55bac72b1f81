"""The older home of `mx.nd.contrib` and `mx.sym.contrib`."""

from . import autograd, ndarray, symbol
from . import ndarray as nd
from . import symbol as sym

__all__ = ["autograd", "nd", "ndarray", "sym", "symbol"]
