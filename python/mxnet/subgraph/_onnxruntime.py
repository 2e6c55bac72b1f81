"""ONNX Runtime. Arrays reach it through the host's memory."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from .. import _core, ndarray
from ..base import MXNetError
from ..ndarray import NDArray
from ..onnx import UnsupportedError
from ._backend import Engine, Region
from ._onnx import OnnxBackend

if TYPE_CHECKING:
    from onnx import ModelProto


class OnnxRuntime(OnnxBackend):
    """The backend "ONNXRuntime", which runs regions on that package's execution `providers`."""

    def __init__(
        self, precision: str = "fp32", providers: Sequence[str] = ("CPUExecutionProvider",)
    ) -> None:
        super().__init__(precision)
        try:
            import onnxruntime
        except ImportError as error:
            raise ImportError("this backend needs the package onnxruntime") from error
        providers = [providers] if isinstance(providers, str) else providers
        self._runtime, self._providers = onnxruntime, list(providers)
        if absent := set(providers) - set(available := onnxruntime.get_available_providers()):
            raise MXNetError(
                f"ONNX Runtime lacks the providers {sorted(absent)}; it has {available}"
            )

    def load(self, model: "ModelProto", region: Region) -> Engine:
        options = self._runtime.SessionOptions()
        options.intra_op_num_threads = _core.num_threads()
        options.log_severity_level = 4  # What matters is raised.
        # Sennit's threads need the cores between the regions.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        errors = self._runtime.capi.onnxruntime_pybind11_state
        try:
            session = self._runtime.InferenceSession(
                model.SerializeToString(), options, self._providers
            )
        except (errors.NotImplemented, errors.InvalidGraph, errors.Fail) as error:
            raise UnsupportedError(str(error)) from error
        names, ctx = [each.name for each in model.graph.input], region.ctx

        def run(*arrays: NDArray) -> list[NDArray]:
            feed = {name: each.asnumpy() for name, each in zip(names, arrays, strict=True)}
            try:
                results = session.run(None, feed)
            except (errors.InvalidArgument, errors.RuntimeException, errors.Fail) as error:
                raise MXNetError(f"ONNX Runtime failed: {error}") from error
            outputs = [ndarray.empty(each.shape, ctx, each.dtype) for each in results]
            for output, values in zip(outputs, results, strict=True):
                _core.copy_from_host(output, values)
            return outputs

        return run
