"""The contributed operators, on arrays."""

from .register import populate

populate(__name__)
