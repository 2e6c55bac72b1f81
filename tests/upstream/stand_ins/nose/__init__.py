"""What MXNet's tests need of nose, which no longer runs on current Pythons."""

from . import tools as tools
