"""Stores that sum arrays from several devices, and can apply an optimizer to the sums."""

from .base import KVStoreBase, create
from .kvstore import KVStore

__all__ = ["KVStore", "KVStoreBase", "create"]
