"""The operators whose names begin with an underscore, on arrays."""

from .register import populate

populate(__name__)
