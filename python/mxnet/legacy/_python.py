"""What the standard library has dropped since Python 3.6."""

import base64
import collections
import collections.abc
import fractions
import functools
import inspect
import json
import math
import threading
import time
from collections.abc import Callable
from typing import Any

from ._absent import supply

ArgSpec = collections.namedtuple("ArgSpec", "args varargs keywords defaults")


def getargspec(func: Callable[..., Any]) -> ArgSpec:
    """The positional parameters of a function that has no keyword-only ones."""
    full = inspect.getfullargspec(func)
    if full.kwonlyargs:
        raise ValueError(f"getargspec cannot describe the keyword-only {full.kwonlyargs} of {func}")
    return ArgSpec(full.args, full.varargs, full.varkw, full.defaults)


def _restore_encoding_of_json() -> None:
    """Until Python 3.9, `json.loads` took an `encoding` and made no use of it."""
    parse = json.loads

    @functools.wraps(parse)
    def loads(s: Any, *, encoding: object = None, **kwargs: Any) -> Any:
        return parse(s, **kwargs)

    vars(json)["loads"] = loads


def restore() -> None:
    _restore_encoding_of_json()
    abstract = vars(collections.abc)
    supply(collections, {name: abstract[name] for name in abstract if name[0].isupper()})
    supply(inspect, {"ArgSpec": ArgSpec, "getargspec": getargspec})
    supply(time, {"clock": time.process_time})
    supply(fractions, {"gcd": math.gcd})
    supply(base64, {"encodestring": base64.encodebytes, "decodestring": base64.decodebytes})
    supply(threading.Thread, {"isAlive": threading.Thread.is_alive})
