"""Reading and writing the safetensors format."""

import json
import random

import numpy as np
import pytest

import mxnet as mx
from helpers import ALL_TYPES, array, assert_equal, counting
from mxnet import gluon, nd


def packed(table, values=b""):
    text = table if isinstance(table, bytes) else json.dumps(table).encode()
    return len(text).to_bytes(8, "little") + text + values


def entry(dtype="F32", shape=(2,), offsets=(0, 8)):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


ARRAYS = {
    **{dtype: counting(3, 1, dtype=dtype) for dtype in ALL_TYPES},
    'é "quoted"\n': counting(2, 3),
    "": counting(2, 0),
}


def assert_holds_arrays(loaded):
    assert loaded.keys() == ARRAYS.keys()
    for name, values in ARRAYS.items():
        assert loaded[name].dtype == values.dtype
        assert_equal(loaded[name], values)


def test_the_suffix_chooses_the_format_and_the_content_reveals_it(tmp_path):
    path = tmp_path / "a.safetensors"
    nd.save(path, {name: array(values, mx.gpu(0)) for name, values in ARRAYS.items()})
    content = path.read_bytes()
    length = int.from_bytes(content[:8], "little")
    for name, description in json.loads(content[8 : 8 + length]).items():
        assert (8 + length + description["data_offsets"][0]) % ARRAYS[name].itemsize == 0
    assert_holds_arrays(nd.load(path.rename(tmp_path / "a.params")))
    assert_holds_arrays(nd.load_frombuffer(content))


def test_the_reference_library_agrees(tmp_path):
    library = pytest.importorskip("safetensors.numpy")
    path = tmp_path / "a.safetensors"
    nd.save(path, {name: array(values) for name, values in ARRAYS.items()})
    assert_holds_arrays(library.load_file(path))
    assert_holds_arrays(nd.load_frombuffer(library.save(ARRAYS, {"note": "dropped"})))


def test_bfloat16_scalars_and_odd_booleans():
    table = {"b": entry("BF16", [], [0, 2]), "a": entry("BOOL", [2], [2, 4])}
    loaded = nd.load_frombuffer(packed(table, b"\xc0\x3f\x00\x07"))
    assert list(loaded) == ["b", "a"]
    assert_equal(loaded["b"].astype("float32"), np.float32(1.5))
    assert loaded["a"].asnumpy().tobytes() == b"\0\1"


def test_a_header_as_long_as_the_magic_number_of_params():
    table = json.dumps({"a": entry()}).encode().ljust(0x112)
    assert_equal(nd.load_frombuffer(packed(table, bytes(8)))["a"], np.zeros(2))


def test_a_blocks_parameters(tmp_path):
    saved, loaded, path = (
        gluon.nn.Dense(2, in_units=3),
        gluon.nn.Dense(2),
        tmp_path / "a.safetensors",
    )
    saved.initialize()
    saved.save_parameters(path)
    loaded.load_parameters(path)
    assert path.read_bytes()[8:10] == b'{"'
    assert_equal(loaded.weight.data(), saved.weight.data())


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        ((1 << 40).to_bytes(8, "little") + b"{}", "over the limit"),
        (packed({"a": entry()})[:20], "cut short"),
        (packed({"a": entry()}, bytes(7)), "cut short"),
        (packed({"a": entry()}, bytes(9)), "belong to no array"),
        (packed(b'{"a": \xff'), "not valid JSON"),
        (packed(b'{"a":' + b"[" * 200 + b"]" * 200 + b"}"), "'a'.*no dtype"),
        (packed(b'{"a":' + b"[" * 10**5 + b"]" * 10**5 + b"}"), "limit of 256 levels"),
        (packed({"a": entry("F8_E4M3")}), "'a'.*F8_E4M3"),
        (packed({"a": entry(shape=[-2])}), "whole numbers"),
        (packed({"a": entry(shape=[2.5])}), "whole numbers"),
        (packed({"a": entry(shape=[1 << 63])}), "whole numbers"),
        (packed({"a": entry(shape=None)}), "no list named shape"),
        (packed({"a": entry(shape=[1] * 33)}), "33 numbers"),
        (packed({"a": entry(shape=[1 << 62, 4], offsets=[0, 0])}), "'a'"),
        (packed({"a": entry(shape=[1 << 38], offsets=[0, 1 << 40])}), "cut short"),
        (packed({"a": entry(offsets=[8, 0])}, bytes(8)), "do not span"),
        (packed({"a": entry(offsets=[8])}, bytes(8)), "do not span"),
        (packed({"a": entry(), "b": entry(offsets=[4, 12])}, bytes(12)), "'b' starts at byte 4"),
        (packed({"a": entry(offsets=[4, 12])}, bytes(12)), "'a' starts at byte 4"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_named(tmp_path, content, fault):
    (tmp_path / "damaged").write_bytes(content)
    with pytest.raises(mx.MXNetError, match=f"damaged.*{fault}"):
        nd.load(tmp_path / "damaged")


def test_any_damage_gives_an_error_or_arrays_of_the_same_size():
    whole = packed({"a": entry(), "b": entry("U8", [2, 2], [8, 12])}, bytes(12))
    for length in range(len(whole)):
        with pytest.raises(mx.MXNetError):
            nd.load_frombuffer(whole[:length])
    chance = random.Random(0)
    for _ in range(2000):
        content = bytearray(whole)
        content[chance.randrange(len(whole))] = chance.choice(b'\0\xff"[]{},-.e019')
        try:
            loaded = nd.load_frombuffer(bytes(content))
        except mx.MXNetError:
            continue
        assert sum(each.asnumpy().nbytes for each in loaded.values()) == 12


@pytest.mark.parametrize(
    ("make", "fault"), [(lambda x: [x], "a name"), (lambda x: {"__metadata__": x}, "reserves")]
)
def test_what_the_format_cannot_hold_leaves_the_old_file(tmp_path, make, fault):
    path = tmp_path / "a.safetensors"
    path.write_bytes(b"old")
    with pytest.raises(mx.MXNetError, match=fault):
        nd.save(path, make(nd.ones(2)))
    assert path.read_bytes() == b"old"
