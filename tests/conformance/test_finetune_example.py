"""examples/finetune.py, on Fashion-MNIST's images as JPEGs and with weights that it fetches."""

import os
import re
import subprocess
import sys
from pathlib import Path

import mxnet as mx
from helpers import search_path
from mxnet import gluon, nd

EXAMPLE = Path(__file__).parents[2] / "examples" / "finetune.py"


def test_the_example_learns(tmp_path):
    images, labels = gluon.data.vision.FashionMNIST(train=False)[:500]
    header, output = mx.recordio.IRHeader(0, 0, 0, 0), tmp_path / "output"
    for number, (image, label) in enumerate(zip(images.asnumpy(), labels, strict=True)):
        folder = tmp_path / "images" / f"class {label}"
        folder.mkdir(parents=True, exist_ok=True)
        jpeg = mx.recordio.unpack(mx.recordio.pack_img(header, image[..., 0]))[1]
        (folder / f"{number}.jpg").write_bytes(jpeg)
    options = ["--output", output, "--size", "56", "--epochs", "3"]
    run = subprocess.run(
        [sys.executable, EXAMPLE, tmp_path / "images", *options],
        env={**os.environ, "PYTHONPATH": search_path()},
        capture_output=True,
        text=True,
        timeout=900,
    )
    print(run.stdout)
    assert run.returncode == 0, run.stderr
    # Guessing gives 10% of the 100 held-out images, with a deviation of 3%.
    assert float(re.search(r"held-out images: ([\d.]+)%", run.stdout)[1]) >= 50
    assert (output / "classes.txt").read_text().splitlines() == [f"class {n}" for n in range(10)]
    files = (str(output / name) for name in ("model-symbol.json", "model-0000.params"))
    net = gluon.SymbolBlock.imports(next(files), ["data"], next(files))
    assert net(nd.zeros((1, 3, 56, 56))).shape == (1, 10)
