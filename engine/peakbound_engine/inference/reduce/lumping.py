"""Lumps together states of a summed variable that only one table tells apart.

If two states have proportional slices in all tables but one, that table can hold their sum and
one state stands for both. In a pedigree this turns the alleles that no descendant shows into a
single "other". A variable that is in just one table is summed out altogether.
"""

import numpy as np

from peakbound_engine.arrays import Flags, Integers
from peakbound_engine.compilation import kernel, routine
from peakbound_engine.inference.graph import Graph, Holders, stride_of, tables_holding, values_of
from peakbound_engine.inference.logarithms import EPSILON, log_add, magnitude
from peakbound_engine.inference.reduce.redundancy import NEARLY_EQUAL

# Comparing all pairs of states is quadratic in their number.
_MOST_STATES = 128
_MOST_ROUNDS = 16


@routine
def _slice_ratio(
    graph: Graph, table: int, variable: int, kept: int, lumped: int
) -> tuple[float, float]:
    """The log ratio of two states' slices, and how far it is from being one constant."""
    values, stride = values_of(graph, table), stride_of(graph, table, variable)
    log_ratio, spread, is_first = 0.0, 0.0, True
    for block in range(0, len(values), graph.sizes[variable] * stride):
        for first in range(block, block + stride):
            below, above = values[first + kept * stride], values[first + lumped * stride]
            if below == -np.inf and above == -np.inf:
                continue
            if below == -np.inf or above == -np.inf:
                return 0.0, np.inf
            if is_first:
                log_ratio, is_first = above - below, False
            error = EPSILON * (abs(above) + abs(below))
            spread = max(spread, abs(above - below - log_ratio) + error)
            if spread > NEARLY_EQUAL:
                return 0.0, np.inf
    return log_ratio, spread


@routine
def _move_slice(
    graph: Graph, table: int, variable: int, kept: int, lumped: int, log_factor: float
) -> None:
    """Add the lumped state's slice, times a factor, to the kept state's, and zero it."""
    values, stride = values_of(graph, table), stride_of(graph, table, variable)
    for block in range(0, len(values), graph.sizes[variable] * stride):
        for first in range(block, block + stride):
            source, target = first + lumped * stride, first + kept * stride
            values[target] = log_add(values[target], values[source] + log_factor)
            values[source] = -np.inf


@routine
def _try_lump(graph: Graph, tables: Integers, variable: int, kept: int, lumped: int) -> float:
    """Lump two states if that keeps the mass. Returns the rounding, or inf if it does not."""
    host, log_factor, rounding = -1, 0.0, 0.0
    for table in tables:
        log_ratio, spread = _slice_ratio(graph, table, variable, kept, lumped)
        if spread < np.inf:
            log_factor += log_ratio
            rounding += spread + EPSILON * abs(log_factor)
        elif host < 0:
            host = table
        else:
            return np.inf
    if host < 0:  # Any table can hold the sum, but its own ratio must not count twice.
        host = tables[0]
        log_factor -= _slice_ratio(graph, host, variable, kept, lumped)[0]
    rounding += 8 * EPSILON * (magnitude(values_of(graph, host)) + abs(log_factor) + 1)
    for table in tables:
        _move_slice(graph, table, variable, kept, lumped, log_factor if table == host else -np.inf)
    return rounding


@kernel
def lump_states(graph: Graph, holders: Holders, needed: Flags, allowed: Flags) -> float:
    """Lump in place, clearing `allowed` for each state that is gone. Returns the rounding."""
    rounding = 0.0
    for _ in range(_MOST_ROUNDS):
        changed = False
        for variable in range(len(graph.sizes)):
            size, start = graph.sizes[variable], graph.state_starts[variable]
            if needed[variable] or size > _MOST_STATES:
                continue
            tables = tables_holding(holders, variable)
            for lumped in range(1, size):
                for kept in range(lumped):
                    if allowed[start + kept] and allowed[start + lumped]:
                        cost = _try_lump(graph, tables, variable, kept, lumped)
                        if cost < np.inf:
                            rounding += cost
                            allowed[start + lumped], changed = False, True
        if not changed:
            break
    return rounding
