"""The public operators, on arrays."""

from ._finite import accumulating
from .register import populate

populate(__name__)
globals().update(
    {name: accumulating(globals()[name]) for name in ("all_finite", "multi_all_finite")}
)
