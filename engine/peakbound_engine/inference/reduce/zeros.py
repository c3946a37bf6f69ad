"""Rules out states that some table makes impossible, until no more follow."""

import numpy as np

from peakbound_engine.arrays import Flags, Integers
from peakbound_engine.compilation import allocating_kernel, routine
from peakbound_engine.inference.graph import (
    Graph,
    Holders,
    scope_of,
    table_count,
    tables_holding,
    values_of,
)


@routine
def _mark_supported(
    graph: Graph, table: int, allowed: Flags, supported: Flags, states: Integers
) -> bool:
    """Mark the states that are part of a positive, allowed entry. False if there is none."""
    scope = scope_of(graph, table)
    for axis, variable in enumerate(scope):
        states[axis] = graph.state_starts[variable]
        supported[graph.state_starts[variable] : graph.state_starts[variable + 1]] = False
    found = False
    for log_value in values_of(graph, table):
        possible = log_value > -np.inf
        for axis in range(len(scope) if possible else 0):
            possible &= allowed[states[axis]]
        for axis in range(len(scope) if possible else 0):
            supported[states[axis]] = True
        found |= possible
        for axis in range(len(scope) - 1, -1, -1):
            states[axis] += 1
            if states[axis] < graph.state_starts[scope[axis] + 1]:
                break
            states[axis] = graph.state_starts[scope[axis]]
    return found


@routine
def _has_zero(graph: Graph, table: int) -> bool:
    zeros = 0
    for log_value in values_of(graph, table):
        zeros += log_value == -np.inf
    return zeros > 0


@allocating_kernel
def propagate_zeros(graph: Graph, holders: Holders, allowed: Flags) -> bool:
    """Clear `allowed` where a state is impossible. Returns False if every joint state is."""
    count = table_count(graph)
    waiting = np.zeros(count, np.int64)
    settled = np.zeros(count, np.bool_)  # A table with no zero never waits, nor counts as settled.
    supported = np.zeros(len(allowed), np.bool_)
    states = np.zeros(len(graph.sizes), np.int64)
    head = tail = 0
    for table in range(count):
        if _has_zero(graph, table):
            waiting[tail] = table
            tail += 1
    while head < tail:
        table = waiting[head % count]
        head += 1
        if not _mark_supported(graph, table, allowed, supported, states):
            return False
        for variable in scope_of(graph, table):
            narrowed = False
            for state in range(graph.state_starts[variable], graph.state_starts[variable + 1]):
                narrowed |= allowed[state] and not supported[state]
                allowed[state] &= supported[state]
            for other in tables_holding(holders, variable)[: count if narrowed else 0]:
                if settled[other]:
                    settled[other] = False
                    waiting[tail % count] = other
                    tail += 1
        settled[table] = True
    return True
