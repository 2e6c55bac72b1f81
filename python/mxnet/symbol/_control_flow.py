"""Loops and branches in a graph. `mx.nd.contrib` describes what each computes.

The functions given to them are called once, on symbols, and what they build becomes a subgraph.
"""

from collections.abc import Callable
from typing import Any

from .. import _core, _flavors, _nests
from ..attribute import AttrScope
from ..base import _as_list
from . import _internal, op
from .symbol import Symbol


class _Body:
    """A subgraph: the nodes that are made in its `with` block."""

    def __init__(self, name: str) -> None:
        self._name = f"{name}{AttrScope._subgraph_names[name]}"
        AttrScope._subgraph_names[name] += 1
        self._scope = AttrScope(__subgraph_name__=self._name)
        self._stand_ins = 0

    def __enter__(self) -> "_Body":
        self._scope.__enter__()
        return self

    def __exit__(self, *exception: Any) -> None:
        self._scope.__exit__(*exception)

    def stand_in(self, outer: Symbol) -> Symbol:
        """A variable for what takes the place of `outer` at each step."""
        self._stand_ins += 1
        variable = _core.Symbol.variable(f"{outer.name}-{self._name}-{self._stand_ins}", {})
        return _flavors.like(outer, Symbol(variable))

    def close(self, outputs: list[Symbol]) -> None:
        """Sets `graph`, and `inputs`, which has a symbol for each of the graph's variables."""
        heads: dict[Any, _core.Symbol] = {}
        for output in outputs:
            # MXNet needs each output to be a value of its own that the subgraph computes.
            is_own = output.attr("__subgraph_name__") == self._name
            if not is_own or output.get_children() is None or output.handle.identity() in heads:
                output = op.identity(output)
            heads[output.handle.identity()] = output.handle
        graph, inputs = _core.Symbol.group(list(heads.values())).cut(self._name)
        self.graph, self.inputs = Symbol(graph), [Symbol(each) for each in inputs]

    def places(self, stand_ins: list[Symbol], role: str, error: type[Exception]) -> list[int]:
        """Where these variables are among the inputs. The file format needs all of them there."""
        known = {each.handle.identity(): place for place, each in enumerate(self.inputs)}
        for number, each in enumerate(stand_ins):
            if each.handle.identity() not in known:
                raise error(f"the body of the loop does not use {role} number {number}")
        return [known[each.handle.identity()] for each in stand_ins]


class _Inputs:
    """The inputs of a node with several subgraphs, each listed once."""

    def __init__(self) -> None:
        self.symbols: list[Symbol] = []
        self._numbers: dict[Any, int] = {}

    def stand_for(self, outer: Symbol, *stand_ins: Symbol) -> None:
        self._numbers.update({each.handle.identity(): len(self.symbols) for each in stand_ins})
        self.symbols.append(outer)

    def of(self, body: _Body) -> list[int]:
        for each in body.inputs:
            if each.handle.identity() not in self._numbers:
                self.stand_for(each, each)
        return [self._numbers[each.handle.identity()] for each in body.inputs]


def _is_symbol(leaf: Any) -> bool:
    return isinstance(leaf, Symbol)


def _leaves(nest: Any, role: str) -> list[Symbol]:
    return _nests.leaves([] if nest is None else nest, Symbol, role)


def _shaped_like(nest: Any, node: Symbol) -> Any:
    """The node's outputs in the places of the nest's leaves, each of its leaf's class."""
    rest = iter(node)
    return _nests.mapped(nest, lambda leaf: _flavors.like(leaf, next(rest)))


def _results(node: Symbol, outputs: Any, states: Any) -> tuple[Any, Any]:
    stacks, finals = _shaped_like([[] if outputs is None else outputs, states], node)
    return stacks, finals


def foreach(
    body: Callable[[Any, Any], Any], data: Any, init_states: Any, name: str = "foreach"
) -> tuple[Any, Any]:
    """A loop over the rows of the data. The body must use every sequence and every state."""
    sequences, starts = _leaves(data, "data"), _leaves(init_states, "init_states")
    with _Body(name) as step:
        rows, states = _nests.mapped(data, step.stand_in), _nests.mapped(init_states, step.stand_in)
        row_variables, state_variables = _leaves(rows, "data"), _leaves(states, "init_states")
        outputs, following = body(rows, states)
        if _nests.mapped(following, _is_symbol) != _nests.mapped(init_states, _is_symbol):
            raise AssertionError("the body must return states that are nested as init_states are")
        stacked = _leaves(outputs, "the body's output")
        step.close(stacked + _leaves(following, "the body's states"))
    row_places = step.places(row_variables, "sequence", AssertionError)
    state_places = step.places(state_variables, "state", AssertionError)
    rest = [place for place in range(len(step.inputs)) if place not in row_places + state_places]
    node = _internal._foreach(
        step.graph,
        *sequences,
        *starts,
        *(step.inputs[place] for place in rest),
        num_outputs=len(step.graph),
        num_out_data=len(stacked),
        in_data_locs=row_places,
        in_state_locs=state_places,
        remain_locs=rest,
    )
    return _results(node, outputs, init_states)


def while_loop(
    cond: Callable[..., Any],
    func: Callable[..., Any],
    loop_vars: Any,
    max_iterations: Any = None,
    name: str = "while_loop",
) -> tuple[Any, Any]:
    """A loop that runs while a condition holds. `func` must use every loop variable."""
    limit = _nests.checked_limit(max_iterations)
    starts = _leaves(loop_vars, "loop_vars")
    if not starts:
        raise ValueError("while_loop needs at least one loop variable")
    with _Body(f"{name}_cond") as test:
        tested = [test.stand_in(each) for each in starts]
        test.close(_leaves(cond(*_as_list(_nests.refilled(loop_vars, tested))), "cond"))
    with _Body(f"{name}_func") as step:
        stepped = [step.stand_in(each) for each in starts]
        outputs, following = func(*_as_list(_nests.refilled(loop_vars, stepped)))
        stacked, finals = _leaves(outputs, "func's output"), _leaves(following, "loop_vars")
        if len(finals) != len(starts):
            raise ValueError(f"func returned {len(finals)} loop variables, not {len(starts)}")
        step.close(stacked + finals)
    variable_places = step.places(stepped, "loop variable", ValueError)
    inputs = _Inputs()
    for same in zip(starts, tested, stepped, strict=True):
        inputs.stand_for(*same)
    places = {"cond_input_locs": inputs.of(test), "func_input_locs": inputs.of(step)}
    node = _internal._while_loop(
        test.graph,
        step.graph,
        *inputs.symbols,
        max_iterations=limit,
        num_outputs=len(step.graph),
        num_out_data=len(stacked),
        func_var_locs=variable_places,
        **places,
    )
    return _results(node, outputs, loop_vars)


def cond(
    pred: Symbol, then_func: Callable[[], Any], else_func: Callable[[], Any], name: str = "cond"
) -> Any:
    """A choice between two branches, whose outputs must agree in number, shape and type."""
    inputs, graphs, places, results = _Inputs(), [], {}, []
    for part, setting, function in (
        ("pred", "cond", lambda: pred),
        ("then", "then", then_func),
        ("else", "else", else_func),
    ):
        with _Body(f"{name}_{part}") as body:
            results.append(function())
            body.close(_leaves(results[-1], f"the output of {part}"))
        graphs.append(body.graph)
        places[f"{setting}_input_locs"] = inputs.of(body)
    if len(graphs[1]) != len(graphs[2]):
        raise ValueError(f"the branches have {len(graphs[1])} and {len(graphs[2])} outputs")
    node = _internal._cond(*graphs, *inputs.symbols, num_outputs=len(graphs[1]), **places)
    return _shaped_like(results[1], node)
