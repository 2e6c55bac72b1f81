"""util, runtime, engine, error, log, libinfo, misc, `sennit diagnose` and MXNet's variables."""

import logging
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import mxnet as mx
from helpers import in_threads, run_alone, search_path
from mxnet import _core, _diagnose, misc


def test_setenv():
    mx.util.setenv("SENNIT_TEST_NAME", "1")
    assert mx.util.getenv("SENNIT_TEST_NAME") == os.environ["SENNIT_TEST_NAME"] == "1"
    mx.util.setenv("SENNIT_TEST_NAME", None)
    assert mx.util.getenv("SENNIT_TEST_NAME") is None


def test_features():
    features = mx.runtime.Features()
    assert features is mx.runtime.Features()
    assert features.is_enabled("lapack") and not features["CUDA"].enabled
    assert features.is_enabled("MKLDNN") == ("libdnnl" in Path("/proc/self/maps").read_text())
    with pytest.raises(RuntimeError, match="WARP"):
        features.is_enabled("WARP")


def test_the_bulk_size_belongs_to_a_thread():
    with mx.engine.bulk(8):
        assert in_threads(lambda _: mx.engine.set_bulk_size(3), 1) == [0]
        assert mx.engine.set_bulk_size(9) == 8
    assert mx.engine.set_bulk_size(0) == 0
    with pytest.raises(ValueError, match="-1"):
        mx.engine.set_bulk_size(-1)


def test_registering_errors(monkeypatch):
    monkeypatch.setattr(mx.base, "error_types", {})
    assert mx.error.register(KeyError) is mx.error.register("Other")(KeyError) is KeyError
    assert mx.base.error_types == {"KeyError": KeyError, "Other": KeyError}


def test_a_logger_is_set_up_once(tmp_path, capsys):
    for level in (mx.log.INFO, mx.log.ERROR):
        mx.log.get_logger("to a file", tmp_path / "log", level=level).info("%d", level)
    assert (tmp_path / "log").read_text() == "20\n40\n"
    logging.getLogger("to a file").handlers.pop().close()
    mx.log.get_logger("to the terminal").warning("look")
    assert re.fullmatch(r"W\d{4} [\d:]{8} \d+ .*\.py:test_\w+:\d+] look\n", capsys.readouterr().err)


def test_libinfo():
    assert Path(mx.libinfo.find_lib_path()[0]).name == "libmxnet.so"
    assert os.path.isfile(mx.libinfo.find_include_path() + "mxnet/c_predict_api.h")
    with pytest.raises(RuntimeError, match="libother"):
        mx.libinfo.find_lib_path("libother")


def test_the_old_scheduler():
    assert list(map(misc.FactorScheduler(10, 0.5), [9, 10, 25, 3])) == [0.01, 0.005, 0.0025, 0.01]


def test_output_shapes():
    net = mx.sym.transpose(mx.sym.var("x"), name="t")
    assert mx.symbol_doc.SymbolDoc.get_output_shape(net, x=(2, 3)) == {"t_output": (3, 2)}


def test_diagnose_contacts_no_host_and_keeps_secrets(monkeypatch):
    for name in ("socket", "getaddrinfo"):
        monkeypatch.setattr(socket, name, None)
    monkeypatch.setenv("MXNET_GLUON_REPO", "http://me:hush@127.0.0.1/models?sign=hush")
    monkeypatch.setenv("HF_TOKEN", "hush")
    monkeypatch.setenv("UNRELATED", "hush")
    report = _diagnose.report()
    assert "hush" not in report
    for fact in (mx.__sennit_version__, "numpy: ", "LAPACK", "127.0.0.1/models", "simulated"):
        assert fact in report


def test_diagnose_shows_a_bad_setting():
    settings = {**os.environ, "PYTHONPATH": search_path(), "MXNET_OMP_MAX_THREADS": "many"}
    command = [sys.executable, "-c", "from mxnet.cli import main; main()", "diagnose"]
    report = subprocess.check_output(command, env=settings, text=True)
    assert "threads: error: MXNET_OMP_MAX_THREADS must be" in report


def expect_threads(count):
    assert _core.num_threads() == count


def test_the_limit_on_threads():
    run_alone(expect_threads, 3, OMP_NUM_THREADS="5", MXNET_OMP_MAX_THREADS="3")


@pytest.mark.skipif(not mx.runtime.Features().is_enabled("MKLDNN"), reason="built without oneDNN")
@pytest.mark.parametrize("enabled", ["0", "1"])
def test_the_switch_for_onednn(enabled):
    program = """from mxnet import nd
x = nd.ones((8, 16, 8, 8))
nd.Convolution(x, x, kernel=(8, 8), num_filter=8, no_bias=True).wait_to_read()"""
    settings = {"PYTHONPATH": search_path(), "ONEDNN_VERBOSE": "1", "MXNET_MKLDNN_ENABLED": enabled}
    output = subprocess.check_output([sys.executable, "-c", program], env=os.environ | settings)
    assert (b"convolution" in output) == (enabled == "1")


def test_makedirs_of_older_versions(tmp_path):
    for _ in range(2):
        mx.util.makedirs(tmp_path / "a" / "b")
    assert (tmp_path / "a" / "b").is_dir()


def test_a_switch_of_the_environment_takes_words(monkeypatch):
    def updates_in_store(text):
        monkeypatch.setenv("MXNET_UPDATE_ON_KVSTORE", text)
        return mx.model._create_kvstore("device", 2, {})[1]

    assert [updates_in_store(text) for text in ("false", "0", "True", "")] == [0, 0, 1, 1]
    with pytest.raises(mx.MXNetError, match="MXNET_UPDATE_ON_KVSTORE"):
        updates_in_store("perhaps")
