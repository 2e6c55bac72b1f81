"""Loggers whose lines start with the level's initial, the time, the process and the place."""

import logging
import sys
import warnings
from logging import CRITICAL, DEBUG, ERROR, INFO, NOTSET, WARNING

__all__ = ["CRITICAL", "DEBUG", "ERROR", "INFO", "NOTSET", "WARNING", "getLogger", "get_logger"]

_prepared: set[str] = set()


class _Formatter(logging.Formatter):
    def __init__(self, colored: bool = True) -> None:
        super().__init__(datefmt="%m%d %H:%M:%S")
        self._colored = colored

    def formatMessage(self, record: logging.LogRecord) -> str:
        heading = (
            f"{record.levelname[0]}{self.formatTime(record, self.datefmt)} {record.process} "
            f"{record.pathname}:{record.funcName}:{record.lineno}]"
        )
        if self._colored:
            color = 31 if record.levelno >= WARNING else 32 if record.levelno >= INFO else 34
            heading = f"\x1b[{color}m{heading}\x1b[0m"
        return f"{heading} {record.message}"


def get_logger(
    name: str | None = None,
    filename: str | None = None,
    filemode: str | None = None,
    level: int = WARNING,
) -> logging.Logger:
    """The logger of that name, writing bare messages to `filename` or else to standard error.

    Only the first call for a name sets the logger up. The root logger is returned as it is.
    """
    logger = logging.getLogger(name)
    if name is None or name in _prepared:
        return logger
    handler: logging.Handler
    if filename:
        handler = logging.FileHandler(filename, filemode or "a")
    else:
        handler = logging.StreamHandler()
        handler.setFormatter(_Formatter(colored=sys.stderr.isatty()))
    _prepared.add(name)
    logger.addHandler(handler)
    logger.setLevel(level)
    return logger


def getLogger(
    name: str | None = None,
    filename: str | None = None,
    filemode: str | None = None,
    level: int = WARNING,
) -> logging.Logger:
    """The deprecated name of `get_logger`."""
    warnings.warn("getLogger is deprecated: use get_logger", DeprecationWarning, stacklevel=2)
    return get_logger(name, filename, filemode, level)
