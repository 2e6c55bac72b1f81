"""The `sennit` command."""

import sys
from pathlib import Path

import pytest

import mxnet as mx
from mxnet import cli


@pytest.fixture
def sennit(monkeypatch, capsys):
    monkeypatch.setattr(cli.signal, "signal", lambda *_: None)  # This process is not the command's.

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["sennit", *map(str, arguments)])
        cli.main()
        return capsys.readouterr().out

    return run


def test_the_command_describes_the_installation(sennit):
    assert mx.__sennit_version__ in sennit("info")
    include = Path(sennit("flags").split()[0].removeprefix("-I"))
    assert (include / "mxnet" / "c_predict_api.h").is_file()


def test_the_command_inspects_files(sennit, tmp_path):
    mx.nd.save(tmp_path / "a.params", {"w": mx.nd.ones((2, 3))})
    mx.sym.relu(mx.sym.var("x"), name="r").save(tmp_path / "a.json")
    assert "w float32 (2, 3)" in sennit("inspect", tmp_path / "a.params")
    assert "outputs: r_output" in sennit("inspect", tmp_path / "a.json")
    with pytest.raises(SystemExit, match=r"missing\.params"):
        sennit("inspect", tmp_path / "missing.params")
