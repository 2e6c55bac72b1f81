"""Blocks made from a graph."""

from __future__ import annotations

import itertools
import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ... import _core, _flavors, symbol
from ...base import FilePath, is_16_bit_float
from ...context import Context
from ...executor import _declared_storage
from ...ndarray import NDArray
from ...symbol import Symbol
from ...util import is_np_shape, np_shape
from ..parameter import ParameterDict
from ..parameter._single import _Contexts
from ._hybrid import HybridBlock
from ._nesting import _flatten, _regroup_tensors


class SymbolBlock(HybridBlock):
    """A block that computes the symbols `outputs` from the variables `inputs`.

    Every other variable becomes a parameter: the one of its name in `params`, or a new one.
    """

    def __init__(self, outputs: Any, inputs: Any, params: ParameterDict | None = None) -> None:
        super().__init__()
        self._prefix = ""
        self._params = ParameterDict("", params)
        variables, self._in_format = _flatten(
            [inputs] if isinstance(inputs, Symbol) else inputs, "input"
        )
        for var in variables:
            if not isinstance(var, Symbol) or var.get_internals().list_outputs() != [var.name]:
                raise AssertionError(f"the inputs of a SymbolBlock are variables, not {var!r}")
        single = isinstance(outputs, (list, tuple)) and len(outputs) == 1
        self._set_graph(variables, outputs[0] if single else outputs)
        self._declare_parameters()

    def _declare_parameters(self) -> None:
        inputs, output = self._cached_graph
        input_names = {var.name for var in inputs}
        if sparse := sorted(_declared_storage(output).keys() - input_names):
            raise AssertionError(f"a SymbolBlock cannot have sparse parameters, such as {sparse}")
        argument_types, _, state_types = output.infer_type_partial()
        for names, dtypes, grad_req in (
            (output.list_arguments(), argument_types, "write"),
            (output.list_auxiliary_states(), state_types, "null"),
        ):
            for name, dtype in zip(names, dtypes, strict=True):
                if name not in input_names and self.params._get_impl(name) is None:
                    self.params.get(
                        name, grad_req=grad_req, dtype=dtype or np.float32, allow_deferred_init=True
                    )
        letters = zip(*self.params, strict=False)
        common = sum(1 for _ in itertools.takewhile(lambda each: len(set(each)) == 1, letters))
        self._reg_params = {name[common:]: param for name, param in self.params.items()}

    @staticmethod
    def imports(
        symbol_file: FilePath,
        input_names: str | Sequence[str],
        param_file: FilePath | None = None,
        ctx: _Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
    ) -> SymbolBlock:
        """Load an exported model or a checkpoint. Its parameters take the file's types.

        A graph that was saved under NumPy shapes keeps them.
        """
        names = [input_names] if isinstance(input_names, str) else input_names
        graph, has_numpy_shapes = _core.Symbol.load(os.fsencode(symbol_file))
        with np_shape(has_numpy_shapes or is_np_shape()):
            block = SymbolBlock(Symbol(graph), [symbol.var(name) for name in names])
            if param_file is not None:
                block.collect_params().load(
                    param_file,
                    ctx,
                    allow_missing,
                    ignore_extra,
                    dtype_source="saved",
                    cast_dtype=True,
                )
        return block

    def __repr__(self) -> str:
        inputs, output = self._cached_graph
        arity = f"{len(inputs)} -> {len(output.list_outputs())}"
        return f"{type(self).__name__}(\n{output} : {arity}\n)"

    def forward(self, x: Any, *args: Any) -> Any:
        """Run the graph on arrays, or splice a copy of it onto symbols."""
        first = self._first_tensor((x, *args))
        if isinstance(first, NDArray):
            return super().forward(x, *args)
        inputs, output = self._cached_graph
        used = set(output.list_inputs())
        given = zip(inputs, self._flat_inputs((x, *args)), strict=True)
        spliced = output(**{var.name: value for var, value in given if var.name in used})
        return _regroup_tensors((_flavors.like(first, each) for each in spliced), self._out_format)

    def _forward_arrays(self, ctx: Context, *args: Any) -> Any:
        return self._call_cached_op(*args)

    def _clear_cached_op(self) -> None:
        self._cached_op = None  # The graph stays: there is no code to trace it from.

    def cast(self, dtype: Any) -> None:
        """Convert the parameters; as in `nn.BatchNorm`, 16 bits leave BatchNorm's in float32."""
        self._clear_cached_op()
        precise: set[str] = set()
        if is_16_bit_float(dtype):
            nodes = json.loads(self._cached_graph[1].tojson())["nodes"]
            norms = (node for node in nodes if "BatchNorm" in node["op"])
            precise = {nodes[entry[0]]["name"] for node in norms for entry in node["inputs"][1:]}
        for name, param in self.params.items():
            param.cast("float32" if name in precise else dtype)

    def reset_ctx(self, ctx: _Contexts) -> None:
        """Move every parameter to other contexts."""
        self.collect_params().reset_ctx(ctx)


def _block_with_values(
    original: HybridBlock, output: Symbol, values: Mapping[str, NDArray], ctx: _Contexts
) -> SymbolBlock:
    """A block that is called like `original`, but computes `output` from copies of `values`."""
    block = SymbolBlock(output, original._cached_graph[0])
    block._in_format, block._out_format = original._in_format, original._out_format
    block._has_numpy_shapes |= original._has_numpy_shapes
    old = original._params_by_name()
    for name, param in block.params.items():
        if name in old:
            param.grad_req = old[name].grad_req
        if name in values:
            param._load_init(values[name], ctx, cast_dtype=True, dtype_source="saved")
    return block
