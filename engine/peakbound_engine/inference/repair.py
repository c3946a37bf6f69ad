"""Finds a state of positive weight near a preferred one, by backtracking over the zeros."""

from typing import NamedTuple

import numpy as np

from peakbound_engine.arrays import Flags, Floats, Integers
from peakbound_engine.compilation import kernel, routine
from peakbound_engine.inference.graph import Graph, Holders, scope_of
from peakbound_engine.inference.reduce.zeros import (
    RULED_OUT,
    Propagation,
    new_propagation,
    propagate_zeros,
    rule_out,
    settle,
)

# Many short searches, each of which starts on what troubled the last, beat one long one.
_CONFLICTS_PER_TRY, _TRIES = 40, 12


class _Search(NamedTuple):
    preferences: Floats  # By state.
    order: Integers
    troubles: Floats  # By variable: how many conflicts it has been in.
    # By depth: the place in the order, the state chosen, and how many were ruled out before.
    decisions: Integers


@routine
def _preferred(graph: Graph, allowed: Flags, preferences: Floats, variable: int) -> int:
    """The variable's best allowed state, or -1 if it has only one left."""
    best, count = -1, 0
    for state in range(graph.state_starts[variable], graph.state_starts[variable + 1]):
        count += allowed[state]
        if allowed[state] and (best < 0 or preferences[state] > preferences[best]):
            best = state
    return best if count > 1 else -1


@routine
def _undo(propagation: Propagation, count: int) -> None:
    for state in propagation.ruled_out[count : propagation.counts[RULED_OUT]]:
        propagation.allowed[state] = True
    propagation.counts[RULED_OUT] = count


@kernel
def _backtrack(graph: Graph, holders: Holders, propagation: Propagation, search: _Search) -> bool:
    """Leave one allowed state for each variable; or give up, and leave things as they were."""
    place = depth = conflicts = 0
    start = propagation.counts[RULED_OUT]
    while place < len(search.order):
        variable = search.order[place]
        chosen = _preferred(graph, propagation.allowed, search.preferences, variable)
        if chosen < 0:
            place += 1
            continue
        decision = search.decisions[depth]
        decision[0], decision[1], decision[2] = place, chosen, propagation.counts[RULED_OUT]
        depth += 1
        for state in range(graph.state_starts[variable], graph.state_starts[variable + 1]):
            if state != chosen:
                rule_out(holders, propagation, variable, state)
        failed = settle(graph, holders, propagation)
        while failed >= 0:
            conflicts, depth = conflicts + 1, depth - 1
            for troubled in scope_of(graph, failed):
                search.troubles[troubled] += 1
            if depth < 0 or conflicts > _CONFLICTS_PER_TRY:
                _undo(propagation, start)
                return False
            place = search.decisions[depth, 0]
            search.troubles[search.order[place]] += 1
            _undo(propagation, search.decisions[depth, 2])
            rule_out(holders, propagation, search.order[place], search.decisions[depth, 1])
            failed = settle(graph, holders, propagation)
    return True


def repair(graph: Graph, holders: Holders, preferences: Floats, urgencies: Floats) -> Flags | None:
    """The states of a complete state with positive weight, if one turns up soon.

    Variables with the highest urgency, from 0 to 1, get their preferred states first.
    """
    propagation = new_propagation(graph)
    troubles, decisions = urgencies.copy(), np.empty((len(graph.sizes), 3), np.int64)
    for _ in range(_TRIES if propagate_zeros(graph, holders, propagation) else 0):
        search = _Search(preferences, np.argsort(-troubles), troubles, decisions)
        if _backtrack(graph, holders, propagation, search):
            return propagation.allowed
    return None
