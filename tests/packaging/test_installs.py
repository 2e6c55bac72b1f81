"""What `make dist` leaves in dist/, and the last commit, each installed as a user would."""

import re
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from environments import ROOT, Environment

# The folder of licences for each bundled library, and then for what is compiled in.
BUNDLED = {
    "dnnl": "onednn",
    "fmt": "fmt",
    "gfortran": "scipy_openblas32",
    "hwy": "libhwy",
    "jpeg": "libjpeg-turbo",
    "openblas": "scipy_openblas32",
    "png": "libpng",
    "quadmath": "scipy_openblas32",
    "stdc++": "libstdc++",
    "z": "libzlib",
}
COMPILED_IN = ["dlpack", "nlohmann_json", "nanobind/LICENSE", "nanobind/robin_map"]


def newest(pattern):
    return max((ROOT / "dist").glob(pattern), key=lambda path: path.stat().st_mtime)


def run_the_demo(user):
    assert Path(user.evaluate("mx.__file__")).is_relative_to(user.folder)
    shutil.copy(ROOT / "examples/fashion_mnist.py", user.folder)
    output = user.run("python", "fashion_mnist.py", "--epochs", "1", "--expect", "80")
    assert "The reloaded model predicts" in output
    assert "outputs:" in user.run("sennit", "inspect", "lenet-symbol.json")


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    """An environment with the wheel."""
    environment = Environment(tmp_path_factory.mktemp("wheel"), sys.executable)
    environment.install(newest("*.whl"))
    yield environment
    shutil.rmtree(environment.folder)


def test_the_wheel_runs_the_demo(user):
    assert "manylinux" in newest("*.whl").name
    run_the_demo(user)


def test_the_archive_runs_the_demo(tmp_path):
    user = Environment(tmp_path, sys.executable)
    user.install(newest("*.tar.gz"))
    run_the_demo(user)


def test_a_git_url_runs_the_demo(tmp_path):
    user = Environment(tmp_path, sys.executable)
    commit = user.run("git", "-C", ROOT, "rev-parse", "HEAD").strip()
    user.install(f"git+{ROOT.as_uri()}@{commit}")
    run_the_demo(user)


def test_the_archive_holds_the_tracked_files_and_no_binaries(user):
    with tarfile.open(newest("*.tar.gz")) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    assert set(user.run("git", "-C", ROOT, "ls-files").splitlines()) <= names
    assert not [name for name in names if re.search(r"\.(so|o|pyc)$|^(build|\.venv|\.git/)", name)]


def test_the_wheel_has_the_licence_of_each_library():
    with zipfile.ZipFile(newest("*.whl")) as wheel:
        names = wheel.namelist()
    libraries = [Path(name).name for name in names if re.search(r"\.so(\.|$)", name)]
    foreign = [name for name in libraries if not re.match("_core|libmxnet|libsennit_", name)]
    assert foreign
    for owner in COMPILED_IN + [BUNDLED[name[3:].partition("-")[0]] for name in foreign]:
        assert any(name.startswith(f"mxnet/lib/licenses/{owner}") for name in names), owner
    for own in "LICENSE", "NOTICE":
        assert any(name.endswith(f".dist-info/licenses/{own}") for name in names)


def test_mypy_knows_the_operators(user):
    shutil.copy(Path(__file__).with_name("typed_program.py"), user.folder)
    user.run("python", "typed_program.py")
    python = user.folder / "venv/bin/python"
    mypy = sys.executable, "-m", "mypy", "--python-executable", python
    user.run(*mypy, "--strict", "typed_program.py")


def test_the_extra_dist(user):
    user.install(f"{newest('*.whl')}[dist]", ROOT / "distributions/horovod")
    program = (
        "import horovod.mxnet as hvd, mxnet as mx; hvd.init();"
        "print(hvd.allreduce(mx.nd.ones(1), average=False).asscalar())"
    )
    output = user.run("sennit", "launch", "-n", "2", "python", "-c", program)
    assert sorted(output.splitlines()) == ["[0] 2.0", "[1] 2.0"]


def test_the_extra_onnx(user):
    user.install(f"{newest('*.whl')}[onnx]")
    export = "mx.onnx.export_model(mx.sym.relu(mx.sym.var('x')), {}, [(2,)])"
    result = f"mx.onnx.import_model({export})[0].eval(x=mx.nd.array([-1, 2]))[0].asnumpy()"
    assert user.evaluate(result) == "[0. 2.]"


def test_the_extra_hub(user):
    user.install(f"{newest('*.whl')}[hub]")
    user.run("python", "-c", "import mxnet.gluon.model_zoo.hub, huggingface_hub")


def test_the_extra_cuda(user):
    plugin = Path(user.evaluate("mx.__file__")).with_name("libsennit_cuda.so")
    if not plugin.exists():
        pytest.skip("the wheel was built without the CUDA toolkit")
    user.install(f"{newest('*.whl')}[cuda]")
    found = dict(re.findall(r"(lib(?:cu|nv|nccl)\S+) => (\S+)", user.run("ldd", plugin)))
    del found["libcuda.so.1"]  # The driver's.
    assert len(found) >= 6
    assert {k: v for k, v in found.items() if not Path(v).is_relative_to(user.folder)} == {}
