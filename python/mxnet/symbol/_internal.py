"""The operators whose names begin with an underscore, on symbols."""

from typing import Any

from .register import populate

populate(__name__)


def _CachedOp(*data: Any, subgraph: str, name: str | None = None) -> Any:
    """The graph in the JSON `subgraph`, on these inputs. Its nodes join the caller's graph."""
    from ._creation import load_json  # That module imports this one.

    graph = load_json(subgraph)
    if len(data) != len(inputs := graph.list_inputs()):
        raise TypeError(f"the subgraph takes {inputs}, but {len(data)} inputs were given")
    return graph(*data, name=name)
