"""Prices a contraction tree, and makes it cheaper by simulated annealing."""

import math
from typing import NamedTuple

import numpy as np

from peakbound_engine.arrays import Flags, Floats, Integers
from peakbound_engine.compilation import allocating_kernel, routine
from peakbound_engine.inference.plan.tree import Tree, leaf_count, scope_at

# The unit of cost is the time to write one entry and read it back: a few nanoseconds.
# No cost that matters is near this, and sums of many stay finite.
_CEILING = 1e250


class Prices(NamedTuple):
    """By node: how many entries it has, and what it costs to compute."""

    entries: Floats
    costs: Floats


@allocating_kernel
def price(tree: Tree, sizes: Floats, operation_cost: float) -> Prices:
    """`sizes` has 1 for a variable that is fixed. `operation_cost` is for one multiply and add."""
    entries, costs = np.ones(len(tree.lengths)), np.zeros(len(tree.lengths))
    last_seen = np.zeros(len(sizes), np.int64)
    for node in range(len(entries)):
        for variable in scope_at(tree, node):
            entries[node] = min(entries[node] * sizes[variable], _CEILING)
    for node in range(leaf_count(tree), len(entries)):
        operations = 1.0
        for child in tree.children[node]:
            for variable in scope_at(tree, child):
                operations *= sizes[variable] if last_seen[variable] != node else 1.0
                last_seen[variable] = node
        costs[node] = min(operations, _CEILING) * operation_cost + entries[node]
    return Prices(entries, costs)


class _Marks(NamedTuple):
    """Sets of variables that are emptied in one step: a member carries the current stamp."""

    staying: Integers
    moving: Integers
    above: Integers
    new_scope: Integers


@routine
def _rotated(
    tree: Tree, nodes: tuple[int, int, int, int], sizes: Floats, marks: _Marks, stamp: int
) -> tuple[int, float, float, float]:
    """Price turning ((staying, leaving), joining) into ((staying, joining), leaving).

    Returns the length and the entries of the new inner node's scope, its operations, and the
    operations of the outer node for each entry of `leaving`.
    """
    outer, staying, leaving, joining = nodes
    for variable in scope_at(tree, leaving):
        marks.moving[variable] = marks.above[variable] = stamp
    for variable in scope_at(tree, outer):
        marks.above[variable] = stamp
    length, entries, inner_operations, outer_operations = 0, 1.0, 1.0, 1.0
    for child in (staying, joining):
        for variable in scope_at(tree, child):
            # Written without branches, which the processor could not predict.
            is_new = marks.staying[variable] != stamp
            is_kept = is_new & (marks.above[variable] == stamp)
            is_extra = is_kept & (marks.moving[variable] != stamp)
            marks.staying[variable] = stamp
            marks.new_scope[length] = variable
            length += is_kept
            growth = sizes[variable] - 1.0
            inner_operations *= 1.0 + growth * is_new
            entries *= 1.0 + growth * is_kept
            outer_operations *= 1.0 + growth * is_extra
    return length, entries, inner_operations, outer_operations


@allocating_kernel
def anneal(
    tree: Tree, sizes: Floats, operation_cost: float, coldness: Floats, seed: int, stop: Flags
) -> Prices:
    """Try one rotation at every node for each entry of `coldness`, in place.

    A rotation that multiplies the cost of its two nodes by r > 1 is taken with chance
    r^-coldness. Afterwards nodes no longer follow their children: see `sorted_children`.
    """
    np.random.seed(seed)
    prices = price(tree, sizes, operation_cost)
    rows = np.zeros((4, len(sizes) + 1), np.int64)
    marks = _Marks(rows[0], rows[1], rows[2], rows[3])
    stamp = 0
    for cold in coldness:
        for outer in range(leaf_count(tree), len(tree.lengths) * (not stop[0])):
            stamp += 1
            _try_rotation(tree, outer, sizes, operation_cost, prices, cold, marks, stamp)
    return prices


@routine
def _try_rotation(
    tree: Tree,
    outer: int,
    sizes: Floats,
    operation_cost: float,
    prices: Prices,
    coldness: float,
    marks: _Marks,
    stamp: int,
) -> None:
    # One random number picks the side and the grandchild, and its remaining digits decide.
    draw = 4 * np.random.random()
    side, inner_side = int(draw) & 1, int(draw) >> 1
    if tree.children[outer, side] < leaf_count(tree):
        side = 1 - side
    inner, joining = tree.children[outer, side], tree.children[outer, 1 - side]
    if inner < leaf_count(tree):
        return
    staying, leaving = tree.children[inner, inner_side], tree.children[inner, 1 - inner_side]
    length, entries, inner_operations, outer_operations = _rotated(
        tree, (outer, staying, leaving, joining), sizes, marks, stamp
    )
    inner_cost = inner_operations * operation_cost + entries
    outer_cost = outer_operations * prices.entries[leaving] * operation_cost + prices.entries[outer]
    ratio = (inner_cost + outer_cost) / (prices.costs[inner] + prices.costs[outer])
    if length > tree.scopes.shape[1] or not inner_cost + outer_cost < _CEILING:
        return
    if ratio > 1 and math.log(ratio) * coldness > -math.log(draw - int(draw) + 1e-300):
        return
    tree.children[inner, 1 - inner_side], tree.children[outer, 1 - side] = joining, leaving
    tree.lengths[inner] = length
    for axis in range(length):
        tree.scopes[inner, axis] = marks.new_scope[axis]
    prices.entries[inner], prices.costs[inner] = entries, inner_cost
    prices.costs[outer] = outer_cost
