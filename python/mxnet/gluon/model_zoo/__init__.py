"""Well-known networks, ready to train or to load weights into."""

from . import vision

__all__ = ["vision"]
