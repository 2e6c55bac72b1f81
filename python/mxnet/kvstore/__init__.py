"""Stores that sum arrays from several devices or ranks, and can apply an optimizer to the sums."""

from . import _dist  # noqa: F401  # It registers "horovod".
from .base import KVStoreBase, create
from .kvstore import KVStore
from .kvstore_server import KVStoreServer

__all__ = ["KVStore", "KVStoreBase", "KVStoreServer", "create"]
