"""The same as `mxnet.ndarray.contrib`."""

from ..ndarray import contrib as _contrib

globals().update({name: item for name, item in vars(_contrib).items() if not name.startswith("_")})
