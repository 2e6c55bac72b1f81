"""Writes the API reference as Markdown, from the imported package and the C headers."""

import importlib
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

# A thing is described where it first appears. Symbols have the operators of arrays.
MODULES = """
    context ndarray ndarray.random ndarray.linalg ndarray.sparse ndarray.image ndarray.contrib
    symbol autograd executor numpy numpy.random numpy.linalg numpy_extension random gluon gluon.nn
    gluon.rnn gluon.loss gluon.data gluon.data.vision gluon.data.vision.transforms gluon.utils
    gluon.model_zoo.vision gluon.contrib.nn gluon.contrib.cnn gluon.contrib.rnn
    gluon.contrib.estimator module model callback monitor rnn operator initializer optimizer
    lr_scheduler metric kvstore distributed io recordio image onnx subgraph contrib.amp
    contrib.quantization contrib.text.vocab contrib.text.embedding profiler visualization rtc
    library runtime error util test_utils
""".split()


def is_ours(thing: Any) -> bool:
    return (getattr(thing, "__module__", None) or "mxnet").startswith("mxnet")


def is_only_imported(module: ModuleType, name: str) -> bool:
    """Whether a plain module has the thing for its own use, and does not offer it."""
    if hasattr(module, "__all__") or hasattr(module, "__path__"):
        return False
    thing = getattr(module, name)
    home = inspect.getmodule(thing)
    return home is not module and getattr(home, name, None) is thing


def signature(thing: Any, is_method: bool = False) -> str:
    """Without annotations, whose private aliases would tell a reader nothing."""
    try:
        full = inspect.signature(thing)
    except (TypeError, ValueError):
        return "(...)"
    shown = [each.replace(annotation=each.empty) for each in full.parameters.values()]
    shown = shown[1:] if is_method and shown and shown[0].name in ("self", "cls") else shown
    return re.sub(r"<[^>]*>", "...", str(inspect.Signature(shown))).replace("=_Null", "=...")


def described(thing: Any) -> str:
    """Its docstring. The parameters of an operator, in NumPy's style, become a list."""
    text, _, parameters = inspect.cleandoc(thing.__doc__ or "").partition(
        "Parameters\n----------\n"
    )
    text = re.sub(r"(^>>> .*\n?(?:.+\n?)*)", r"```pycon\n\1\n```\n", text, flags=re.MULTILINE)
    listed = re.findall(r"^(\S+) : (.*)((?:\n    .*)*)", parameters, re.MULTILINE)
    return text + "".join(
        f"\n- `{name}` (`{kind}`) {' '.join(doc.split())}" for name, kind, doc in listed
    )


def entry(kind: str, heading: str, body: str, depth: int = 0) -> str:
    fence = "~" * (5 - depth)
    return f"{fence}{{py:{kind}}} {heading}\n\n{body}\n{fence}\n\n"


def members_of(cls: type) -> Iterator[str]:
    """Its own, and those of private bases."""
    owners = [
        cls,
        *(each for each in cls.__mro__[1:] if "._" in f"{each.__module__}.{each.__name__}"),
    ]
    for name in sorted({name for each in owners for name in vars(each) if name[0] != "_"}):
        member = getattr(cls, name, None)
        if not member.__doc__ and any(hasattr(base, name) for base in cls.__bases__):
            continue  # An override with nothing of its own to say.
        if inspect.isdatadescriptor(member):
            yield entry("property", name, described(member), 1)
        elif inspect.isroutine(member):
            yield entry("method", name + signature(member, True), described(member), 1)


def entries_of(module: ModuleType, seen: dict[Any, str]) -> Iterator[str]:
    for name in sorted(getattr(module, "__all__", vars(module)), key=str.lower):
        thing = getattr(module, name)
        if name[0] == "_" or not callable(thing) or not is_ours(thing):
            continue
        if is_only_imported(module, name):
            continue
        key = (name, thing.__doc__) if thing.__doc__ else id(thing)
        if module.__name__ == "mxnet.symbol" and "Parameters\n---" in (thing.__doc__ or ""):
            continue
        if seen.setdefault(key, module.__name__) != module.__name__:
            continue
        if inspect.isclass(thing):
            bases = [each.__name__ for each in thing.__mro__[1:-1] if each.__name__[0] != "_"]
            lineage = f"*Derives from `{bases[0]}`.*\n\n" if bases else ""
            body = f"{lineage}{described(thing)}\n\n{''.join(members_of(thing))}"
            yield entry("class", name + signature(thing), body)
        else:
            yield entry("function", name + signature(thing), described(thing))


def write_reference(source: Path, include: Path) -> list[str]:
    """Returns the names of the two pages that lead to the rest."""
    folder = source / "reference"
    folder.mkdir()
    seen: dict[Any, str] = {}
    names = [f"mxnet.{each}" for each in MODULES]
    for name in names:
        module = importlib.import_module(name)
        head = f"# {name}\n\n```{{py:module}} {name}\n```\n\n{described(module)}\n\n"
        (folder / f"{name}.md").write_text(head + "".join(entries_of(module, seen)))
    contents = "\n".join(["```{toctree}", ":maxdepth: 1", "", *names, "```"])
    note = "Each operator of `mxnet.ndarray` is also in `mxnet.symbol`, for symbols."
    (folder / "python.md").write_text(f"# Python\n\n{note}\n\n{contents}\n")

    headers = sorted(include.glob("mxnet/**/*.h")) + sorted(include.glob("mxnet-cpp/*.h"))
    sections = [
        f"## {path.relative_to(include)}\n\n```cpp\n{path.read_text()}```\n" for path in headers
    ]
    (folder / "c.md").write_text("\n".join(["# C and C++\n", *sections]))
    return ["reference/python", "reference/c"]
