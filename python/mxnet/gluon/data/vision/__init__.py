"""Image data sets and transforms."""

from . import datasets as datasets
from . import transforms as transforms
from .datasets import *  # noqa: F403
