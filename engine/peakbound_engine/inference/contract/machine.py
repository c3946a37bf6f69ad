"""Runs a program: one compiled call, which returns to Python only for a product that suits BLAS."""

import numpy as np

from peakbound_engine.arrays import Flags, Floats, Integers
from peakbound_engine.compilation import kernel, routine, view
from peakbound_engine.inference.contract.nest import (
    FIRST,
    SECOND,
    SIZES,
    STATES,
    TARGET,
    next_block,
    start_nest,
)
from peakbound_engine.inference.contract.products import (
    DOTS,
    LANEWISE,
    LOG_MAXIMUM,
    LOG_SUM,
    MATRIX,
    PLAIN_SUM,
    ROWWISE,
    Operation,
    method_of,
    multiply_by_dots,
    multiply_entrywise,
    multiply_lanewise,
    multiply_rowwise,
)
from peakbound_engine.inference.contract.program import (
    BATCH,
    COLUMNS,
    END,
    NARROW,
    ROWS,
    SIZE,
    SUMMED,
    VARIABLE,
    WIDE,
    Program,
    column_of,
    extent,
)
from peakbound_engine.inference.contract.store import (
    SMALLEST_PRODUCT,
    Store,
    log_entry,
    settle_logs,
    settle_plain,
    stored,
    switch_to_logs,
)
from peakbound_engine.inference.graph import Graph, scope_of, table_count
from peakbound_engine.inference.logarithms import EPSILON, magnitude
from peakbound_engine.inference.offsets import Offsets

# What `run_until_matrix` returns in place of a tensor.
FINISHED, ALL_ZERO, STOPPED = -1, -2, -3


@kernel
def load_tables(graph: Graph, program: Program, store: Store, maximises: bool) -> bool:
    """Store the graph's tables, and the number one. False if a table is all zero."""
    for index in range(len(graph.log_values) + 1):
        log_value = graph.log_values[index] if index < len(graph.log_values) else 0.0
        store.values[index * program.lanes : (index + 1) * program.lanes] = log_value
    for table in range(table_count(graph) + 1):
        if not settle_logs(store, table, stored(store, program.entries, table), maximises):
            return False
    return True


@kernel
def fix_states(graph: Graph, store: Store, states: Integers) -> None:
    """Point each table at the given states of the fixed variables. Others must have state -1."""
    for table in range(table_count(graph)):
        shift = 0
        for variable in scope_of(graph, table):
            shift = shift * graph.sizes[variable] + max(states[variable], 0)
        store.shifts[table] = shift


@view
def _operand(store: Store, tensor: int) -> Floats:
    return store.values[store.starts[tensor] + store.shifts[tensor] :]


@routine
def _choose_arithmetic(program: Program, store: Store, tensor: int, maximises: bool) -> int:
    wide, narrow = program.operands[tensor, 0], program.operands[tensor, 1]
    is_safe = store.smallest[wide] * store.smallest[narrow] >= SMALLEST_PRODUCT
    if is_safe and not store.in_logs[wide] and not store.in_logs[narrow]:
        return PLAIN_SUM
    for operand in (wide, narrow):
        switch_to_logs(store, operand, stored(store, program.entries, operand))
    return LOG_MAXIMUM if maximises else LOG_SUM


@routine
def _settle(program: Program, store: Store, tensor: int, arithmetic: int) -> bool:
    """Account for a finished product's scale and rounding. False if it is all zero."""
    wide, narrow = program.operands[tensor, 0], program.operands[tensor, 1]
    result, terms = stored(store, program.entries, tensor), extent(program, tensor, SUMMED)
    store.exponents[tensor] = store.exponents[wide] + store.exponents[narrow]
    store.errors[tensor] = store.errors[wide] + store.errors[narrow]
    if arithmetic == PLAIN_SUM:
        store.errors[tensor] += EPSILON * terms
        return settle_plain(store, tensor, result)
    # A term that is far below its sum errs by more, but matters less by a far larger factor.
    operations = 1 if arithmetic == LOG_MAXIMUM else terms + 1
    store.errors[tensor] += EPSILON * operations * (magnitude(result) + 48)
    return settle_logs(store, tensor, result, arithmetic == LOG_MAXIMUM)


@kernel
def run_until_matrix(
    program: Program, store: Store, first: int, after_matrix: bool, maximises: bool, stop: Flags
) -> int:
    """Compute tensors from `first` on. With `after_matrix`, the caller has computed that one."""
    for tensor in range(first, len(program.entries)):
        if stop[0]:
            return STOPPED
        arithmetic = _choose_arithmetic(program, store, tensor, maximises)
        method = method_of(program, tensor, arithmetic)
        operation = Operation(
            tensor,
            arithmetic,
            _operand(store, program.operands[tensor, 0]),
            _operand(store, program.operands[tensor, 1]),
            stored(store, program.entries, tensor),
            store.rooms,
            store.tile,
            store.nest,
        )
        if method == LANEWISE:
            multiply_lanewise(program, operation)
        elif method == MATRIX:
            if not after_matrix or tensor != first:
                return tensor
        elif method == DOTS:
            multiply_by_dots(program, operation)
        elif method == ROWWISE:
            multiply_rowwise(program, operation)
        else:
            multiply_entrywise(program, operation)
        if not _settle(program, store, tensor, arithmetic):
            return ALL_ZERO
    return FINISHED


@routine
def _copy(nest: Integers, count: int, rooms: Offsets, source: Floats, target: Floats) -> None:
    outer, length = start_nest(nest, count, rooms)
    source_at, target_at, block = rooms[0], rooms[2], (0, 0, 0)
    while block[0] >= 0:
        from_block, to_block = source[block[0] :], target[block[2] :]
        for at in range(length):
            to_block[target_at[at]] = from_block[source_at[at]]
        block = next_block(nest, outer, block[0], block[1], block[2])


@kernel
def pack_operand(
    program: Program, store: Store, tensor: int, side: int, start: int
) -> tuple[int, int, int, int, bool]:
    """Lay an operand out as a batch of matrices, at `start` unless it is one already.

    Returns its address, its shape, and whether the summed axes are last. They are if the
    operand's own last axis is summed, so that copying reads neighbouring entries.
    """
    own = COLUMNS if side == WIDE else ROWS
    strides = column_of(program, side, tensor, SUMMED, END)
    sums_last = False
    for stride in strides:
        sums_last |= 0 < stride < column_of(program, side, tensor, own, own + 1)[-1]
    groups = (BATCH, own, SUMMED) if sums_last else (BATCH, SUMMED, own)
    nest, count, step, is_laid_out = store.nest, 0, 1, True
    for group in (groups[2], groups[1], groups[0]):
        for axis in range(
            program.groups[tensor, group + 1] - 1, program.groups[tensor, group] - 1, -1
        ):
            nest[SIZES, count], nest[FIRST, count] = (
                program.axes[SIZE, axis],
                program.axes[side, axis],
            )
            nest[SECOND, count], nest[TARGET, count] = 0, step
            is_laid_out &= nest[FIRST, count] == step
            count, step = count + 1, step * nest[SIZES, count]
    operand = program.operands[tensor, side - WIDE]
    if is_laid_out:
        start = store.starts[operand] + store.shifts[operand]
    else:
        _copy(nest, count, store.rooms, _operand(store, operand), store.values[start:])
    middle, last = extent(program, tensor, groups[1]), extent(program, tensor, groups[2])
    return start, extent(program, tensor, BATCH), middle, last, sums_last


@kernel
def read_masses(
    graph: Graph, program: Program, store: Store, states: Integers, log_masses: Floats
) -> tuple[float, float]:
    """Write the mass of each wanted or fixed state. Returns the total, and the rounding of all."""
    log_total, error = log_entry(store, program.total, 0), store.errors[program.total]
    log_masses[:] = -np.inf
    for variable in range(len(graph.sizes)):
        tensor, start = program.marginals[variable], graph.state_starts[variable]
        if states[variable] >= 0:
            log_masses[start + states[variable]] = log_total
        elif tensor >= 0:
            error = max(error, store.errors[tensor])
            for state in range(graph.sizes[variable]):
                log_masses[start + state] = log_entry(store, tensor, state)
    return log_total, error + 4 * EPSILON * (max(abs(log_total), magnitude(log_masses)) + 16)


@kernel
def trace_peak(program: Program, store: Store, leaves: int, states: Integers) -> None:
    """After a maximum, fill in the states that reach it, from the last product to the first."""
    nest = store.nest
    for tensor in range(len(program.entries) - 1, leaves, -1):
        wide, narrow = program.operands[tensor, 0], program.operands[tensor, 1]
        first = store.starts[wide] + store.shifts[wide]
        second = store.starts[narrow] + store.shifts[narrow]
        for axis in range(program.groups[tensor, BATCH], program.groups[tensor, SUMMED]):
            first += states[program.axes[VARIABLE, axis]] * program.axes[WIDE, axis]
            second += states[program.axes[VARIABLE, axis]] * program.axes[NARROW, axis]
        summed = range(program.groups[tensor, SUMMED], program.groups[tensor, END])
        step = 1
        for place, axis in enumerate(summed):
            nest[SIZES, place], nest[FIRST, place] = (
                program.axes[SIZE, axis],
                program.axes[WIDE, axis],
            )
            nest[SECOND, place], nest[TARGET, place] = program.axes[NARROW, axis], step
            nest[STATES, place], step = 0, step * nest[SIZES, place]
        best, best_index, index = -np.inf, 0, 0
        while index >= 0:
            if store.values[first] + store.values[second] > best:
                best, best_index = store.values[first] + store.values[second], index
            first, second, index = next_block(nest, len(summed), first, second, index)
        for axis in summed:
            best_index, states[program.axes[VARIABLE, axis]] = divmod(
                best_index, program.axes[SIZE, axis]
            )
