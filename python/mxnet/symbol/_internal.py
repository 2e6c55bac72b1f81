"""The operators whose names begin with an underscore, on symbols."""

from .register import populate

populate(__name__)
