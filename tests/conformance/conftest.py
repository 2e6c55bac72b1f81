"""Compares Sennit, in this process, with Apache's MXNet 1.9.1, the oracle, in another.

Run: SENNIT_ORACLE=<a Python that has mxnet 1.9.1> pytest tests/conformance
"""

import os
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "python"))


@pytest.fixture(scope="module")
def oracle(request):
    """It runs with the environment variables in the test module's ORACLE_SETTINGS."""
    from oracle import Oracle

    import mxnet as mx

    if not os.environ.get("SENNIT_ORACLE"):
        pytest.exit("SENNIT_ORACLE must name a Python that has mxnet 1.9.1", returncode=4)
    assert hasattr(mx, "__sennit_version__"), f"{mx.__file__} is not Sennit"
    python = os.path.abspath(os.path.expanduser(os.environ["SENNIT_ORACLE"]))
    process = Oracle(python, **getattr(request.module, "ORACLE_SETTINGS", {}))
    yield process
    process.stop()


@pytest.fixture
def both(oracle):
    """Calls a probe on each side, and returns Sennit's result and the oracle's."""
    return lambda probe, *arguments: (probe(*arguments), oracle.call(probe, *arguments))
