"""Write type stubs for the modules of `mxnet` whose contents are known only once they have run.

Usage: generate_stubs.py BINARIES FOLDER
BINARIES holds the extension. The stubs go to FOLDER, laid out as the package is. They cover the
modules of operators, the operators as methods, and what each package exports.
"""

import ast
import builtins
import functools
import importlib
import importlib.util
import inspect
import pkgutil
import re
import sys
import textwrap
import types
import typing
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

SOURCE = Path(__file__).parents[1] / "python" / "mxnet"
# These define all that they offer, or need a library that the build lacks and have `__all__`.
SELF_DESCRIBING = re.compile(r"mxnet\.(cli|legacy|onnx|subgraph|tools|notebook|contrib\.onnx)\b")
INTEGER = "typing.SupportsIndex"
SETTING_TYPES = {
    "bool": "builtins.bool | builtins.int",
    "int": INTEGER,
    "float": "typing.SupportsFloat",
    "str": "builtins.str",
    "tuple of int": f"{INTEGER} | typing.Iterable[{INTEGER}]",
    "tuple of (int or None)": f"{INTEGER} | typing.Iterable[{INTEGER} | None]",
    "tuple of float": "typing.SupportsFloat | typing.Iterable[typing.SupportsFloat]",
}


def import_package(binaries: str) -> None:
    spec = importlib.util.spec_from_file_location(
        "mxnet", SOURCE / "__init__.py", submodule_search_locations=[binaries, str(SOURCE)]
    )
    assert spec and spec.loader
    sys.modules["mxnet"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["mxnet"])


def source_of(name: str) -> Path:
    path = SOURCE.joinpath(*name.split(".")[1:])
    if path.is_dir():
        return path / "__init__.py"
    return path.with_suffix(".pyi" if name == "mxnet._core" else ".py")


def public_submodules(name: str) -> list[str]:
    path = source_of(name)
    found = pkgutil.iter_modules([str(path.parent)] if path.stem == "__init__" else [])
    names = (each.name for each in found if not each.name.startswith("_"))
    return [each for each in names if source_of(f"{name}.{each}").exists()]


def packages(name: str = "mxnet") -> Iterator[str]:
    if source_of(name).stem == "__init__" and not SELF_DESCRIBING.match(name):
        yield name
        for each in public_submodules(name):
            yield from packages(f"{name}.{each}")


@functools.cache
def spelled_out(module: str) -> set[str]:
    """The functions and classes that a checker finds in that module's source."""
    if not source_of(module).exists():
        return set()
    body = ast.parse(source_of(module).read_bytes()).body
    return {each.name for each in body if isinstance(each, ast.FunctionDef | ast.ClassDef)}


def setting_type(setting: Any) -> str:
    kind = setting.type.removesuffix(" or None")
    if kind.startswith("{") and "'float32'" not in kind:
        return f"typing.Literal[{kind[1:-1]}] | None"
    if kind in SETTING_TYPES and setting.name != "ctx":
        return f"{SETTING_TYPES[kind]} | None"
    return "typing.Any"  # Element types and devices have many forms.


def definition(name: str, signature: inspect.Signature, doc: str | None) -> str:
    """`signature` has text for its annotations."""

    class Verbatim(str):
        def __repr__(self) -> str:
            return self

    parameters = [
        each.replace(
            annotation=Verbatim(each.annotation),
            default=each.empty if each.default is each.empty else Verbatim("..."),
        )
        for each in signature.parameters.values()
    ]
    head = inspect.Signature(parameters, return_annotation=Verbatim(signature.return_annotation))
    text = inspect.cleandoc(doc or "").replace("\\", "\\\\").replace('"', '\\"')
    body = textwrap.indent(f'"""{text}"""' if text else "...", "    ")
    return f"def {name}{head}:\n{body}"


def operator_signature(function: Any, array: str, result: str) -> inspect.Signature:
    """`array` is the type of the operator's inputs, and `result` that of a single output."""
    operator, signature = function._operator, inspect.signature(function)
    is_symbolic = "attr" in signature.parameters
    known = {
        "out": f"{array} | typing.Sequence[{array}] | None",
        "name": "builtins.str | None",
        "attr": "typing.Mapping[builtins.str, builtins.str] | None",
    }
    known |= {each.name: setting_type(each) for each in operator.attributes}
    known |= dict.fromkeys(operator.inputs, array if operator.is_variadic else f"{array} | None")
    *parameters, others = signature.parameters.values()
    if is_symbolic or operator.is_variadic:  # They take annotations, or inputs by any name.
        parameters.append(others)
    elif "ctx" not in signature.parameters:
        parameters.append(inspect.Parameter("ctx", others.KEYWORD_ONLY, default=None))
    parameters = [
        each.replace(annotation=known.get(each.name, "typing.Any")) for each in parameters
    ]
    is_one = is_symbolic or operator.has_one_output
    return inspect.Signature(parameters, return_annotation=result if is_one else "typing.Any")


class Stub:
    """The text of one file."""

    def __init__(self) -> None:
        self._imports = {"import builtins", "import typing"}
        self.statements: list[str] = []

    def text(self) -> str:
        head = "# Generated by Sennit's build."
        return "\n".join([head, *sorted(self._imports), "", *self.statements, ""])

    def spell(self, hint: Any) -> str:
        """An annotation, by names that no member of the module can hide."""
        if hint is type(None):
            return "None"
        if typing.get_origin(hint) in (typing.Union, types.UnionType):
            return " | ".join(map(self.spell, typing.get_args(hint)))
        hint = typing.get_origin(hint) or hint
        if isinstance(hint, type) and vars(builtins).get(hint.__name__) is hint:
            return f"builtins.{hint.__name__}"
        if isinstance(hint, type) and hint.__module__.startswith("mxnet."):
            self._imports.add(f"from {hint.__module__} import {hint.__name__} as _{hint.__name__}")
            return f"_{hint.__name__}"
        return "typing.Any"

    def signature_of(self, function: Any) -> inspect.Signature:
        signature = inspect.signature(function)
        parameters = [
            each.replace(annotation=self.spell(each.annotation))
            for each in signature.parameters.values()
        ]
        return inspect.Signature(
            parameters, return_annotation=self.spell(signature.return_annotation)
        )


def array_class(module: str) -> type:
    mx = sys.modules["mxnet"]
    if module.startswith("mxnet.numpy"):
        return mx.np.ndarray
    return mx.sym.Symbol if module.startswith("mxnet.symbol") else mx.nd.NDArray


def exported(name: str, origin: str, original: str) -> str:
    if name == original:
        return f"from {origin} import {name} as {name}"
    return f"from {origin} import {original} as _{name}_\n{name} = _{name}_"


def static_home(value: Any, name: str, stubbed: set[str]) -> tuple[str, str] | None:
    """A module and a name under which a checker finds the function or class."""
    for key in (getattr(value, "__name__", name), name):
        for module in (getattr(value, "__module__", None) or "", *sorted(sys.modules)):
            if module.startswith("mxnet.") and vars(sys.modules[module]).get(key) is value:
                if module in stubbed:
                    if hasattr(value, "_operator") and module == value.__module__:
                        return module, key
                elif key in spelled_out(module):
                    return module, key
    return None


def declaration(stub: Stub, module: str, name: str, value: Any, stubbed: set[str]) -> str:
    if isinstance(value, ModuleType):
        parent, _, last = value.__name__.rpartition(".")
        if parent.startswith("mxnet") and source_of(value.__name__).exists():
            return exported(name, parent, last)
    elif callable(value):
        if (home := static_home(value, name, stubbed)) and home[0] != module:
            return exported(name, *home)
        if hasattr(value, "_operator"):
            array = stub.spell(array_class(value.__module__))
            return definition(name, operator_signature(value, array, array), value.__doc__)
        if inspect.isfunction(value) or inspect.ismethod(value):
            return definition(name, stub.signature_of(value), value.__doc__)
    elif type(value) in (bool, int, float, str):
        return f"{name}: {stub.spell(type(value))}"
    return f"{name}: typing.Any"


def module_stub(module: str, stubbed: set[str]) -> str:
    stub = Stub()
    members = {
        name: value
        for name, value in vars(sys.modules[module]).items()
        if not name.startswith("_") or name == "_internal" or name.endswith("version__")
        if name not in ("annotations", "populate") and vars(typing).get(name, stub) is not value
    }
    for name in public_submodules(module):
        if name not in members:  # It is imported at its first use.
            stub.statements.append(exported(name, module, name))
    for name, value in sorted(members.items()):
        stub.statements.append(declaration(stub, module, name, value, stubbed))
    return stub.text()


def methods_stub() -> str:
    stub, mx = Stub(), sys.modules["mxnet"]
    stub.statements.append("_Self = typing.TypeVar('_Self')")
    for title, cls in (("ArrayMethods", mx.nd.NDArray), ("SymbolMethods", mx.sym.Symbol)):
        stub.statements.append(f"class {title}:")
        for name, function in sorted(vars(cls).items()):
            if hasattr(function, "_operator") and not name.startswith("_"):
                signature = operator_signature(function, stub.spell(cls), "_Self")
                _, *others = signature.parameters.values()
                self = inspect.Parameter(
                    "self", inspect.Parameter.POSITIONAL_ONLY, annotation="_Self"
                )
                method = definition(
                    name, signature.replace(parameters=[self, *others]), function.__doc__
                )
                stub.statements.append(textwrap.indent(method, "    "))
    return stub.text()


def files() -> dict[Path, str]:
    of_operators = importlib.import_module("mxnet._operators").populated_modules()
    stubbed = {*packages(), *of_operators, "mxnet.contrib.ndarray", "mxnet.contrib.symbol"}
    stubbed = {name for name in stubbed if not name.endswith("._internal")}
    for name in stubbed:
        importlib.import_module(name)
    return {Path("_operator_methods.pyi"): methods_stub()} | {
        source_of(name).relative_to(SOURCE).with_suffix(".pyi"): module_stub(name, stubbed)
        for name in stubbed
    }


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    import_package(sys.argv[1])
    for relative, text in files().items():
        path = sys.argv[2] / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
    Path(sys.argv[2], "py.typed").touch()
