"""The contributed operators, on arrays."""

from .manipulation import isfinite, isinf, isnan  # noqa: F401
from .register import populate

populate(__name__)
