"""What is left of the parameter server."""

from .. import _core
from ..base import MXNetError
from .kvstore import KVStore


class KVStoreServer:
    """Sennit has no servers. `run` says what to do instead."""

    def __init__(self, kvstore: KVStore) -> None:
        self.kvstore = kvstore

    def run(self) -> None:
        """Raises MXNetError, which says how to start a job without servers."""
        raise MXNetError(_core.advice_on_roles())
