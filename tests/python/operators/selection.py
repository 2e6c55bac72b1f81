"""Parametrizes tests over the records."""

import pytest

from .families import RECORDS

CASES = [case for record in RECORDS.values() for case in record.cases]


def each_case(keep=lambda case: True):
    return pytest.mark.parametrize("case", [case for case in CASES if keep(case)], ids=str)


each_record = pytest.mark.parametrize("record", list(RECORDS.values()), ids=list(RECORDS))


def has_gradient(case):
    return bool(case.gradient_dtypes)


def is_symbolic(case):
    return not case.traits.eager_only
