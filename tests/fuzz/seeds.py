"""The inputs that each fuzzer starts from, and the words that it may insert."""

import io
import itertools
import struct
import tempfile
import warnings
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

import mxnet as mx
from mxnet import nd, sym

TYPES = "float32 float64 float16 uint8 int8 int32 int64 bool int16 uint16 uint32 uint64".split()


def counting(*shape, dtype="float32"):
    return np.arange(np.prod(shape, dtype=int)).reshape(shape).astype(dtype)


def written(suffix, write):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"seed{suffix}")
        write(str(path))
        return path.read_bytes()


def saved(arrays, suffix=".params"):
    return written(suffix, lambda path: nd.save(path, arrays))


def operator_symbols():
    from operators import routes
    from operators.families import RECORDS

    for record in RECORDS.values():
        # One case for each set of ranks and of settings' names.
        kinds = {
            (*(len(x.shape) for x in case.inputs), *sorted(case.attributes)): case
            for case in reversed(record.cases)
            if not case.traits.eager_only
        }
        for case in list(kinds.values())[-6:]:
            made = routes.symbol(case, name="node")
            inputs = {
                name: sym.var(name, shape=each.shape or (1,), dtype=each.type_for(case.dtypes[0]))
                for name, each in zip(routes.input_names(case), case.inputs, strict=True)
                if name in made.list_inputs()
            }
            yield made(**inputs) if inputs else made


def nested_symbols():
    x, state = sym.var("x", shape=(3, 2)), sym.var("state", shape=(2,))

    def loop(data):
        return sym.contrib.foreach(lambda row, s: (row + s, s * 2), data, state)[0]

    yield loop(x)
    yield sym.contrib.cond(sym.sum(x) > 0, lambda: loop(x), lambda: x * 2)
    steps = sym.contrib.while_loop(lambda s: sym.sum(s) < 9, lambda s: (s, [s + 1]), [state], 4)
    yield steps[0][0]
    yield sym.contrib.boolean_mask(x, sym.var("mask", shape=(3,)))


def symbol():
    for each in itertools.chain(operator_symbols(), nested_symbols()):
        yield " ".join(each.tojson().split()).encode()
    variable = '{"op": "null", "name": "x", "inputs": [], "attr": {"__shape__": "(2, 3, 4, 4)"}}'
    graph = '{"nodes": [' + variable + ', %s], "arg_nodes": [0], "heads": [[1, 0]]}'
    node = '{"op": "%s", "name": "y", "inputs": [[0, 0]], %s}'
    old = graph % (node % ("BatchNorm", '"param": {"eps": "0.1", "gamma_lr_mult": "2"}'))
    yield old.encode()
    yield (graph % (node % ("_CachedOp", f'"subgraphs": [{graph % variable}]'))).encode()


def symbol_words():
    keys = "nodes arg_nodes heads attrs attr param inputs subgraphs control_deps subgraph null"
    words = {*keys.split(), "_CachedOp", "__shape__", "__dtype__", "None", "True", "np.int64("}
    from operators.families import RECORDS

    for record in RECORDS.values():
        words.add(record.name)
        for case in record.cases:
            words |= {*case.attributes, *(x for x in case.attributes.values() if type(x) is str)}
    return sorted(filter(None, words))


def params():
    for dtype in TYPES:
        yield saved({"a": nd.array(counting(2, 3, dtype=dtype), dtype=dtype), "b": nd.ones(1)})
    for storage, values in itertools.product(("csr", "row_sparse"), (np.eye(3), np.zeros((3, 2)))):
        yield saved([nd.array(values).tostype(storage)])
    with mx.np_shape():
        yield saved([nd.ones(()), nd.ones((0, 2))])
    for shape in (struct.pack("<II", 1, 2), struct.pack("<IIq", 0xF993FAC8, 1, 2)):  # V0 and V1.
        yield struct.pack("<3Q", 0x112, 0, 1) + shape + struct.pack("<3i2fQ", 1, 0, 0, 1, 2, 0)


def npy(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, np.asanyarray(array), version)
    return stream.getvalue()


def archive(members, is_wide=False):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as zipped:
        for name, array in members.items():
            with zipped.open(f"{name}.npy", "w", force_zip64=is_wide) as member:
                member.write(npy(array))
    return stream.getvalue()


def npz():
    for dtype in TYPES:
        yield archive({"a": counting(2, 3, dtype=dtype), "b": counting(3, 2, 2).T}, dtype > "i")
    yield from (npy(counting(2, 2), (version, 0)) for version in (1, 2, 3))
    shared = {"m/shape": np.array([2, 3]), "m/indices": np.array([0, 1])}
    yield archive({**shared, "m/data": counting(2), "m/indptr": [0, 1, 2], "m/format": b"csr"})
    yield archive({**shared, "m/data": counting(2, 3), "m/format": b"row_sparse"})
    plain = archive({"a": counting(2)})
    end = len(plain) - 22
    size, offset = struct.unpack_from("<II", plain, end + 12)
    wide_end = b"PK\6\6" + struct.pack("<Q12x4Q", 44, 1, 1, size, offset)
    yield plain[:end] + wide_end + b"PK\6\7" + struct.pack("<IQI", 0, end, 1) + plain[end:]


def npz_words():
    return ["'descr':", "'shape':", "'fortran_order':", "True", "/format.npy", "'>f4'", "'|b1'"]


def safetensors():
    for dtype in TYPES:
        arrays = {"a": nd.array(counting(2, 3, dtype=dtype), dtype=dtype), "b": nd.ones(1)}
        yield saved(arrays, ".safetensors")


def safetensors_words():
    return ['"__metadata__"', '"BF16"', "null", "1e9", "-1", "18446744073709551615", "[]", "{}"]


def picture(kind, mode="RGB", size=(19, 18), **options):
    pixels = np.random.RandomState(0).randint(0, 256, (3, 3, 3), np.uint8)
    stream = io.BytesIO()
    Image.fromarray(pixels).resize(size).convert(mode).save(stream, kind, **options)
    return stream.getvalue()


def image():
    yield from (picture("BMP", mode, (5, 3)) for mode in ("1", "L", "P", "RGB", "RGBA"))
    yield from (picture("PNG", mode, (5, 3)) for mode in ("1", "L", "LA", "P", "RGB", "RGBA"))
    yield from (picture("JPEG", mode, optimize=True) for mode in ("L", "RGB", "CMYK"))
    turned = Image.Exif()
    turned[0x112] = 6
    for options in (
        {"subsampling": 0},
        {"subsampling": 1},
        {"progressive": True},
        {"restart_marker_blocks": 1},
        {"exif": turned},
    ):
        yield picture("JPEG", **options)


def recordio():
    magic = struct.pack("<I", 0xCED7230A)
    labels = [3.0, [2, 5, 0, 0.1, 0.2, 0.6, 0.7], [4, 6, 9, 9, *[1, 0.1, 0.2, 0.6, 0.7, 0] * 2]]
    for label, extra in itertools.product(labels, (b"", magic * 2)):
        with tempfile.TemporaryDirectory() as folder:
            index, records = Path(folder, "a.idx"), Path(folder, "a.rec")
            writer = mx.recordio.MXIndexedRecordIO(str(index), str(records), "w")
            for key in range(3):
                header = mx.recordio.IRHeader(0, label, key, 0)
                bitmap = picture("BMP", size=(4 + key, 4)) + bytes(2)
                writer.write_idx(key, mx.recordio.pack(header, bitmap + extra))
            writer.close()
            yield records.read_bytes()
            yield index.read_bytes() + records.read_bytes()


def csv():
    return [b"1,2,3\n4,5,6\n", b'\xef\xbb\xbf"1.5", -2e3\r\n\r\n+3,nan,\r\n', b"1\r0\r"]


def libsvm():
    return [b"1 0:1.5 7:2\n0 3:1e-2\n", b"# note\n-1:0.5 qid:3 9:1 2:4 # note\r\n+1\n"]


def image_list():
    return [b"0\t1.0\ta.jpg\n1\t2\t3\tb c.png\n", b'-5\t1E+02\t"a ""b"".jpg"\r\n']


def csv_words():
    return ["inf", "nan", "1e400", "1e-400", "9223372036854775808", "\r\n", "0x1p3", "qid:"]


libsvm_words = image_list_words = csv_words


def onnx():
    """ONNX's own tests of single nodes. Integer inputs after the first become constants."""
    from onnx import numpy_helper
    from onnx.backend.test.loader import load_model_tests

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Some of the tests overflow on purpose.
        tests = load_model_tests(kind="node")
    supported, kinds = set(mx.onnx.get_import_support()), set()
    for test in tests:
        graph = test.model.graph
        kind = tuple((n.op_type, len(n.input), *(a.name for a in n.attribute)) for n in graph.node)
        if kind in kinds or len(kind) > 4 or any(op not in supported for op, *_ in kind):
            continue
        kinds.add(kind)
        for place, (info, value) in enumerate(zip(graph.input, test.data_sets[0][0], strict=False)):
            is_setting = isinstance(value, np.ndarray | np.generic) and value.size <= 8
            if is_setting and (place > 0 or value.dtype.kind == "i" or value.ndim == 0):
                graph.initializer.append(numpy_helper.from_array(np.asarray(value), info.name))
        yield test.model.SerializeToString()
