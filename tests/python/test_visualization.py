import pytest

import mxnet as mx
from mxnet import sym

SHAPE = {"data": (1, 2, 9, 9)}


@pytest.fixture
def net():
    conv = sym.Convolution(sym.var("data"), kernel=(3, 3), stride=(2, 2), num_filter=4, name="conv")
    total = sym.elemwise_add(conv, sym.BatchNorm(conv, name="norm"), name="total")
    return sym.FullyConnected(total, num_hidden=3, name="dense")


def summary(capsys, *arguments):
    mx.viz.print_summary(*arguments)
    return [line.split() for line in capsys.readouterr().out.splitlines() if line[0] not in "_="]


def test_summary(net, capsys):
    assert summary(capsys, net, SHAPE)[1:] == [
        ["data(null)", "2x9x9", "0"],
        ["conv(Convolution)", "4x4x4", "76", "data"],
        ["norm(BatchNorm)", "4x4x4", "8", "conv"],
        ["total(elemwise_add)", "4x4x4", "0", "conv"],
        ["norm"],
        ["dense(FullyConnected)", "3", "195", "total"],
        ["Total", "params:", "279"],
    ]
    assert summary(capsys, net)[4] == ["total(elemwise_add)", "0", "conv"]


def test_a_shared_weight_counts_once(capsys):
    net, shared = sym.var("x"), sym.var("w")
    for _ in range(2):
        net = sym.FullyConnected(net, shared, num_hidden=3, no_bias=True)
    assert summary(capsys, net, {"x": (1, 3)})[-1][-1] == "9"


def test_refusals(net):
    with pytest.raises(TypeError, match="Symbol"):
        mx.viz.plot_network("net")
    with pytest.raises(ValueError, match="do not determine"), pytest.warns(UserWarning):
        mx.viz.print_summary(net, {})


def test_drawing(net):
    pytest.importorskip("graphviz")
    source = mx.viz.plot_network(net, shape=SHAPE, dtype={"data": "float64"}).source
    assert 'conv -> data [label="2x9x9(float64)"' in source
    assert "Convolution\n3x3/2x2, 4" in source
    assert "conv_weight" not in source
    assert "conv -> conv_weight" in mx.viz.plot_network(net, hide_weights=False).source
    with pytest.warns(RuntimeWarning, match="dense"):
        mx.viz.plot_network(sym.relu(net, name="dense"))
