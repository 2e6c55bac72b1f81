"""The same as `mxnet.symbol.contrib`."""

from ..symbol import contrib as _contrib

globals().update({name: item for name, item in vars(_contrib).items() if not name.startswith("_")})
