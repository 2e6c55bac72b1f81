"""The runner in tests/upstream, on a suite of our own in which each test ends differently."""

import json
import os
import runpy
import socket
import subprocess
import sys
from pathlib import Path

import pytest

RUNNER = Path(__file__).parents[1] / "upstream" / "run.py"
SUITE = """
import os, socket, time, unittest
from mxnet import absent_name, nd
from nose.tools import raises

def test_crash(): os._exit(3)
def test_hang(): time.sleep(60)
def test_absent(): absent_name()
def test_socket(): socket.socket().connect(("127.0.0.1", {port}))
def storage(): return "csr"
def test_sparse(): assert storage()

@unittest.skip("no")
def test_skip(): pass

@raises(KeyError)
def test_silent(): pass

class Case(unittest.TestCase):
    def setUp(self): self.array = nd.ones(1)
    def test_method(self): assert self.array.asscalar() == 1
"""


def test_only_a_pass_counts(tmp_path):
    (tmp_path / "unittest").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as server:
        (tmp_path / "unittest/test_a.py").write_text(SUITE.format(port=server.getsockname()[1]))
        run = subprocess.run(
            [sys.executable, RUNNER, tmp_path / "unittest", "--test-seconds=5", "--logs", tmp_path],
            env={**os.environ, "SENNIT_ORACLE": ""},
            capture_output=True,
            text=True,
        )
    results = json.loads((tmp_path / "results.json").read_text())
    assert {name[8:]: each["outcome"] for name, each in results["sennit"].items()} == {
        "test_crash": "crashed",
        "test_hang": "timed out",
        "test_absent": "failed",
        "test_socket": "failed",
        "test_sparse": "passed",
        "test_skip": "skipped",
        "test_silent": "failed",
        "Case.test_method": "passed",
    }
    assert results["parts"]["test_a::test_sparse"] == "sparse"
    assert run.returncode == 1
    assert run.stdout.splitlines()[-1].split() == ["all", "8", "-", "2", "-", "25.0%"]


@pytest.mark.parametrize(
    "code, part",
    [
        ("nn.Embedding(2, 2, sparse_grad=choice)", "sparse"),
        ("nn.Embedding(2, 2, sparse_grad=False)", "gluon"),
        ("SparseEmbedding(2, 2)", "sparse"),
        ("isinstance(x, alias.CSRNDArray)", "sparse"),
        ("vision.CIFAR100()", "network"),
        ("text.WikiText2()", "network"),
        ("Vectors._get_pretrained_file(a, b)", "network"),
        ("io.MNISTIter()", "data"),
    ],
)
def test_part_follows_from_the_code(tmp_path, code, part):
    (tmp_path / "test_gluon.py").write_text(f"def test_it(): {code}")
    parts_of_tests = runpy.run_path(str(RUNNER.with_name("inventory.py")))["parts_of_tests"]
    assert parts_of_tests(tmp_path / "test_gluon.py") == {"test_it": part}
