"""Rules out states that some table makes impossible, until no more follow."""

from typing import NamedTuple

import numpy as np

from peakbound_engine.arrays import Flags, Integers
from peakbound_engine.compilation import kernel, routine
from peakbound_engine.inference.graph import (
    Graph,
    Holders,
    scope_of,
    table_count,
    tables_holding,
    values_of,
)

HEAD, TAIL, RULED_OUT = range(3)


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


class Propagation(NamedTuple):
    """The tables that wait to be checked, and the states that have been ruled out, in order."""

    allowed: Flags
    waiting: Integers
    is_settled: Flags  # A table with no zero never waits, nor counts as settled.
    ruled_out: Integers
    counts: Integers  # The queue's head and tail, and how many states are ruled out.
    supported: Flags
    states: Integers


def new_propagation(graph: Graph) -> Propagation:
    tables, states = len(graph.scope_starts) - 1, graph.state_starts[-1]
    return Propagation(
        np.ones(states, np.bool_),
        np.zeros(tables, np.int64),
        np.zeros(tables, np.bool_),
        np.zeros(states, np.int64),
        np.zeros(3, np.int64),
        np.zeros(states, np.bool_),
        np.zeros(len(graph.sizes), np.int64),
    )


@routine
def _enqueue(propagation: Propagation, table: int) -> None:
    propagation.waiting[propagation.counts[TAIL] % len(propagation.waiting)] = table
    propagation.counts[TAIL] += 1
    propagation.is_settled[table] = False


@routine
def rule_out(holders: Holders, propagation: Propagation, variable: int, state: int) -> None:
    """`state` is numbered among the states of all variables."""
    if propagation.allowed[state]:
        propagation.allowed[state] = False
        propagation.ruled_out[propagation.counts[RULED_OUT]] = state
        propagation.counts[RULED_OUT] += 1
        for table in tables_holding(holders, variable):
            if propagation.is_settled[table]:
                _enqueue(propagation, table)


@routine
def settle(graph: Graph, holders: Holders, propagation: Propagation) -> int:
    """Empty the queue. Returns a table that is left with no positive entry, or else -1."""
    allowed, supported, counts, failed = (
        propagation.allowed,
        propagation.supported,
        propagation.counts,
        -1,
    )
    while counts[HEAD] < counts[TAIL]:
        table = propagation.waiting[counts[HEAD] % len(propagation.waiting)]
        counts[HEAD] += 1
        if failed < 0 and not _mark_supported(graph, table, allowed, supported, propagation.states):
            failed = table
        for variable in scope_of(graph, table)[: 0 if failed >= 0 else len(allowed)]:
            for state in range(graph.state_starts[variable], graph.state_starts[variable + 1]):
                if not supported[state]:
                    rule_out(holders, propagation, variable, state)
        propagation.is_settled[table] = True
    return failed


@kernel
def propagate_zeros(graph: Graph, holders: Holders, propagation: Propagation) -> bool:
    """Rule out what the tables make impossible. Returns False if that is every joint state."""
    for table in range(table_count(graph)):
        if _has_zero(graph, table):
            _enqueue(propagation, table)
    return settle(graph, holders, propagation) < 0
