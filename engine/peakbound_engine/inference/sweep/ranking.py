"""Lists the states that a sweep kept, from the best down.

Each choice of a state falls short of the best choice in its context by a *regret*, and a complete
state's value is the best value plus its regrets. So the next best state always agrees with one
that is already listed up to some variable, deviates there, and has no regret afterwards.
"""

import heapq
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from peakbound_engine.arrays import Flags, Floats, Integers, runs_from
from peakbound_engine.compilation import kernel, routine
from peakbound_engine.inference.bound.buckets import Buckets
from peakbound_engine.inference.bound.messages import members_of
from peakbound_engine.inference.graph import entry_at
from peakbound_engine.inference.logarithms import largest
from peakbound_engine.inference.sweep.route import Route
from peakbound_engine.inference.sweep.trail import Indices, Trail, arcs_of, links_to


class _Path(NamedTuple):
    states: Integers  # -1 where the best is to be chosen.
    arcs: Integers
    regrets: Floats  # By state.


@routine
def _first_arc(entries: Indices, entry: int) -> int:
    low, high = 0, len(entries)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if entries[middle] < entry else (low, middle)
    return low


@routine
def _choose(values: Floats, forced: int) -> int:
    """Turn the values of a variable's states into regrets, and return the state to take."""
    best, chosen = largest(values), forced
    for state in range(len(values)):
        values[state] -= best
        if chosen < 0 and values[state] == 0:
            chosen = state
    return max(chosen, 0)


@kernel
def _follow(
    buckets: Buckets, route: Route, trail: Trail, by_arc: Floats, sequence: Integers, path: _Path
) -> bool:
    """Complete a path from the root. Returns False if it leads to an entry that was dropped."""
    functions = buckets.functions
    for variable in sequence:
        values = path.regrets[
            functions.state_starts[variable] : functions.state_starts[variable + 1]
        ]
        forced = path.states[variable]
        if buckets.exact[variable]:
            for state in range(len(values)):
                path.states[variable], values[state] = state, 0.0
                for member in members_of(buckets, buckets.mini_starts[variable]):
                    values[state] += functions.log_values[entry_at(functions, member, path.states)]
            path.states[variable] = _choose(values, forced)
            continue
        entry = links_to(trail, route, variable)[path.arcs[route.parents[variable]]]
        if entry < 0:
            return False
        entries = arcs_of(trail, variable, trail.arc_entries)
        states = arcs_of(trail, variable, trail.arc_states)
        arcs = range(_first_arc(entries, entry), _first_arc(entries, entry + 1))
        values[:] = -np.inf
        for arc in arcs:
            values[states[arc]] = arcs_of(trail, variable, by_arc)[arc]
        path.states[variable] = _choose(values, forced)
        for arc in arcs:
            if states[arc] == path.states[variable]:
                path.arcs[variable] = arc
    return True


def ranked_states(
    buckets: Buckets, route: Route, trail: Trail, by_arc: Floats, distinguishing: Flags, count: int
) -> Iterator[tuple[float, Integers | None]]:
    """Up to `count` states that differ in some distinguishing variable, each with its log share.

    Ranked by upper bounds, the list may end in None: the best that is left was dropped.
    """
    functions, entered = buckets.functions, route.events[route.events >= 0][1:]
    sequence = np.append(entered, np.flatnonzero(buckets.exact)[::-1])
    sizes = functions.sizes[sequence] * distinguishing[sequence]
    options = runs_from(functions.state_starts[sequence], sizes)
    positions = np.repeat(np.arange(len(sequence)), sizes)
    free, ticket = np.full(len(functions.sizes), -1), itertools.count()
    waiting = [(-float(by_arc[0]), next(ticket), free, -1, -1)] if by_arc[0] > -np.inf else []
    while waiting and count:
        loss, _, parent, position, state = heapq.heappop(waiting)
        path, count = _Path(free.copy(), free + 1, np.zeros(functions.state_starts[-1])), count - 1
        if position >= 0:
            path.states[sequence[:position]] = parent[sequence[:position]]
            path.states[sequence[position]] = state
        if not _follow(buckets, route, trail, by_arc, sequence, path):
            yield -loss, None
            return
        yield -loss, path.states
        states = options - functions.state_starts[sequence[positions]]
        is_new = (positions > position) & (states != path.states[sequence[positions]])
        regrets = np.where(is_new, path.regrets[options], -np.inf)
        for option in np.argsort(-regrets)[:count].tolist():
            if regrets[option] > -np.inf:
                deviation = (int(positions[option]), int(states[option]))
                heapq.heappush(
                    waiting, (loss - regrets[option], next(ticket), path.states, *deviation)
                )
