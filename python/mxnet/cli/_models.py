"""The models and the inputs that the commands take, and the ways to run them."""

import argparse
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from .. import ndarray, onnx, symbol
from ..base import MXNetError, _untagged, dtype_flag, numpy_dtype
from ..context import Context, cpu, gpu
from ..contrib.amp import convert_symbol
from ..ndarray import NDArray
from ..onnx import _files
from ..subgraph._backend import create, undelegated
from ..subgraph._onnx import OnnxBackend
from ..symbol import Symbol
from ..symbol._nodes import nodes_of
from ._text import positive

Shapes = dict[str, tuple[int, ...]]
PRECISIONS = {"fp32": "float32", "fp16": "float16", "bf16": "bfloat16"}
# Without a file of parameters, these tell the parameters from the inputs.
_PARAMETER = re.compile(r".*(weight|bias|gamma|beta|alpha|parameters?|const\w*|_mean|_var)\d*")
# Inference does not read their second input, the label.
_LOSS_LAYER = re.compile(r"(Softmax|SVM|\w+Regression)Output")


def add_model_arguments(parser: argparse.ArgumentParser, positional: bool = True) -> None:
    if positional:
        parser.add_argument("model", type=Path, help="a symbol's .json file, or an .onnx file")
    add = parser.add_argument
    add("--params", type=Path, help="the weights; by default the last PREFIX-EPOCH.params")
    add("--shape", action="append", default=[], metavar="[NAME=]N,C,...", help="an input's shape")
    add("--dtype", action="append", default=[], metavar="[NAME=]TYPE", help="an input's type")


def add_device_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--gpu", type=int, metavar="NUMBER", help="run on this GPU")


def add_runtime_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--backend", default="native", help="native, ONNXRuntime or TensorRT")
    parser.add_argument("--precision", default="fp32", choices=PRECISIONS, help="by default fp32")
    add_device_argument(parser)


def device(options: argparse.Namespace) -> Context:
    return cpu() if options.gpu is None else gpu(options.gpu)


def load_named(path: Path) -> dict[str, NDArray]:
    arrays = ndarray.load(path)
    if not isinstance(arrays, dict):
        raise MXNetError(f"the arrays in {path} have no names")
    return arrays


def prefix_of(path: Path) -> str:
    """What the names of a symbol's files of weights start with."""
    return path.stem.removesuffix("-symbol")


@dataclass
class Model:
    symbol: Symbol
    params: dict[str, NDArray] | None  # None if there is no file of them.
    order: Sequence[str] = ()  # Of the inputs of an ONNX file.

    @staticmethod
    def load(path: Path, params: Path | None) -> "Model":
        if path.suffix == ".onnx":
            if params:
                raise MXNetError("an ONNX file holds its own weights, and so takes no --params")
            whole = _files.load(path)
            graph, arguments, states = onnx.import_model(whole)
            return Model(graph, arguments | states, [each.name for each in whole.graph.input])
        graph = undelegated(symbol.load(path))
        epochs = re.compile(re.escape(prefix_of(path)) + r"-(\d+)\.params")
        found = {
            int(m[1]): each for each in path.parent.iterdir() if (m := epochs.fullmatch(each.name))
        }
        if not (params or found):
            return Model(graph, None)
        params = params or found[max(found)]
        arrays = {_untagged(name): x for name, x in load_named(params).items()}
        own = {name: arrays[name] for name in graph.list_inputs() if name in arrays}
        if arrays and not own:
            raise MXNetError(f"none of the arrays in {params} has a name that {path} uses")
        return Model(graph, own)

    def weights(self) -> dict[str, NDArray]:
        if self.params is None and any(map(_PARAMETER.fullmatch, self.symbol.list_inputs())):
            raise MXNetError("the model's weights were not found; name their file with --params")
        return self.params or {}

    def require_whole_weights(self, given: Shapes) -> None:
        """A weight that the file lacks would otherwise pass for an input."""
        open_names = [] if self.order else [name for name in self.inputs if name not in given]
        if lacking := list(filter(_PARAMETER.fullmatch, open_names)):
            raise MXNetError(
                f"the weights lack {', '.join(lacking)}; if it is an input, name it in --shape"
            )

    def is_parameter(self, name: str) -> bool:
        return bool(_PARAMETER.fullmatch(name)) if self.params is None else name in self.params

    @cached_property
    def inputs(self) -> list[str]:
        """Without the labels of loss layers, which inference does not read."""
        nodes, heads = nodes_of(self.symbol)
        read = {position for position, _ in heads}
        for position, node in reversed(list(enumerate(nodes))):
            if position in read:
                operands = node.inputs[:1] if _LOSS_LAYER.fullmatch(node.op) else node.inputs
                read.update(source for source, _ in operands)
        variables = [nodes[i].name for i in sorted(read) if nodes[i].op == "null"]
        ordered = dict.fromkeys([name for name in self.order if name in variables] + variables)
        return [name for name in ordered if not self.is_parameter(name)]

    def by_input(self, items: Sequence[str], role: str) -> dict[str, str]:
        """From NAME=VALUE, or from VALUE for the next input that has none."""
        variables = self.symbol.list_inputs()
        names = [
            max((name for name in variables if item.startswith(f"{name}=")), key=len, default=None)
            for item in items
        ]
        unnamed = (name for name in self.inputs if name not in names)
        found: dict[str, str] = {}
        for item, name in zip(items, names, strict=True):
            value = item if name is None else item[len(name) + 1 :]
            if name is None and ("=" not in item or os.path.exists(item)):
                name = next(unnamed, None)
            if name is None:
                raise MXNetError(f"{role} {item} fits none of the inputs {', '.join(self.inputs)}")
            if name in found:
                raise MXNetError(f"{role} {item} is the second for {name}")
            found[name] = value
        return found

    def read_inputs(
        self, paths: Mapping[str, str], options: argparse.Namespace
    ) -> dict[str, np.ndarray]:
        given = {name: _load_npy(path) for name, path in paths.items()}
        for name, shape in self.given_shapes(options).items():
            if name in given and shape != given[name].shape:
                raise MXNetError(f"{paths[name]} has the shape {given[name].shape}, not {shape}")
        return given

    @cached_property
    def fixed_sizes(self) -> Shapes:
        """Those that an ONNX model may have folded into constants. The others are 0."""
        stated = self.symbol.handle.infer_shapes({})[0] if self.order else ()
        pairs = zip(self.symbol.list_inputs(), stated, strict=False)
        return {name: shape for name, (shape, _) in pairs if name in self.inputs}

    def given_shapes(self, options: argparse.Namespace) -> Shapes:
        try:
            given = self.by_input(options.shape, "--shape").items()
            return {name: tuple(map(positive, re.split("[,x]", text))) for name, text in given}
        except argparse.ArgumentTypeError as error:
            raise MXNetError(f"--shape: {error}") from None

    def shapes(self, given: Shapes) -> Shapes:
        """Of every variable whose shape follows. A batch that the model leaves open is 1."""
        for name, shape in given.items():
            fixed = self.fixed_sizes.get(name, shape)
            sizes = zip(fixed, shape, strict=False)
            if len(fixed) != len(shape) or any(a not in (0, b) for a, b in sizes):
                wanted = ", ".join(str(size or "any") for size in fixed)
                raise MXNetError(f"the model needs the shape ({wanted}) for {name}, not {shape}")
        known = {name: each.shape for name, each in (self.params or {}).items()} | given
        stated = dict(
            zip(self.symbol.list_inputs(), self.symbol.handle.infer_shapes(known)[0], strict=True)
        )
        for name in self.inputs:
            shape = stated[name][0]
            if shape and min(shape[1:], default=1) > 0:
                known.setdefault(name, (max(shape[0], 1), *shape[1:]))
        found = zip(
            self.symbol.list_inputs(), self.symbol.handle.infer_shapes(known)[0], strict=True
        )
        return {name: shape for name, (shape, is_known) in found if is_known}

    def needed_shapes(self, given: Shapes, names: Sequence[str]) -> Shapes:
        self.require_whole_weights(given)
        shapes = self.shapes(given)
        if missing := [name for name in names if name not in shapes]:
            wanted = [name for name in missing if name in self.inputs] or missing
            raise MXNetError(f"give the shape of {', '.join(wanted)} with --shape")
        return shapes

    def dtypes(self, options: argparse.Namespace) -> dict[str, Any]:
        known = {name: each.dtype for name, each in (self.params or {}).items()}
        for name, text in self.by_input(options.dtype, "--dtype").items():
            try:
                known[name] = numpy_dtype(text)
                dtype_flag(known[name])
            except (TypeError, ValueError, SyntaxError):
                raise MXNetError(f"--dtype: there is no type {text!r}") from None
        found = self.symbol.handle.infer_types(known, True)[0]
        return dict(zip(self.symbol.list_inputs(), found, strict=True))

    def arrays(
        self, options: argparse.Namespace, given: Mapping[str, np.ndarray]
    ) -> dict[str, NDArray]:
        """One for each variable. What neither the files nor `given` hold is made up."""
        stated = self.given_shapes(options) | {name: x.shape for name, x in given.items()}
        shapes = self.needed_shapes(stated, self.symbol.list_inputs())
        random, arrays = np.random.default_rng(0), {}
        for name, dtype in self.dtypes(options).items():
            if self.params and name in self.params and name not in given:
                arrays[name] = self.params[name].as_in_context(device(options))
                continue
            values = given[name] if name in given else _made_up(name, shapes[name], dtype, random)
            _require_exact(name, values, dtype)
            arrays[name] = ndarray.array(values, device(options), values.dtype).astype(dtype)
        return arrays


def _require_exact(name: str, values: np.ndarray, dtype: Any) -> None:
    """Floats may be rounded, but an index or a mask must not change."""
    with np.errstate(invalid="ignore"):
        if np.dtype(dtype).kind in "iub" and (values.astype(dtype) != values).any():
            raise MXNetError(f"{name} is {np.dtype(dtype)}, which cannot hold the values given")


def _made_up(name: str, shape: tuple[int, ...], dtype: Any, random: Any) -> np.ndarray:
    """Integers are 1, which serves as a token, a mask and a length. Weights keep the scale."""
    if np.dtype(dtype).kind in "iub" or name.endswith(("gamma", "_var")):
        return np.ones(shape, np.float32)
    if not _PARAMETER.fullmatch(name):
        return random.random(shape, np.float32)
    fan_in = np.prod(shape[1:]) if len(shape) > 1 else 100
    return random.standard_normal(shape, np.float32) / np.float32(fan_in**0.5)


def _load_npy(path: str) -> np.ndarray:
    try:
        with open(path, "rb") as file:
            values = np.atleast_1d(np.lib.format.read_array(file))
        dtype_flag(values.dtype.name)
    except (ValueError, TypeError, EOFError) as error:
        raise MXNetError(f"{path} is not a .npy file of real numbers: {error}") from None
    if not values.size:
        raise MXNetError(f"{path} has no elements")
    return values


def compiled(
    graph: Symbol, backend: str = "native", precision: str = "fp32"
) -> Callable[[Mapping[str, NDArray]], list[NDArray]]:
    """A function from the variables' arrays to the outputs."""
    if backend != "native":
        # Even fp32 is stated where a backend takes it, since the environment may ask for less.
        is_stated = precision != "fp32" or isinstance(create(backend, {}), OnnxBackend)
        options: dict[str, Any] = {"precision": precision} if is_stated else {}
        graph = graph.optimize_for(backend, **options)
    elif precision != "fp32":
        graph = convert_symbol(graph, PRECISIONS[precision])
    operator, names = ndarray.CachedOp(graph), graph.list_inputs()

    def run(arrays: Mapping[str, NDArray]) -> list[NDArray]:
        outputs = operator(*(arrays[name] for name in names))
        return [outputs] if isinstance(outputs, NDArray) else outputs

    return run
