"""Peels a graph from its leaves up, as one would sum a Bayesian network from the bottom."""

import math

import numpy as np

from peakbound_engine.arrays import Floats, Integers
from peakbound_engine.compilation import allocating_kernel, routine
from peakbound_engine.inference.graph import (
    Graph,
    Holders,
    find_holders,
    scope_of,
    stride_of,
    table_count,
    tables_holding,
    values_of,
)
from peakbound_engine.inference.logarithms import EPSILON, log_add, rounded_up
from peakbound_engine.inference.reduce.redundancy import difference


@routine
def _row_sums(values: Floats, size: int, stride: int) -> tuple[float, float]:
    """The logs of the smallest and the largest sum along an axis."""
    least, most = np.inf, -np.inf
    for block in range(0, len(values), size * stride):
        for first in range(block, block + stride):
            total = -np.inf
            for state in range(size):
                total = log_add(total, values[first + state * stride])
            least, most = min(least, total), max(most, total)
    return least, most


@allocating_kernel
def peel(graph: Graph, holders: Holders, widest_spread: float) -> tuple[Integers, Floats, Floats]:
    """Again and again, take away a variable that one table holds, together with that table.

    Only tables whose sums over the variable differ by at most `widest_spread` are taken. Returns
    by variable: its table (-1 if it stays), the log of the largest sum, and the most that any
    sum's log differs from that.
    """
    count = len(graph.sizes)
    own_tables, log_sums, spreads = np.zeros(count, np.int64), np.zeros(count), np.zeros(count)
    is_peeled = np.zeros(table_count(graph), np.bool_)
    holder_counts, waiting, tail = np.zeros(count, np.int64), np.zeros(count + 1, np.int64), 0
    for variable in range(count):
        own_tables[variable], waiting[tail] = -1, variable
        holder_counts[variable] = len(tables_holding(holders, variable))
        tail += holder_counts[variable] == 1
    while tail > 0:
        tail -= 1
        variable, size = waiting[tail], graph.sizes[waiting[tail]]
        for table in tables_holding(holders, variable):
            if is_peeled[table]:
                continue
            least, most = _row_sums(
                values_of(graph, table), size, stride_of(graph, table, variable)
            )
            if difference(least, most) > widest_spread or most == -np.inf:
                continue
            own_tables[variable], log_sums[variable], is_peeled[table] = table, most, True
            spreads[variable] = most - least + _rounding_of_sum(size, most)
            for other in scope_of(graph, table):
                holder_counts[other] -= 1
                waiting[tail] = other
                tail += holder_counts[other] == 1
    return own_tables, log_sums, spreads


@routine
def _rounding_of_sum(size: int, log_sum: float) -> float:
    return 8 * EPSILON * size * (abs(log_sum) + 2)


def log_ceiling(graph: Graph) -> float:
    """A quick upper bound on the total: for a Bayesian network, its largest row sums' product."""
    own_tables, log_sums, _ = peel(graph, find_holders(graph), math.inf)
    log_peaks = np.maximum.reduceat(graph.log_values, graph.value_starts[:-1])
    log_peaks[own_tables[own_tables >= 0]] = 0.0
    terms = np.concatenate([log_peaks, np.where(own_tables >= 0, log_sums, np.log(graph.sizes))])
    rounding = 8 * EPSILON * float(graph.sizes @ (np.abs(terms[len(log_peaks) :]) + 2))
    return rounded_up(math.fsum(terms.tolist()), rounding)
