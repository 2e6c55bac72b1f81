"""A ready-made training loop, which event handlers extend."""

from .batch_processor import *  # noqa: F403
from .estimator import *  # noqa: F403
from .event_handler import *  # noqa: F403
