"""The path under which MXNet defines these classes, and which its pickles name."""

from .array_iter import NDArrayIter
from .batch import DataBatch, DataDesc, DataIter
from .wrappers import PrefetchingIter, ResizeIter

__all__ = ["DataBatch", "DataDesc", "DataIter", "NDArrayIter", "PrefetchingIter", "ResizeIter"]
