import numpy as np
import pytest

from mxnet import init, nd


def filled(initializer, shape, name="a_weight", **description):
    array = nd.full(shape, 9)
    initializer(init.InitDesc(name, **description), array)
    return array.asnumpy()


@pytest.mark.parametrize("rand_type", ["uniform", "normal"])
@pytest.mark.parametrize("shape", [(3, 2, 4), (6, 2), (4, 4)])
def test_orthogonal(shape, rand_type):
    matrix = filled(init.Orthogonal(2, rand_type), shape).reshape(shape[0], -1)
    np.testing.assert_allclose(np.linalg.svd(matrix)[1], 2, rtol=1e-5)


def test_bilinear_and_lstm_bias():
    ramp = np.array([1, 2, 3, 2, 1]) / 3
    np.testing.assert_allclose(filled(init.Bilinear(), (2, 1, 5, 5))[1, 0], np.outer(ramp, ramp))
    assert filled(init.LSTMBias(2), (8,)).tolist() == [0, 0, 2, 2, 0, 0, 0, 0]


def test_fused_rnn_fills_weights_then_biases():
    fused = init.FusedRNN(init.Constant(3), 1, 2, "lstm", bidirectional=True, forget_bias=2)
    values = filled(init.Zero(), (80,), "parameters", attrs={"__init__": fused.dumps()})
    assert values.tolist() == [3] * 48 + [0, 2, 0, 0] * 8


def test_fused_rnn_shows_each_gate_to_the_networks_initializer():
    seen = []
    fused = init.FusedRNN(None, 2, 1, "gru")
    filled(fused, (42,), global_init=lambda name, array: seen.append((name, array.shape)))
    assert seen[1::3] == [
        ("l0_i2h_z_weight", (2, 3)),
        ("l0_h2h_z_weight", (2, 2)),
        ("l0_i2h_z_bias", (2,)),
        ("l0_h2h_z_bias", (2,)),
    ]
    with pytest.raises(ValueError, match="43 values"):
        filled(fused, (43,))


def test_load(tmp_path):
    nd.save(tmp_path / "a.params", {"arg:a_weight": nd.array([1, 2])})
    load = init.Load(tmp_path / "a.params", init.Constant(5))
    assert filled(load, (2,)).tolist() == [1, 2]
    assert filled(load, (2,), "b_weight").tolist() == [5, 5]
    with pytest.raises(AssertionError, match=r"saved as \(2,\)"):
        filled(load, (3, 2))
    with pytest.raises(AssertionError, match="no default_init"):
        filled(init.Load({}), (2,))


def test_mixed_takes_the_first_pattern_that_matches_the_start():
    mixed = init.Mixed(["a", ".*a"], [init.One(), init.Constant(2)])
    assert [filled(mixed, (1,), name)[0] for name in ("a_weight", "ba_weight")] == [1, 2]
    with pytest.raises(ValueError, match="c_weight"):
        filled(mixed, (1,), "c_weight")
