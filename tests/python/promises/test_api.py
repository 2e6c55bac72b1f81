"""The API still has all that the snapshots hold. It may have more."""

import pytest

from . import c_api, pickled_classes, python_api, settings
from .snapshots import FOLDER, KINDS


@pytest.mark.parametrize("name", KINDS)
def test_nothing_is_broken(name):
    snapshot = (FOLDER / name).read_text()
    assert snapshot
    assert list(KINDS[name][1](snapshot)) == []


@pytest.mark.parametrize(
    ("old", "new", "fits"),
    [
        ("(a, b=1)", "(a, b=1, c=2, *, d=3, **others)", True),
        ("(a, *, b)", "(a, b=None)", True),
        ("(a, b=1)", "(a, b=2)", False),
        ("(a, b=1)", "(a, b)", False),
        ("(a, b=1)", "(a, c=1)", False),
        ("(a, b=1)", "(a, c=0, b=1)", False),
        ("(a, b=1)", "(a, *, b=1)", False),
        ("(a, b=1)", "(a, b=1, /)", False),
        ("(a)", "(a, *, b)", False),
        ("(a, **others)", "(a)", False),
        ("(a, *more)", "(a, b=1, *more)", False),
    ],
)
def test_changes_of_parameters_are_judged(old, new, fits):
    assert python_api.takes_every_call(old, new) == fits


@pytest.mark.parametrize(
    "line",
    [
        "names: tpu",
        "Context names: tpu",
        "cpu(number=0)",
        "Context.tpu(self)",
        "AttrScope() < builtins.dict",
    ],
)
def test_a_break_in_python_is_found(line):
    assert len(list(python_api.breaks(f"[mxnet]\n{line}"))) == 1


@pytest.mark.parametrize(
    ("old", "new", "count"),
    [
        ("f (x)\n  a: {'p'}", "f g (x)\n  a: {'p', 'q'} or None = None\n  b: int = 1", 0),
        ("f g (x)", "f (x)", 1),
        ("f (x)", "f (y)", 1),
        ("f (x)", "f (x)\n  a: int", 1),
        ("f (x)\n  a: int = 1", "f (x)", 1),
        ("f (x)\n  a: int = 1", "f (x)\n  a: int = 2", 1),
        ("f (x)\n  a: {'p', 'q'}", "f (x)\n  a: {'p'}", 1),
        ("f (x)\n  a: int = 1", "f (x)\n  b: int = 1\n  a: int = 1", 1),
    ],
)
def test_changes_of_settings_are_judged(old, new, count):
    assert len(list(settings.breaks(old, new, has_order=True))) == count


@pytest.mark.parametrize(
    "line",
    [
        "int MXGetVersion(long* out);",
        "int MXRtcFree(void* handle);",
        "typedef void* LostHandle;",
        '_Static_assert(MX_GRAD_ADD == 2, "");',
        "// Exported: MXLost",
    ],
)
def test_a_break_in_c_is_found(line):
    assert len(list(c_api.breaks(line))) == 1


@pytest.mark.parametrize("line", ["mxnet._lost Block", "mxnet._feed_forward Lost"])
def test_a_class_that_has_moved_is_found(line):
    assert len(list(pickled_classes.breaks(line))) == 1
