"""Reads more than the two bounds from a finished sweep: masses by state, and where to split."""

import numpy as np

from peakbound_engine.arrays import Flags, Floats
from peakbound_engine.compilation import kernel, routine
from peakbound_engine.inference.bound.buckets import Buckets
from peakbound_engine.inference.bound.messages import (
    Desk,
    add_members,
    members_of,
    message_part,
    pass_belief_down,
    total_of,
)
from peakbound_engine.inference.logarithms import largest, magnitude, quick_exp
from peakbound_engine.inference.sweep.route import Route
from peakbound_engine.inference.sweep.trail import (
    BLOCK,
    ENTRY_COUNT,
    ENTRY_START,
    Candidates,
    Trail,
    arcs_of,
    fold,
    index_block,
    links_to,
)


@routine
def _share_among_arcs(route: Route, trail: Trail, variable: int, candidates: Candidates) -> None:
    """Put in `uppers` each arc's share of the lower bound. Its parent's arcs have theirs."""
    weights = trail.flows[trail.levels[variable, ENTRY_START] :]
    weights[: trail.levels[variable, ENTRY_COUNT]] = 0.0
    links, above = (
        links_to(trail, route, variable),
        arcs_of(trail, route.parents[variable], trail.uppers),
    )
    for arc in range(len(links)):
        if links[arc] >= 0:
            weights[links[arc]] += above[arc]
    fold(trail, variable, False, trail.lowers, candidates.lowers)
    entries, lowers = (
        arcs_of(trail, variable, trail.arc_entries),
        arcs_of(trail, variable, trail.lowers),
    )
    shares = arcs_of(trail, variable, trail.uppers)
    for arc in range(len(entries)):
        entry, shares[arc] = np.uint32(entries[arc]), 0.0
        if lowers[arc] > -np.inf:
            shares[arc] = weights[entry] * quick_exp(lowers[arc] - candidates.lowers[entry])


@routine
def _share_with_exact_subtree(
    buckets: Buckets,
    route: Route,
    trail: Trail,
    variable: int,
    message: int,
    beliefs: Floats,
    candidates: Candidates,
) -> None:
    belief = message_part(buckets, message - buckets.first_message, beliefs)
    entries, states = (
        arcs_of(trail, variable, trail.arc_entries),
        arcs_of(trail, variable, trail.arc_states),
    )
    shares, arc = arcs_of(trail, variable, trail.uppers), 0
    for first in range(0, trail.levels[variable, ENTRY_COUNT], BLOCK):
        indices = candidates.indices[: min(BLOCK, trail.levels[variable, ENTRY_COUNT] - first)]
        stride = index_block(trail, route, buckets.functions, message, variable, first, indices)
        while arc < len(entries) and entries[arc] < first + BLOCK:
            belief[indices[entries[arc] - first] + states[arc] * stride] += shares[arc]
            arc += 1


@kernel
def share_by_state(
    buckets: Buckets,
    route: Route,
    trail: Trail,
    is_exact_message: Flags,
    candidates: Candidates,
    desk: Desk,
    beliefs: Floats,
    shares: Floats,
) -> None:
    """The share of the lower bound that each state holds. Overwrites the trail's upper bounds."""
    functions = buckets.functions
    trail.uppers[0] = 1.0
    for variable in route.events:
        if variable < 0:
            continue
        if variable != route.events[0]:
            _share_among_arcs(route, trail, variable, candidates)
        states, arc_shares = (
            arcs_of(trail, variable, trail.arc_states),
            arcs_of(trail, variable, trail.uppers),
        )
        for arc in range(len(states)):
            shares[functions.state_starts[variable] + states[arc]] += arc_shares[arc]
        for mini in range(buckets.mini_starts[variable], buckets.mini_starts[variable + 1]):
            for member in members_of(buckets, mini):
                if is_exact_message[member]:
                    _share_with_exact_subtree(
                        buckets, route, trail, variable, member, beliefs, candidates
                    )
    for variable in range(len(buckets.exact) - 1, -1, -1):
        if buckets.exact[variable]:
            _share_in_exact_bucket(buckets, variable, desk, beliefs, shares)


@routine
def _share_in_exact_bucket(
    buckets: Buckets, variable: int, desk: Desk, beliefs: Floats, shares: Floats
) -> None:
    mini, size = buckets.mini_starts[variable], buckets.functions.sizes[variable]
    length = len(message_part(buckets, mini, beliefs))
    desk.tables[: length * size] = 0.0
    add_members(buckets, variable, mini, desk.tables[: length * size], desk)
    pass_belief_down(buckets, variable, mini, 1.0, beliefs, desk)
    for state in range(size):
        share = total_of(desk.beliefs[state * length : (state + 1) * length])
        shares[buckets.functions.state_starts[variable] + state] = share


@kernel
def flow_by_state(
    buckets: Buckets, route: Route, trail: Trail, is_whole: Flags, flows_by_state: Floats
) -> None:
    """Add up the flow through each state, at the levels that have nothing dropped above them."""
    for variable in route.events[1:]:
        if variable < 0:
            continue
        is_whole[variable] = is_whole[route.parents[variable]]
        links = links_to(trail, route, variable)
        uppers = arcs_of(trail, route.parents[variable], trail.uppers)
        for arc in range(len(links) * is_whole[variable]):
            is_whole[variable] &= links[arc] >= 0 or uppers[arc] == -np.inf
        flows = trail.flows[trail.levels[variable, ENTRY_START] :]
        entries = arcs_of(trail, variable, trail.arc_entries)
        states = arcs_of(trail, variable, trail.arc_states)
        uppers = arcs_of(trail, variable, trail.uppers)
        by_state = flows_by_state[buckets.functions.state_starts[variable] :]
        peak = max(largest(uppers), -1e300) if is_whole[variable] else 0.0
        for arc in range(len(entries) * is_whole[variable]):
            by_state[states[arc]] += flows[entries[arc]] * quick_exp(uppers[arc] - peak)


@kernel
def largest_log(trail: Trail, arc_count: int) -> float:
    return max(magnitude(trail.lowers[:arc_count]), magnitude(trail.uppers[:arc_count]))
