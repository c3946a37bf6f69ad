"""Loops over the axes of up to three tables at once, in blocks that use whole cache lines.

Tables that are multiplied rarely agree on the order of their axes. A block therefore takes in the
fastest axes of each, and its entries are reached through three short lists of offsets.
"""

from peakbound_engine.arrays import Integers
from peakbound_engine.compilation import routine
from peakbound_engine.inference.offsets import Offsets, fill_offsets

# Rows of a nest, whose columns are axes: the size, the stride in each table, the current state.
SIZES, FIRST, SECOND, TARGET, STATES = range(5)
NEST_ROWS, MOST_AXES = 5, 96
BLOCK_LENGTH = 512


@routine
def _swap_axes(nest: Integers, first: int, second: int) -> None:
    for row in range(STATES):
        nest[row, first], nest[row, second] = nest[row, second], nest[row, first]


@routine
def _sort_axes(nest: Integers, count: int) -> None:
    """Put last the axes whose smallest stride, in any table, is smallest."""
    for axis in range(count):
        nest[STATES, axis] = 2**62
        for row in range(FIRST, STATES):
            if nest[row, axis] > 0:
                nest[STATES, axis] = min(nest[STATES, axis], nest[row, axis])
        place, key = axis, nest[STATES, axis]
        while place > 0 and nest[STATES, place - 1] < key:
            _swap_axes(nest, place - 1, place)
            nest[STATES, place], nest[STATES, place - 1] = nest[STATES, place - 1], key
            place -= 1


@routine
def start_nest(nest: Integers, count: int, rooms: Offsets) -> tuple[int, int]:
    """Write a block's offsets to three rooms. Returns the counts of outer axes and of offsets."""
    _sort_axes(nest, count)
    outer, length = count, 1
    while outer > 0 and (length == 1 or length * nest[SIZES, outer - 1] <= BLOCK_LENGTH):
        outer -= 1
        length *= nest[SIZES, outer]
    for row in range(FIRST, STATES):
        fill_offsets(nest[SIZES, outer:count], nest[row, outer:count], rooms[row - FIRST])
    for axis in range(outer):
        nest[STATES, axis] = 0
    return outer, length


@routine
def next_block(
    nest: Integers, outer: int, first: int, second: int, target: int
) -> tuple[int, int, int]:
    """From where a block starts in each table, where the next does; -1 after the last."""
    for axis in range(outer - 1, -1, -1):
        wraps = nest[STATES, axis] + 1 == nest[SIZES, axis]
        move = -nest[STATES, axis] if wraps else 1
        nest[STATES, axis] += move
        first += move * nest[FIRST, axis]
        second += move * nest[SECOND, axis]
        target += move * nest[TARGET, axis]
        if not wraps:
            return first, second, target
    return -1, -1, -1
