"""Atheris's entry for ONNX import. It takes libFuzzer's arguments.

Import may give a symbol or raise MXNetError. Anything else is a finding, as is a small model that
takes much time or memory.
"""

import os
import random
import resource
import signal
import sys
import warnings

import atheris
import onnx
from google.protobuf.message import DecodeError
from onnx_mutations import change, join

import mxnet as mx

with atheris.instrument_imports(include=["mxnet"]):  # Only what has not been imported yet.
    import mxnet.onnx._import.reader

PROCESSOR_SECONDS = 10
ADDRESS_SPACE = 6 << 30


class Overdue(BaseException):
    """No `except Exception` catches it."""


def give_up(*_):
    raise Overdue(f"import took over {PROCESSOR_SECONDS} s")


def parsed(data):
    try:
        return onnx.ModelProto.FromString(data)
    except DecodeError:
        return None


def feed(data):
    if (model := parsed(data)) is None:
        return
    signal.setitimer(signal.ITIMER_PROF, PROCESSOR_SECONDS)
    try:
        mx.onnx.get_model_metadata(model)
        mx.onnx.import_model(model)
    except mx.MXNetError as error:
        if "out of memory" in str(error):
            raise
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def mutate(data, room, seed):
    draw, model = random.Random(seed), parsed(data)
    if model is None or draw.random() < 0.05:
        return atheris.Mutate(data, room)
    for _ in range(draw.choice([1, 1, 2, 3])):
        change(draw, model)
    return model.SerializeToString()[:room]


def cross(first, second, room, seed):
    models = parsed(first), parsed(second)
    if None in models:
        return b""
    return join(random.Random(seed), *models).SerializeToString()[:room]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if "libasan" not in os.environ.get("LD_PRELOAD", ""):  # That sanitizer maps terabytes.
        resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))
    signal.signal(signal.SIGPROF, give_up)
    atheris.Setup(sys.argv, feed, custom_mutator=mutate, custom_crossover=cross)
    atheris.Fuzz()
