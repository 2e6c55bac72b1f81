"""The image operators, on arrays."""

from typing import TYPE_CHECKING

from .register import populate

if TYPE_CHECKING:
    from .._operators import Function

    def __getattr__(name: str) -> Function: ...


populate(__name__)
