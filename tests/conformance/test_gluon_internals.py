"""The private parts of Gluon that client libraries use behave as the oracle's do."""

import pytest
from probes import gluon_internals


@pytest.mark.parametrize("case", gluon_internals.CASES)
def test_client_patterns(both, case):
    ours, theirs = both(case)
    assert ours == theirs


def test_no_attribute_is_missing(both):
    ours, theirs = both(gluon_internals.attribute_names)
    assert set(theirs) - set(ours) == set()
