"""`pip install .` with the oldest and the newest Python and NumPy, then a sample of the tests."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from environments import ROOT, Environment

# A test that needs one of these skips itself where that has no wheel.
OPTIONAL = "scipy pillow pandas pyyaml safetensors onnx onnxruntime mpich".split()
# These start compilers or many processes, or need a build within the checkout.
LEFT_OUT = """
    gpu multi_gpu multi_rank operators/test_abuse.py test_gpu_evidence.py test_installed_package.py
    test_upstream_runner.py
""".split()


@pytest.mark.parametrize(
    ("python", "numpy"),
    [("python 3.10.*", "numpy==1.23.*"), ("python >=3.15", "numpy")],
    ids=["oldest", "newest"],
)
def test_a_sample_passes(tmp_path, python, numpy):
    prefix = tmp_path / "python"
    subprocess.run(
        [sys.executable, ROOT / "tools/install_conda_packages.py", prefix, python], check=True
    )
    user = Environment(tmp_path, prefix / "bin/python")
    user.install(ROOT, numpy, "pytest")
    (pinned,) = re.findall("^numpy==.*", user.run("pip", "freeze"), re.MULTILINE)
    for name in OPTIONAL:
        user.install("--only-binary=:all:", name, pinned, check=False)
    print(user.run("python", "--version"), user.run("pip", "freeze"))

    shutil.copy(Path(__file__).with_name("sample.py"), tmp_path)
    tests = ROOT / "tests/python"
    options = ["-q", "-p", "sample", "-p", "no:cacheprovider", "-o", "pythonpath=", "--tb=short"]
    ignored = [f"--ignore={tests / name}" for name in LEFT_OUT]
    print(user.run("python", "-m", "pytest", *options, *ignored, tests))
