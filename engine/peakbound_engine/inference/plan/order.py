"""Orders variables for elimination by min-fill: next goes the one that adds the fewest edges."""

import math
from typing import NamedTuple

import numpy as np

from peakbound_engine.arrays import Floats, Integers
from peakbound_engine.compilation import allocating_kernel, routine, view
from peakbound_engine.inference.graph import Graph, scope_of, table_count

# More than any fill, so that a variable never goes before one of an earlier stage.
_STAGE_GAP = 2.0**32
# Joining a clique takes time cubic in its size. After one this large, or this many
# edges, exact inference is out of
# reach anyway, and the rest go by the scores that they have.
_LARGEST_CLIQUE = 128
_EDGES_IN_A_HURRY, _EDGES_WHEN_PATIENT = 10_000, 40_000


class _Neighbourhoods(NamedTuple):
    """The graph of variables that share a table, as elimination changes it."""

    # Each variable's neighbours lie in `pool`, and move to its free end when they outgrow a run.
    pool: Integers
    pool_used: Integers  # Two counts: of the pool's entries in use, and of the edges.
    starts: Integers
    lengths: Integers
    capacities: Integers
    # Degrees leave out eliminated neighbours, which stay in the lists until the next scan.
    degrees: Integers
    edges: Integers  # A hash set of pairs.
    fills: Integers  # How many pairs of a variable's neighbours are not joined.
    log_sizes: Floats
    log_clique_sizes: Floats
    # A variable's score is (fill + size_weight * log clique size) * jitter + stage.
    jitters: Floats
    stage_scores: Floats
    scores: Floats
    winners: Integers  # A knock-out tournament: entry 1 is the variable with the lowest score.


@routine
def _edge_slot(edges: Integers, first: int, second: int) -> tuple[int, int]:
    """An edge's key, and the slot that holds it or else is free for it."""
    key = (min(first, second) << 31) + max(first, second)
    slot = (key * 0x2545F4914F6CDD1D >> 33) & (len(edges) - 1)
    while edges[slot] != 0 and edges[slot] != key:
        slot = (slot + 1) & (len(edges) - 1)
    return key, slot


@view
def _live_neighbours(around: _Neighbourhoods, variable: int) -> Integers:
    neighbours = around.pool[around.starts[variable] :]
    length = 0
    for index in range(around.lengths[variable]):
        neighbours[length] = neighbours[index]
        length += around.degrees[neighbours[index]] >= 0
    around.lengths[variable] = length
    return neighbours[:length]


@routine
def _append(around: _Neighbourhoods, variable: int, neighbour: int) -> None:
    length = around.lengths[variable]
    if length == around.capacities[variable]:
        start = around.pool_used[0]
        for index in range(length):
            around.pool[start + index] = around.pool[around.starts[variable] + index]
        around.starts[variable], around.capacities[variable] = start, 2 * length + 4
        around.pool_used[0] += 2 * length + 4
    around.pool[around.starts[variable] + length] = neighbour
    around.lengths[variable] += 1
    around.degrees[variable] += 1
    around.log_clique_sizes[variable] += around.log_sizes[neighbour]


@routine
def _rescore(around: _Neighbourhoods, variable: int, size_weight: float) -> None:
    cost = around.fills[variable] + size_weight * around.log_clique_sizes[variable]
    score = cost * around.jitters[variable] + around.stage_scores[variable]
    around.scores[variable] = score if around.degrees[variable] >= 0 else np.inf
    match = (variable + len(around.scores)) // 2
    while match > 0:
        first, second = around.winners[2 * match], around.winners[2 * match + 1]
        winner = first if around.scores[first] <= around.scores[second] else second
        if winner == around.winners[match] != variable:
            break
        around.winners[match] = winner
        match //= 2


@routine
def _join_all(around: _Neighbourhoods, clique: Integers, size_weight: float) -> bool:
    """Join every pair of these variables. Returns False if the arrays are too small."""
    for index in range(len(clique)):
        for second in clique[:index]:
            first = clique[index]
            key, slot = _edge_slot(around.edges, first, second)
            if around.edges[slot] == key:
                continue
            most_needed = 2 * (around.lengths[first] + around.lengths[second]) + 8
            around.pool_used[1] += 1
            if around.pool_used[0] + most_needed > len(around.pool):
                return False
            if 2 * around.pool_used[1] > len(around.edges):
                return False
            around.edges[slot] = key
            if around.lengths[second] < around.lengths[first]:
                first, second = second, first
            common = 0
            for neighbour in _live_neighbours(around, first):
                if around.edges[_edge_slot(around.edges, neighbour, second)[1]] != 0:
                    common += 1
                    around.fills[neighbour] -= 1
                    if around.degrees[neighbour] > len(clique):
                        continue  # Far from going next. It is rescored when a neighbour goes.
                    _rescore(around, neighbour, size_weight)
            for end, other in ((first, second), (second, first)):
                around.fills[end] += around.degrees[end] - common
                _append(around, end, other)
    return True


@allocating_kernel
def _eliminate(
    graph: Graph, around: _Neighbourhoods, size_weight: float, most_edges: int, order: Integers
) -> bool:
    count = len(order)
    for match in range(2 * count - 1, 0, -1):
        around.winners[match] = match - count if match >= count else around.winners[2 * match]
    for table in range(table_count(graph)):
        if not _join_all(around, scope_of(graph, table), size_weight):
            return False
    for variable in range(count):
        _rescore(around, variable, size_weight)
    room, is_past_caring = np.zeros(count, np.int64), False
    for position in range(count):
        variable = order[position] = around.winners[1]
        clique = room[: around.degrees[variable]]
        for index, neighbour in enumerate(_live_neighbours(around, variable)):
            clique[index] = neighbour
        is_past_caring |= len(clique) > _LARGEST_CLIQUE or around.pool_used[1] > most_edges
        if not is_past_caring and not _join_all(around, clique, size_weight):
            return False
        around.degrees[variable] = -1
        _rescore(around, variable, size_weight)
        for neighbour in clique:
            # Its neighbours outside the clique were the ones not joined to `variable`.
            around.fills[neighbour] -= (
                0 if is_past_caring else around.degrees[neighbour] - len(clique)
            )
            around.degrees[neighbour] -= 1
            around.log_clique_sizes[neighbour] -= around.log_sizes[variable]
            _rescore(around, neighbour, size_weight)
    return True


def min_fill_order(
    graph: Graph,
    stages: Integers,
    jitters: Floats,
    size_weight: float = 1e-3,
    is_patient: bool = True,
) -> Integers:
    """Eliminate stage by stage. `jitters` scale the scores, so that restarts differ."""
    count = len(graph.sizes)
    order = np.zeros(count, np.int64)
    log_sizes = np.log2(graph.sizes)
    most_edges = (_EDGES_WHEN_PATIENT if is_patient else _EDGES_IN_A_HURRY) + 4 * len(graph.scopes)
    edge_room = 2 ** math.ceil(math.log2(16 * len(graph.scopes) + 64))
    while True:
        starts, lengths, capacities, degrees, fills = np.zeros((5, count), np.int64)
        around = _Neighbourhoods(
            np.empty(4 * edge_room, np.int64),
            np.zeros(2, np.int64),
            starts,
            lengths,
            capacities,
            degrees,
            np.zeros(edge_room, np.int64),
            fills,
            log_sizes,
            log_sizes.copy(),
            jitters,
            stages.astype(np.float64) * _STAGE_GAP,
            np.full(count, np.inf),
            np.zeros(2 * count, np.int64),
        )
        if _eliminate(graph, around, size_weight, most_edges, order):
            return order
        edge_room *= 4
