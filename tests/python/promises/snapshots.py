"""Adds what is new in the API to the snapshots. `make snapshot` runs it."""

import sys
from pathlib import Path

from . import c_api, pickled_classes, python_api, settings

FOLDER = Path(__file__).with_name("snapshot")


def of_settings(describe, has_order=False):
    return describe, lambda old: settings.breaks(old, describe(), has_order)


# For each file, what writes it given its earlier text, and what lists the breaks of such a text.
KINDS = {
    "python.txt": (python_api.describe, python_api.breaks),
    "pickled.txt": (pickled_classes.describe, pickled_classes.breaks),
    "operators.txt": of_settings(settings.describe_operators, has_order=True),
    "iterators.txt": of_settings(settings.describe_iterators),
    "commands.txt": of_settings(settings.describe_commands),
    "c.txt": (c_api.describe, c_api.breaks),
}

if __name__ == "__main__":
    for name, (describe, breaks) in KINDS.items():
        earlier = (FOLDER / name).read_text()
        if found := list(breaks(earlier)):
            sys.exit("\n".join([f"{name} no longer holds:", *found]))
        (FOLDER / name).write_text(describe(earlier))
