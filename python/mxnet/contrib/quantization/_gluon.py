"""Quantization of Gluon blocks."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from ... import ndarray
from ...context import Context
from ...gluon import HybridBlock, SymbolBlock
from ...gluon.block._symbolic import _block_with_values
from ...io import DataBatch
from ...ndarray import NDArray
from ...symbol import Symbol
from ._symbols import CPU, Names, _name_set, calibrated


def _arrays_in(batch: Any) -> list[NDArray]:
    if isinstance(batch, DataBatch):
        return list(batch.data)
    return list(batch) if isinstance(batch, (list, tuple)) else [batch]


def _trace(network: HybridBlock, example: Sequence[NDArray]) -> tuple[list[Symbol], Symbol]:
    """The graph for as many of the example's arrays as the block takes. The rest are labels."""
    if not network._cached_graph and not example:
        raise ValueError("a block that has not run hybridized needs calib_data or data_shapes")
    for count in range(len(example), 1, -1):
        try:
            network._get_graph(*example[:count])
            break
        except TypeError:
            continue
    inputs, output = network._get_graph(*example[:1])
    return inputs, output


def _names_containing(parts: set[str], output: Symbol) -> set[str]:
    graphs = (output, output.get_backend_symbol("MKLDNN"))
    names = {name for graph in graphs for name, _ in graph.handle.node_attributes()}
    return {name for name in names if any(part in name for part in parts)}


def quantize_net_v2(
    network: HybridBlock,
    quantized_dtype: str = "auto",
    quantize_mode: str = "full",
    quantize_granularity: str = "tensor-wise",
    exclude_layers: Names = None,
    exclude_layers_match: Names = None,
    exclude_operators: Names = None,
    calib_data: Any = None,
    data_shapes: Any = None,
    calib_mode: str = "none",
    num_calib_examples: int | None = None,
    ctx: Context = CPU,
    LayerOutputCollector: Any = None,
    logger: Any = None,
) -> SymbolBlock:
    """`quantize_model` for a block. The new block has copies of the parameters, on `ctx`.

    `calib_data` is a DataLoader or a DataIter. Without it, a block that has not been traced needs
    `data_shapes`, a DataDesc for each input. `exclude_layers_match` has parts of layers' names.
    """
    if not isinstance(network, HybridBlock):
        raise ValueError(f"only a HybridBlock can be quantized, not a {type(network).__name__}")
    batches: Iterator[list[NDArray]] | None = None
    example = [ndarray.zeros(desc[1]) for desc in data_shapes or ()]
    if calib_data is not None:
        rest = map(_arrays_in, calib_data)
        first = list(itertools.islice(rest, 1))
        batches = itertools.chain(first, rest)
        example = example or (first[0] if first else [])
    inputs, output = _trace(network, example)
    used = set(output.list_inputs())

    def named(arrays: list[NDArray]) -> dict[str, NDArray]:
        if len(arrays) < len(inputs):
            raise ValueError(f"the block takes {len(inputs)} arrays, but a batch has {len(arrays)}")
        pairs = zip(inputs, arrays, strict=False)
        return {str(var.name): array for var, array in pairs if var.name in used}

    matches = _names_containing(_name_set("exclude_layers_match", exclude_layers_match), output)
    qsym, args, states = calibrated(
        output,
        *network._graph_values(),
        None if batches is None else map(named, batches),
        num_calib_examples,
        ctx=ctx,
        excluded_sym_names=_name_set("exclude_layers", exclude_layers) | matches,
        excluded_op_names=exclude_operators,
        calib_mode=calib_mode,
        quantized_dtype=quantized_dtype,
        quantize_mode=quantize_mode,
        quantize_granularity=quantize_granularity,
        LayerOutputCollector=LayerOutputCollector,
        logger=logger,
    )
    block = _block_with_values(network, qsym, args | states, ctx)
    block.collect_params().setattr("grad_req", "null")
    return block


def quantize_net(
    network: HybridBlock,
    quantized_dtype: str = "auto",
    quantize_mode: str = "full",
    exclude_layers: Names = None,
    exclude_layers_match: Names = None,
    exclude_operators: Names = None,
    calib_data: Any = None,
    data_shapes: Any = None,
    calib_mode: str = "none",
    num_calib_examples: int | None = None,
    ctx: Context = CPU,
    logger: Any = None,
) -> SymbolBlock:
    """`quantize_net_v2`, with one scale for each dense weight."""
    exclusions = (exclude_layers, exclude_layers_match, exclude_operators)
    return quantize_net_v2(
        network,
        quantized_dtype,
        quantize_mode,
        "tensor-wise",
        *exclusions,
        calib_data,
        data_shapes,
        calib_mode,
        num_calib_examples,
        ctx,
        logger=logger,
    )
