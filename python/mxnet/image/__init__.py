"""Reading, changing and batching images."""

from . import detection as det  # noqa: F401
from . import detection as detection
from . import image as image
from .detection import *  # noqa: F403
from .image import *  # noqa: F403
