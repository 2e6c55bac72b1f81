"""The contributed operators, on arrays."""

from .._samplers import Samplers
from .._updates import Updates
from . import _internal
from ._control_flow import cond, foreach, while_loop  # noqa: F401
from ._manipulation import isfinite, isinf, isnan  # noqa: F401
from .register import populate

populate(__name__)

rand_zipfian = Samplers(_internal).rand_zipfian
_updates = Updates(_internal)
adamw_update = _updates.adamw_update
mp_adamw_update = _updates.mp_adamw_update
multi_adamw_update = _updates.multi_adamw_update
multi_mp_adamw_update = _updates.multi_mp_adamw_update
multi_lamb_update = _updates.multi_lamb_update
multi_mp_lamb_update = _updates.multi_mp_lamb_update
