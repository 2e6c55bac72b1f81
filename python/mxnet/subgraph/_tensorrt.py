"""TensorRT, from version 10 on. Experimental: it has not run on a card."""

import ctypes
import functools
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from ..base import MXNetError
from ..contrib.tensorrt import get_use_fp16
from ..ndarray import NDArray
from ..ndarray._creation import zeros_as_given
from ..onnx._common import refuse_unless
from ..symbol._nodes import Node
from ._backend import Engine, Region
from ._onnx import OnnxBackend

if TYPE_CHECKING:
    from onnx import ModelProto

# TensorRT limits the length of a sort, and an engine's outputs need shapes that are known.
_LEFT_TO_SENNIT = frozenset(
    """_contrib_boolean_mask _contrib_box_nms _contrib_MultiBoxDetection argsort sort topk
    ROIPooling _foreach _while_loop _cond""".split()
)
_ALIGNMENT = 256  # In bytes, of the arrays that an engine is given.


@functools.cache
def _logger(trt: Any) -> Any:
    """TensorRT keeps using the first logger that it is given, so that one must last."""
    return trt.Logger(trt.Logger.WARNING)


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


@contextmanager
def _current_gpu(number: int) -> Iterator[None]:
    """Has TensorRT work in the primary context of a GPU, which is also Sennit's."""

    def call(function: str, *arguments: Any) -> None:
        if status := getattr(_driver(), function)(*arguments):
            raise MXNetError(f"{function} failed with the CUDA error {status}")

    device, context = ctypes.c_int(), ctypes.c_void_p()
    call("cuDeviceGet", ctypes.byref(device), number)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    call("cuCtxPushCurrent_v2", context)
    try:
        yield
    finally:
        call("cuCtxPopCurrent_v2", ctypes.byref(context))
        call("cuDevicePrimaryCtxRelease_v2", device)


class TensorRT(OnnxBackend):
    """The backend "TensorRT", for arrays on a GPU. It is experimental, and has not run on a card.

    Without a `precision`, `mx.contrib.tensorrt.get_use_fp16` decides between "fp32" and "fp16".
    """

    def __init__(self, precision: str | None = None) -> None:
        super().__init__(precision or ("fp16" if get_use_fp16() else "fp32"))
        try:
            import tensorrt
        except ImportError as error:
            raise MXNetError("the backend TensorRT needs NVIDIA's package tensorrt") from error
        self._trt, self._logger = tensorrt, _logger(tensorrt)

    def claims(self, node: Node) -> bool:
        return node.op not in _LEFT_TO_SENNIT and super().claims(node)

    def _build(self, model: "ModelProto") -> Any:
        """The network is strongly typed, and so computes in exactly the model's types."""
        trt, builder = self._trt, self._trt.Builder(self._logger)
        network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
        parser = trt.OnnxParser(network, self._logger)
        is_parsed = parser.parse(model.SerializeToString())
        faults = [str(parser.get_error(i)) for i in range(parser.num_errors)]
        refuse_unless(is_parsed, "; ".join(faults))
        config = builder.create_builder_config()
        config.clear_flag(trt.BuilderFlag.TF32)  # It is on by default, and rounds to 10 bits.
        plan = builder.build_serialized_network(network, config)
        refuse_unless(plan is not None, "TensorRT could not build an engine; its log says why")
        return plan

    def load(self, model: "ModelProto", region: Region) -> Engine:
        ctx, specs = region.ctx, region.outputs
        if ctx.device_type != "gpu":
            raise MXNetError(f"TensorRT needs arrays on a GPU, not on {ctx}")
        types = [each.dtype for each in region.inputs.values()] + [dtype for _, dtype in specs]
        stored = [each.dtype for each in region.params.values()]
        refuse_unless(np.float64 not in types + stored, "it would compute float64 in float32")
        known = [(shape, dtype) for shape, dtype in specs if shape is not None]
        refuse_unless(len(known) == len(specs), "a shape depends on values")
        with _current_gpu(ctx.device_id):
            runtime = self._trt.Runtime(self._logger)
            engine = runtime.deserialize_cuda_engine(self._build(model))
            execution = None if engine is None else engine.create_execution_context()
        if execution is None:
            raise MXNetError("TensorRT could not load its engine; its log says why")
        names = [each.name for each in (*model.graph.input, *model.graph.output)]
        order = [names.index(engine.get_tensor_name(i)) for i in range(engine.num_io_tensors)]
        for i in order:  # The engine is given bare addresses.
            own = np.dtype(self._trt.nptype(engine.get_tensor_dtype(names[i])))
            refuse_unless(own == types[i], f"it would hold {names[i]!r} as {own}")
        lock = threading.Lock()

        # The default keeps what the execution context depends on alive.
        def run(*arrays: NDArray, owners: Any = (engine, runtime)) -> list[NDArray]:
            outputs = [zeros_as_given(shape, ctx, dtype) for shape, dtype in known]
            inputs = [x.copy() if _core.address_of(x, False) % _ALIGNMENT else x for x in arrays]
            addresses = [_core.address_of(each, False) for each in inputs]
            addresses += [_core.address_of(each, True) for each in outputs]
            with lock, _current_gpu(ctx.device_id):
                if not execution.execute_v2([addresses[i] for i in order]):
                    raise MXNetError("TensorRT failed; its log says why")
            return outputs

        return run
