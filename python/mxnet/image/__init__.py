"""Reading, changing and batching images.

An image is (height, width, channels), a size (width, height), and a region (x, y, width, height).
`interp` is as in `imresize`; 9 chooses by whether the image grows, and 10 at random. Random choices
come from Python's and NumPy's global generators. The augmenters that scale or shift colors do so in
place, after copying integers to float32.
"""

from . import detection as det  # noqa: F401
from . import detection as detection
from . import image as image
from .detection import *  # noqa: F403
from .image import *  # noqa: F403
