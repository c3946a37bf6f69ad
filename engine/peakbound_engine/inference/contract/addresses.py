"""Gives every tensor of a program its place in one array, reusing room that is done with."""

from typing import NamedTuple

import numpy as np

from peakbound_engine.arrays import Integers
from peakbound_engine.compilation import allocating_kernel, routine
from peakbound_engine.inference.contract.products import (
    DOTS,
    ENTRYWISE,
    LOG_MAXIMUM,
    MATRIX,
    PLAIN_SUM,
    method_of,
)
from peakbound_engine.inference.contract.program import (
    BATCH,
    COLUMNS,
    ROWS,
    SUMMED,
    Program,
    extent,
)

# Smaller tensors never give their room back, which keeps the list of blocks short.
_SMALLEST_REUSED = 512
_MOST_BLOCKS = 8192


class Addresses(NamedTuple):
    starts: Integers
    # Where operands are laid out for BLAS. All that follows is free for them.
    packing_start: int
    length: int
    # The most joint states that any one walk over a tensor's axes visits.
    longest_walk: int
    # The longest list of offsets that is not cut in two, as walks are.
    longest_list: int


@routine
def _find_last_uses(program: Program, leaves: int, keeps_all: bool, last_uses: Integers) -> None:
    forever = len(last_uses)
    for tensor in range(leaves + 1, forever):
        last_uses[tensor] = forever
        for operand in program.operands[tensor]:
            is_shared_by_slices = operand < program.first_varying <= tensor
            last_uses[operand] = forever if keeps_all or is_shared_by_slices else tensor
    last_uses[program.total] = forever


@routine
def _place(
    tensor: int,
    entries: Integers,
    starts: Integers,
    last_uses: Integers,
    live: Integers,
    count: int,
) -> int:
    """Put a tensor in the first gap that fits. `live` lists the placed ones by address."""
    kept, position, free_from = 0, -1, 0
    for other in live[:count]:
        if last_uses[other] >= tensor:
            if position < 0 and starts[other] - free_from >= entries[tensor]:
                position, starts[tensor] = kept, free_from
            free_from = starts[other] + entries[other]
            live[kept] = other
            kept += 1
    if position < 0:
        position, starts[tensor] = kept, free_from
    for index in range(kept, position, -1):
        live[index] = live[index - 1]
    live[position] = tensor
    return kept + 1


@allocating_kernel
def assign_addresses(program: Program, leaves: int, keeps_all: bool) -> Addresses:
    """Tables keep the addresses they have in the graph. `keeps_all` is for tracing back a peak."""
    entries, count = program.entries, len(program.entries)
    starts, last_uses = np.zeros(count, np.int64), np.zeros(count, np.int64)
    live, is_reused = np.zeros(count, np.int64), np.zeros(count, np.bool_)
    _find_last_uses(program, leaves, keeps_all, last_uses)
    live_count = lasting = reused = packing = longest_walk = longest_list = 0
    for tensor in range(count):
        longest_walk = max(longest_walk, entries[tensor], extent(program, tensor, SUMMED))
        is_large = tensor > leaves and entries[tensor] >= _SMALLEST_REUSED
        if is_large and live_count < _MOST_BLOCKS:
            is_reused[tensor] = True
            live_count = _place(tensor, entries, starts, last_uses, live, live_count)
            reused = max(reused, starts[tensor] + entries[tensor])
        else:
            starts[tensor] = lasting
            lasting += entries[tensor]
        method = method_of(program, tensor, LOG_MAXIMUM if keeps_all else PLAIN_SUM)
        batches, rows = extent(program, tensor, BATCH), extent(program, tensor, ROWS)
        columns, summed = extent(program, tensor, COLUMNS), extent(program, tensor, SUMMED)
        if method == MATRIX:
            packing = max(packing, batches * summed * (rows + columns))
        elif method != ENTRYWISE:
            longest_list = max(longest_list, batches, rows, columns if method == DOTS else summed)
    for tensor in range(count):
        starts[tensor] += lasting * is_reused[tensor]
    return Addresses(
        starts, lasting + reused, lasting + reused + packing, longest_walk, longest_list
    )
