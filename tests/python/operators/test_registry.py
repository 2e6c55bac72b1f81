"""The records cover the registry."""

from mxnet._core import find_operator, list_operators

from .families import RECORDS
from .selection import each_record


def test_every_operator_has_a_record():
    """Those with drivers have no one program for a record to check, and have tests of their own."""
    assert sorted(RECORDS) == [
        name for name in list_operators() if not find_operator(name).is_driven
    ]


@each_record
def test_every_attribute_is_exercised(record):
    used = {name for case in record.cases + record.refusals for name in case.attributes}
    used.add("ctx")  # The eager route passes it to operators without inputs.
    assert {each.name for each in find_operator(record.name).attributes} <= used


@each_record
def test_aliases_lead_to_the_operator(record):
    for name in (record.name, *find_operator(record.name).aliases):
        assert find_operator(name).name == record.name


@each_record
def test_operator_is_documented(record):
    operator = find_operator(record.name)
    assert operator.doc
    assert [each.name for each in operator.attributes if not each.doc] == []
