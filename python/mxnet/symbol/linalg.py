"""Linear algebra, on symbols."""

from .register import populate

populate(__name__)
