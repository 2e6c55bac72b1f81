"""The limits of docs/limits.md: input within them loads, and input past them is refused at once."""

import io
import json
import struct
import zipfile

import numpy as np
import pytest
from PIL import Image

import mxnet as mx
from capped import run_capped
from mxnet import nd, sym


def refused(message):
    return pytest.raises(mx.MXNetError, match=message)


def variable(shape="(2,)"):
    return {"op": "null", "name": "x", "inputs": [], "attrs": {"__shape__": shape}}


def node(op, *inputs, **settings):
    attributes = {name: str(value) for name, value in settings.items()}
    return {"op": op, "name": "y", "inputs": [[i, 0] for i in inputs], "attrs": attributes}


def graph(*nodes):
    version = {"mxnet_version": ["int", 10901]}
    return {"nodes": nodes, "arg_nodes": [], "heads": [[len(nodes) - 1, 0]], "attrs": version}


def load(*nodes):
    return sym.load_json(json.dumps(graph(*nodes)))


def rank():
    for numpy_shapes in (False, True):
        with mx.np_shape(numpy_shapes):
            assert load(variable(str((1,) * 32))).infer_shape()[1] == [(1,) * 32]
            with refused("at most 32 axes"):
                load(variable(str((1,) * 33))).infer_shape()
    with refused("at most 32 axes"):
        load(variable(str((1,) * 32)), node("expand_dims", 0, axis=0)).infer_shape()
    with refused("at most 32"):
        nd.load_frombuffer(struct.pack("<3QI2i", 0x112, 0, 1, 0xF993FAC9, 0, 33))


def json_depth():
    deep = "[" * 30_000_000
    with refused("limit of 256 levels"):
        sym.load_json(deep)
    with refused("limit of 256 levels"):
        nd.load_frombuffer(struct.pack("<Q", len(deep) + 5) + b'{"a":' + deep.encode())
    assert load(variable() | {"name": '\\"' + "[" * 1000}).name.endswith("[[")


def branches(depth):
    places = {f"{part}_input_locs": "(0,)" for part in ("cond", "then", "else")}
    plain = inner = graph(variable("None"), node("relu", 0))
    for level in range(depth):
        branch = node("_cond", 0, num_args=4, num_outputs=1, **places)
        shape = "(1,)" if level == depth - 1 else "None"
        inner = graph(variable(shape), branch | {"subgraphs": [plain, inner, plain]})
    return sym.load_json(json.dumps(inner))


def subgraphs():
    deepest = sym.load_json(branches(32).tojson())
    assert deepest.infer_shape()[1] == [(1,)]
    assert deepest.infer_type(x="float16")[1] == [np.float16]
    assert deepest.eval(x=nd.array([3]))[0].asscalar() == 3
    with refused("nested over 32 deep"):
        branches(33)

    def built(x, depth):
        return sym.contrib.cond(x, lambda: built(x, depth - 1), lambda: -x) if depth else -x

    sym.load_json(built(sym.var("x"), 32).tojson())
    with refused("nested over 32 deep"):  # What could not be loaded is not saved.
        built(sym.var("x"), 33).tojson()


def tuples():
    with refused("at most 1048576 items"):
        load(variable(), node("tile", 0, reps="(" + "1," * 10**7 + ")"))
    for op, name in (("tile", "reps"), ("_npi_pad", "pad_width")):
        with refused(name):
            load(variable(), node(op, 0, **{name: "(" * 10**6 + "1" + ")" * 10**6})).infer_shape()


def node_count():
    with refused("limit of 4194304 nodes"):
        sym.load_json('{"nodes": [' + '{"op":"null"},' * (2**22 + 1) + "]}")
    with refused("limit of 4194304 nodes"):
        load(variable(), *[node("split", 0, num_outputs=2**20)] * 1000)
    with refused("the limit is 1048576"):
        load(variable(), node("split", 0, num_outputs=2**20 + 1))


def unrolled_steps():
    cells = {"state_size": 2, "projection_size": 1, "num_layers": 2, "mode": "lstm"}
    for shapes, op, settings in [
        (["(1000000000,)", "(2,)"], "_npi_polyval", {}),
        (["(1000000000,)"], "_npi_diff", {"n": 10**8}),
        (["(1, 1, 600, 600)"] * 2, "Correlation", {"max_displacement": 255}),
        (["(60000, 1, 1)", "None", "None", "None"], "RNN", cells),
    ]:
        with refused("over the limit of"):
            load(*map(variable, shapes), node(op, *range(len(shapes)), **settings)).infer_shape()
    with refused("missing, over the limit of 1024"):
        mx.sym.add_n(num_args=10**9)
    with refused("not between 1 and 64"):
        load(variable(), node("_npi_einsum", *[0] * 999, subscripts=",".join("i" * 999)))


def many_unrolled_nodes():
    cells = {"state_size": 2, "projection_size": 1, "num_layers": 1, "mode": "lstm"}
    for shapes, op, settings, result in [
        (["(65000,)", "(2,)"], "_npi_polyval", {}, (2,)),
        (["(65003,)"], "_npi_diff", {"n": 65000}, (3,)),
        (["(1, 1, 256, 256)"] * 2, "Correlation", {"max_displacement": 127}, (1, 255**2, 2, 2)),
        (["(65000, 1, 1)", "None", "None", "None"], "RNN", cells, (65000, 1, 1)),
    ]:
        nodes = [node(op, *range(len(shapes)), **settings)] * 1000
        whole = graph(*map(variable, shapes), *nodes)
        whole["heads"] = [[len(shapes) + i, 0] for i in range(len(nodes))]
        assert mx.sym.load_json(json.dumps(whole)).infer_shape()[1] == [result] * len(nodes)


def long_chain():
    chain = load(variable(), *(node("relu", i) for i in range(100_000)))
    assert chain.infer_shape()[1] == [(2,)]


def many_inputs():
    joined = load(variable(), node("Concat", *[0] * 100_000, dim=0))
    assert joined.infer_shape()[1] == [(200_000,)]


def inference_back_and_forth():
    """Each sum tells the shape of a variable, which an earlier and a later sum share in turn."""
    count = 40_000
    order = [i // 2 + i % 2 * count // 2 for i in range(count)]
    sums = {place: node("elemwise_add", i, i + 1) for i, place in enumerate(order)}
    variables = [variable("None") | {"name": f"x{i}"} for i in range(count)]
    whole = graph(variable(), *variables, *(sums[place] for place in range(count)))
    whole["heads"] = [[count + 1 + place, 0] for place in range(count)]
    assert sym.load_json(json.dumps(whole)).infer_shape()[1] == [(2,)] * count


def empty_rows():
    nd.save("empty", [nd.sparse.zeros("csr", (3, 5))])
    assert nd.load("empty")[0].shape == (3, 5)
    # As MXNet writes it, without offsets.
    record = struct.pack("<I2iqi2q3i", 0xF993FAC9, 2, 1, 0, 2, 2**25, 5, 1, 0, 0)
    record += struct.pack("<2iq", 6, 1, 0) * 2
    with refused("over the limit of 67108864"):
        nd.load_frombuffer(struct.pack("<3Q", 0x112, 0, 99) + record * 99 + bytes(8))


def many_sparse_members():
    def npy(values):
        stream = io.BytesIO()
        np.save(stream, values)
        return stream.getvalue()

    parts = {"shape": [3, 1], "indices": [2], "data": [[1.5]], "format": b"row_sparse"}
    parts = {name: npy(values) for name, values in parts.items()}
    with zipfile.ZipFile("many", "w") as archive:
        for i in range(5000):
            for name, contents in parts.items():
                archive.writestr(f"{i}/{name}.npy", contents)
    arrays = nd.load("many")
    assert list(arrays) == list(map(str, range(5000)))
    assert arrays["4999"].asnumpy().tolist() == [[0], [0], [1.5]]


def record_size():
    half = 2**28
    with open("large.rec", "wb") as file:  # It takes no room on the disk.
        for kind, length in ((1, 4), (2, 2 * half - 4), (3, half)):
            file.write(struct.pack("<2I", 0xCED7230A, kind << 29 | length))
            file.seek(length, io.SEEK_CUR)
        file.truncate()
    with refused("at most 536870911 bytes"):
        mx.recordio.MXRecordIO("large.rec", "r").read()


def line_length():
    with open("endless.csv", "wb") as file:
        file.truncate(2**34)
    with refused("line 1 is longer than the limit of 268435456 bytes"):
        next(mx.io.CSVIter(data_csv="endless.csv", data_shape=(1,), batch_size=1))


def encoded(kind, **options):
    stream = io.BytesIO()
    Image.new("L", (8, 8), 90).save(stream, kind, **options)
    return stream.getvalue()


def image_size():
    jpeg, bitmap = encoded("JPEG"), encoded("BMP")
    sizes = jpeg.index(b"\xff\xc0") + 5
    for side, message in ((60_000, "1073741824 pixels"), (30_000, "too few bytes")):
        with refused(message):
            mx.image.imdecode(jpeg[:sizes] + struct.pack(">2H", side, side) + jpeg[sizes + 4 :])
        with refused(message):
            mx.image.imdecode(bitmap[:18] + struct.pack("<2i", side, side) + bitmap[26:])


def jpeg_scans():
    jpeg = encoded("JPEG", progressive=True)
    last_scan = jpeg[jpeg.rindex(b"\xff\xda") : -2]
    assert mx.image.imdecode(jpeg[:-2] + last_scan * 400 + jpeg[-2:]).shape == (8, 8, 3)
    with refused("more scans than the limit of 500"):
        mx.image.imdecode(jpeg[:-2] + last_scan * 500 + jpeg[-2:])


def run_each(names):
    for name in names:
        print(name, flush=True)
        globals()[name]()


@pytest.mark.parametrize(
    ("names", "megabytes"),
    [
        ("rank json_depth subgraphs tuples node_count unrolled_steps", 384),
        ("empty_rows many_sparse_members record_size image_size jpeg_scans", 128),
        ("many_unrolled_nodes long_chain many_inputs inference_back_and_forth line_length", 1024),
    ],
)
def test_under_a_cap(names, megabytes):
    run_capped(run_each, names.split(), megabytes=megabytes)
