"""Seeded runs of `mx.image` and of the vision transforms."""

import json
import os
import random

import numpy as np

import mxnet as mx
from mxnet import image, nd
from mxnet.gluon.data.vision import transforms

# No edge falls on a pixel's: there, rounding decides whether a crop touches a box.
BOXES = np.float32(
    [
        [1, 0.103, 0.207, 0.511, 0.613, 9],
        [2, 0.617, 0.509, 0.903, 0.957, 8],
        [0, 0, 0, 0.213, 0.109, 7],
    ]
)


def seed(number):
    random.seed(number)
    np.random.seed(number)


def picture(*shape):
    return nd.array(np.random.RandomState(0).randint(256, size=shape))


def plain(result):
    """The arrays and numbers in a result, as a list of NumPy arrays."""
    if isinstance(result, (tuple, list)):
        return [leaf for member in result for leaf in plain(member)]
    return [result.asnumpy() if isinstance(result, nd.NDArray) else np.array(result)]


def called(space, name, arguments, shape):
    """What a function, augmenter or transform makes of a picture, for several seeds."""
    target = getattr({"image": image, "transforms": transforms}[space], name)
    results = []
    for number in range(4):
        seed(number)
        source = picture(*shape)
        is_class = isinstance(target, type)
        results.append(target(*arguments)(source) if is_class else target(source, *arguments))
    return plain(results)


def detected(name, arguments, shape):
    results = []
    for number in range(40):
        seed(number)
        results.append(getattr(image, name)(*arguments)(picture(*shape), BOXES.copy()))
    return plain(results)


def pipeline(maker, settings):
    steps = getattr(image, maker)((3, 12, 16), **settings)
    results = []
    for number in range(8):
        seed(number)
        sample = (picture(31, 44, 3), BOXES.copy()) if "Det" in maker else (picture(31, 44, 3),)
        for step in steps:
            sample = step(*sample) if "Det" in maker else (step(*sample),)
        results.append(sample)
    return [step.dumps() for step in steps], plain(results)


def graph(name, arguments):
    """The operators that a hybrid transform calls, with their settings."""
    nodes = json.loads(getattr(transforms, name)(*arguments)(mx.sym.var("x")).tojson())["nodes"]
    return [(node["op"], node.get("attrs", {})) for node in nodes]


def epochs(kind, folder, settings):
    """Four epochs of an iterator. Settings that start with "path_" are relative to `folder`."""
    seed(1)
    for key in settings:
        if key.startswith("path_"):
            settings = {**settings, key: os.path.join(folder, settings[key])}
    iterator = getattr(image, kind)(3, (3, 6, 8), **settings)
    results = []
    for _ in range(4):
        results += [(batch.data, batch.label, batch.pad) for batch in iterator] + [-1]
        iterator.reset()
    return [iterator.provide_data, iterator.provide_label], plain(results)
