"""Finds what a graph says twice, or need not say: flat axes, twins and nested tables."""

import numpy as np

from peakbound_engine.arrays import Flags, Floats, Integers
from peakbound_engine.compilation import allocating_kernel, routine
from peakbound_engine.inference.graph import (
    Graph,
    Holders,
    scope_of,
    stride_of,
    table_count,
    tables_holding,
    values_of,
)

# Logs this close count as equal. The difference is added to the rounding that bounds pay for.
NEARLY_EQUAL = 1e-12
# A hub such as the class of a naive Bayes model is in too many tables to compare them all.
_MOST_HOSTS_TRIED = 64


@routine
def difference(first: float, second: float) -> float:
    return 0.0 if first == second else abs(first - second)


@routine
def _unevenness(values: Floats, size: int, stride: int) -> float:
    """How much a table changes along one axis. Stops once that is more than rounding."""
    worst = 0.0
    for block in range(0, len(values), size * stride):
        for first in range(block, block + stride):
            for state in range(1, size):
                worst = max(worst, difference(values[first], values[first + state * stride]))
            if worst > NEARLY_EQUAL:
                return worst
    return worst


@allocating_kernel
def find_flat_slots(graph: Graph) -> tuple[Flags, float]:
    """The axes along which a table is constant, and the rounding that dropping them costs."""
    flat = np.zeros(len(graph.scopes), np.bool_)
    rounding = 0.0
    for table in range(table_count(graph)):
        for slot in range(graph.scope_starts[table], graph.scope_starts[table + 1]):
            variable = graph.scopes[slot]
            stride = stride_of(graph, table, variable)
            change = _unevenness(values_of(graph, table), graph.sizes[variable], stride)
            if change <= NEARLY_EQUAL:
                flat[slot] = True
                rounding += change
    return flat, rounding


@routine
def _pair_off(values: Floats, size: int, partners: Integers) -> bool:
    """Whether a square table has one positive entry in each row and column, and in which column."""
    for row in range(size):
        in_row = in_column = 0
        for column in range(size):
            in_column += values[column * size + row] > -np.inf
            if values[row * size + column] > -np.inf:
                in_row += 1
                partners[row] = column
        if in_row != 1 or in_column != 1:
            return False
    return True


@allocating_kernel
def find_twins(graph: Graph) -> Integers:
    """Where two variables determine one another, send the states of one to those of the other."""
    twins = np.arange(graph.state_starts[-1])
    partners = np.zeros(len(twins), np.int64)
    stays = np.zeros(len(graph.sizes), np.bool_)
    goes = np.zeros(len(graph.sizes), np.bool_)
    for table in range(table_count(graph)):
        scope = scope_of(graph, table)
        if len(scope) != 2 or graph.sizes[scope[0]] != graph.sizes[scope[1]]:
            continue
        first, second = scope[0], scope[1]
        if goes[first] or goes[second] or stays[second]:
            continue  # A later round merges these.
        if _pair_off(values_of(graph, table), graph.sizes[first], partners):
            stays[first] = goes[second] = True
            for state in range(graph.sizes[first]):
                twin = graph.state_starts[second] + partners[state]
                twins[twin] = graph.state_starts[first] + state
    return twins


@routine
def _covers(graph: Graph, host: int, table: int) -> bool:
    """Whether `host` holds all that `table` does. Of two equal scopes, the earlier is the host."""
    extra = len(scope_of(graph, host)) - len(scope_of(graph, table))
    covers = extra > 0 or (extra == 0 and host < table)
    for variable in scope_of(graph, table):
        covers = covers and stride_of(graph, host, variable) > 0
    return covers


@allocating_kernel
def find_hosts(graph: Graph, holders: Holders) -> Integers:
    """For each table, a table that can absorb it without growing, or else itself."""
    hosts = np.arange(table_count(graph))
    for table in range(1, table_count(graph)):
        candidates = tables_holding(holders, scope_of(graph, table)[0])
        for variable in scope_of(graph, table):
            if len(tables_holding(holders, variable)) < len(candidates):
                candidates = tables_holding(holders, variable)
        for host in candidates[:_MOST_HOSTS_TRIED]:
            if _covers(graph, host, table):
                hosts[table] = host
                break
    for table in range(table_count(graph)):
        while hosts[hosts[table]] != hosts[table]:
            hosts[table] = hosts[hosts[table]]
    return hosts
