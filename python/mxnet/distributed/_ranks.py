"""Who takes part: the ranks, their hosts, and sets of them."""

from __future__ import annotations

import itertools
import operator
import socket
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from .. import _core, _job


@dataclass
class _World:
    members: list[int]  # By rank: its number in the job, which `init(comm)` may narrow.
    hosts: list[bytes]  # By rank.
    rank: int
    sets: dict[int, ProcessSet] = field(default_factory=dict)

    def local_rank_of(self, rank: int) -> int:
        return self.hosts[:rank].count(self.hosts[rank])

    def across_hosts(self) -> list[int]:
        """The ranks that have this one's local rank."""
        own = self.local_rank_of(self.rank)
        return [rank for rank in range(len(self.hosts)) if self.local_rank_of(rank) == own]


_world: _World | None = None
_communicator: Any = None  # That of mpi4py, if the job was joined with one.


def _current() -> _World:
    if _world is None:
        raise ValueError("call init() first")
    return _world


def _is_communicator(value: Any) -> bool:
    return "mpi4py.MPI" in sys.modules and isinstance(value, sys.modules["mpi4py.MPI"].Comm)


def _checked_ranks(ranks: Sequence[int], size: int) -> list[int]:
    listed = sorted(map(operator.index, ranks))
    if not listed or len(set(listed)) < len(listed) or listed[0] < 0 or listed[-1] >= size:
        raise ValueError(f"{listed} are not different ranks from 0 to {size - 1}")
    return listed


class ProcessSet:
    """Some ranks, as a list or an mpi4py communicator, which run collectives without the rest.

    It can be used once `init` or `add_process_set` has been given it. Until then, and once it is
    removed, `process_set_id` and the results of its methods are None.
    """

    def __init__(self, ranks_or_comm: Any) -> None:
        self.process_set_id: int | None = None
        self.mpi_comm: Any = ranks_or_comm if _is_communicator(ranks_or_comm) else None
        self.ranks: Any = None if self.mpi_comm else sorted(map(operator.index, ranks_or_comm))

    def size(self) -> int | None:
        """The number of ranks in the set."""
        return None if self.process_set_id is None else len(self.ranks)

    def included(self) -> bool | None:
        """Whether this rank is in the set."""
        return None if self.process_set_id is None else rank() in self.ranks

    def rank(self) -> int | None:
        """This rank's position in the set, or -1."""
        if self.process_set_id is None:
            return None
        return self.ranks.index(rank()) if self.included() else -1

    def __repr__(self) -> str:
        return (
            f"ProcessSet(process_set_id={self.process_set_id}, ranks={self.ranks}, "
            f"mpi_comm={self.mpi_comm})"
        )

    def _group(self) -> list[int]:
        world = _current()
        if self.process_set_id is None:
            raise ValueError(f"{self} has not been given to init or add_process_set")
        return [world.members[each] for each in self.ranks]


global_process_set = ProcessSet([])


def init(comm: Any = None, process_sets: Sequence[ProcessSet] | str | None = None) -> None:
    """Joins the job, and waits for the other ranks. Later calls do nothing.

    `comm`, a list of ranks or an mpi4py communicator, limits this module to those, and numbers them
    from 0. `process_sets` are added at once; more may always be, so "dynamic" changes nothing.
    """
    global _world, _communicator
    if _world is not None:
        return
    if isinstance(process_sets, str) and process_sets.lower() != "dynamic":
        raise ValueError(f"process_sets must be a list or 'dynamic', not {process_sets!r}")
    mpi = sys.modules["mpi4py.MPI"] if _is_communicator(comm) else None
    is_new = mpi is not None and comm != (_communicator or mpi.COMM_WORLD)
    own, count = _job.join(mpi._handleof(comm) if mpi and is_new else None)
    _communicator = comm if is_new else _communicator
    members = list(range(count)) if mpi or not comm else _checked_ranks(comm, count)
    if own not in members:
        raise ValueError(f"this process has the rank {own}, which is not in comm={members}")
    hosts = _core.share_bytes(_core.Call("init()", members, []), socket.gethostname().encode())
    _world = _World(members, hosts, members.index(own))
    global_process_set.ranks = list(range(len(members)))
    global_process_set.mpi_comm = comm if mpi else None
    for each in (
        global_process_set,
        *([] if isinstance(process_sets, str) else process_sets or []),
    ):
        add_process_set(each)


def shutdown() -> None:
    """Forgets the ranks and the process sets until the next `init`. The job ends only at exit."""
    global _world
    for each in _world.sets.values() if _world else ():
        each.process_set_id = None
    _world = None


def is_initialized() -> bool:
    """Whether `init` has been called, and `shutdown` not since."""
    return _world is not None


def rank() -> int:
    """This process's number, from 0 to `size() - 1`."""
    return _current().rank


def size() -> int:
    """The number of ranks."""
    return len(_current().members)


def local_rank() -> int:
    """This rank's number among those on its host."""
    return _current().local_rank_of(rank())


def local_size() -> int:
    """The number of ranks on this host."""
    return _current().hosts.count(_current().hosts[rank()])


def cross_rank() -> int:
    """This rank's number among those that have its local rank."""
    return _current().across_hosts().index(rank())


def cross_size() -> int:
    """The number of ranks that have this one's local rank."""
    return len(_current().across_hosts())


def is_homogeneous() -> bool:
    """Whether all hosts have the same number of ranks."""
    return len(set(map(_current().hosts.count, _current().hosts))) == 1


def add_process_set(process_set: ProcessSet | Sequence[int]) -> ProcessSet:
    """Makes a set usable, and returns it. It waits for no other rank."""
    world = _current()
    added = process_set if isinstance(process_set, ProcessSet) else ProcessSet(process_set)
    if added.process_set_id is not None:
        raise ValueError(f"{added} has been added already")
    if added.ranks is None:
        whole = (_communicator or sys.modules["mpi4py.MPI"].COMM_WORLD).group
        in_job = added.mpi_comm.group.Translate_ranks(list(range(added.mpi_comm.size)), whole)
        added.ranks = [world.members.index(each) for each in in_job]
    added.ranks = _checked_ranks(added.ranks, size())
    added.process_set_id = next(each for each in itertools.count() if each not in world.sets)
    world.sets[added.process_set_id] = added
    return added


def remove_process_set(process_set: ProcessSet) -> bool:
    """Whether it was removed. The global set stays."""
    if not process_set.process_set_id:
        return False
    del _current().sets[process_set.process_set_id]
    process_set.process_set_id = None
    return True
