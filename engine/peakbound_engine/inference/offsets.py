"""Walks one table while reading another that has other axes, with no division in the loop.

The walked axes are cut in two. The position in the other table is then an offset from a short
*outer* list plus one from a short *inner* list, and both lists stay in the processor's cache.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from peakbound_engine.arrays import Integers
from peakbound_engine.compilation import routine, view

# Unsigned, so that Numba leaves out its test for negative indices.
Offsets = NDArray[np.uint32]

INNER_LENGTH = 128
# Offsets have 32 bits.
LARGEST_TABLE = 2**30


class Walk(NamedTuple):
    outer: Offsets
    inner: Offsets


def walk_room(largest_table: int, largest_axis: int) -> int:
    """How many offsets `lay_walk` may need."""
    return largest_table // INNER_LENGTH + min(largest_table, INNER_LENGTH * largest_axis) + 2


@routine
def fill_offsets(sizes: Integers, strides: Integers, room: Offsets) -> int:
    """List the offset of every joint state of these axes, in row-major order. Returns how many."""
    room[0] = 0
    count = 1
    for axis in range(len(sizes) - 1, -1, -1):
        for state in range(1, sizes[axis]):
            step = np.uint32(state * strides[axis])
            copy = room[state * count :]
            for index in range(count):
                copy[index] = room[index] + step
        count *= sizes[axis]
    return count


@routine
def _fill_walk(sizes: Integers, strides: Integers, room: Offsets) -> tuple[int, int]:
    cut, length = len(sizes), 1
    while cut > 0 and length < INNER_LENGTH:
        cut -= 1
        length *= sizes[cut]
    inner_count = fill_offsets(sizes[cut:], strides[cut:], room)
    return inner_count, fill_offsets(sizes[:cut], strides[:cut], room[inner_count:])


@view
def lay_walk(sizes: Integers, strides: Integers, room: Offsets) -> Walk:
    """Walks over the same sizes are cut at the same axis, whatever their strides."""
    inner_count, outer_count = _fill_walk(sizes, strides, room)
    return Walk(room[inner_count : inner_count + outer_count], room[:inner_count])
