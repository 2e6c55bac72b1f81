"""A network's trainable arrays, and collections of them."""

from ._dictionary import ParameterDict
from ._single import Constant, DeferredInitializationError, Parameter, tensor_types
from ._single import _Contexts as _Contexts
from ._single import _Init as _Init

__all__ = ["Constant", "DeferredInitializationError", "Parameter", "ParameterDict", "tensor_types"]
