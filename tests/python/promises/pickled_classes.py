"""Where pickles find the public classes. That is often a private module, which is then promised."""

import inspect
import sys

from .python_api import MISSING, find, is_ours, offered_names, public_modules


def describe(earlier=""):
    modules = [sys.modules[name] for name in public_modules()]
    things = [getattr(module, name) for module in modules for name in offered_names(module)]
    classes = [each for each in things if inspect.isclass(each) and is_ours(each)]
    paths = {f"{each.__module__} {each.__qualname__}" for each in classes}
    lines = {path for path in paths if "._" in path} | set(earlier.splitlines())
    return "".join(f"{line}\n" for line in sorted(lines))


def breaks(snapshot):
    for line in snapshot.splitlines():
        if find(*line.split()) is MISSING:
            yield f"a pickle can no longer find {line}"
