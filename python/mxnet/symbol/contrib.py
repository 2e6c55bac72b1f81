"""The contributed operators, on symbols."""

from .._samplers import Samplers
from .._updates import Updates
from . import _internal
from ._control_flow import cond, foreach, while_loop  # noqa: F401
from .register import populate

populate(__name__)

rand_zipfian = Samplers(_internal).rand_zipfian
_updates = Updates(_internal)
adamw_update = _updates.adamw_update
mp_adamw_update = _updates.mp_adamw_update
