"""Parameter files: every revision, damage, and saves that fail."""

import os
import pickle
import resource
import signal
import struct
from pathlib import Path

import numpy as np
import pytest

import mxnet as mx
from helpers import ALL_TYPES, REFUSED, array, assert_equal, counting, in_threads, run_alone
from mxnet import nd

V1, V2 = 0xF993FAC8, 0xF993FAC9
VALUES = struct.pack("<2f", 1, 2)
FLAGS = [
    "float32",
    "float64",
    "float16",
    "uint8",
    "int32",
    "int8",
    "int64",
    "bool",
    "int16",
    "uint16",
    "uint32",
    "uint64",
]


def record(shape=(2,), values=VALUES, flag=0, device=1, magic=V2, storage=0, rank=None):
    rank = len(shape) if rank is None else rank
    sizes = struct.pack(f"<i{len(shape)}q", rank, *shape)
    if magic is None:
        head = struct.pack(f"<I{len(shape)}I", rank, *shape)
    else:
        head = (
            struct.pack("<I", V1) if magic == V1 else struct.pack("<Ii", magic, storage)
        ) + sizes
    return head + struct.pack("<3i", device, 0, flag) + values


def container(records, names=(), count=None):
    head = struct.pack("<3Q", 0x112, 0, len(records) if count is None else count)
    tail = [struct.pack("<Q", len(name)) + name for name in names]
    return b"".join([head, *records, struct.pack("<Q", len(names)), *tail])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "weights.params"


def load(path, content):
    path.write_bytes(content)
    return nd.load(str(path))


@pytest.mark.parametrize("dtype", ALL_TYPES)
def test_bytes_are_those_of_mxnet(dtype, path):
    values = counting(2, 3, dtype=dtype)
    wanted = container([record((2, 3), values.tobytes(), FLAGS.index(dtype))], [b"w"])
    nd.save(str(path), {"w": array(values)})
    assert path.read_bytes() == wanted
    loaded = nd.load(str(path))["w"]
    assert loaded.dtype == np.dtype(dtype)
    assert_equal(loaded, values)


def test_lists_dicts_and_single_arrays(path):
    def round_trip(data):
        nd.save(str(path), data)
        return nd.load(str(path))

    x = array(counting(3, 2))
    assert_equal(round_trip(x)[0], x)
    assert [each.asnumpy().tolist() for each in round_trip([x[2], x[0]])] == [[4, 5], [0, 1]]
    assert list(round_trip({"z": x, "arg:caf\u00e9": x})) == ["z", "arg:caf\u00e9"]
    assert round_trip({}) == round_trip([]) == []


@pytest.mark.parametrize("magic", [None, V1, V2], ids=["V0", "V1", "V2"])
def test_every_revision_loads(magic, path):
    first, second = load(path, container([record(magic=magic), record((1, 2))]))
    assert_equal(first, [1, 2])
    assert_equal(second, [[1, 2]])


def test_later_names_win_and_trailing_bytes_are_ignored(path):
    arrays = load(path, container([record(), record((2, 1))], [b"w", b"w"]) + b"rest")
    assert_equal(arrays["w"], [[1], [2]])


def test_loading_from_memory():
    assert_equal(nd.load_frombuffer(container([record()], [b"w"]))["w"], [1, 2])


def load_an_array_saved_on_a_gpu():
    (x,) = load(Path("gpu.params"), container([record(device=2)]))
    assert x.context == mx.cpu()
    assert_equal(x, [1, 2])


def test_gpu_arrays_load_on_the_cpu_when_there_is_no_gpu():
    run_alone(load_an_array_saved_on_a_gpu, SENNIT_SIM_GPUS="0", CUDA_VISIBLE_DEVICES="")


def test_published_files(shared_files):
    oldest = nd.load(str(shared_files / "upstream/legacy_ndarray.v0"))
    assert_equal(nd.stack(*oldest), np.tile(counting(128), (6, 1)))
    weight, bias = sorted(
        nd.load(str(shared_files / "linear/model-0000.params")).values(), key=lambda x: -x.ndim
    )
    assert (nd.dot(weight, nd.array([1, 2])) + bias).asscalar() == pytest.approx(
        4.9999919, abs=1e-6
    )


def test_a_pickle_holds_one_record():
    assert nd.array([1, 2]).__getstate__() == {"handle": bytearray(record())}
    call = b"\x80\x03cmxnet.ndarray.ndarray\nNDArray\nN\x85R"
    state = pickle.dumps({"handle": bytearray(record())}, protocol=3)[2:-1]
    assert_equal(pickle.loads(call + state + b"b."), [1, 2])


WHOLE = container([record()], [b"w"])
DAMAGED = {
    "another format": b"PK\x03\x04" + bytes(60),
    "array count": container([record()], count=2**60),
    "revision": container([record(magic=0xF993FAFF)]),
    "storage type": container([record(storage=9)]),
    "rank": container([record(rank=2**31 - 1)]),
    "negative rank": container([record(rank=-7)]),
    "negative size": container([record((-2, -1))]),
    "size past the end": container([record((2**30,))]),
    "size that wraps": container([record((2**62, 4), b"")]),
    "dtype": container([record(flag=99)]),
    "name count": container([record()], [b"a", b"b"]),
    "huge name count": WHOLE[:-17] + struct.pack("<Q", 2**60),
    "name length": WHOLE[:-9] + struct.pack("<Q", 2**33) + b"w",
    "name encoding": container([record()], [b"\xff"]),
}


def load_damaged_files():
    def peak_kib():
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

    before = peak_kib()
    cuts = {f"cut at {length}": WHOLE[:length] for length in range(len(WHOLE))}
    for fault, content in {**cuts, **DAMAGED}.items():
        print(fault, flush=True)
        with pytest.raises(mx.MXNetError, match=r"damaged\.params"):
            load(Path("damaged.params"), content)
    assert peak_kib() - before < 64 * 1024
    assert mx._core.memory_usage(1, 0)[2] < 2**20


def test_damage_is_named_before_any_large_allocation():
    run_alone(load_damaged_files)


def load_every_single_byte_change():
    refused = 0
    for position in range(len(WHOLE)):
        for byte in (0x00, 0x7F, 0xFF):
            content = WHOLE[:position] + bytes([byte]) + WHOLE[position + 1 :]
            try:
                arrays = nd.load_frombuffer(content)
            except mx.MXNetError:
                refused += 1
            else:
                for each in arrays.values() if isinstance(arrays, dict) else arrays:
                    assert each.asnumpy().nbytes <= len(content)
    assert refused > len(WHOLE)


def test_changed_bytes_load_or_are_refused():
    run_alone(load_every_single_byte_change)


def test_unusable_paths_are_named(tmp_path):
    absent = str(tmp_path / "absent" / "file")
    for use in (nd.load, mx.sym.load, mx.sym.var("x").save, lambda name: nd.save(name, [])):
        with pytest.raises(mx.MXNetError, match="absent"):
            use(absent)


def test_only_arrays_can_be_saved(path):
    for data in ({"w": np.ones(1)}, [1], {1: nd.ones(1)}, "text"):
        with pytest.raises(REFUSED):
            nd.save(str(path), data)
    assert not path.exists()


def test_saving_a_failed_array_keeps_the_old_file(path):
    path.write_bytes(WHOLE)
    with pytest.raises(mx.MXNetError):
        nd.save(str(path), [nd.ones(2), nd.random.normal(0, -1, 2)])
    assert path.read_bytes() == WHOLE


SAVES = {
    "arrays": lambda name: nd.save(name, [nd.ones(100_000)]),
    "symbol": lambda name: mx.sym.var("x" * 100_000).save(name),
}


def save_past_a_size_limit(kind, name):
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
    with pytest.raises(mx.MXNetError, match=r"weights\.params"):
        SAVES[kind](name)


@pytest.mark.parametrize("kind", SAVES)
def test_a_full_disk_keeps_the_old_file_and_leaves_no_other(kind, path):
    path.write_bytes(WHOLE)
    run_alone(save_past_a_size_limit, kind, str(path))
    assert path.read_bytes() == WHOLE
    assert list(path.parent.iterdir()) == [path]


def die_while_saving(kind, name):
    child = os.fork()
    if child == 0:
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
        SAVES[kind](name)
        os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGXFSZ


@pytest.mark.parametrize("kind", SAVES)
def test_a_crash_keeps_the_old_file(kind, path):
    path.write_bytes(WHOLE)
    run_alone(die_while_saving, kind, str(path))
    assert path.read_bytes() == WHOLE


@pytest.mark.parametrize("kind", SAVES)
def test_saving_keeps_links_and_permissions(kind, path):
    path.write_bytes(WHOLE)
    path.chmod(0o640)
    link = path.with_name("latest")
    link.symlink_to(path)
    SAVES[kind](str(link))
    assert link.is_symlink()
    assert path.stat().st_size > 100_000
    assert path.stat().st_mode & 0o777 == 0o640


def test_readers_never_see_a_save_in_progress(path):
    def save_and_load(number):
        for _ in range(10):
            nd.save(str(path), [nd.full(100_000, number)])
            assert len(np.unique(nd.load(str(path))[0].asnumpy())) == 1

    in_threads(save_and_load)
