"""Arrays, and the operators that compute on them.

New arrays are float32 and on the current device unless told otherwise. An operator takes its inputs
and then its settings, by position or by name, and writes to `out` if that is given.
"""

from typing import TYPE_CHECKING, Any

from ..base import _DTYPE_MX_TO_NP, _DTYPE_NP_TO_MX
from . import _internal, contrib, image, linalg, op, random, sparse
from ._arithmetic import *  # noqa: F403
from ._cached_op import CachedOp
from ._creation import arange, array, empty, eye, full, linspace, ones, zeros
from ._dlpack import from_dlpack, from_numpy, to_dlpack_for_read, to_dlpack_for_write
from ._image_files import imdecode
from ._index_helpers import (
    get_indexing_dispatch_code,
    get_oshape_of_gather_nd_op,
    indexing_key_expand_implicit_axes,
)
from ._manipulation import concatenate, histogram, moveaxis, onehot_encode, split_v2
from .ndarray import NDArray, waitall
from .op import *  # noqa: F403
from .utils import load, load_frombuffer, save

vars(op)["CachedOp"] = CachedOp  # MXNet has it there too.

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
