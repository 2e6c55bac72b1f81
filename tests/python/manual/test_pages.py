"""The manual's examples run, and what it points to exists."""

import re

import pytest

from helpers import run_alone

from .pages import PAGES, ROOT, blocks_of, name_of
from .runner import run_page, runnable

each_page = pytest.mark.parametrize("page", PAGES, ids=name_of)


@pytest.mark.parametrize("page", [each for each in PAGES if runnable(each)], ids=name_of)
def test_the_examples_run(page):
    if any("onnxruntime" in block.code.lower() for block in runnable(page)):
        pytest.importorskip("onnxruntime")
    run_alone(run_page, str(page), timeout=600)


@each_page
def test_excerpts_stand_in_their_files(page):
    for block in blocks_of(page):
        assert re.fullmatch(r"|slow|method|excerpt of \S+", block.mark)
        if block.mark.startswith("excerpt"):
            source = "".join((ROOT / block.mark.split()[-1]).read_text().split())
            for paragraph in block.code.split("\n\n"):
                assert "".join(paragraph.split()) in source, paragraph


@each_page
def test_make_has_the_targets(page):
    targets = re.findall(r"^([\w -]+):", (ROOT / "Makefile").read_text(), re.M)
    named = re.findall(r"(?:^|`)make ([a-z][\w-]*)(?: [A-Z]|`|$| +#| &&)", page.read_text(), re.M)
    assert set(named) <= set(" ".join(targets).split())


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_the_readme_leads_to_every_page():
    def linked(page):
        links = re.findall(r"\]\(([\w./-]+\.md)", page.read_text())
        return {(page.parent / each).resolve() for each in links}

    listed = linked(PAGES[0])
    assert listed.union(*map(linked, listed)) >= {each.resolve() for each in PAGES[1:]}
