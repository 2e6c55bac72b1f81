"""The operators whose names begin with an underscore, on arrays."""

from typing import Any

from ._image_files import _cvimdecode, _cvimread  # noqa: F401
from .register import populate

populate(__name__)


def _copyto(data: Any, out: Any) -> Any:
    """`data.copyto(out)`. It is no operator, since it may cross devices."""
    return data.copyto(out)


def _set_value(src: float, out: Any) -> Any:
    """Fills `out` with a number."""
    out[...] = src
    return out
