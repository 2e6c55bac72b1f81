"""Record files, images and iterators. Files travel by path."""

from pathlib import Path

import numpy as np

import mxnet as mx

MAGIC = bytes.fromhex("0a23d7ce")
PAYLOADS = [b"", b"abc", MAGIC, MAGIC * 2 + b"z", b"x" + MAGIC, b"abcd" + MAGIC + b"xy"]


def write_records(stem):
    writer = mx.recordio.MXIndexedRecordIO(stem + ".idx", stem + ".rec", "w")
    for n, payload in enumerate(PAYLOADS):
        writer.write_idx(10 - n, mx.recordio.pack((0, [n, 2] if n % 2 else n, n, 1), payload))
    writer.close()


def read_records(stem):
    reader = mx.recordio.MXIndexedRecordIO(stem + ".idx", stem + ".rec", "r")
    in_turn = list(iter(reader.read, None))
    reader.reset()  # The oracle cannot seek once it has reached the end.
    assert in_turn == [reader.read_idx(key) for key in reader.keys]
    pairs = map(mx.recordio.unpack, in_turn)
    return reader.keys, [([np.asarray(each).tolist() for each in h], rest) for h, rest in pairs]


def decode(path, flag):
    contents = mx.nd.array(np.frombuffer(Path(path).read_bytes(), np.uint8), dtype="uint8")
    decoded = mx.nd._internal._cvimdecode(contents, flag=flag)
    return decoded.asnumpy(), mx.nd._internal._cvimread(path, flag, False).asnumpy()


def transform(operator, shape, dtype, settings):
    pixels = mx.nd.array(np.random.RandomState(0).randint(0, 256, shape), dtype=dtype)
    return getattr(mx.nd._internal, operator)(pixels, **settings).asnumpy()


def epochs(iterator, settings):
    """What an iterator provides, and the (data, label, pad) of each batch of two epochs.

    Where the oracle starts a third varies from run to run.
    """
    settings = {k: tuple(v) if isinstance(v, list) else v for k, v in settings.items()}
    batches = getattr(mx.io, iterator)(**settings)
    seen = []
    for _ in range(2):
        seen += [(each.data[0].asnumpy(), each.label[0].asnumpy(), each.pad) for each in batches]
        batches.reset()
    return repr(batches.provide_data + batches.provide_label), seen
