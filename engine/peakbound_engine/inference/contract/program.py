"""Compiles a contraction tree into a list of products, with the layout and address of each."""

from typing import NamedTuple

import numpy as np

from peakbound_engine.arrays import Flags, Integers
from peakbound_engine.compilation import allocating_kernel, routine, view
from peakbound_engine.inference.graph import Graph, scope_of, stride_of, table_count
from peakbound_engine.inference.plan.tree import Tree, scope_at

# The axes of a product come in four groups. Batch axes are in both operands and in the result;
# row axes only in the narrow operand and the result; column axes only in the wide operand and the
# result. So each batch entry is a matrix product, (rows x summed) times (summed x columns).
BATCH, ROWS, COLUMNS, SUMMED, END = range(5)
# Rows of `Program.axes`.
VARIABLE, SIZE, WIDE, NARROW, RESULT = range(5)


class Program(NamedTuple):
    """Tensors in the order in which they are computed.

    First come the graph's tables, then the number one, then the products that no fixed variable
    affects, and from `first_varying` on, those that must be computed again for every slice.
    """

    operands: Integers  # By tensor: its wide and its narrow operand.
    groups: Integers  # By tensor: where each group of its axes starts in `axes`.
    axes: Integers  # By axis: its variable, its size, and its stride in each of the three tensors.
    entries: Integers
    first_varying: int
    total: int  # The tensor that holds the sum over all states.
    marginals: Integers  # By variable: the tensor that holds the mass of each state, or -1.
    # Several rows of evidence can run side by side: each entry is then this many neighbours.
    lanes: int


class _Draft(NamedTuple):
    operands: Integers
    groups: Integers
    axes: Integers
    entries: Integers
    counts: Integers  # Tensors and axes so far.
    strides: Integers  # Scratch, by variable: its stride in each operand, and 1 if it is kept.


@routine
def _add_axis(draft: _Draft, variable: int, size: int) -> None:
    axis = draft.counts[1]
    draft.axes[VARIABLE, axis], draft.axes[SIZE, axis] = variable, size
    draft.counts[1] += 1


@routine
def _add_table(draft: _Draft, graph: Graph, table: int, fixed: Flags) -> None:
    """A table stays where it is, and a fixed variable's axis is simply never walked."""
    draft.groups[table, :] = draft.counts[1]
    draft.entries[table] = graph.value_starts[table + 1] - graph.value_starts[table]
    for variable in scope_of(graph, table):
        if not fixed[variable]:
            draft.axes[RESULT, draft.counts[1]] = stride_of(graph, table, variable)
            _add_axis(draft, variable, graph.sizes[variable])
    draft.groups[table, SUMMED:] = draft.counts[1]


@routine
def _own_entries(draft: _Draft, tensor: int, other_side: int) -> int:
    """How many entries of the result come from axes that only this operand has."""
    entries = 1
    for axis in range(draft.groups[tensor, BATCH], draft.groups[tensor, SUMMED]):
        variable = draft.axes[VARIABLE, axis]
        if draft.strides[2, variable] and not draft.strides[other_side, variable]:
            entries *= draft.axes[SIZE, axis]
    return entries


@routine
def _add_group(draft: _Draft, group: int, operand: int, own_side: int, wide_side: int) -> None:
    """Append the operand's axes that belong to a group, in the operand's own order."""
    for axis in range(draft.groups[operand, BATCH], draft.groups[operand, SUMMED]):
        variable = draft.axes[VARIABLE, axis]
        wide, narrow = draft.strides[wide_side, variable], draft.strides[1 - wide_side, variable]
        actual = BATCH if wide and narrow else COLUMNS if wide else ROWS
        if (actual if draft.strides[2, variable] else SUMMED) != group:
            continue
        if own_side == wide_side or not wide:
            draft.axes[WIDE, draft.counts[1]], draft.axes[NARROW, draft.counts[1]] = wide, narrow
            _add_axis(draft, variable, draft.axes[SIZE, axis])


@routine
def _add_product(draft: _Draft, first: int, second: int, kept: Integers) -> int:
    """Append the product of two tensors, summed over all but the kept variables."""
    operands = (first, second)
    for side in range(2):
        for axis in range(
            draft.groups[operands[side], BATCH], draft.groups[operands[side], SUMMED]
        ):
            draft.strides[side, draft.axes[VARIABLE, axis]] = draft.axes[RESULT, axis]
    for variable in kept:
        draft.strides[2, variable] = 1
    wide_side = int(_own_entries(draft, second, 0) > _own_entries(draft, first, 1))
    tensor = draft.counts[0]
    draft.counts[0] += 1
    draft.operands[tensor, 0], draft.operands[tensor, 1] = (
        operands[wide_side],
        operands[1 - wide_side],
    )
    for group in range(END):
        draft.groups[tensor, group] = draft.counts[1]
        for side in (wide_side, 1 - wide_side):
            _add_group(draft, group, operands[side], side, wide_side)
    draft.groups[tensor, END] = draft.counts[1]
    draft.entries[tensor] = 1
    for axis in range(draft.groups[tensor, SUMMED] - 1, draft.groups[tensor, BATCH] - 1, -1):
        draft.axes[RESULT, axis] = draft.entries[tensor]
        draft.entries[tensor] *= draft.axes[SIZE, axis]
    for variable in draft.axes[VARIABLE, draft.groups[tensor, BATCH] : draft.counts[1]]:
        draft.strides[0, variable] = draft.strides[1, variable] = 0
    for variable in kept:
        draft.strides[2, variable] = 0
    return int(tensor)


@routine
def _choose_homes(graph: Graph, wanted: Flags, fixed: Flags, homes: Integers) -> None:
    """Each wanted variable's masses are read from the smallest table that holds it."""
    starts = graph.value_starts
    for table in range(table_count(graph)):
        for variable in scope_of(graph, table):
            home = homes[variable]
            is_better = (
                home < 0 or starts[table + 1] - starts[table] < starts[home + 1] - starts[home]
            )
            if wanted[variable] and not fixed[variable] and is_better:
                homes[variable] = table


@routine
def _add_reverse_pass(
    draft: _Draft, tree: Tree, values: Integers, outsides: Integers, marginals: Integers
) -> None:
    """For each node on the way to a wanted table, add the product of everything outside it.

    `marginals` comes in as each variable's table, and `outsides` as 0 for every node.
    """
    leaves = (len(values) + 1) // 2
    for table in marginals:
        outsides[max(table, 0)] |= table >= 0
    for node in range(leaves, len(values)):
        outsides[node] = outsides[tree.children[node, 0]] | outsides[tree.children[node, 1]]
    outsides[-1] *= leaves  # Outside the root there is only the number one.
    for node in range(len(values) - 1, leaves - 1, -1):
        for side in range(2):
            child, sibling = tree.children[node, side], tree.children[node, 1 - side]
            if outsides[child]:
                kept = scope_at(tree, child)
                outsides[child] = _add_product(draft, outsides[node], values[sibling], kept)
    for variable in range(len(marginals)):
        table = marginals[variable]
        if table >= 0:
            marginals[variable] = variable
            kept = marginals[variable : variable + 1]
            marginals[variable] = _add_product(draft, table, outsides[table], kept)


@allocating_kernel
def compile_program(graph: Graph, tree: Tree, fixed: Flags, wanted: Flags) -> Program:
    """The products of a sorted tree, for any states of the `fixed` variables."""
    leaves, nodes, count = table_count(graph), len(tree.lengths), len(graph.sizes)
    tensors, axes = 2 * nodes + count + 1, 0
    for node in range(nodes):
        axes += 4 * tree.lengths[node] + (tree.lengths[node] ** 2 if node < leaves else 0)
    draft = _Draft(
        np.zeros((tensors, 2), np.int64),
        np.zeros((tensors, END + 1), np.int64),
        np.empty((RESULT + 1, axes), np.int64),
        np.ones(tensors, np.int64),
        np.zeros(2, np.int64),
        np.zeros((3, count), np.int64),
    )
    values, varies = np.arange(nodes), np.zeros(nodes, np.bool_)
    for table in range(leaves):
        _add_table(draft, graph, table, fixed)
        varies[table] = draft.groups[table, END] - draft.groups[table, BATCH] < tree.lengths[table]
    draft.counts[0] = first_varying = leaves + 1
    for is_varying in (False, True):
        first_varying = draft.counts[0]
        for node in range(leaves, nodes):
            first, second = tree.children[node, 0], tree.children[node, 1]
            varies[node] = varies[first] or varies[second]
            if varies[node] == is_varying:
                values[node] = _add_product(
                    draft, values[first], values[second], scope_at(tree, node)
                )
    marginals = np.zeros(count, np.int64)
    marginals[:] = -1
    _choose_homes(graph, wanted, fixed, marginals)
    _add_reverse_pass(draft, tree, values, np.zeros(nodes, np.int64), marginals)
    entries = draft.entries[: draft.counts[0]]
    return Program(
        draft.operands, draft.groups, draft.axes, entries, first_varying, values[-1], marginals, 1
    )


@view
def column_of(program: Program, row: int, tensor: int, first: int, last: int) -> Integers:
    """One row of `axes`, for a tensor's groups from `first` up to but without `last`."""
    return program.axes[row, program.groups[tensor, first] : program.groups[tensor, last]]


@routine
def extent(program: Program, tensor: int, group: int) -> int:
    """How many joint states the axes of one group have."""
    states = 1
    for size in column_of(program, SIZE, tensor, group, group + 1):
        states *= size
    return states
