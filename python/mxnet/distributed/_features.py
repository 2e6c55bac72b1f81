"""What programs ask Horovod about its build, and the timeline."""

import os

from .. import _core, ndarray, profiler
from ..base import FilePath
from ._ranks import rank


def mpi_built() -> bool:
    """True: every job of several ranks runs on MPI."""
    return True


def gloo_built() -> bool:
    """False, as for every transport but MPI and NCCL."""
    return False


mpi_enabled = mpi_threads_supported = mpi_built
gloo_enabled = ddl_built = ccl_built = rocm_built = gloo_built


def cuda_built() -> bool:
    """Whether NVIDIA's GPUs, and so NCCL, can be used."""
    return _core.gpu_backend() == "CUDA"


nccl_built = cuda_built


def start_timeline(file_path: FilePath, mark_cycles: bool = False) -> None:
    """Runs the profiler on rank 0. Its trace shows each collective among the operators."""
    if mark_cycles:
        raise ValueError("mark_cycles cannot be honoured: collectives do not run in cycles")
    if rank() == 0:
        profiler.set_config(filename=os.fspath(file_path))
        profiler.set_state("run")


def stop_timeline() -> None:
    """Waits for rank 0's work, and completes the file."""
    if rank() == 0:
        ndarray.waitall()
        profiler.dump()
