"""The loops that compute one product. Which is fastest depends on the product's shape."""

from typing import NamedTuple

import numpy as np

from peakbound_engine.arrays import Floats, Integers
from peakbound_engine.compilation import reordering_routine, routine, view
from peakbound_engine.inference.contract.nest import (
    FIRST,
    SECOND,
    SIZES,
    TARGET,
    next_block,
    start_nest,
)
from peakbound_engine.inference.contract.program import (
    BATCH,
    COLUMNS,
    END,
    NARROW,
    RESULT,
    ROWS,
    SIZE,
    SUMMED,
    WIDE,
    Program,
    column_of,
    extent,
)
from peakbound_engine.inference.logarithms import log_add
from peakbound_engine.inference.offsets import Offsets, Walk, fill_offsets, lay_walk

# What "multiply" and "add" mean.
PLAIN_SUM, LOG_SUM, LOG_MAXIMUM = range(3)
# How a product is computed: entry by entry, a row of the result at a time, by long dot products,
# by BLAS, or for many rows of evidence at once.
ENTRYWISE, ROWWISE, DOTS, MATRIX, LANEWISE = range(5)

# A tile of gathered entries fits the processor's nearest caches.
TILE_ROWS, TILE_LENGTH = 64, 256
OFFSET_LISTS = 6


class Operation(NamedTuple):
    """One product, ready to compute."""

    tensor: int
    arithmetic: int
    wide: Floats
    narrow: Floats
    result: Floats
    rooms: Offsets
    tile: Floats
    nest: Integers


@routine
def method_of(program: Program, tensor: int, arithmetic: int) -> int:
    if program.lanes > 1:
        return LANEWISE
    rows, columns = extent(program, tensor, ROWS), extent(program, tensor, COLUMNS)
    summed = extent(program, tensor, SUMMED)
    if arithmetic != PLAIN_SUM:
        return ROWWISE if arithmetic == LOG_MAXIMUM and columns >= 16 else ENTRYWISE
    is_fat = min(rows, summed) >= 8 and rows * summed >= 256 and rows * summed * columns >= 2**13
    if is_fat and program.entries[tensor] * summed >= 2**18:
        return MATRIX
    if columns >= 16 and summed <= min(TILE_ROWS, 2 * columns):
        return ROWWISE
    return DOTS if summed >= 16 and rows <= TILE_ROWS else ENTRYWISE


@view
def _walk_of(
    program: Program, tensor: int, side: int, first: int, last: int, room: Offsets
) -> Walk:
    sizes = column_of(program, SIZE, tensor, first, last)
    return lay_walk(sizes, column_of(program, side, tensor, first, last), room)


@view
def _offsets_of(
    program: Program, tensor: int, side: int, first: int, last: int, room: Offsets
) -> Offsets:
    sizes = column_of(program, SIZE, tensor, first, last)
    return room[: fill_offsets(sizes, column_of(program, side, tensor, first, last), room)]


@routine
def gather(source: Floats, offsets: Offsets, target: Floats) -> None:
    for index in range(len(offsets)):
        target[index] = source[offsets[index]]


@routine
def multiply_entrywise(program: Program, operation: Operation) -> None:
    tensor, arithmetic, wide, narrow, result, rooms, _, nest = operation
    start, count = program.groups[tensor, BATCH], 0
    for axis in range(start, program.groups[tensor, END]):
        nest[SIZES, count], nest[FIRST, count] = program.axes[SIZE, axis], program.axes[WIDE, axis]
        nest[SECOND, count] = program.axes[NARROW, axis]
        nest[TARGET, count] = program.axes[RESULT, axis] * (axis < program.groups[tensor, SUMMED])
        count += 1
    outer, length = start_nest(nest, count, rooms)
    wide_at, narrow_at, result_at = rooms[0], rooms[1], rooms[2]
    result[:] = 0.0 if arithmetic == PLAIN_SUM else -np.inf
    block = (0, 0, 0)
    while block[0] >= 0:
        first, second, target = wide[block[0] :], narrow[block[1] :], result[block[2] :]
        if arithmetic == PLAIN_SUM:
            for at in range(length):
                target[result_at[at]] += first[wide_at[at]] * second[narrow_at[at]]
        else:
            for at in range(length):
                old, term = target[result_at[at]], first[wide_at[at]] + second[narrow_at[at]]
                target[result_at[at]] = (
                    log_add(old, term) if arithmetic == LOG_SUM else max(old, term)
                )
        block = next_block(nest, outer, block[0], block[1], block[2])


@reordering_routine
def _combine_rows(
    line: Floats, tile: Floats, weights: Floats, weight_at: Offsets, arithmetic: int, is_first: bool
) -> None:
    """Add weighted rows of the tile to `line`. Zero weights, which are common, are free."""
    zero = 0.0 if arithmetic == PLAIN_SUM else -np.inf
    for term in range(len(weight_at)):
        weight, row = weights[weight_at[term]], tile[term]
        if weight == zero:
            continue
        if arithmetic == LOG_MAXIMUM:
            for at in range(len(line)):
                line[at] = weight + row[at] if is_first else max(line[at], weight + row[at])
        else:
            for at in range(len(line)):
                line[at] = weight * row[at] if is_first else line[at] + weight * row[at]
        is_first = False
    if is_first:
        line[:] = zero


@routine
def multiply_rowwise(program: Program, operation: Operation) -> None:
    """For a large table times a small one. Each entry of the large one is fetched once."""
    tensor, arithmetic, wide, narrow, result, rooms, tile, _ = operation
    wide_batches = _offsets_of(program, tensor, WIDE, BATCH, ROWS, rooms[0])
    narrow_batches = _offsets_of(program, tensor, NARROW, BATCH, ROWS, rooms[1])
    wide_terms = _offsets_of(program, tensor, WIDE, SUMMED, END, rooms[2])
    narrow_terms = _offsets_of(program, tensor, NARROW, SUMMED, END, rooms[3])
    rows = _offsets_of(program, tensor, NARROW, ROWS, COLUMNS, rooms[4])
    columns = _walk_of(program, tensor, WIDE, COLUMNS, SUMMED, rooms[5])
    width = len(columns.outer) * len(columns.inner)
    for batch in range(len(wide_batches)):
        for block in range(len(columns.outer)):
            source = wide[wide_batches[batch] + columns.outer[block] :]
            for start in range(0, len(columns.inner), TILE_LENGTH):
                piece = columns.inner[start : start + TILE_LENGTH]
                at = batch * len(rows) * width + block * len(columns.inner) + start
                for first in range(0, len(wide_terms), TILE_ROWS):
                    for term, offset in enumerate(wide_terms[first : first + TILE_ROWS]):
                        gather(source[offset:], piece, tile[term])
                    weight_at = narrow_terms[first : first + TILE_ROWS]
                    for row in range(len(rows)):
                        weights = narrow[narrow_batches[batch] + rows[row] :]
                        line = result[at + row * width :][: len(piece)]
                        _combine_rows(line, tile, weights, weight_at, arithmetic, first == 0)


@reordering_routine
def _dot(first: Floats, second: Floats, length: int) -> float:
    total = 0.0
    for index in range(length):
        total += first[index] * second[index]
    return total


@routine
def multiply_by_dots(program: Program, operation: Operation) -> None:
    """For two large tables whose product is summed down to a small one. Plain sums only."""
    tensor, _, wide, narrow, result, rooms, tile, _ = operation
    wide_batches = _offsets_of(program, tensor, WIDE, BATCH, ROWS, rooms[0])
    narrow_batches = _offsets_of(program, tensor, NARROW, BATCH, ROWS, rooms[1])
    wide_terms = _walk_of(program, tensor, WIDE, SUMMED, END, rooms[2])
    narrow_terms = _walk_of(program, tensor, NARROW, SUMMED, END, rooms[3])
    rows = _offsets_of(program, tensor, NARROW, ROWS, COLUMNS, rooms[4])
    columns = _offsets_of(program, tensor, WIDE, COLUMNS, SUMMED, rooms[5])
    result[:] = 0.0
    for batch in range(len(wide_batches)):
        matrix = result[batch * len(rows) * len(columns) :]
        for block in range(len(wide_terms.outer)):
            wide_block = wide[wide_batches[batch] + wide_terms.outer[block] :]
            narrow_block = narrow[narrow_batches[batch] + narrow_terms.outer[block] :]
            for start in range(0, len(wide_terms.inner), TILE_LENGTH):
                wide_at = wide_terms.inner[start : start + TILE_LENGTH]
                narrow_at = narrow_terms.inner[start : start + TILE_LENGTH]
                for row in range(len(rows)):
                    gather(narrow_block[rows[row] :], narrow_at, tile[row])
                for column in range(len(columns)):
                    gather(wide_block[columns[column] :], wide_at, tile[TILE_ROWS])
                    for row in range(len(rows)):
                        dot = _dot(tile[row], tile[TILE_ROWS], len(wide_at))
                        matrix[row * len(columns) + column] += dot


@routine
def multiply_lanewise(program: Program, operation: Operation) -> None:
    """For sums over many rows of evidence, whose lanes make the innermost loop."""
    tensor, arithmetic, wide, narrow, result, rooms, _, _ = operation
    wide_kept = _offsets_of(program, tensor, WIDE, BATCH, SUMMED, rooms[0])
    narrow_kept = _offsets_of(program, tensor, NARROW, BATCH, SUMMED, rooms[1])
    wide_terms = _offsets_of(program, tensor, WIDE, SUMMED, END, rooms[2])
    narrow_terms = _offsets_of(program, tensor, NARROW, SUMMED, END, rooms[3])
    for entry in range(len(wide_kept)):
        line = result[entry * program.lanes : (entry + 1) * program.lanes]
        line[:] = 0.0 if arithmetic == PLAIN_SUM else -np.inf
        for term in range(len(wide_terms)):
            first = wide[wide_kept[entry] + wide_terms[term] :]
            second = narrow[narrow_kept[entry] + narrow_terms[term] :]
            if arithmetic == PLAIN_SUM:
                for lane in range(len(line)):
                    line[lane] += first[lane] * second[lane]
            else:
                for lane in range(len(line)):
                    line[lane] = log_add(line[lane], first[lane] + second[lane])
