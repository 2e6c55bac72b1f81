"""Takes a model node by node."""

import contextlib
import inspect
import json
from collections import ChainMap
from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto, helper

from ... import symbol
from ...base import MXNetError
from ...symbol import Symbol
from .._common import UnsupportedError, is_float, refuse_all, refuse_unless, type_name
from . import elementwise, indexing, quantized, recurrent, resizing, sampling, shapes
from .algebra import cast, widened
from .extent import all_nodes, callee_of, check_extent, functions_of, require_within_limits
from .rules import FUNCTIONS, RULES
from .signatures import check_attributes, check_inputs
from .tensors import Graph, Tensor
from .types import array_of, dtype_named, element_of

# These register their rules, as do the modules that they import.
FAMILIES = elementwise, indexing, quantized, recurrent, resizing, sampling, shapes
OPERATORS = sorted({*RULES, *FUNCTIONS})
_UNKNOWN = "the operator is not supported"
_GUARD = "_require_sizes"
Scope = MutableMapping[str, Tensor]  # It lacks the results of the nodes that failed.


@dataclass
class Imported:
    symbol: Symbol
    inputs: list[str]  # Those of the model's that it reads, in the model's order.
    params: dict[str, np.ndarray]
    constants: set[str]


class _MissingInput(Exception):
    """An earlier node failed, and has been reported."""


def _is_known(node: onnx.NodeProto) -> bool:
    return node.domain in ("", "ai.onnx") and node.op_type in OPERATORS


def _title(node: onnx.NodeProto) -> str:
    return node.name or next(filter(None, node.output), node.op_type)


def _fault(node: onnx.NodeProto, reason: object) -> str:
    return f"{'.'.join(filter(None, (node.domain, node.op_type)))} {_title(node)!r}: {reason}"


def _require_text(model: onnx.ModelProto) -> None:
    """Protocol buffers give bytes for a string that is not UTF-8."""
    graph = model.graph
    names = [each.name for each in (*graph.input, *graph.output, *graph.initializer)]
    for holder in (graph, *model.functions):
        for node in all_nodes(holder.node):
            names += [node.name, node.domain, node.op_type, *node.input, *node.output]
    for name in names:
        if isinstance(name, bytes):
            raise MXNetError(f"the model is damaged: the name {name!r} is not UTF-8")


def data_inputs(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    stored = {each.name for each in graph.initializer}
    return [each for each in graph.input if each.name not in stored]


class _Reader:
    def __init__(self, model: onnx.ModelProto) -> None:
        self.functions = functions_of(model)
        self.g = Graph(opset=self._opset(model) or 1)
        self.faults: list[str] = []
        self._count = self._depth = 0  # Of the nodes that have been read, and that are being read.
        self.g.readers.update(name for node in all_nodes(model.graph.node) for name in node.input)
        self.g.readers.update(each.name for each in model.graph.output)

    @staticmethod
    def _opset(holder: onnx.ModelProto | onnx.FunctionProto) -> int | None:
        versions = (each.version for each in holder.opset_import if each.domain in ("", "ai.onnx"))
        return next(versions, None)

    def input(self, info: onnx.ValueInfoProto, frees_batch: bool, frees_image: bool) -> Tensor:
        """It refuses other sizes than its own, since rules make constants of those."""
        described = info.type.tensor_type
        refuse_unless(described.HasField("shape"), f"{info.name!r} is not a tensor of known rank")
        shape = [
            size.dim_value if size.HasField("dim_value") and size.dim_value >= 0 else None
            for size in described.shape.dim
        ]
        if frees_batch and len(shape) > 1 and shape[0]:
            shape[0] = None
        dtype, name = dtype_named(described.elem_type), self.g.new_name(info.name)
        variable = self.g.variable(name, dtype, shape)
        if frees_image:
            shape[2:] = [None] * len(shape[2:])
        sizes = tuple(-1 if size is None else size for size in shape or (1,))
        checked = getattr(symbol._internal, _GUARD)(
            variable, sizes=sizes, title=name, name=self.g.new_name(f"{name}_checked")
        )
        tensor = self.g.wrap(checked, dtype, shape)
        tensor.name = name
        return tensor

    def graph(
        self,
        graph: onnx.GraphProto,
        outer: Scope,
        inputs: Sequence[Tensor],
        bound: Mapping[str, AttributeProto],
    ) -> list[Tensor]:
        scope = ChainMap({}, outer)
        refuse_unless(not graph.sparse_initializer, "sparse initializers are not imported")
        for stored in graph.initializer:
            array = self.g.stored(array_of(stored))
            dtype, name = type_name(array.dtype), self.g.new_name(stored.name)
            is_learned = is_float(dtype) and array.ndim > 0 and array.size > 0
            scope[stored.name] = Tensor(self.g, dtype, array.shape, array, is_learned, name)
        scope.update(zip((each.name for each in data_inputs(graph)), inputs, strict=True))
        for node in graph.node:
            self.g.layer = _title(node)
            try:
                self.node(node, scope, bound)
            except _MissingInput:
                self.faults += self._unknown([node], set())
            except (MXNetError, ValueError, TypeError, LookupError, ArithmeticError) as error:
                self.faults += list(self._unknown([node], set())) or [_fault(node, error)]
        outputs = self._read([each.name for each in graph.output], scope)
        refuse_unless(all(outputs), "an output of a graph has no name, or no value")
        return outputs

    def _unknown(self, nodes: Sequence[onnx.NodeProto], seen: set[Any]) -> Iterator[str]:
        """A fault for each operator that import lacks, also in bodies and in functions."""
        for node in all_nodes(nodes):
            key = callee_of(node)
            if key not in self.functions:
                if not _is_known(node):
                    yield _fault(node, _UNKNOWN)
            elif key not in seen:
                seen.add(key)
                yield from self._unknown(self.functions[key].node, seen)

    @staticmethod
    def _read(names: Sequence[str], scope: Scope) -> list[Any]:
        if any(name and name not in scope for name in names):
            raise _MissingInput
        return [scope[name] if name else None for name in names]

    def node(self, node: onnx.NodeProto, scope: Scope, bound: Mapping[str, AttributeProto]) -> None:
        """`bound` has the attributes of the function that the node is part of."""
        given = {
            each.name: bound[each.ref_attr_name] if each.ref_attr_name else each
            for each in node.attribute
            if not each.ref_attr_name or each.ref_attr_name in bound
        }
        with self._counted():
            if function := self.functions.get(callee_of(node)):
                given = {each.name: each for each in function.attribute_proto} | given
                results: Sequence[Any] = self._call(function, self._read(node.input, scope), given)
            else:
                refuse_unless(_is_known(node), _UNKNOWN)
                results = self._operator(node, scope, bound, given)
        for position, name in enumerate(node.output):
            if name:
                is_made = position < len(results) and results[position] is not None
                refuse_unless(is_made, f"nothing computes its output {name!r}")
                scope[name] = results[position]
                scope[name].name = scope[name].name or name
                if scope[name].is_learned and scope[name].name != name:  # It has a second name now.
                    self.g.readers[scope[name].name] += 1

    @contextlib.contextmanager
    def _counted(self) -> Iterator[None]:
        self._count += 1
        require_within_limits(self._count, self._depth)
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def _operator(
        self,
        node: onnx.NodeProto,
        scope: Scope,
        bound: Mapping[str, AttributeProto],
        given: dict[str, AttributeProto],
    ) -> Sequence[Tensor]:
        try:
            schema = onnx.defs.get_schema(node.op_type, self.g.opset)
        except onnx.defs.SchemaError:
            raise UnsupportedError(f"opset {self.g.opset} has no such operator") from None
        check_inputs(schema, node, scope)
        check_attributes(schema, given)
        defaults = {name: each.default_value for name, each in schema.attributes.items()}
        given = {name: each for name, each in defaults.items() if each.type} | given
        given.pop("consumed_inputs", None)  # A hint on memory, in the first opsets.
        if node.op_type not in RULES:
            inputs = self._read(node.input, scope)
            wide = [x and widened(x) for x in inputs]
            made = self._call(self._definition(schema, node, wide, given), wide, given)
            is_narrow = wide[0] is not inputs[0]
            return [
                cast(y, inputs[0].dtype) if is_narrow and y and is_float(y.dtype) else y
                for y in made
            ]
        rule = RULES[node.op_type]
        settings = {name: self._setting(each, scope, bound) for name, each in given.items()}
        inspect.signature(rule).bind(self.g, *node.input, **settings)
        self.g.num_outputs = max(i + 1 for i, name in enumerate(node.output) if name or i == 0)
        results = rule(self.g, *self._read(node.input, scope), **settings)
        return [results] if isinstance(results, Tensor) else results

    def _setting(
        self, attribute: AttributeProto, scope: Scope, bound: Mapping[str, AttributeProto]
    ) -> Any:
        value = helper.get_attribute_value(attribute)
        if attribute.type == AttributeProto.GRAPH:
            return lambda *inputs: self.graph(value, scope, inputs, bound)
        if attribute.type == AttributeProto.TENSOR:
            return self.g.stored(array_of(value))
        if attribute.type == AttributeProto.STRINGS:
            return [each.decode() for each in value]
        return value.decode() if attribute.type == AttributeProto.STRING else value

    def _definition(
        self,
        schema: Any,
        node: onnx.NodeProto,
        inputs: Sequence[Tensor | None],
        given: Mapping[str, AttributeProto],
    ) -> onnx.FunctionProto:
        """The nodes by which ONNX defines an operator, for these types and attributes."""
        if not schema.has_context_dependent_function:
            return schema.function_body
        whole = helper.make_node(node.op_type, node.input, node.output)
        for name, attribute in given.items():
            whole.attribute.append(attribute)
            whole.attribute[-1].name = name
        types = [
            helper.make_tensor_type_proto(
                element_of(x.dtype), [size if isinstance(size, int) else None for size in x.shape]
            )
            if x
            else onnx.TypeProto()
            for x in inputs
        ]
        text = schema.get_context_dependent_function(
            whole.SerializeToString(), [each.SerializeToString() for each in types]
        )
        return onnx.FunctionProto.FromString(text)

    def _call(
        self,
        function: onnx.FunctionProto,
        inputs: Sequence[Tensor | None],
        given: Mapping[str, AttributeProto],
    ) -> list[Any]:
        scope: dict[str, Any] = dict.fromkeys(function.input)
        scope.update(zip(function.input, inputs, strict=False))
        self.g.readers.update(x.name for x in inputs if x)  # The function may read each again.
        outer = self.g.opset
        self.g.opset = self._opset(function) or outer
        try:
            for node in function.node:
                self.node(node, scope, given)
        finally:
            self.g.opset = outer
        return [scope.get(name) for name in function.output]


def _attempt(model: onnx.ModelProto, frees_batch: bool, frees_image: bool = False) -> Imported:
    reader = _Reader(model)
    inputs = [reader.input(each, frees_batch, frees_image) for each in data_inputs(model.graph)]
    outputs = None
    with contextlib.suppress(_MissingInput):
        outputs = reader.graph(model.graph, {}, inputs, {})
    if outputs is None:  # Nodes that no output needs may fail.
        refuse_all("import", list(dict.fromkeys(reader.faults)))
        raise MXNetError("the model reads a value that none of its nodes computes")
    names = [each.name for each in model.graph.output]
    heads = [symbol.op.identity(x.symbol, name=n) for x, n in zip(outputs, names, strict=True)]
    whole = symbol.Group(heads) if len(heads) > 1 else heads[0]
    used = set(whole.list_inputs())
    params = {name: array for name, array in reader.g.params.items() if name in used}
    return Imported(whole, [x.name for x in inputs if x.name in used], params, reader.g.constants)


def _has_fixed_images(graph: onnx.GraphProto) -> bool:
    sizes = (size for x in data_inputs(graph) for size in x.type.tensor_type.shape.dim[2:])
    convolves = any("Conv" in node.op_type for node in graph.node)
    return convolves and any(size.dim_value > 0 for size in sizes)


def _computation(imported: Imported) -> list[dict[str, Any]]:
    """The nodes, without their names and without the checks of the inputs."""
    nodes = json.loads(imported.symbol.tojson())["nodes"]
    return [node | {"name": ""} for node in nodes if node["op"] != _GUARD]


def _sized(model: onnx.ModelProto, frees_batch: bool) -> Imported:
    """Images may have any size if the graph is the same without knowledge of it."""
    fixed = _attempt(model, frees_batch)
    if _has_fixed_images(model.graph):
        with contextlib.suppress(MXNetError):
            free = _attempt(model, frees_batch, frees_image=True)
            if _computation(free) == _computation(fixed):
                return free
    return fixed


def read(model: onnx.ModelProto) -> Imported:
    """The first axis of each input may have any size, if the model allows that at all."""
    refuse_unless(model.graph.output, "the model has no outputs")
    check_extent(model)
    _require_text(model)
    with contextlib.suppress(UnsupportedError):
        return _sized(model, frees_batch=True)
    return _sized(model, frees_batch=False)
