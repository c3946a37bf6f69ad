"""Builds a smaller graph from a larger one. Every reduction ends here."""

from typing import NamedTuple

import numpy as np

from peakbound_engine.arrays import Flags, Floats, Integers
from peakbound_engine.compilation import allocating_kernel, routine
from peakbound_engine.inference.graph import (
    Graph,
    add_up_starts,
    scope_of,
    table_count,
    values_of,
)
from peakbound_engine.inference.logarithms import EPSILON, magnitude

# Where `Renaming.states` has no new state to name.
IMPOSSIBLE = -1
CERTAIN = -2

# Where a table goes, if not into itself or into a table that holds all its variables.
DROPPED = -1


class Renaming(NamedTuple):
    """The new number of each old variable (-1 if it has one state left) and of each old state."""

    variables: Integers
    states: Integers
    sizes: Integers
    state_starts: Integers


@allocating_kernel
def rename(graph: Graph, allowed: Flags, twins: Integers) -> Renaming:
    """Number what is left. `twins` sends each state to itself, or to one that it always equals."""
    count = len(graph.sizes)
    variables = np.zeros(count, np.int64)
    states = np.zeros(len(allowed), np.int64)
    owners = np.zeros(len(allowed), np.int64)
    sizes = np.zeros(count, np.int64)
    state_starts = np.zeros(count + 1, np.int64)
    kept = 0
    for variable in range(count):
        first, last = graph.state_starts[variable], graph.state_starts[variable + 1]
        size = 0
        for state in range(first, last):
            size += allowed[state] and twins[state] == state
        variables[variable] = kept if size > 1 else -1
        number = state_starts[kept]
        for state in range(first, last):
            owners[state] = variable
            states[state] = IMPOSSIBLE if not allowed[state] else number if size > 1 else CERTAIN
            number += allowed[state]
        if size > 1:
            sizes[kept] = size
            state_starts[kept + 1] = number
            kept += 1
    for state in range(len(allowed)):
        if allowed[state]:
            states[state] = states[twins[state]]
            variables[owners[state]] = variables[owners[twins[state]]]
    return Renaming(variables, states, sizes[:kept], state_starts[: kept + 1])


@routine
def _new_scope(graph: Graph, table: int, renaming: Renaming, flat: Flags, scope: Integers) -> int:
    length = 0
    for slot in range(graph.scope_starts[table], graph.scope_starts[table + 1]):
        variable = renaming.variables[graph.scopes[slot]]
        is_new = variable >= 0 and not flat[slot]
        for axis in range(length):
            is_new &= scope[axis] != variable
        if is_new:
            scope[length] = variable
            length += 1
    return length


@routine
def _lay_out(
    old: Graph, renaming: Renaming, flat: Flags, hosts: Integers, new: Graph, numbers: Integers
) -> int:
    """Write the new scopes, and the new number of each old table. Returns how many there are."""
    count = 1
    for table in range(1, table_count(old)):
        if hosts[table] == table:
            scope = new.scopes[new.scope_starts[count] :]
            length = _new_scope(old, table, renaming, flat, scope)
            if length > 0:
                numbers[table] = count
                count += 1
                new.scope_starts[count] = new.scope_starts[count - 1] + length
    return count


@routine
def _add_bare_variables(new: Graph, count: int, is_held: Flags) -> int:
    """A variable that no table holds still multiplies the total, so it gets a table of ones."""
    for variable in new.scopes[: new.scope_starts[count]]:
        is_held[variable] = True
    for variable in range(len(new.sizes)):
        if not is_held[variable]:
            new.scopes[new.scope_starts[count]] = variable
            count += 1
            new.scope_starts[count] = new.scope_starts[count - 1] + 1
    return count


@routine
def _find_steps(old: Graph, table: int, renaming: Renaming, flat: Flags, steps: Integers) -> int:
    """Add to `steps` how far into the old table each new state leads. Returns the fixed part."""
    fixed, stride = 0, 1
    for slot in range(old.scope_starts[table + 1] - 1, old.scope_starts[table] - 1, -1):
        variable = old.scopes[slot]
        for state in range(old.sizes[variable]):
            new_state = renaming.states[old.state_starts[variable] + state]
            if new_state == IMPOSSIBLE:
                continue
            if new_state == CERTAIN or flat[slot]:
                fixed += state * stride
                break
            steps[new_state] += state * stride
        stride *= old.sizes[variable]
    return fixed


@routine
def _multiply_in(
    source: Floats, new: Graph, table: int, steps: Integers, positions: Integers
) -> None:
    """Multiply a new table by an old one, and clear `steps` for the next."""
    positions[0] = 0
    count = 1
    for variable in scope_of(new, table)[::-1]:
        for state in range(new.sizes[variable] - 1, -1, -1):
            step = steps[new.state_starts[variable] + state]
            steps[new.state_starts[variable] + state] = 0
            for index in range(count):
                positions[state * count + index] = positions[index] + step
        count *= new.sizes[variable]
    target = values_of(new, table)
    for index in range(count):
        target[index] += source[positions[index]]


@routine
def _count_values(new: Graph) -> int:
    """Fill `value_starts`, and return the size of the largest table."""
    most = 1
    for table in range(table_count(new)):
        size = 1
        for variable in scope_of(new, table):
            size *= new.sizes[variable]
        new.value_starts[table + 1] = size
        most = max(most, size)
    add_up_starts(new.value_starts)
    return most


@allocating_kernel
def rewrite(old: Graph, renaming: Renaming, flat: Flags, hosts: Integers) -> tuple[Graph, float]:
    """Apply a renaming, drop the `flat` slots, and multiply each table into its host.

    Returns the new graph, and a bound on how far rounding moved the log weight of any state.
    """
    sizes, state_starts = renaming.sizes, renaming.state_starts
    scope_starts = np.zeros(table_count(old) + len(sizes) + 1, np.int64)
    scopes = np.zeros(len(old.scopes) + len(sizes), np.int64)
    numbers = np.zeros(table_count(old), np.int64)
    new = Graph(sizes, state_starts, scope_starts, scopes, scope_starts, old.log_values)
    count = _lay_out(old, renaming, flat, hosts, new, numbers)
    count = _add_bare_variables(new, count, np.zeros(len(sizes), np.bool_))
    scope_starts, scopes = scope_starts[: count + 1], scopes[: scope_starts[count]]
    value_starts = np.zeros(count + 1, np.int64)
    new = Graph(sizes, state_starts, scope_starts, scopes, value_starts, old.log_values)
    positions = np.empty(_count_values(new), np.int64)
    new = Graph(sizes, state_starts, scope_starts, scopes, value_starts, np.zeros(value_starts[-1]))
    steps = np.zeros(state_starts[-1], np.int64)
    is_filled = np.zeros(count, np.bool_)
    rounding = 0.0
    for table in range(table_count(old)):
        if hosts[table] != DROPPED:
            host = numbers[hosts[table]]
            fixed = _find_steps(old, table, renaming, flat, steps)
            _multiply_in(values_of(old, table)[fixed:], new, host, steps, positions)
            if is_filled[host]:  # The first addition, to zero, is exact.
                rounding += EPSILON * magnitude(values_of(new, host))
            is_filled[host] = True
    return new, rounding


def restrict(graph: Graph, allowed: Flags) -> tuple[Graph, Renaming, float]:
    """Keep only the allowed states, of which each variable must have at least one."""
    renaming = rename(graph, allowed, np.arange(len(allowed)))
    hosts = np.arange(len(graph.scope_starts) - 1)
    new, rounding = rewrite(graph, renaming, np.zeros(len(graph.scopes), np.bool_), hosts)
    return new, renaming, rounding
