"""Evidence that is possible, and different in its variables and values each time."""

import graphlib
import gzip
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from peakbound import Network
from peakbound_engine.arrays import Integers

Evidence = dict[str, str]
_MOST_FINDINGS = 20


@contextmanager
def unzipped(path: Path) -> Iterator[Path]:
    """The peers cannot read gzip, so everyone gets the plain file."""
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, path.stem)
        plain.write_bytes(gzip.decompress(path.read_bytes()))
        yield plain


def sample_findings(network: Network, count: int, seed: int) -> Integers:
    """Forward samples, by (row, variable), with -1 for all but a few variables of each."""
    random, tables, width = np.random.default_rng(seed), network.tables, len(network.sizes)
    scopes = [tables.scope_of(table).tolist() for table in range(width)]
    own_tables = {scope[-1]: table for table, scope in enumerate(scopes)}
    states = np.zeros((width, count), np.int64)
    sorter = graphlib.TopologicalSorter({scope[-1]: scope[:-1] for scope in scopes})
    for variable in sorter.static_order():
        scope = scopes[own_tables[variable]]
        sums = tables.values_of(own_tables[variable]).reshape(network.sizes[scope]).cumsum(axis=-1)
        rows = sums[tuple(states[scope[:-1]])]
        states[variable] = (rows < random.random((count, 1)) * rows[..., -1:]).sum(axis=-1)
    counts = random.integers(1, min(width // 3, _MOST_FINDINGS) + 1, (count, 1))
    ranks = random.permuted(np.tile(np.arange(width), (count, 1)), axis=1)
    return np.where(ranks < counts, states.T, -1)


def by_name(network: Network, findings: Integers) -> list[Evidence]:
    return [
        {
            name: states[state]
            for (name, states), state in zip(network.variables, row, strict=True)
            if state >= 0
        }
        for row in findings.tolist()
    ]
