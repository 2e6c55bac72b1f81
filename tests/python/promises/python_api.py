"""The public Python API as text, and what of such a text no longer holds.

[MODULE]
names: NAME...                 constants, submodules, and operators (see operators.txt)
like MODULE: NAME...           what that module has under the same names
NAME(PARAMETERS) < BASE...     a function, or a class with its public bases
CLASS names: NAME...           properties, constants and special methods
CLASS.METHOD(PARAMETERS)
"""

import ast
import importlib
import inspect
import pkgutil
import re
import sys
import textwrap
import types
import typing
from collections import defaultdict

import numpy as np

import mxnet as mx

# The command is described by its flags, and the gen_ modules are their namesakes' twins.
# `legacy` has no names, and would patch NumPy for the tests that follow.
PRIVATE = re.compile(r"\._|^mxnet\.(cli|legacy|tools)\b|\.gen_")
# Special methods that no program calls.
MACHINERY = re.compile("annotate|_del_|getattr|getnewargs|setstate|replace")
MISSING = object()
PLAIN = (type(None), bool, int, float, str, bytes)


def public_modules():
    def load(package):
        for each in pkgutil.iter_modules(getattr(package, "__path__", []), f"{package.__name__}."):
            if not PRIVATE.search(each.name) and not re.search(r"\.lib(mxnet|sennit)", each.name):
                load(importlib.import_module(each.name))

    load(mx)
    found = {n for n in sys.modules if n.split(".")[0] == "mxnet" and not PRIVATE.search(n)}
    return sorted(found, key=lambda name: (name.count("."), name))


def is_ours(thing):
    origin = thing.__name__ if inspect.ismodule(thing) else getattr(thing, "__module__", "")
    return str(origin).startswith("mxnet")


def offered_names(module):
    """Its `__all__`; or what a package holds of ours; or what a plain module defines."""
    members = vars(module)
    if "__file__" not in members:  # It mirrors mx.np or mx.npx.
        source = sys.modules[re.sub(r"\.(ndarray|symbol)\.", ".", module.__name__)]
        names = offered_names(source) & members.keys()
    elif "__all__" in members:
        names = set(module.__all__)
    elif "__path__" in members:
        names = {name for name, value in members.items() if is_ours(value) or type(value) in PLAIN}
    else:
        names = set()
        for node in ast.parse(inspect.getsource(module)).body:
            targets = getattr(node, "targets", [getattr(node, "target", None)])
            names |= {getattr(node, "name", "_"), *(getattr(each, "id", "_") for each in targets)}
    return {
        name
        for name in names - {"TYPE_CHECKING"}
        if name[0] != "_" and hasattr(module, name) and not typing.get_origin(getattr(module, name))
    }


def spelled(default):
    """As an expression that is the same with every Python and NumPy, and for every user."""
    if type(default) is str and default.startswith(mx.base.data_dir()):
        return repr("$MXNET_HOME" + default.removeprefix(mx.base.data_dir()))
    if type(default) in PLAIN:
        return repr(default)
    if type(default) is list:
        return f"[{', '.join(map(spelled, default))}]"
    if type(default) is tuple:
        return f"({', '.join(map(spelled, default))}{',' * (len(default) == 1)})"
    if isinstance(default, mx.Context) or default is mx.base._Null:
        return repr(default)
    if isinstance(default, np.dtype):
        return default.name
    return getattr(default, "__name__", f"a_{type(default).__name__}").strip("<>").replace(".", "_")


def parameters_of(thing):
    """Such as "(a, b=1)". None unless it is a function or a class that Python code defines."""
    function = thing.__init__ if inspect.isclass(thing) else thing
    if inspect.isclass(thing) and not inspect.isfunction(function):
        return str(tuple(getattr(thing, "_fields", ()))).replace("'", "")
    if not isinstance(function, types.FunctionType | types.MethodType):
        return None

    class Verbatim(str):
        __repr__ = str.__str__

    parameters = [
        p.replace(
            annotation=p.empty,
            default=p.empty if p.default is p.empty else Verbatim(spelled(p.default)),
        )
        for p in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature(parameters[inspect.isclass(thing) :]))


def name_lines(label, names):
    lines = textwrap.wrap(" ".join(sorted(names)), 98 - len(label), break_long_words=False)
    return [f"{label}: {line}" for line in lines]


def class_lines(name, cls, homes):
    bases = [each for each in cls.__mro__[1:-1] if each in homes or each.__module__ == "builtins"]
    nearest = [a for a in bases if not any(a is not b and issubclass(b, a) for b in bases)]
    lineage = " ".join(homes.get(each, f"builtins.{each.__name__}") for each in nearest)
    owners = [c for c in cls.__mro__ if is_ours(c) and not any(issubclass(b, c) for b in bases)]
    methods, others = [], set()
    for key in sorted({key for owner in owners for key in vars(owner)} - {"__init__"}):
        member = getattr(cls, key, None)
        if key.startswith("__"):
            if inspect.isroutine(member) and not hasattr(type, key) and not MACHINERY.search(key):
                others.add(key)
        elif key[0] != "_" and type(member).__name__ != "_Absent":
            if (parameters := parameters_of(member)) and not hasattr(member, "_operator"):
                methods.append(f"{name}.{key}{parameters}")
            else:
                others.add(key)
    head = name + parameters_of(cls) + (f" < {lineage}" if lineage else "")
    return [head, *name_lines(f"{name} names", others), *methods]


def entries(text):
    """Each module, name and line of a snapshot."""
    for line in filter(None, text.splitlines()):
        if line.startswith("["):
            module = line[1:-1]
        elif match := re.fullmatch(r"(names|like \S+|(\w+) names): (.*)", line):
            owner = f"{match[2]}." if match[2] else ""
            yield from ((module, owner + name, match[1]) for name in match[3].split())
        else:
            yield module, line.partition("(")[0], line


def describe(earlier=""):
    """Names that were promised stay listed, even where `offered_names` would not find them."""
    kept = defaultdict(set)
    for module, name, _ in entries(earlier):
        kept[module].add(name.partition(".")[0])
    modules = {name: sys.modules[name] for name in public_modules()}
    members = {
        name: {key: getattr(module, key) for key in sorted(offered_names(module) | kept[name])}
        for name, module in modules.items()
    }
    homes = {}
    for module, things in members.items():
        for name, thing in things.items():
            if inspect.isclass(thing) and is_ours(thing) and name == thing.__name__:
                homes.setdefault(thing, f"{module}.{name}")
    first_seen, lines = {}, []
    for module, things in members.items():
        lists, own = defaultdict(list), []
        for name, thing in things.items():
            parameters = callable(thing) and is_ours(thing) and parameters_of(thing)
            if not parameters or "_operator" in vars(thing):
                lists["names"].append(name)
                continue
            home = first_seen.setdefault((name, id(inspect.unwrap(thing)), parameters), module)
            if home != module:
                lists[f"like {home}"].append(name)
            elif inspect.isclass(thing):
                own += class_lines(name, thing, homes)
            else:
                own.append(name + parameters)
        listed = [line for label in sorted(lists) for line in name_lines(label, lists[label])]
        lines += [f"[{module}]", *listed, *own, ""]
    return "\n".join(lines)


def parsed(parameters):
    """The names by position, the names by keyword, the defaults, and the starred parameters."""
    a = ast.parse(f"def f{parameters}: ...").body[0].args
    ordered = [each.arg for each in a.posonlyargs + a.args]
    keywords = [each.arg for each in a.kwonlyargs]
    given = [*zip(ordered[::-1], a.defaults[::-1], strict=False)]
    given += zip(keywords, a.kw_defaults, strict=True)
    defaults = {name: ast.unparse(value) for name, value in given if value}
    stars = {star for star, each in (("*", a.vararg), ("**", a.kwarg)) if each}
    return ordered, ordered[len(a.posonlyargs) :] + keywords, defaults, stars


def takes_every_call(old, new):
    """Whether each call that fitted the old parameters means the same with the new ones."""
    if old == new or new is None:
        return old == new
    old_order, old_keywords, old_defaults, old_stars = parsed(old)
    order, keywords, defaults, stars = parsed(new)
    return (
        order[: len(old_order)] == old_order
        and (order == old_order or "*" not in old_stars)
        and set(old_keywords) <= set(keywords)
        and old_defaults.items() <= defaults.items()
        and old_stars <= stars
        and {*order, *keywords} - {*old_order, *old_keywords} <= defaults.keys()
    )


def find(module, path):
    try:
        thing = importlib.import_module(module)
    except ImportError:
        return MISSING
    for part in path.split("."):
        thing = getattr(thing, part, MISSING)
    return thing


def breaks(snapshot):
    public_modules()
    listed = list(entries(snapshot))
    lines = {(module, name): line for module, name, line in listed}
    for module, name, line in listed:
        thing = find(module, name)
        if line.startswith("like "):
            line = lines[line.removeprefix("like "), name]
        if thing is MISSING:
            yield f"{module}.{name} is gone"
        elif match := re.fullmatch(r"[\w.]+(\(.*\))(?: < (.*))?", line):
            if not takes_every_call(match[1], now := parameters_of(thing)):
                yield f"{module}.{name} took {match[1]}, and takes {now}"
            for base in (match[2] or "").split():
                if find(*base.rsplit(".", 1)) not in getattr(thing, "__mro__", ()):
                    yield f"{module}.{name} no longer derives from {base}"
