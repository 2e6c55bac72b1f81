"""Linear algebra, on arrays."""

from .register import populate

populate(__name__)
