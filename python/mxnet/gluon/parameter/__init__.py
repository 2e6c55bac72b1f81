"""A network's trainable arrays, and collections of them."""

from .dictionary import ParameterDict
from .single import Constant, DeferredInitializationError, Parameter, tensor_types
from .single import _Contexts as _Contexts
from .single import _Init as _Init

__all__ = ["Constant", "DeferredInitializationError", "Parameter", "ParameterDict", "tensor_types"]
