"""The ways of starting a job."""

import argparse
import os
import sys
from pathlib import Path

import pytest

import mxnet as mx
from mxnet import _job
from mxnet.cli import launch

from .jobs import calling, launching, needs_mpich, outcome_of, output_of

HOROVOD = Path(__file__).parents[3] / "distributions" / "horovod"


@needs_mpich
def test_ranks_get_labels_variables_and_a_share_of_the_cores():
    command = ["sh", "-c", 'echo "$GREETING $1 $OMP_NUM_THREADS $(nproc)"', "sh", ":"]
    launcher = launching(2, command, "--env", "GREETING:a b", "-s", 2, "--launcher", "local")
    lines = sorted(output_of(launcher, OMP_NUM_THREADS=None).splitlines())
    assert [line.split()[:4] for line in lines] == [[f"[{i}]", "a", "b", ":"] for i in range(2)]
    assert sum(int(line.split()[-1]) for line in lines) <= max(len(os.sched_getaffinity(0)), 2)


@needs_mpich
def test_a_command_in_one_word_is_a_line_for_the_shell():
    output = output_of(launching(2, ["WORD=a printenv WORD && echo b > /dev/null"]))
    assert sorted(output.splitlines()) == ["[0] a", "[1] a"]


def test_hosts_are_read_in_each_form(tmp_path):
    (tmp_path / "hosts").write_text("a\n\nb:2  # fast\nc slots=3\n")
    assert launch._slots(str(tmp_path / "hosts")) == [*"abbccc"]
    (tmp_path / "hosts").write_bytes(b"\xef\xbb\xbfa:2 # caf\xe9\r\n")
    assert launch._slots(str(tmp_path / "hosts")) == [*"aa"]
    assert launch._slots("a:2,b") == [*"aab"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-n 0 true", "at least one rank"),
        ("-n 2", "a command"),
        ("-n 2 -H missing true", "no file 'missing'"),
        ("-n 2 -H a:0 true", "'a:0' is neither"),
        ("-n 2 -H a:1 --launcher local true", "cannot use the hosts"),
        ("-n 2 --sync-dst-dir x true", "needs the hosts"),
        ("-n 2 --mpiexec missing true", "missing was not found"),
        ("-n 2 --mpiexec true --env NOT_A_VARIABLE true", "is not set"),
    ],
)
def test_bad_options_are_refused(arguments, message):
    parser = argparse.ArgumentParser()
    launch.add_arguments(parser)
    with pytest.raises(mx.MXNetError, match=message):
        launch.run(parser.parse_args(arguments.split()))


@pytest.mark.parametrize("role", ["server", "worker"])
def test_the_old_way_is_told_the_new_command(role):
    program = "import mxnet" + "; mxnet.kv.create('dist_sync')" * (role == "worker")
    outcome = outcome_of([sys.executable, "-c", program], DMLC_ROLE=role, DMLC_NUM_WORKER="4")
    assert outcome.status == 1
    assert "sennit launch -n 4" in outcome.output


def beside_mpi4py(is_first):
    """Either may initialize MPI. The program may use it too, and finalize it."""
    sys.path.insert(0, str(HOROVOD))
    import horovod.mxnet as hvd

    if not is_first:
        hvd.init()
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    backwards = world.Split(key=-world.rank)
    hvd.init(backwards, process_sets=[alone := hvd.ProcessSet(world.Split(world.rank))])
    assert hvd.rank() == (backwards if is_first else world).rank
    assert not is_first or alone.ranks == [hvd.rank()]
    total = hvd.allreduce(mx.nd.ones(100_000), op=hvd.Sum)
    assert world.allreduce(1) == world.size == 2
    if is_first:
        MPI.Finalize()
    print(f"the sum is {total[0].asscalar()}")  # One write, as the ranks' may mix.


@needs_mpich
@pytest.mark.parametrize("is_first", [True, False])
def test_plain_mpiexec_with_mpi4py_and_horovod_s_name(is_first):
    pytest.importorskip("mpi4py")
    mpiexec = [_job.wheel_prefix() / "bin/mpiexec", "-n", "2"]
    assert output_of([*mpiexec, *calling(beside_mpi4py, is_first)]).count("the sum is 2.0") == 2
