"""What every binding must do, checked against Python."""

import gzip
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from repeater import LANGUAGES, ROOT, Repeater

import mxnet as mx
from mxnet.gluon import SymbolBlock, nn


def each_of(languages):
    return pytest.mark.parametrize("language", languages, ids=[each.name for each in languages])


def run(command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=1200, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def files_of(prefix):
    return f"{prefix}-symbol.json", f"{prefix}-0000.params"


def export(net, shape, prefix):
    mx.random.seed(1)
    net.initialize(mx.init.Xavier())
    net.hybridize()
    net(mx.nd.zeros(shape))
    net.export(str(prefix))
    return files_of(prefix)


def load(symbol, params):
    return SymbolBlock.imports(symbol, ["data"], params)


@pytest.fixture(scope="module")
def resnet(tmp_path_factory):
    saved = ROOT.parent / "shared/files/cifar_resnet20_v1"
    if saved.is_dir():
        return files_of(saved / saved.name)
    net = mx.gluon.model_zoo.vision.resnet18_v1(classes=10, thumbnail=True)
    return export(net, (1, 3, 32, 32), tmp_path_factory.mktemp("resnet") / "resnet")


@pytest.fixture(scope="module")
def lenet_folder(tmp_path_factory):
    net = nn.HybridSequential()
    for channels in 6, 16:
        net.add(nn.Conv2D(channels, 5, activation="relu"), nn.MaxPool2D())
    net.add(nn.Dense(84, "relu"), nn.Dense(10))
    folder = tmp_path_factory.mktemp("lenet")
    export(net, (1, 1, 28, 28), folder / "lenet")
    return folder


@pytest.fixture(scope="module")
def fashion(tmp_path_factory):
    """A folder with the four files, uncompressed."""
    homes = [Path(mx.base.data_dir()), Path("/usr/share")]
    found = {each.stem: each for home in homes for each in home.glob("datasets/fashion-mnist/*.gz")}
    assert len(found) == 4, "`make data` fetches Fashion-MNIST"
    folder = tmp_path_factory.mktemp("fashion")
    for name, path in found.items():
        (folder / name).write_bytes(gzip.decompress(path.read_bytes()))
    return folder


@each_of(LANGUAGES)
def test_a_model_gives_pythons_outputs(language, resnet, tmp_path):
    pixels = np.random.default_rng(1).normal(size=(2, 3, 32, 40)).astype("<f4")  # Not square.
    pixels.tofile(tmp_path / "input")
    files = tmp_path / "input", tmp_path / "output"
    run(language.command(language.example("predict"), *resnet, *files, *pixels.shape))
    wanted = load(*resnet)(mx.nd.array(pixels)).asnumpy()
    found = np.fromfile(tmp_path / "output", "<f4").reshape(wanted.shape)
    np.testing.assert_allclose(found, wanted, rtol=0, atol=1e-5 * abs(wanted).max())


@each_of([each for each in LANGUAGES if each.name != "js"])
def test_it_trains_a_model_that_python_loads(language, fashion, tmp_path):
    run(language.command(language.example("train"), fashion, tmp_path / "mlp"))
    images = np.fromfile(fashion / "t10k-images-idx3-ubyte", "u1", offset=16).reshape(-1, 784)
    labels = np.fromfile(fashion / "t10k-labels-idx1-ubyte", "u1", offset=8)
    symbol, weights, states = mx.model.load_checkpoint(str(tmp_path / "mlp"), 0)
    executor = symbol.simple_bind(mx.cpu(), "null", data=images.shape)
    executor.copy_params_from(weights, states)
    scores = executor.forward(data=mx.nd.array(images / 255))[0].asnumpy()
    accuracy = np.mean(scores.argmax(1) == labels)
    print(f"{language.name}: accuracy {accuracy:.1%}")
    assert accuracy >= 0.8


@each_of(LANGUAGES)
def test_memory_stays_flat(language, tmp_path):
    """A collector makes memory rise and fall, so the least early and late readings are compared.

    The smallest leak, a handle for each round, would be over 100 bytes a round: 7 MiB between them.
    """
    net = nn.HybridSequential()
    net.add(nn.Conv2D(2, 3, activation="relu"), nn.Dense(10))
    model = export(net, (1, 1, 8, 8), tmp_path / "model")
    with Repeater(language.repeat_command(*model, 1, 1, 8, 8)) as program:
        for work in "predict", "operate":
            program.seconds(work, 30_000)  # Heaps and compilers settle.
            readings = []
            for _ in range(10):
                program.seconds(work, 10_000)
                readings.append(program.resident_mebibytes())
            print(f"{language.name}, {work}: MiB", *(f"{each:.0f}" for each in readings))
            assert min(readings[-3:]) - min(readings[:3]) < 4


@each_of(LANGUAGES)
def test_the_examples_of_its_page_run(language, lenet_folder, tmp_path):
    page = (ROOT / "docs/bindings" / f"{language.binding}.md").read_text()
    block = rf"^```{language.name}\n(.*?)^```\n(?:\s*```text\n(.*?)^```)?"
    examples = re.findall(block, page, re.MULTILINE | re.DOTALL)
    assert examples
    for code, output in examples:
        source = tmp_path / language.file_name("example")
        source.write_text(code)
        printed = run(language.command(source), cwd=lenet_folder)
        assert not output or printed == output
