"""One library of operators, built as MXNet's users build theirs, serves both sides."""

from pathlib import Path

import pytest
from probes import extensions

import mxnet as mx
from helpers import run_alone
from manual.runner import run_page
from native import ROOT, package_folder, run


@pytest.fixture(scope="module", autouse=True)
def library(oracle, tmp_path_factory):
    theirs = oracle.call(package_folder)
    path = str(tmp_path_factory.mktemp("extension") / "liboperators.so")
    sources = Path(__file__).with_name("extension_operators.cc"), f"{theirs}/src/lib_api.cc"
    run("c++", "-shared", "-fPIC", "-w", f"-I{theirs}/include", *sources, "-o", path)
    extensions.load(path)
    oracle.call(extensions.load, path)
    return path


@pytest.mark.parametrize(
    "probe", [extensions.eager, extensions.graph, extensions.mutation_and_seeds]
)
def test_the_same_results(both, probe):
    ours, theirs = both(probe)
    assert ours == theirs


def test_the_example_of_the_manual(library):
    run_alone(run_page, str(ROOT / "docs/operator-libraries.md"), "slow", library)


def test_errors(both):
    assert both(extensions.reports_the_librarys_message) == (True, True)
    x = mx.nd.ones(2)
    with pytest.raises(mx.MXNetError, match=r"mix: input 1 is float32\(3,\).*needs float32\(2,\)"):
        mx.nd.mix(x, mx.nd.ones(3), factor=1)
    with pytest.raises(mx.MXNetError, match="mix"):  # The library throws for the missing setting.
        mx.nd.mix(x, x)
    x.attach_grad()
    with mx.autograd.record():
        y = mx.nd.tally(x, mx.nd.zeros(2))
    with pytest.raises(mx.MXNetError, match="tally: the library has no backward pass"):
        y.backward()


def test_loading_again(library, tmp_path, capsys):
    mx.library.load(library)
    assert "mix, counting, tally" in capsys.readouterr().out
    mx.base.check_call(mx.base._LIB.MXLoadLib(library.encode(), 0))
    other = tmp_path / "libother.so"
    other.write_bytes(Path(library).read_bytes())
    with pytest.raises(mx.MXNetError, match="mix is defined twice"):
        mx.library.load(other)


def test_in_a_hybridized_block():
    block = mx.gluon.nn.HybridLambda(lambda F, x: F.mix(x, x, factor=3)[0])
    block.hybridize()
    assert block(mx.nd.array([2])).asscalar() == 12
