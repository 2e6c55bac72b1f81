"""Devices."""

import operator
from typing import Any, ClassVar

from . import _core
from ._scope import Innermost, Scoped, ScopeStack

__all__ = ["Context", "cpu", "cpu_pinned", "current_context", "gpu", "gpu_memory_info", "num_gpus"]


class Context(metaclass=Scoped):
    """A device. In a `with` block, it is where new arrays go by default."""

    devtype2str: ClassVar[dict[int, str]] = {1: "cpu", 2: "gpu", 3: "cpu_pinned", 5: "cpu_shared"}
    devstr2type: ClassVar[dict[str, int]] = {name: number for number, name in devtype2str.items()}
    _default_ctx: ClassVar[ScopeStack["Context"]] = ScopeStack(lambda: Context("cpu"))
    default_ctx = Innermost(_default_ctx)

    device_typeid: int
    device_id: int

    def __init__(self, device_type: "str | Context", device_id: int = 0) -> None:
        if isinstance(device_type, Context):
            device_id, device_type = device_type.device_id, device_type.device_type
        if device_type not in self.devstr2type:
            raise KeyError(
                f"the device type {device_type!r} is not one of {list(self.devstr2type)}"
            )
        self.device_typeid = self.devstr2type[device_type]
        self.device_id = operator.index(device_id)

    @property
    def device_type(self) -> str:
        """ "cpu", "gpu", "cpu_pinned" or "cpu_shared"."""
        return self.devtype2str[self.device_typeid]

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Context)
            and self.device_typeid == other.device_typeid
            and self.device_id == other.device_id
        )

    def __hash__(self) -> int:
        return hash((self.device_typeid, self.device_id))

    def __repr__(self) -> str:
        return f"{self.device_type}({self.device_id})"

    def __enter__(self) -> "Context":
        self._default_ctx.push(self)
        return self

    def __exit__(self, *exception: Any) -> None:
        self._default_ctx.pop()

    def empty_cache(self) -> None:
        """Gives the device's pooled but unused memory back to the system."""
        _core.release_idle_memory(self)


def cpu(device_id: int = 0) -> Context:
    """The CPU. Every number stands for all cores."""
    return Context("cpu", device_id)


def cpu_pinned(device_id: int = 0) -> Context:
    """The CPU, with memory that a GPU, if there is one, can copy while the program goes on."""
    return Context("cpu_pinned", device_id)


def gpu(device_id: int = 0) -> Context:
    """A GPU. It need not exist until an array is put on it."""
    return Context("gpu", device_id)


def num_gpus() -> int:
    """How many GPUs can be used; 0 without a driver."""
    return _core.num_gpus()


def gpu_memory_info(device_id: int = 0) -> tuple[int, int]:
    """A GPU's free and total bytes."""
    from .util import get_gpu_memory  # That module imports this one.

    return get_gpu_memory(device_id)


def current_context() -> Context:
    """Where this thread puts new arrays by default."""
    return Context._default_ctx.value


_core.set_context_class(Context, current_context)
