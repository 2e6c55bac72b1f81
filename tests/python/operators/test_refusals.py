"""Bad input raises MXNetError, at the call or at the wait, and the message names the operator."""

import re
from dataclasses import replace

import numpy as np
import pytest

import mxnet as mx
from mxnet._core import find_operator

from . import expected
from .families import RECORDS
from .routes import Bound, Eager, array
from .selection import each_record

REFUSALS = [case for record in RECORDS.values() for case in record.refusals]


# Attributes in which any text makes sense.
TEXTS = ("ctx", "key", "title")


def refused(case):
    return pytest.raises(mx.MXNetError, match=re.escape(case.operator))


@pytest.mark.parametrize("route", [Eager, Bound])
@pytest.mark.parametrize("case", REFUSALS, ids=str)
def test_bad_call(case, route):
    with refused(case):
        route(case, case.dtypes[0]).run()


@each_record
def test_out_of_another_shape(record):
    case = record.cases[0]
    route, outputs = Eager(case, case.dtypes[0]), expected.outputs(case, case.dtypes[0])
    targets = [array(np.zeros((2, *output.shape), output.dtype)) for output in outputs]
    with refused(case):
        route.observe(route.forward(out=targets or mx.nd.zeros(1)))


def declared_attributes(record):
    # A variadic operator's function counts its inputs for the caller.
    return [each for each in find_operator(record.name).attributes if each.name != "num_args"]


@each_record
def test_bad_attributes(record):
    """Each attribute as nonsense; each required one missing; one that does not exist."""
    case, declared = record.cases[0], declared_attributes(record)
    good = case.attributes
    faults = [(each.name, {**good, each.name: "?!"}) for each in declared if each.name not in TEXTS]
    for name in (each.name for each in declared if each.default is None):
        faults.append((name, {key: value for key, value in good.items() if key != name}))
    if find_operator(record.name).attributes and not record.name.endswith(
        "RegressionOutput"
    ):  # Those warn.
        faults.append(("no_such_attribute", {**good, "no_such_attribute": 1}))

    for name, attributes in faults:
        with refused(case) as raised:
            Eager(replace(case, attributes=attributes), case.dtypes[0]).run()
        assert name in str(raised.value)
