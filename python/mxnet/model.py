"""Checkpoints, and the steps of an update on several devices."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from . import kvstore as kvs
from . import ndarray
from . import symbol as sym
from ._core import environment_switch
from .base import FilePath
from .context import cpu
from .kvstore.base import IN_PROCESS_STORES, Transfer
from .ndarray import NDArray

if TYPE_CHECKING:  # The package adds it, since it needs `module`, which needs this file.
    from ._feed_forward import FeedForward as FeedForward

Params = dict[str, NDArray]
# For each parameter, its array on each device.
_Replicas = Sequence[Sequence[Any]]

# With a larger parameter, "local" leaves updates to the devices. That decides a `.states` file's
# keys, so it is MXNet's limit.
_LARGEST_UPDATED_LOCALLY = 2**24


class BatchEndParam(NamedTuple):
    """What a batch callback gets. `locals` are the variables of the loop that calls it."""

    epoch: int
    nbatch: int
    eval_metric: Any
    locals: Any


def _checkpoint_file(prefix: FilePath, epoch: int, extension: str = "params") -> str:
    """Such as `prefix-0007.params` for epoch 7."""
    return f"{os.fspath(prefix)}-{int(epoch):04d}.{extension}"


def _write_params(
    path: FilePath, arg_params: Mapping[str, NDArray], aux_params: Mapping[str, NDArray]
) -> None:
    """Saves the arrays under their names, with "arg:" or "aux:" in front."""
    tagged = {
        f"{tag}:{name}": value.as_in_context(cpu())
        for tag, params in (("arg", arg_params), ("aux", aux_params))
        for name, value in params.items()
    }
    ndarray.save(path, tagged)


def _read_params(path: FilePath) -> tuple[Params, Params]:
    """The arguments and the auxiliary states that `_write_params` saved."""
    saved = ndarray.load(path) or {}
    if not isinstance(saved, dict):
        raise ValueError(f"{path} is no checkpoint: its arrays have no names")
    by_tag: dict[str, Params] = {"arg:": {}, "aux:": {}}
    for key, value in saved.items():
        if key[:4] not in by_tag:
            raise ValueError(f"{path} is no checkpoint: {key!r} starts with neither arg: nor aux:")
        by_tag[key[:4]][key[4:]] = value
    return by_tag["arg:"], by_tag["aux:"]


def save_checkpoint(
    prefix: FilePath,
    epoch: int,
    symbol: sym.Symbol | None,
    arg_params: Mapping[str, NDArray],
    aux_params: Mapping[str, NDArray],
    remove_amp_cast: bool = True,
) -> None:
    """Writes `prefix-0007.params` for epoch 7 and, given a symbol, `prefix-symbol.json`."""
    if symbol is not None:
        symbol.save(f"{os.fspath(prefix)}-symbol.json", remove_amp_cast)
    path = _checkpoint_file(prefix, epoch)
    _write_params(path, arg_params, aux_params)
    logging.info('Saved checkpoint to "%s"', path)


def load_params(prefix: FilePath, epoch: int) -> tuple[Params, Params]:
    """A checkpoint's arguments and auxiliary states."""
    return _read_params(_checkpoint_file(prefix, epoch))


def load_checkpoint(prefix: FilePath, epoch: int) -> tuple[sym.Symbol, Params, Params]:
    """A checkpoint's symbol, arguments and auxiliary states."""
    return sym.load(f"{os.fspath(prefix)}-symbol.json"), *load_params(prefix, epoch)


def _multiple_callbacks(callbacks: Any, *args: Any, **kwargs: Any) -> None:
    """Calls None, one or a list of them. Training loops of the 0.x era import it."""
    for callback in callbacks if isinstance(callbacks, list) else filter(None, [callbacks]):
        callback(*args, **kwargs)


def _create_kvstore(
    kvstore: Any, num_device: int, arg_params: Mapping[str, NDArray]
) -> tuple[Any, bool]:
    """The store, if one is needed or given, and whether the optimizer should run in it."""
    if kvstore is None:
        return None, False
    in_store = environment_switch("MXNET_UPDATE_ON_KVSTORE", True)
    if isinstance(kvstore, kvs.KVStore):
        return kvstore, in_store
    store = kvs.create(kvstore)
    if not isinstance(store, kvs.KVStore):
        raise TypeError(f"a module needs a KVStore, and {kvstore!r} is none")
    if num_device == 1 and store.type in IN_PROCESS_STORES:
        return None, False
    largest = max((each.size for each in arg_params.values()), default=0)
    return store, in_store and (kvstore != "local" or largest <= _LARGEST_UPDATED_LOCALLY)


def _create_sparse_kvstore(kvstore: Any) -> tuple[Any, bool]:
    """For sparse weights, which are always updated in the store. Others' trainers import it."""
    if not isinstance(kvstore, str | kvs.KVStore):
        raise TypeError(f"sparse weights need a KVStore or the name of one, not {kvstore!r}")
    return kvs.create(kvstore) if isinstance(kvstore, str) else kvstore, True


def _initialize_kvstore(
    kvstore: Any,
    param_arrays: _Replicas,
    arg_params: Mapping[str, NDArray],
    param_names: Sequence[str],
    update_on_kvstore: bool,
) -> None:
    for name, weights in zip(param_names, param_arrays, strict=True):
        kvstore.init(name, arg_params[name])
        if update_on_kvstore or kvstore.num_workers > 1:
            kvstore.pull(name, weights)


def _update_params_on_kvstore(
    param_arrays: _Replicas, grad_arrays: _Replicas, kvstore: Any, param_names: Sequence[str]
) -> None:
    rows = zip(param_names, param_arrays, grad_arrays, strict=True)
    transfers = [
        # The rows of a sparse weight are pulled when they are needed.
        Transfer(name, grads, [] if weights[0].stype == "row_sparse" else weights, -place)
        for place, (name, weights, grads) in enumerate(rows)
        if grads[0] is not None
    ]
    kvstore._pushpull_all(transfers)


def _update_params(
    param_arrays: _Replicas,
    grad_arrays: _Replicas,
    updater: Any,
    num_device: int,
    kvstore: Any = None,
    param_names: Any = None,
    numbers: Sequence[int] | None = None,
) -> None:
    """Sums the gradients if there is a store, and updates each device's copy.

    The updater knows a copy as `number * num_device + device`. A parameter's number is its
    position, unless `numbers` are given.
    """
    trained = [place for place, grads in enumerate(grad_arrays) if grads[0] is not None]
    if kvstore is not None:
        kvstore._pushpull_all(
            [Transfer(param_names[i], grad_arrays[i], grad_arrays[i], -i) for i in trained]
        )
    for device in range(num_device):
        updater(
            [(numbers[place] if numbers else place) * num_device + device for place in trained],
            [grad_arrays[place][device] for place in trained],
            [param_arrays[place][device] for place in trained],
        )
