"""The type stubs, without which no wheel can be built. tests/packaging tries them with mypy."""

import ast
import importlib
import inspect
import subprocess
import sys
from pathlib import Path

import pytest

from mxnet.libinfo import PACKAGE

GENERATOR = Path(__file__).parents[2] / "cmake" / "generate_stubs.py"


@pytest.fixture(scope="module")
def stubs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stubs")
    subprocess.run([sys.executable, GENERATOR, PACKAGE, folder], check=True)
    assert (folder / "py.typed").exists()
    return {
        ".".join(("mxnet", *path.relative_to(folder).with_suffix("").parts)).removesuffix(
            ".__init__"
        ): ast.parse(path.read_bytes()).body
        for path in folder.rglob("*.pyi")
    }


@pytest.mark.parametrize(
    "name", ["ndarray.op", "ndarray.contrib", "symbol.op", "symbol.linalg", "numpy_extension._op"]
)
def test_each_operator_has_its_parameters(stubs, name):
    module = importlib.import_module(f"mxnet.{name}")
    stated = {each.name: each for each in stubs[module.__name__] if hasattr(each, "args")}
    assert module.__all__
    for key in module.__all__:
        if key[0] != "_" and hasattr(function := getattr(module, key), "_operator"):
            parameters = inspect.signature(function).parameters.values()
            positional = [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]
            assert [each.arg for each in stated[key].args.args] == positional


def test_what_a_stub_imports_is_there(stubs):
    for module, statements in stubs.items():
        for each in statements:
            if isinstance(each, ast.ImportFrom):
                origin, name = importlib.import_module(each.module), each.names[0].name
                assert hasattr(origin, name) or importlib.util.find_spec(f"{each.module}.{name}"), (
                    module
                )
