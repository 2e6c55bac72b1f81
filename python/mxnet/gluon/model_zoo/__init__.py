"""Well-known networks, ready to train or to load weights into."""

from . import hub, model_store, vision

__all__ = ["hub", "model_store", "vision"]
