"""Where pickles find public classes and functions: often a private module, so that is promised."""

import inspect
import sys

from .python_api import MISSING, find, is_ours, offered_names, public_modules


def describe(earlier=""):
    modules = [sys.modules[name] for name in public_modules()]
    things = [getattr(module, name) for module in modules for name in offered_names(module)]
    named = [each for each in things if inspect.isclass(each) or inspect.isfunction(each)]
    places = {(each.__module__, each.__qualname__) for each in named if is_ours(each)}
    paths = {" ".join(place) for place in places if find(*place) is not MISSING}
    lines = {path for path in paths if "._" in path} | set(earlier.splitlines())
    return "".join(f"{line}\n" for line in sorted(lines))


def breaks(snapshot):
    for line in snapshot.splitlines():
        if find(*line.split()) is MISSING:
            yield f"a pickle can no longer find {line}"
