"""The form in which every method sees a problem: a product of tables, in flat arrays."""

from typing import NamedTuple

import numpy as np

from peakbound_engine.arrays import Floats, Integers
from peakbound_engine.compilation import allocating_kernel, kernel, routine, view
from peakbound_engine.inference.logarithms import magnitude


class Graph(NamedTuple):
    """Variables and the tables over them. A state's weight is the product of its table entries.

    Tables are row-major over their scopes and hold logs. Table 0 has no scope: it is the constant
    factor. Every variable is in some table. A *slot* is a position in `scopes`. Arrays with an
    entry for each state of each variable are laid out by `state_starts`.
    """

    sizes: Integers
    state_starts: Integers
    scope_starts: Integers
    scopes: Integers
    value_starts: Integers
    log_values: Floats


class Holders(NamedTuple):
    """For each variable, the tables that hold it and its slot in each."""

    starts: Integers
    tables: Integers
    slots: Integers


@routine
def table_count(graph: Graph) -> int:
    return len(graph.scope_starts) - 1


@view
def scope_of(graph: Graph, table: int) -> Integers:
    return graph.scopes[graph.scope_starts[table] : graph.scope_starts[table + 1]]


@view
def values_of(graph: Graph, table: int) -> Floats:
    return graph.log_values[graph.value_starts[table] : graph.value_starts[table + 1]]


@routine
def stride_of(graph: Graph, table: int, variable: int) -> int:
    """How far apart the variable's states lie in the table; 0 if it is not there."""
    stride = 1
    for slot in range(graph.scope_starts[table + 1] - 1, graph.scope_starts[table] - 1, -1):
        if graph.scopes[slot] == variable:
            return stride
        stride *= graph.sizes[graph.scopes[slot]]
    return 0


@routine
def entry_at(graph: Graph, table: int, states: Integers) -> int:
    """Where in `log_values` the table keeps its entry for one state of every variable."""
    index = 0
    for variable in scope_of(graph, table):
        index = index * graph.sizes[variable] + states[variable]
    return int(graph.value_starts[table] + index)


@routine
def add_up_starts(starts: Integers) -> None:
    """Turn lengths, stored from position 1 on, into the starts of their runs."""
    for index in range(1, len(starts)):
        starts[index] += starts[index - 1]


@allocating_kernel
def find_holders(graph: Graph) -> Holders:
    starts = np.zeros(len(graph.sizes) + 1, np.int64)
    for variable in graph.scopes:
        starts[variable + 1] += 1
    add_up_starts(starts)
    filled = np.zeros(len(graph.sizes), np.int64)
    tables = np.zeros(len(graph.scopes), np.int64)
    slots = np.zeros(len(graph.scopes), np.int64)
    for table in range(table_count(graph)):
        for slot in range(graph.scope_starts[table], graph.scope_starts[table + 1]):
            variable = graph.scopes[slot]
            tables[starts[variable] + filled[variable]] = table
            slots[starts[variable] + filled[variable]] = slot
            filled[variable] += 1
    return Holders(starts, tables, slots)


@view
def tables_holding(holders: Holders, variable: int) -> Integers:
    return holders.tables[holders.starts[variable] : holders.starts[variable + 1]]


@kernel
def log_weight_of(graph: Graph, states: Integers) -> tuple[float, float]:
    """The log weight of one complete state, and the sum of the sizes of its partial sums."""
    total = partial_sums = 0.0
    for table in range(table_count(graph)):
        total += graph.log_values[entry_at(graph, table, states)]
        partial_sums += abs(total)
    return total, partial_sums


@kernel
def total_magnitude(graph: Graph) -> float:
    """No state's log weight, nor any part of it, is further from 0 than this (or else is -inf)."""
    total = 0.0
    for table in range(table_count(graph)):
        total += magnitude(values_of(graph, table))
    return total
