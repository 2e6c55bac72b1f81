"""Each side runs the loops and branches that the other saved."""

import pytest
from probes import control_flow

from helpers import assert_close


@pytest.mark.parametrize("kind", control_flow.GRAPHS)
def test_saved_graphs_agree(both, kind):
    texts = both(control_flow.saved, kind)
    found = [each for text in texts for each in both(control_flow.results, text)]
    wanted = found.pop()
    for each in found:
        assert each.keys() == wanted.keys()
        for key in wanted:
            assert_close(each[key], wanted[key])
