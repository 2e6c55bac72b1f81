"""Operators in symbols: through JSON, and compiled for inference."""

import json

import mxnet as mx

from .checks import check_run
from .routes import Bound, Cached, Reloaded, symbol
from .selection import each_case, is_symbolic


@each_case(is_symbolic)
def test_json_round_trip(case):
    graph = symbol(case, name="node")
    saved = json.loads(graph.tojson(remove_amp_cast=False))
    node = saved["nodes"][-1]
    assert (node["op"], node["name"]) == (case.operator, "node")
    for name, value in case.attributes.items():
        assert node["attrs"][name] == str(value)

    loaded = mx.sym.load_json(graph.tojson(remove_amp_cast=False))

    assert json.loads(loaded.tojson(remove_amp_cast=False)) == saved
    assert loaded.list_outputs() == graph.list_outputs()
    assert loaded.list_arguments() == graph.list_arguments()
    assert loaded.list_auxiliary_states() == [f"input{n}" for n in case.traits.states]
    check_run(Reloaded(case, case.dtypes[0]))


@each_case(is_symbolic)
def test_executor(case):
    for dtype in case.dtypes:
        check_run(Bound(case, dtype))


@each_case(lambda case: is_symbolic(case) and case.inputs)
def test_cached_op_follows_its_inputs(case):
    """Packed weights and folded constants must not outlive the values they came from."""
    route = Cached(case, case.dtypes[0])
    check_run(route, seed=0)
    check_run(route, seed=1)
