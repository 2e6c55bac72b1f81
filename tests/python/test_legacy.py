"""mxnet.legacy changes the whole process, so each case has a process of its own."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import mxnet as mx


def python(*arguments, cwd=None):
    environment = {**os.environ, "PYTHONPATH": str(Path(mx.__file__).parents[1])}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)


def check(program):
    outcome = python("-W", "error", "-c", textwrap.dedent(program))
    assert outcome.returncode == 0, outcome.stderr


def test_only_the_request_patches_and_it_replaces_names_only_by_their_equals():
    check("""
        import collections, inspect, sys, time, numpy, numpy.testing, numpy.lib
        def names():
            return {(module.__name__, name): value for module in (collections, inspect, time, numpy)
                    for name, value in vars(module).items() if not inspect.ismodule(value)}
        before, finders = names(), list(sys.meta_path)
        import mxnet
        assert names().keys() == before.keys() and sys.meta_path == finders
        import mxnet.legacy
        after = names()
        replaced = {key[1] for key in before if after[key] is not before[key]
                    and after[key] != before[key]}
        assert replaced <= {"fromstring"}
        assert ("collections", "Iterable") in after
    """)


def test_the_names_work():
    check("""
        import collections, inspect, sys, warnings
        import mxnet as mx, mxnet.legacy, numpy as np
        if sys.version_info < (3, 11) or np.__version__.startswith("1."):  # They have their own.
            warnings.simplefilter("ignore", DeprecationWarning)
        assert isinstance([], collections.Iterable) and isinstance({}, collections.MutableMapping)
        spec = inspect.getargspec(lambda a, b=2, *rest, **more: 0)
        assert spec == (["a", "b"], "rest", "more", (2,)) and spec.keywords == "more"
        assert np.float is float and np.int is int and np.object is object
        assert np.Inf == -np.NINF == float("inf") and np.isnan(np.NaN)
        assert np.array(["a"], np.string_).dtype == "S1" and np.product([2, 3]) == 6
        assert np.asscalar(np.ones(1)) == 1 and np.asfarray([1], int).dtype == np.float64
        assert str((np.int64(3), np.float32(0.5))) == "(3, 0.5)"
        assert issubclass(np.VisibleDeprecationWarning, Warning)
        assert mx.nd.ones(1, dtype=np.int).dtype == np.int64
        warnings.simplefilter("ignore", DeprecationWarning)  # From a NumPy that still has these.
        assert np.in1d([[1, 2]], [2]).tolist() == [False, True]
        copy = np.fromstring(np.arange(3, dtype="u1").tostring(), np.uint8)
        assert copy.tolist() == [0, 1, 2] and copy.flags.writeable
        assert np.fromstring("1 2", sep=" ").tolist() == [1, 2]
    """)


def test_an_array_of_one_element_is_a_number():
    check("""
        import warnings, pytest, mxnet as mx, mxnet.legacy, numpy as np
        warnings.simplefilter("ignore", DeprecationWarning)  # From a NumPy that still allows it.
        loss = mx.nd.array([1, 2.5]).sum().asnumpy()
        assert (float(loss), int(loss[None]), complex(loss), "%.1f" % loss) == (3.5, 3, 3.5, "3.5")
        losses = np.zeros(2)
        losses[1] = loss
        assert losses.tolist() == [0, 3.5] and float(np.array(2)) == 2
        with pytest.raises(TypeError):
            float(losses)
        with pytest.raises(TypeError, match="immutable"):
            np.ndarray.other = 1
    """)


def test_ragged_lists_make_arrays_of_objects():
    check("""
        import io, pickle, pytest, mxnet as mx, mxnet.legacy, numpy as np
        ragged, file = [np.zeros(1), np.zeros(2)], io.BytesIO()
        with pytest.warns(np.VisibleDeprecationWarning):
            assert np.array(ragged).shape == (2,) and np.asarray(ragged).dtype == object
            np.save(file, ragged)
        assert np.load(io.BytesIO(file.getvalue()), allow_pickle=True)[1].shape == (2,)
        for convert in (lambda x: np.array(x, float), mx.nd.array, mx.np.array):
            with pytest.raises((ValueError, TypeError)):
                convert(ragged)
        assert pickle.loads(pickle.dumps(np.array)) is np.array
        assert type("Holder", (), {"convert": np.array})().convert([1]).shape == (1,)
    """)


def test_moved_modules_and_dropped_arguments():
    check("""
        import json, pickle, warnings, mxnet as mx, mxnet.legacy, numpy as np
        from numpy.lib.function_base import average
        assert average is np.average and np.lib.arraysetops.unique is np.unique
        assert np.reshape(np.ones((2, 2)), newshape=-1).shape == (4,) and np.arange(3).ptp() == 2
        assert np.reshape(mx.np.ones((2, 2)), newshape=-1).__class__ is mx.np.ndarray
        assert pickle.loads(pickle.dumps(np.reshape)) is np.reshape
        assert np.float32 in np.sctypes["float"]
        warnings.simplefilter("ignore")  # From a NumPy that still has these.
        assert np.percentile([1, 2], 50, interpolation="lower") == 1
        assert np.histogram([0, 4], 2, normed=True)[0].tolist() == [0.25, 0.25]
        assert np.histogram([0, 4], 2, normed=False, density=True)[0].tolist() == [0.25, 0.25]
        assert json.loads("[1.5]", encoding="utf-8", parse_float=str) == ["1.5"]
    """)


def test_importing_mxnet_loads_the_submodules_that_programs_expect():
    check("""
        import importlib, multiprocessing, urllib, mxnet
        assert importlib.util.find_spec and multiprocessing.pool.Pool and urllib.request.urlretrieve
    """)


@pytest.mark.parametrize(
    "order", ["PIL.Image, yaml, mxnet.legacy", "mxnet.legacy, PIL.Image, yaml"]
)
def test_libraries_are_mended_whenever_they_are_imported(order):
    check(f"""
        import {order}
        assert PIL.Image.ANTIALIAS == PIL.Image.LANCZOS
        assert yaml.load(yaml.dump({{"shape": (1, 2)}})) == {{"shape": (1, 2)}}
    """)


def test_distutils_is_supplied_where_nothing_else_has_it():
    check("""
        import importlib.util, sys
        from unittest import mock
        from mxnet.legacy import _distutils
        for name in [name for name in sys.modules if "distutils" in name.split(".")[0]]:
            del sys.modules[name]
        with mock.patch.object(importlib.util, "find_spec", return_value=None):
            _distutils.restore()
        from distutils.util import strtobool
        from distutils.version import LooseVersion, StrictVersion
        assert LooseVersion is _distutils.LooseVersion
        assert "1.9.1" < LooseVersion("1.10") <= LooseVersion("1.10.0")
        assert LooseVersion("1.9rc2+x").version == [1, 9, "rc", 2, "+", "x"]
        assert StrictVersion("1.9a3") < "1.9b1" and "1.9b1" < StrictVersion("1.9") == "1.9.0"
        assert [strtobool(word) for word in ("Yes", "off", "1")] == [1, 0, 1]
    """)


SCRIPT = """
import collections, multiprocessing, sys
import neighbour
collections.Iterable

def double(number):
    return 2 * number

if __name__ == "__main__":
    child = multiprocessing.get_context("spawn").Process(target=double, args=[1])
    child.start()
    child.join()
    print(sys.argv[1:], child.exitcode)
    sys.exit(3)
"""


@pytest.mark.parametrize("target", [["folder/script.py"], ["-m", "script"]], ids=" ".join)
def test_a_program_runs_as_under_python_and_so_do_its_children(target, tmp_path):
    folder = tmp_path / "folder"
    folder.mkdir()
    (folder / "script.py").write_text(SCRIPT)
    (folder / "neighbour.py").touch()
    start = folder if "-m" in target else tmp_path
    outcome = python("-m", "mxnet.legacy", *target, "--help", "x", cwd=start)
    assert (outcome.returncode, outcome.stdout) == (3, "['--help', 'x'] 0\n"), outcome.stderr


def test_a_script_can_set_variables_before_it_imports_mxnet(tmp_path):
    program = """
        import os, sys
        assert "mxnet" not in sys.modules and sys.warnoptions == ["error"]
        os.environ["MXNET_ENGINE_TYPE"] = "NaiveEngine"
        import mxnet.legacy
        mxnet.nd.take(mxnet.nd.ones(1), mxnet.nd.array([5]), mode="raise")
        print("the error was deferred")
    """
    (tmp_path / "script.py").write_text(textwrap.dedent(program))
    outcome = python("-W", "error", "-m", "mxnet.legacy", tmp_path / "script.py")
    assert "out of range" in outcome.stderr and not outcome.stdout, outcome.stderr


@pytest.mark.parametrize("arguments, message", [([], "usage"), (["absent.py"], "absent.py")])
def test_a_bad_command_line_is_explained(arguments, message):
    outcome = python("-m", "mxnet.legacy", *arguments)
    assert outcome.returncode == 1 and message in outcome.stderr
    assert "Traceback" not in outcome.stderr
