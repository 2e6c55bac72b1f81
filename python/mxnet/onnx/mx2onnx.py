"""Export."""

import logging
import os
import re
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from .. import _core, ndarray, symbol
from ..base import FilePath, _untagged, numpy_dtype
from ..symbol import Symbol
from ..util import is_np_shape
from . import _files
from ._common import type_name
from ._export.control_flow import CONTROL_FLOW
from ._export.graph import OPSET
from ._export.layers import LAYERS
from ._export.model import Input, build_model

# Besides those with drivers: the optimizers, and the operators whose primitives ONNX lacks.
_WITHOUT_FORM = re.compile(
    r""".*_update(_phase.)? | CTCLoss | erfinv | gamma(ln)? | _shuffle | reset_arrays
    | _contrib_(MultiBoxTarget | (Multi)?Proposal | PSROIPooling | RROIAlign | bipartite_matching
                | calibrate_entropy | i?fft | hawkesll | quantized_rnn)
    | _linalg_((slog)?det | gelqf | inverse | potr[fi] | syevd | trsm)
    | _npi_(beta | gamma | multinomial | bitwise_(and|x?or).* | lcm.* | cholesky | eig.* | pinv.*
            | (tensor)?solve | svd | tensorinv | choice)
    | _(random|random_pdf|sample)_(dirichlet | gamma | .*nomial | poisson | randint | .*zipfian)
      (_like)?""",
    re.VERBOSE,
)


def get_operator_support(opset_version: int | None = None) -> list[str]:
    """The operators that can be exported, at least with their usual settings."""
    if opset_version not in (None, OPSET):
        raise ValueError(f"export writes opset {OPSET}, not {opset_version}")
    return [
        name
        for name in _core.list_operators()
        if name in CONTROL_FLOW
        or name in LAYERS
        or not (_core.find_operator(name).is_driven or _WITHOUT_FORM.fullmatch(name))
    ]


def _parameters(params: Any) -> dict[str, Any]:
    if isinstance(params, str | os.PathLike):
        params = ndarray.load(params)
    elif isinstance(params, list | tuple) and all(isinstance(each, Mapping) for each in params):
        params = {name: array for part in params for name, array in part.items()}
    if not isinstance(params, Mapping):
        raise ValueError("params must be a file or a dict of named arrays, or a list of such dicts")
    return {_untagged(name): array for name, array in params.items()}


def _by_input(given: Any, names: Sequence[str], role: str) -> dict[str, Any]:
    if isinstance(given, Mapping):
        if set(given) != set(names):
            raise ValueError(f"{role} describes {list(given)}, but the inputs are {list(names)}")
        return dict(given)
    if len(given) != len(names):
        raise ValueError(f"{role} has {len(given)} items, but the inputs are {list(names)}")
    return dict(zip(names, given, strict=True))


def _shape(name: str, given: Any) -> tuple[int, ...]:
    least = 0 if is_np_shape() else 1
    if not np.iterable(given) or not all(isinstance(n, Real) and not n < least for n in given):
        raise ValueError(
            f"in_shapes has {given!r} for {name}, but needs a tuple of sizes from {least} on; "
            "those that vary are marked in dynamic_input_shapes"
        )
    return tuple(map(int, given))


def _axes(name: str, shape: Sequence[int], dynamic: Sequence[Any]) -> tuple[int | str, ...]:
    if len(dynamic) != len(shape):
        raise ValueError(f"the dynamic shape {dynamic} of {name} does not fit its shape {shape}")
    axes = [f"{name}_{axis}" if size is None else size for axis, size in enumerate(dynamic)]
    if any(not isinstance(a, str) and a != b for a, b in zip(axes, shape, strict=True)):
        raise ValueError(f"the dynamic shape {dynamic} of {name} contradicts its shape {shape}")
    return tuple(size if isinstance(size, str) else int(size) for size in axes)


def export_model(
    sym: Symbol | FilePath,
    params: Any,
    in_shapes: Any = None,
    in_types: Any = np.float32,
    onnx_file_path: FilePath = "model.onnx",
    verbose: bool = False,
    dynamic: bool = False,
    dynamic_input_shapes: Any = None,
    run_shape_inference: bool = False,
    input_type: Any = None,
    input_shape: Any = None,
) -> FilePath:
    """Writes a model, as it computes in inference, to an ONNX file, and returns the file's path.

    `sym` is a symbol or its file. `params` is a file, a dict, or `[arg_params, aux_params]`.

    The inputs are the variables that are no parameters; labels may be left out. `in_shapes` has a
    shape for each, and `in_types` one type or a type for each, in lists or in dicts by name.
    `input_shape` and `input_type` are their older names.

    With `dynamic`, every size of every input may change from run to run, or those for which
    `dynamic_input_shapes` has None or a name. Sizes of one name are equal.

    `run_shape_inference` stores the types of all values in the file.
    """
    onnx = _files.package()
    graph = sym if isinstance(sym, Symbol) else symbol.load(sym)
    arrays = _parameters(params)
    in_shapes = in_shapes if input_shape is None else input_shape
    in_types = in_types if input_type is None else input_type
    if dynamic_input_shapes is not None and not dynamic:
        raise ValueError("dynamic_input_shapes needs dynamic=True")

    names = [name for name in dict.fromkeys(graph.list_inputs()) if name not in arrays]
    if isinstance(in_shapes, Mapping):
        names = [name for name in in_shapes if name in names]
    elif len(in_shapes or ()) < len(names):
        names = [name for name in names if not name.endswith("label")]
    shapes = _by_input(in_shapes or (), names, "in_shapes")
    shapes = {name: _shape(name, given) for name, given in shapes.items()}
    is_one_type = not isinstance(in_types, list | tuple | Mapping)
    types = _by_input([in_types] * len(names) if is_one_type else in_types, names, "in_types")
    axes = {name: [None] * len(shape) if dynamic else shape for name, shape in shapes.items()}
    if dynamic_input_shapes is not None:
        axes = _by_input(dynamic_input_shapes, names, "dynamic_input_shapes")
    inputs = {
        name: Input(
            type_name(numpy_dtype(types[name])),
            shapes[name],
            _axes(name, shapes[name], axes[name]),
        )
        for name in names
    }

    model = build_model(graph, arrays, inputs)
    if run_shape_inference:
        model = onnx.shape_inference.infer_shapes(model, strict_mode=True)
    if verbose:
        logging.info("Writing %d ONNX nodes to %s", len(model.graph.node), onnx_file_path)
    _files.save(model, onnx_file_path)
    return onnx_file_path
