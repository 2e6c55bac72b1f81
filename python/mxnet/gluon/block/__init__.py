"""The base classes of layers and networks."""

from ..parameter import DeferredInitializationError as DeferredInitializationError
from ..parameter import Parameter as Parameter
from ..parameter import ParameterDict as ParameterDict
from ..utils import HookHandle as HookHandle
from ..utils import _indent as _indent
from .base import Block
from .hybrid import HybridBlock
from .naming import _BlockScope as _BlockScope
from .nesting import _flatten as _flatten
from .nesting import _regroup as _regroup
from .symbolic import SymbolBlock

__all__ = ["Block", "HybridBlock", "SymbolBlock"]
