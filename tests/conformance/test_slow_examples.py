"""The manual's examples that download or take minutes."""

import pytest

from helpers import run_alone
from manual.pages import PAGES, name_of
from manual.runner import run_page, runnable

# test_extensions.py builds the library that the other page needs, and runs it.
SLOW = [each for each in PAGES if runnable(each, "slow") and each.stem != "operator-libraries"]


@pytest.mark.parametrize("page", SLOW, ids=name_of)
def test_the_examples_run(page):
    run_alone(run_page, str(page), "slow", timeout=1800)
