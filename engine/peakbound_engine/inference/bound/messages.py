"""The work on one mini-bucket: build its table, send its message, pass its belief back down."""

from typing import NamedTuple

import numpy as np

from peakbound_engine.arrays import Floats, Integers
from peakbound_engine.compilation import reordering_routine, routine, view
from peakbound_engine.inference.bound.buckets import Buckets
from peakbound_engine.inference.graph import Graph, scope_of, stride_of, values_of
from peakbound_engine.inference.logarithms import quick_exp, quick_log
from peakbound_engine.inference.offsets import Offsets, Walk, lay_walk, walk_room

# Stands in for log 0 where -inf would be subtracted from itself.
FAR_BELOW = -1e300


class Desk(NamedTuple):
    """Scratch space. `axes` holds the current mini-bucket's variables, sizes and some strides."""

    tables: Floats
    beliefs: Floats
    axes: Integers
    room: Offsets


def new_desk(buckets: Buckets, entry_count: int) -> Desk:
    functions = buckets.functions
    room = np.empty(walk_room(entry_count, int(functions.sizes.max())), np.uint32)
    axes = np.empty((3, np.diff(functions.scope_starts).max() + 1), np.int64)
    return Desk(np.empty(entry_count), np.empty(entry_count), axes, room)


@view
def members_of(buckets: Buckets, mini: int) -> Integers:
    return buckets.members[buckets.member_starts[mini] : buckets.member_starts[mini + 1]]


@view
def message_part(buckets: Buckets, mini: int, values: Floats) -> Floats:
    """A mini-bucket's part of an array that is laid out like the functions' values."""
    starts = buckets.functions.value_starts[buckets.first_message + mini :]
    return values[starts[0] : starts[1]]


@routine
def _list_axes(
    buckets: Buckets, variable: int, mini: int, graph: Graph, table: int, axes: Integers
) -> int:
    scope = scope_of(buckets.functions, buckets.first_message + mini)
    for axis in range(len(scope) + 1):
        axes[0, axis] = scope[axis - 1] if axis else variable
        axes[1, axis] = graph.sizes[axes[0, axis]]
        axes[2, axis] = stride_of(graph, table, axes[0, axis])
    return len(scope) + 1


@view
def walk_onto(
    buckets: Buckets, variable: int, mini: int, graph: Graph, table: int, desk: Desk
) -> Walk:
    """Walks a mini-bucket's table, whose slowest axis is its variable, and reads a smaller one."""
    count = _list_axes(buckets, variable, mini, graph, table, desk.axes)
    return lay_walk(desk.axes[1, :count], desk.axes[2, :count], desk.room)


@routine
def add_along(walk: Walk, small: Floats, large: Floats) -> None:
    for block in range(len(walk.outer)):
        source, target = small[walk.outer[block] :], large[block * len(walk.inner) :]
        for index in range(len(walk.inner)):
            target[index] += source[walk.inner[index]]


@routine
def multiply_along(walk: Walk, small: Floats, large: Floats) -> None:
    for block in range(len(walk.outer)):
        source, target = small[walk.outer[block] :], large[block * len(walk.inner) :]
        for index in range(len(walk.inner)):
            target[index] *= source[walk.inner[index]]


@routine
def sum_along(walk: Walk, small: Floats, large: Floats) -> None:
    small[:] = 0.0
    for block in range(len(walk.outer)):
        target, source = small[walk.outer[block] :], large[block * len(walk.inner) :]
        for index in range(len(walk.inner)):
            target[walk.inner[index]] += source[index]


@reordering_routine
def total_of(values: Floats) -> float:
    total = 0.0
    for index in range(len(values)):
        total += values[index]
    return total


@reordering_routine
def _weighted_total(weights: Floats, values: Floats) -> float:
    total = 0.0
    for index in range(len(values)):
        total += weights[index] * values[index]
    return total


@routine
def add_members(buckets: Buckets, variable: int, mini: int, table: Floats, desk: Desk) -> None:
    for member in members_of(buckets, mini):
        walk = walk_onto(buckets, variable, mini, buckets.functions, member, desk)
        add_along(walk, values_of(buckets.functions, member), table)


@routine
def send_message(table: Floats, weight: float, message: Floats, sums: Floats) -> None:
    """The message is (sum of table^(1/weight))^weight: a sum at weight 1, a maximum at 0."""
    length = len(message)
    message[:] = -np.inf
    for start in range(0, len(table), length):
        row = table[start:]
        for index in range(length):
            message[index] = max(message[index], row[index])
    if weight == 0:
        return
    sums[:length] = 0.0
    for start in range(0, len(table), length):
        row = table[start:]
        for index in range(length):
            sums[index] += quick_exp((row[index] - max(message[index], FAR_BELOW)) * (1 / weight))
    for index in range(length):
        message[index] += weight * quick_log(sums[index])


@routine
def pass_belief_down(
    buckets: Buckets, variable: int, mini: int, weight: float, beliefs: Floats, desk: Desk
) -> float:
    """Extend the belief over a message to the variable, and hand it to the messages received.

    The mini-bucket's table must be first on the desk. Its belief is left there too. Returns the
    entropy of the variable given the rest.
    """
    functions = buckets.functions
    message = message_part(buckets, mini, functions.log_values)
    above = message_part(buckets, mini, beliefs)
    length = len(message) * functions.sizes[variable]
    for start in range(0, length, len(message)):
        row, belief = desk.tables[start:], desk.beliefs[start:]
        for index in range(len(message)):
            row[index] = max((row[index] - max(message[index], FAR_BELOW)) * (1 / weight), -700.0)
            belief[index] = above[index] * quick_exp(row[index]) if row[index] > -700 else 0.0
    for member in members_of(buckets, mini):
        if member >= buckets.first_message:
            walk = walk_onto(buckets, variable, mini, functions, member, desk)
            below = message_part(buckets, member - buckets.first_message, beliefs)
            sum_along(walk, below, desk.beliefs[:length])
    return -_weighted_total(desk.beliefs, desk.tables[:length])
