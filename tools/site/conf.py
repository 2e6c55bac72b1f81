"""Sphinx's settings for the site."""

import re
from pathlib import Path

from sphinx.application import Sphinx

import mxnet

project = html_title = "Sennit"
release = mxnet.__sennit_version__
extensions = ["myst_parser"]
include_patterns = ["index.md", "docs/**", "reference/**"]
myst_heading_anchors = 3
html_theme = "furo"
html_show_copyright = html_show_sourcelink = html_copy_source = False
toc_object_entries_show_parents = "hide"


def leave_folders_unlinked(app: Sphinx, name: str, source: list[str]) -> None:
    """A site cannot show a folder of the source tree."""

    def shown(link: re.Match[str]) -> str:
        return link[1] if Path(app.srcdir, name).parent.joinpath(link[2]).is_dir() else link[0]

    source[0] = re.sub(r"\[([^]]+)\]\(([\w./-]+)\)", shown, source[0])


def setup(app: Sphinx) -> None:
    app.connect("source-read", leave_folders_unlinked)
