"""Runs the tests of our own vector kernels as on older CPUs, whose loops this one never takes."""

import ctypes
import platform
from pathlib import Path

import pytest

import mxnet as mx
from helpers import run_alone

AVX2, SSE2 = 1 << 9, 1 << 14  # Highway's numbers. Newer sets have lower ones.
FILES = "convolution_kernels", "fused_kernels", "fused_reductions", "matrix_products", "vector_math"
OWN_PROCESSES = "threads", "strided_pointwise", "without_winograd"  # Those would have all sets.


def run_tests_up_to(newest):
    library = ctypes.CDLL(mx.libinfo.find_lib_path()[0])
    library._ZN3hwy14DisableTargetsEl(ctypes.c_int64(newest - 1))
    assert library._ZN3hwy16SupportedTargetsEv() % newest == 0
    files = [str(Path(__file__).with_name(f"test_{name}.py")) for name in FILES]
    others = f"not ({' or '.join(OWN_PROCESSES)})"
    assert pytest.main(["-qx", "-opythonpath=", "-pno:cacheprovider", "-k", others, *files]) == 0


@pytest.mark.skipif(platform.machine() != "x86_64", reason="elsewhere there is one set")
@pytest.mark.parametrize(("newest", "for_onednn"), [(AVX2, "AVX2"), (SSE2, "SSE41")])
def test_older_sets(newest, for_onednn):
    run_alone(run_tests_up_to, newest, timeout=600, ONEDNN_MAX_CPU_ISA=for_onednn)
