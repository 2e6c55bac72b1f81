"""Small stand-ins for the reader's files that the manual's examples name."""

import re
from pathlib import Path

import numpy as np
from PIL import Image

import mxnet as mx
from mxnet.gluon import nn


def classifier(prefix, shape):
    net = nn.HybridSequential(prefix="net_")
    with net.name_scope():
        net.add(nn.Conv2D(4, 5, 4), nn.BatchNorm(), nn.GlobalAvgPool2D(), nn.Dense(10))
    net.initialize()
    net.hybridize()
    net(mx.nd.zeros(shape))
    net.export(prefix)


def picture(path, seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.random.default_rng(seed).integers(0, 255, (40, 48, 3), "uint8")).save(path)


def photos(folder):
    for number in range(10):
        picture(folder / ("cats", "dogs")[number % 2] / f"{number}.jpg", number)


def records(path):
    writer = mx.recordio.MXRecordIO(str(path), "w")
    writer.write(mx.recordio.pack(mx.recordio.IRHeader(0, 1, 0, 0), b"text"))
    writer.close()


def encoder(path):
    ids, mask = mx.sym.var("input_ids"), mx.sym.var("attention_mask")
    words = mx.sym.Embedding(ids, mx.sym.var("table"), 9, 4)
    model = mx.sym.broadcast_mul(words, mask.expand_dims(2))
    mx.onnx.export_model(model, {"table": mx.nd.ones((9, 4))}, [(1, 5)] * 2, "float32", str(path))


def array(*shape):
    return lambda path: np.save(path, np.ones(shape, "float32"))


def text(contents):
    return lambda path: path.write_text(contents)


MAKERS = {
    "lenet-symbol.json": lambda _: classifier("lenet", (1, 1, 28, 28)),
    "resnet-symbol.json": lambda _: classifier("resnet", (1, 3, 224, 224)),
    "encoder.onnx": encoder,
    "model.onnx": encoder,
    "ids.npy": array(1, 5),
    "mask.npy": array(1, 5),
    "batch.npy": array(2, 3, 32, 32),
    "cat.jpg": picture,
    "dog.jpg": picture,
    "photos": photos,
    "train.rec": records,
    "synset.txt": text("".join(f"class {number}\n" for number in range(10))),
    "reviews.tsv": text("good\tI liked it\nbad\tIt broke\n" * 5),
    "train.py": text("import mxnet as mx\nmx.nd.ones(2).asnumpy()\n"),
}


def provide(code):
    for name in MAKERS.keys() & set(re.findall(r"[\w.-]+", code)):
        if not Path(name).exists():
            MAKERS[name](Path(name))
