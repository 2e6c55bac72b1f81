"""The image operators, on arrays."""

from typing import TYPE_CHECKING, Any

from .register import populate

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...


populate(__name__)
