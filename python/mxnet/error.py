"""The classes of errors, and a table of them by name."""

from .base import MXNetError, register_error

__all__ = ["MXNetError", "register"]

register = register_error


class InternalError(MXNetError):
    """A fault in the framework, and not in the program that uses it."""

    def __init__(self, msg: str) -> None:
        super().__init__(msg)


register(InternalError)
