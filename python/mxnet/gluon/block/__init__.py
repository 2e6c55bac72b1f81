"""The base classes of layers and networks."""

from ..parameter import DeferredInitializationError as DeferredInitializationError
from ..parameter import Parameter as Parameter
from ..parameter import ParameterDict as ParameterDict
from ..utils import HookHandle as HookHandle
from ..utils import _indent as _indent
from ._base import Block
from ._hybrid import HybridBlock
from ._naming import _BlockScope as _BlockScope
from ._nesting import _flatten as _flatten
from ._nesting import _regroup as _regroup
from ._symbolic import SymbolBlock

__all__ = ["Block", "HybridBlock", "SymbolBlock"]
