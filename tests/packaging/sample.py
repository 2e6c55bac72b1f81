"""A pytest plugin that keeps some tests of every file, and always the same ones."""

import zlib
from collections import defaultdict

LEAST_OF_A_FILE = 10
SHARE = 40


def pytest_collection_modifyitems(items):
    by_file = defaultdict(list)
    for item in sorted(items, key=lambda item: zlib.crc32(item.nodeid.encode())):
        by_file[item.path].append(item)
    kept = set()
    for path, tests in by_file.items():
        is_whole = path.parent.name == "promises"
        kept.update(tests if is_whole else tests[: max(LEAST_OF_A_FILE, len(tests) // SHARE)])
    items[:] = [item for item in items if item in kept]
