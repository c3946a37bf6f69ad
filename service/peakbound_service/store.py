"""The networks that a server holds, in memory."""

import threading
from collections import OrderedDict
from collections.abc import Mapping
from typing import NamedTuple

from peakbound_api.conventions import EXAMPLE_PREFIX, STORED_PREFIX
from peakbound_api.errors import NetworkNotFoundError, NetworkTooLargeError
from peakbound_engine.examples import load_example
from peakbound_engine.network import Network
from peakbound_engine.network.variable import quoted

DEFAULT_CAPACITY_BYTES = 2_000_000_000
_BYTES_PER_NAME = 100  # Besides its letters: the string's header, and its place in look-ups.


class StoredNetwork(NamedTuple):
    """A network under the name that queries use."""

    name: str
    network: Network
    suggested_evidence: Mapping[str, str]
    byte_count: int


class NetworkStore:
    """Drops the least recently used networks when it is full. Running queries keep their own."""

    def __init__(self, capacity_bytes: int = DEFAULT_CAPACITY_BYTES) -> None:
        self._capacity_bytes = capacity_bytes
        self._byte_count = 0
        self._entries: OrderedDict[str, StoredNetwork] = OrderedDict()
        self._lock = threading.Lock()

    def add(self, network: Network) -> StoredNetwork:
        return self._keep(STORED_PREFIX + network.content_hash, network, {})

    def find(self, name: str) -> StoredNetwork | None:
        """What is in memory under this name. Never slow."""
        with self._lock:
            if name in self._entries:
                self._entries.move_to_end(name)
            return self._entries.get(name)

    def get(self, name: str) -> StoredNetwork:
        """A stored network, or a built-in one, which may have to be generated first."""
        if (entry := self.find(name)) is not None:
            return entry
        if name.startswith(EXAMPLE_PREFIX):
            example = load_example(name.removeprefix(EXAMPLE_PREFIX))
            return self._keep(name, example.network, example.evidence)
        raise NetworkNotFoundError(
            f"The server has no network named {quoted(name)}. "
            f"Store it first, or use a built-in such as '{EXAMPLE_PREFIX}asia'."
        )

    def _keep(self, name: str, network: Network, evidence: Mapping[str, str]) -> StoredNetwork:
        entry = StoredNetwork(name, network, evidence, _byte_count(network))
        if entry.byte_count > self._capacity_bytes:
            raise NetworkTooLargeError(
                f"The network takes {entry.byte_count:,} bytes, "
                f"but the server's store holds {self._capacity_bytes:,}."
            )
        with self._lock:
            if name not in self._entries:
                self._entries[name] = entry
                self._byte_count += entry.byte_count
            self._entries.move_to_end(name)
            while self._byte_count > self._capacity_bytes:
                self._byte_count -= self._entries.popitem(last=False)[1].byte_count
            return self._entries[name]


def _byte_count(network: Network) -> int:
    arrays = [*network.tables, *(array for gate in network.gates for array in gate[1:])]
    names = [text for name, states in network.variables for text in (name, *states)]
    letter_count = len(network.name) + sum(map(len, names))
    return sum(array.nbytes for array in arrays) + letter_count + _BYTES_PER_NAME * len(names)
