"""Every operator has the oracle's parameters, in its order and with its defaults."""

import ast
import re

import pytest
from probes import signatures

from mxnet._core import find_operator
from operators.selection import each_record

# These aliases serve `mx.np`, `mx.npx` and `mx.nd.sparse`.
OTHER_FRONT_ENDS = ("_np", "_sparse_")
# Inputs that the oracle's graphs have, and its signatures leave out.
UNLISTED_STATES = {
    "BatchNorm_v1": ["moving_mean", "moving_var"],
    "IdentityAttachKLSparseReg": ["moving_avg"],
}
MISLISTED = {
    # The oracle has this default without listing it.
    "smooth_l1": [("scalar", 1)],
    # The oracle takes this setting without listing it.
    "_linalg_potrf": [("lower", 1)],
    "_linalg_potri": [("lower", 1)],
    # The oracle lists the parameters of `_arange` for this one, and refuses them in a call.
    "_linspace": [
        ("start", "required"),
        ("stop", "required"),
        ("num", "required"),
        ("endpoint", 1),
        ("ctx", ""),
        ("dtype", "float32"),
    ],
}


@pytest.fixture(scope="module")
def registered(oracle):
    return oracle.call(signatures.registered_operators)


def is_input(description):
    return description.startswith(("NDArray", "Symbol"))


def value_of(default):
    """A default apart from its spelling. The oracle prints float32 numbers with nine digits."""
    text = str(default).strip("'")
    try:
        value = ast.literal_eval({"true": "1", "false": "0"}.get(text, text))
    except (ValueError, SyntaxError):
        return text
    if isinstance(value, list | tuple):
        return tuple(value)
    return None if value is None else float(f"{value:.6g}")


@each_record
def test_inputs(registered, record):
    wanted = [pair for pair in registered[record.name][1] if is_input(pair[1])]
    names = [name for name, _ in wanted] + UNLISTED_STATES.get(record.name, [])
    assert list(find_operator(record.name).inputs) == names


@each_record
def test_attributes(registered, record):
    wanted = []
    for name, description in registered[record.name][1]:
        if not is_input(description):
            default = re.search(r"optional, default=(.*)", description)
            wanted.append((name, value_of(default[1]) if default else "required"))
    wanted = MISLISTED.get(record.name, wanted)
    ours = [
        (each.name, "required" if each.default is None else value_of(each.default))
        for each in find_operator(record.name).attributes
    ]
    # A variadic operator's function counts its inputs for the caller.
    assert [p for p in ours if p[0] != "num_args"] == [p for p in wanted if p[0] != "num_args"]


@each_record
def test_aliases(registered, record):
    theirs = {alias for alias, (name, _) in registered.items() if name == record.name}
    ours = {record.name, *find_operator(record.name).aliases}
    assert {alias for alias in theirs if not alias.startswith(OTHER_FRONT_ENDS)} <= ours
    assert ours & registered.keys() <= theirs
