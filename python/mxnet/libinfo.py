"""Where the library and its headers are installed."""

from pathlib import Path

__version__ = "1.9.1"  # That of the API, which programs test.

PACKAGE = Path(__file__).parent


def _existing(path: Path) -> str:
    if not path.exists():
        raise RuntimeError(f"{path} does not exist")
    return str(path)


def find_lib_path(prefix: str = "libmxnet") -> list[str]:
    """A list with the path of the package's shared library of that name."""
    return [_existing(PACKAGE / f"{prefix}.so")]


def find_include_path() -> str:
    """The folder of the C headers, with a slash at its end."""
    return _existing(PACKAGE / "include") + "/"


def find_conf_path(prefix: str = "tvmop") -> list[str]:
    """A list with the path of the package's `.conf` file of that name. Sennit ships none."""
    return [_existing(PACKAGE / f"{prefix}.conf")]
