"""Bounds each posterior from its Markov blanket alone, which works even if the total is unknown.

A posterior is the mean, over the states of the variable's neighbours, of its conditional given
them. So it lies between the extreme conditionals. And once the neighbours have bounds of their own,
only so much weight can go to the extreme ones, which tightens the bounds round by round.
"""

from typing import NamedTuple

import numpy as np

from peakbound_engine.arrays import Floats, Integers
from peakbound_engine.compilation import kernel, routine
from peakbound_engine.inference.graph import (
    Graph,
    Holders,
    entry_at,
    find_holders,
    scope_of,
    stride_of,
    tables_holding,
    total_magnitude,
    values_of,
)
from peakbound_engine.inference.logarithms import EPSILON, largest, quick_exp

# A blanket with more entries than this is bounded table by table instead of being enumerated.
_LARGEST_BLANKET = 1024
_MOST_STATES = 16
_ROUNDS = 4
_OPERATIONS = 2e7


class _Boxes(NamedTuple):
    lower: Floats
    upper: Floats
    slack: float  # Covers all rounding in one new bound.
    # Scratch.
    states: Integers  # By variable; -1 outside the current blanket.
    blanket: Integers
    conditionals: Floats  # By joint state of the blanket, and state of the variable.
    weights: Floats


@routine
def _narrow(boxes: _Boxes, state: int, lower: float, upper: float) -> None:
    boxes.lower[state] = max(boxes.lower[state], lower - boxes.slack)
    boxes.upper[state] = min(boxes.upper[state], upper + boxes.slack)


@routine
def _largest_log_odds(
    graph: Graph, holders: Holders, variable: int, above: int, below: int
) -> float:
    """Bounds how much likelier one state is than another, letting each table have its own way."""
    total = 0.0
    for table in tables_holding(holders, variable):
        values, stride, most = values_of(graph, table), stride_of(graph, table, variable), -np.inf
        for block in range(0, len(values), graph.sizes[variable] * stride):
            for first in range(block, block + stride):
                if values[first + above * stride] > -np.inf:
                    most = max(
                        most, values[first + above * stride] - values[first + below * stride]
                    )
        if most == np.inf:
            return np.inf
        total += most
    return total


@routine
def _bound_by_tables(graph: Graph, holders: Holders, variable: int, boxes: _Boxes) -> None:
    size = graph.sizes[variable]
    for state in range(size):
        most_against = least_against = 0.0
        for other in range(size):
            if other != state:
                log_most = _largest_log_odds(graph, holders, variable, other, state)
                log_least = -_largest_log_odds(graph, holders, variable, state, other)
                most_against += quick_exp(min(log_most, 600.0))
                least_against += quick_exp(min(log_least, 600.0))
        _narrow(
            boxes,
            graph.state_starts[variable] + state,
            1 / (1 + most_against),
            1 / (1 + least_against),
        )


@routine
def _list_blanket(graph: Graph, holders: Holders, variable: int, boxes: _Boxes) -> tuple[int, int]:
    """How many neighbours there are, and their joint states. Stops once those are too many."""
    count, joint_states = 0, 1
    for table in tables_holding(holders, variable):
        for other in scope_of(graph, table):
            is_small = joint_states * graph.sizes[variable] <= _LARGEST_BLANKET
            if other != variable and boxes.states[other] < 0 and is_small:
                boxes.blanket[count], boxes.states[other] = other, 0
                count, joint_states = count + 1, joint_states * graph.sizes[other]
    return count, joint_states


@routine
def _enumerate(
    graph: Graph, holders: Holders, variable: int, count: int, rows: int, boxes: _Boxes
) -> None:
    """Each joint state's conditional, and in `weights` the bounds on its probability."""
    size = graph.sizes[variable]
    for row in range(rows):
        rest, missing, most = row, 0.0, 1.0
        for other in boxes.blanket[:count]:
            rest, boxes.states[other] = divmod(rest, graph.sizes[other])
            missing += 1 - boxes.lower[graph.state_starts[other] + boxes.states[other]]
            most = min(most, boxes.upper[graph.state_starts[other] + boxes.states[other]])
        conditional = boxes.conditionals[row * size : (row + 1) * size]
        for state in range(size):
            boxes.states[variable], conditional[state] = state, 0.0
            for table in tables_holding(holders, variable):
                conditional[state] += graph.log_values[entry_at(graph, table, boxes.states)]
        peak, total = largest(conditional), 0.0
        for state in range(size):
            conditional[state] = quick_exp(conditional[state] - peak) if peak > -np.inf else 1.0
            total += conditional[state]
        for state in range(size):
            conditional[state] /= total
        is_possible = peak > -np.inf
        boxes.weights[0, row], boxes.weights[1, row] = (
            max(1 - missing, 0.0) * is_possible,
            most * is_possible,
        )
    boxes.states[variable] = -1


@routine
def _largest_mean(values: Floats, step: int, sign: float, rows: int, weights: Floats) -> float:
    """Bounds the mean of sign * values. Any pivot gives a bound; bisection finds a good one."""
    low, high, best = -1.0, 1.0, 1.0
    for _ in range(16):
        pivot = bound = (low + high) / 2
        total = 0.0
        for row in range(rows):
            excess = sign * values[row * step] - pivot
            weight = weights[1 if excess > 0 else 0, row]
            bound, total = bound + weight * excess, total + weight
        best = min(best, bound)
        low, high = (pivot, high) if total > 1 else (low, pivot)
    return best


@kernel
def _one_round(graph: Graph, holders: Holders, boxes: _Boxes, is_first: bool, most: float) -> float:
    """Returns about how many operations it took."""
    operations = 0.0
    for variable, size in enumerate(graph.sizes):
        if size > _MOST_STATES:
            continue
        count, rows = _list_blanket(graph, holders, variable, boxes)
        if is_first:
            _bound_by_tables(graph, holders, variable, boxes)
        if rows * size <= _LARGEST_BLANKET and operations < most:
            _enumerate(graph, holders, variable, count, rows, boxes)
            operations += 64 * rows * size
            for state in range(size):
                lower = -_largest_mean(boxes.conditionals[state:], size, -1.0, rows, boxes.weights)
                upper = _largest_mean(boxes.conditionals[state:], size, 1.0, rows, boxes.weights)
                _narrow(boxes, graph.state_starts[variable] + state, lower, upper)
        for other in boxes.blanket[:count]:
            boxes.states[other] = -1
    return operations


def bound_by_neighbours(
    graph: Graph, lower: Floats, upper: Floats, rounding: float, enumerates: bool = True
) -> tuple[Floats, Floats]:
    """Tighten bounds on the posterior of every state. `rounding` is that of the graph's logs."""
    holders = find_holders(graph)
    log_error = rounding + 4 * EPSILON * np.diff(holders.starts).max(initial=0) * total_magnitude(
        graph
    )
    boxes = _Boxes(
        lower.copy(),
        upper.copy(),
        float(8 * log_error + 64 * EPSILON * _LARGEST_BLANKET),
        np.full(len(graph.sizes), -1),
        np.empty(16, np.int64),
        np.empty(_LARGEST_BLANKET),
        np.empty((2, _LARGEST_BLANKET)),
    )
    operations_left = _OPERATIONS if enumerates else 0.0
    for number in range(_ROUNDS):
        if operations_left > 0 or number == 0:
            operations_left -= _one_round(graph, holders, boxes, number == 0, operations_left)
    return boxes.lower, boxes.upper
