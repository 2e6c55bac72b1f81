"""Checks of the collectives. Every rank calls each, with its rank and the size."""

import json
import os
import time
from fractions import Fraction
from functools import reduce
from pathlib import Path

import numpy as np
import pytest

import mxnet as mx
import mxnet.distributed as hvd
from helpers import ALL_TYPES, array, assert_close, assert_equal, counting, sample
from mxnet import nd

# Nothing, fewer elements than ranks, what goes with an offer, and several pieces for each rank.
COUNTS = (0, 1, 2, 1001, 40_001, 900_001)


def in_rank_order(count, size):
    return reduce(np.add, (sample(count, seed=rank) for rank in range(size)))


def check_the_ranks_know_their_places(rank, size):
    assert hvd.allgather_object(rank) == list(range(size))
    places = hvd.allgather_object((hvd.local_rank(), hvd.local_size(), hvd.cross_size()))
    assert all(local < count for local, count, _ in places)
    assert hvd.cross_size() == sum(local == hvd.local_rank() for local, _, _ in places)
    assert mx.kv.create("dist_sync").rank == rank


def check_sums_are_exactly_those_in_rank_order_however_they_are_bucketed(rank, size):
    for ctx in (mx.cpu(), mx.gpu(rank % 2)):
        own = [array(sample(count, seed=rank), ctx) for count in COUNTS]
        alone = [hvd.allreduce(each, op=hvd.Sum) for each in own]
        together = hvd.grouped_allreduce(own * 2, average=False)
        hvd.grouped_allreduce_(own, op=hvd.Sum)
        for count, *results in zip(COUNTS, alone, together, own, strict=False):
            for result in results:
                assert result.context == ctx
                assert_equal(result, in_rank_order(count, size))


def check_every_reduction_of_every_dtype(rank, size):
    operations = {hvd.Sum: np.sum, hvd.Min: np.min, hvd.Max: np.max, hvd.Product: np.prod}
    for dtype in ALL_TYPES:
        terms = np.random.RandomState(0).randint(0, 4, (size, 3, 7000)).astype(dtype)
        for op, reference in (operations | {hvd.Average: np.mean}).items():
            wanted = reference(terms.astype("float64"), axis=0).astype(dtype)
            if (dtype, op) != ("bool", hvd.Average):
                assert_equal(hvd.allreduce(array(terms[rank]), op=op), wanted)
    narrow = nd.amp_cast(nd.full(5, rank), dtype="bfloat16")
    assert hvd.allreduce(narrow, op=hvd.Max).astype("float32").asnumpy().tolist() == [size - 1] * 5


def check_narrow_and_wide_types_lose_nothing(rank, size):
    assert hvd.allreduce(nd.full(1, 60000, dtype="float16")).asscalar() == 60000
    assert hvd.allreduce(nd.full(1, 120, dtype="int8")).asscalar() == 120
    assert hvd.allreduce(array(np.array([2**60 + 1]))).asscalar() == 2**60 + 1
    assert np.isnan(
        hvd.allreduce(nd.full(1, np.nan if rank == size - 1 else 0), op=hvd.Min).asscalar()
    )
    scaled = hvd.allreduce(nd.ones(3), op=hvd.Sum, prescale_factor=0.5, postscale_factor=6)
    assert_equal(scaled, np.full(3, 3 * size))


def check_adasum_adds_the_orthogonal_and_averages_the_parallel(rank, size):
    assert_close(hvd.allreduce(array(np.eye(size)[rank]), op=hvd.Adasum), np.ones(size))
    assert_close(hvd.allreduce(array(sample(2, 3)), op=hvd.Adasum), sample(2, 3))
    assert_equal(hvd.allreduce(nd.zeros(2), op=hvd.Adasum), np.zeros(2))


def check_numpy_arrays_stay_so(rank, size):
    with mx.np_shape():
        total = hvd.allreduce(mx.np.array(float(rank)), op=hvd.Sum)
        assert isinstance(total, mx.np.ndarray) and total.shape == ()
        assert total.item() == sum(range(size))
        assert isinstance(hvd.allgather(mx.np.ones(2)), mx.np.ndarray)
        with pytest.raises(ValueError, match="at least one axis"):
            hvd.reducescatter(total)


def check_names_match_in_any_order(rank, size):
    numbers = np.random.RandomState(rank).permutation(1500).tolist()  # More than may be pending.
    sums = {i: hvd.allreduce(nd.full(2, i), name=f"tensor {i}", op=hvd.Sum) for i in numbers}
    assert all(total[0].asscalar() == i * size for i, total in sums.items())


def check_work_that_waits_for_a_sum_does_not_keep_a_rank_from_its_other_calls(rank, size):
    """Each rank queues more than may be pending before the call that another began with."""
    totals = []
    for turn in range(size):
        total = hvd.allreduce(nd.ones(1), name=f"crossed {(rank + turn) % size}")
        for _ in range(1500):
            total += 1
        totals.append(total)
    assert [total.asscalar() for total in totals] == [1501] * size


def check_one_name_matches_in_the_order_of_the_calls(rank, size):
    slow = nd.ones((600, 600))
    if rank == 0:
        slow = nd.dot(slow, slow) / 600
    first, second = (hvd.allreduce(each, name="twice") for each in (slow[0], nd.full(600, 2)))
    assert_equal(first, np.ones(600))
    assert_equal(second, np.full(600, 2))


def check_a_collective_owns_its_arrays(rank, size):
    if rank == size - 1:
        time.sleep(0.1)
    source = nd.ones(100_000)
    total = hvd.allreduce(source, op=hvd.Sum)
    source[:] = 7
    for _ in range(20):
        hvd.broadcast_(nd.full(100_000, rank), 0)  # Nothing else refers to these.
    assert_equal(total, np.full(100_000, size))


def check_an_array_that_is_listed_twice_is_reduced_once(rank, size):
    for count in (3, 300_000):
        x = nd.ones(count)
        hvd.grouped_allreduce_([x, nd.ones(2), x], op=hvd.Sum, prescale_factor=2)
        assert_equal(x, np.full(count, 2 * size))
    with pytest.raises(mx.MXNetError, match="arrays 0 and 1 would overlap"):
        hvd.grouped_allreduce_([x[:4], x[2:]])


def check_broadcasts(rank, size):
    for root in range(size):
        for count in COUNTS:
            own = array(sample(count, seed=rank), mx.gpu() if count % 2 else mx.cpu())
            assert_equal(hvd.broadcast(own, root), sample(count, seed=root))
            assert_equal(own, sample(count, seed=rank))
            assert_equal(hvd.broadcast_(own, root), sample(count, seed=root))


def check_gathering_and_scattering(rank, size):
    parts = [counting(each, 2, dtype="int32") + 100 * each for each in range(size)]
    assert_equal(hvd.allgather(array(parts[rank])), np.concatenate(parts))
    whole = counting(size + 1, 3)
    assert_equal(hvd.reducescatter(array(whole), hvd.Sum), np.array_split(whole * size, size)[rank])

    assert_equal(hvd.alltoall(nd.arange(size) + 10 * rank), np.arange(size) * 10 + rank)
    sent = np.repeat(np.arange(size), np.arange(size) + rank)
    got, counts = hvd.alltoall(array(sent), [to + rank for to in range(size)])
    assert_equal(counts, np.arange(size) + rank)
    assert_equal(got, np.full(counts.sum().asscalar(), rank))
    with pytest.raises(mx.MXNetError, match="splits of rank 0"):
        hvd.alltoall(nd.ones(size), [1 + (rank == 0)] * size)


def check_process_sets(rank, size):
    sets = [hvd.add_process_set(range(first, size, 2)) for first in range(min(size, 2))]
    own = sets[rank % 2]
    assert (own.rank(), own.included()) == (rank // 2, True)
    total = hvd.allreduce(nd.full(50_000, rank), op=hvd.Sum, process_set=own)
    assert_equal(total, np.full(50_000, sum(own.ranks)))
    last = hvd.broadcast(nd.full(1, rank), own.ranks[-1], process_set=own)
    assert last.asscalar() == own.ranks[-1]
    if size > 1:
        with pytest.raises(mx.MXNetError, match=f"of which {rank} is not one"):
            hvd.allreduce(total, process_set=sets[1 - rank % 2])
    assert all(map(hvd.remove_process_set, sets))
    assert not hvd.remove_process_set(hvd.global_process_set)
    with pytest.raises(ValueError, match="add_process_set"):
        hvd.allreduce(total, process_set=own)


def check_objects_pass_the_allow_list(rank, size):
    large = bytes([rank]) * (2 << 20)
    got = hvd.broadcast_object({"rank": rank, "large": large, "array": counting(2)}, size - 1)
    assert (got["rank"], got["large"]) == (size - 1, bytes([size - 1]) * (2 << 20))
    assert_equal(got["array"], counting(2))
    with pytest.raises(mx.MXNetError, match=r"fractions\.Fraction, which is not allowed"):
        hvd.broadcast_object(Fraction(1, 2))
    with pytest.raises(mx.MXNetError, match="Xavier, which is not allowed"):
        hvd.broadcast_object(mx.init.Xavier())
    last = hvd.allgather_object(mx.np.full(2, rank))[-1]
    assert isinstance(last, mx.np.ndarray) and last.tolist() == [size - 1] * 2


def check_a_disagreement_raises_on_every_rank_and_harms_nothing(rank, size):
    if size == 1:
        return
    odd = rank == size - 1
    calls = {
        r"float32\(2, 3\).*float32\(3, 2\)": lambda: hvd.allreduce(
            nd.ones((3, 2) if odd else (2, 3))
        ),
        "float32.*int32": lambda: hvd.allreduce(nd.ones(2, dtype="int32" if odd else "float32")),
        "an average.*a sum": lambda: hvd.allreduce(nd.ones(2), average=not odd),
        "from rank 0.*from rank 1": lambda: hvd.broadcast(nd.ones(2), int(odd)),
        r"\(2,\) rows.*\(3,\) rows": lambda: hvd.allgather(nd.ones((1, 2 + odd))),
        # These would not even have the same buckets.
        r"\(5,\) for array 1.*\(900000,\)": lambda: hvd.grouped_allreduce(
            [nd.ones(1), nd.ones(900_000 if odd else 5)]
        )[1],
    }
    for message, call in calls.items():
        with pytest.raises(mx.MXNetError, match=f"the ranks disagree.*{message}"):
            call().wait_to_read()
    assert hvd.allreduce(nd.ones(1)).asscalar() == 1


def check_an_error_in_one_rank_s_array_reaches_all(rank, size):
    own = nd.take(nd.ones(1), nd.full(1, 5 if rank == 0 else 0), mode="raise")
    with pytest.raises(mx.MXNetError, match="rank 0 has an array that it failed" if rank else None):
        hvd.allreduce(own).wait_to_read()
    assert hvd.allreduce(nd.full(1, 3)).asscalar() == 3


def check_bad_arguments_are_refused(rank, size):
    for error, message, call in (
        (ValueError, "root_rank", lambda: hvd.broadcast(nd.ones(1), size)),
        (ValueError, "either", lambda: hvd.allreduce(nd.ones(1), True, op=hvd.Sum)),
        (ValueError, "op must", lambda: hvd.reducescatter(nd.ones(1), hvd.Adasum)),
        (ValueError, "different ranks", lambda: hvd.add_process_set([0, size])),
        (ValueError, "integers", lambda: hvd.alltoall(nd.ones(size), nd.ones(size))),
        (TypeError, "NDArray", lambda: hvd.allreduce(np.ones(1))),
        (mx.MXNetError, "dense", lambda: hvd.allreduce_(nd.ones((1, 1)).tostype("csr"))),
    ):
        with pytest.raises(error, match=message):
            call()


def check_waiting_takes_little_of_a_core(rank, size):
    hvd.allgather_object(None)
    start = time.process_time()
    if rank == 0:
        time.sleep(1)
    hvd.allreduce(nd.ones(1)).wait_to_read()
    assert time.process_time() - start < 0.25


def check_a_forked_child_leaves_the_job_alone(rank, size):
    total = hvd.allreduce(nd.ones(100_000), op=hvd.Sum)
    if (child := os.fork()) == 0:
        try:
            hvd.allreduce(total)
        except mx.MXNetError as error:
            os._exit(0 if "forked" in str(error) and total[0].asscalar() == size else 1)
        os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    assert hvd.allreduce(total)[0].asscalar() == size


def check_the_timeline_shows_collectives(rank, size):
    hvd.start_timeline("timeline.json")
    hvd.allreduce(nd.ones(1), name="traced").wait_to_read()
    hvd.stop_timeline()
    if rank == 0:
        events = json.loads(Path("timeline.json").read_text())["traceEvents"]
        assert "allreduce 'traced'" in {event.get("name") for event in events}
