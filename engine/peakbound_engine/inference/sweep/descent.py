"""Walks the bucket tree from the root, and brings both bounds back up."""

import math
from typing import NamedTuple

import numpy as np

from peakbound_engine.arrays import Flags, Integers
from peakbound_engine.compilation import kernel, routine
from peakbound_engine.inference.bound.buckets import Buckets
from peakbound_engine.inference.bound.messages import members_of
from peakbound_engine.inference.graph import values_of
from peakbound_engine.inference.logarithms import largest, quick_exp
from peakbound_engine.inference.sweep.route import Route
from peakbound_engine.inference.sweep.selection import (
    gather_candidates,
    keep_heaviest,
    keep_sample,
    write_entries,
)
from peakbound_engine.inference.sweep.trail import (
    ARC_COUNT,
    ARC_START,
    BLOCK,
    DROPPED,
    ENTRY_COUNT,
    ENTRY_START,
    LINK_START,
    PINNED_ARC,
    Candidates,
    Trail,
    arcs_of,
    fold,
    index_block,
    links_to,
)

# Once one level has had to drop some flow, keeping far smaller flows elsewhere barely helps the
# upper bound. A part of the beam is kept regardless, for the lower bound.
_LOG_NEGLIGIBLE = math.log(0.1)
_PART_KEPT_REGARDLESS = 32
# Levels differ in width, so each may take a few times its even share of what memory is left.
_UNEVENNESS = 4


class Orders(NamedTuple):
    """How to sweep. Flows are relative to the mini-bucket bound on the whole problem."""

    beam: int
    allowed: Flags  # The states that belong to the cluster.
    pinned: Integers  # A complete state whose entries are always kept; all -1 for none.
    log_floor: float  # Flows below this are not worth a place in the beam.
    log_to_beat: float  # Below a maximised variable, flows under this are dropped outright.
    samples: bool  # Sample the entries to keep. The lower bound then becomes an unbiased estimate.
    seed: int


@routine
def _find_ratios(
    buckets: Buckets,
    route: Route,
    trail: Trail,
    variable: int,
    first: int,
    count: int,
    candidates: Candidates,
) -> None:
    """For a block of entries and each state: what the bucket received, over what it sent."""
    functions, indices, ratios = (
        buckets.functions,
        candidates.indices[:count],
        candidates.log_ratios,
    )
    size = functions.sizes[variable]
    ratios[: size + 1] = 0.0
    for mini in range(buckets.mini_starts[variable], buckets.mini_starts[variable + 1]):
        members = members_of(buckets, mini)
        for place in range(len(members) + 1):
            is_sent = place == len(members)
            function = buckets.first_message + mini if is_sent else members[place]
            stride = index_block(trail, route, functions, function, variable, first, indices)
            for state in range(1 if is_sent else size):
                values = values_of(functions, function)[state * stride :]
                row = ratios[size if is_sent else state]
                for index in range(count):
                    row[index] += values[indices[index]]


@routine
def _expand(
    buckets: Buckets,
    route: Route,
    orders: Orders,
    trail: Trail,
    variable: int,
    pinned_entry: int,
    candidates: Candidates,
) -> None:
    """Give each entry an arc for every possible state."""
    level, size, ratios = (
        trail.levels[variable],
        buckets.functions.sizes[variable],
        candidates.log_ratios,
    )
    allowed = orders.allowed[buckets.functions.state_starts[variable] :]
    arc = np.uint64(level[ARC_START])
    for first in range(0, level[ENTRY_COUNT], BLOCK):
        count = min(BLOCK, level[ENTRY_COUNT] - first)
        _find_ratios(buckets, route, trail, variable, first, count, candidates)
        for index in range(count):
            for state in range(size):
                log_ratio = ratios[state, index] - ratios[size, index]
                trail.arc_entries[arc], trail.arc_states[arc] = first + index, state
                trail.uppers[arc] = log_ratio
                trail.lowers[arc] = log_ratio + candidates.log_boosts[first + index]
                arc += np.uint64(allowed[state] & (log_ratio > -np.inf))
    level[ARC_COUNT], level[PINNED_ARC] = np.int64(arc) - level[ARC_START], -1
    entries = arcs_of(trail, variable, trail.arc_entries)
    states = arcs_of(trail, variable, trail.arc_states)
    for place in range(len(entries) if pinned_entry >= 0 else 0):
        if entries[place] == pinned_entry and states[place] == orders.pinned[variable]:
            level[PINNED_ARC] = place


@routine
def _beam_that_fits(
    route: Route, trail: Trail, variable: int, size: int, levels_left: int, candidates: Candidates
) -> int:
    level = trail.levels[variable]
    arc_room = min(
        len(trail.lowers) - level[ARC_START],
        (len(trail.links) - level[LINK_START]) // max(1, route.child_counts[variable]),
    )
    room = min(len(trail.flows) - level[ENTRY_START], arc_room // size)
    room = min(room // max(2, levels_left // _UNEVENNESS), len(candidates.flows) // size)
    # Pinning, sampling and the write past the end in `_expand` may each need one more.
    return int(room - 3)


@routine
def _select(
    buckets: Buckets,
    route: Route,
    orders: Orders,
    trail: Trail,
    variable: int,
    beam: int,
    log_floor: float,
    candidates: Candidates,
) -> tuple[int, float]:
    """Make the variable's entries. Returns the pinned one, and the largest flow left out."""
    parent = route.parents[variable]
    log_scale, pinned_arc = trail.log_scales[parent], trail.levels[parent, PINNED_ARC]
    maximises = buckets.maximised[parent]
    least_flow = quick_exp(min(orders.log_to_beat - log_scale, 600.0)) if maximises else 0.0
    shares = trail.lowers if orders.samples else trail.uppers
    count = gather_candidates(trail, route, variable, shares, maximises, least_flow, candidates)
    count = count if beam > 0 else 0
    flows, links = candidates.flows[:count], links_to(trail, route, variable)
    heaviest, threshold, cut = max(largest(flows), 1e-300), 0.0, 0.0
    if beam <= 0:
        links[:], pinned_arc = DROPPED, -1
    elif orders.samples:
        threshold = keep_sample(flows, heaviest, beam, candidates)
    else:
        floor = quick_exp(min(log_floor - log_scale, 600.0))
        least = min(beam, orders.beam // _PART_KEPT_REGARDLESS + 16)
        cut = keep_heaviest(flows, heaviest, beam, least, floor, candidates)
    if pinned_arc >= 0 and links[pinned_arc] >= 0:
        candidates.numbers[links[pinned_arc]] = 1
    write_entries(trail, route, variable, count, heaviest, threshold, candidates)
    log_cut = math.log(cut) + log_scale if cut > 0 else -np.inf
    return links[pinned_arc] if pinned_arc >= 0 else DROPPED, log_cut


@routine
def _leave(
    buckets: Buckets, route: Route, trail: Trail, variable: int, candidates: Candidates
) -> None:
    """Multiply the parent's arcs by this subtree's shares: 0 and 1 for a dropped entry."""
    fold(trail, variable, buckets.maximised[variable], trail.lowers, candidates.lowers)
    fold(trail, variable, buckets.maximised[variable], trail.uppers, candidates.uppers)
    parent, links = route.parents[variable], links_to(trail, route, variable)
    lowers, uppers = arcs_of(trail, parent, trail.lowers), arcs_of(trail, parent, trail.uppers)
    for arc in range(len(links)):
        is_kept, entry = links[arc] >= 0, np.uint32(max(links[arc], 0))
        lowers[arc] += candidates.lowers[entry] if is_kept else -np.inf
        uppers[arc] += candidates.uppers[entry] if is_kept else 0.0


@routine
def _start_level(route: Route, levels: Integers, previous: int, variable: int) -> None:
    before, level = levels[previous], levels[variable]
    level[ENTRY_START] = before[ENTRY_START] + before[ENTRY_COUNT]
    level[ARC_START] = before[ARC_START] + before[ARC_COUNT]
    level[LINK_START] = before[LINK_START] + before[ARC_COUNT] * route.child_counts[previous]


@kernel
def descend(
    buckets: Buckets,
    route: Route,
    orders: Orders,
    trail: Trail,
    candidates: Candidates,
    stop: Flags,
) -> float:
    """Sweep, leaving the bounds on the root's one arc, and return the last floor."""
    np.random.seed(orders.seed)
    previous = root = route.events[0]
    trail.levels[root, ENTRY_COUNT] = trail.levels[root, ARC_COUNT] = 1
    trail.levels[root, PINNED_ARC] = 0 if orders.pinned[0] >= 0 else -1
    trail.keys[: route.context_bits.shape[1]] = 0
    trail.flows[0], trail.lowers[0], trail.uppers[0] = 1.0, 0.0, 0.0
    trail.arc_entries[0] = trail.arc_states[0] = 0
    levels_left, log_floor = len(route.events) // 2, orders.log_floor
    for variable in route.events[1:-1]:
        if stop[0]:
            break
        if variable < 0:
            _leave(buckets, route, trail, ~variable, candidates)
            continue
        _start_level(route, trail.levels, previous, variable)
        previous, levels_left = variable, levels_left - 1
        size = buckets.functions.sizes[variable]
        beam = min(
            orders.beam, _beam_that_fits(route, trail, variable, size, levels_left, candidates)
        )
        pinned, log_cut = _select(
            buckets, route, orders, trail, variable, beam, log_floor, candidates
        )
        log_floor = max(log_floor, log_cut + _LOG_NEGLIGIBLE)
        _expand(buckets, route, orders, trail, variable, pinned, candidates)
    return log_floor
