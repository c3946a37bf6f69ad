"""Makes one level's entries: merges arcs with equal contexts, and keeps the heaviest."""

import math

import numpy as np

from peakbound_engine.arrays import Floats
from peakbound_engine.compilation import routine
from peakbound_engine.inference.logarithms import bits_of, double_of, quick_exp
from peakbound_engine.inference.sweep.route import Route
from peakbound_engine.inference.sweep.trail import (
    DROPPED,
    ENTRY_COUNT,
    ENTRY_START,
    HISTOGRAM_BINS,
    Candidates,
    Trail,
    arcs_of,
    key_words,
    links_to,
)

_FAINTEST_FLOW = 1e-290
# The bits of a double are nearly its logarithm. Without the last 49, eight values span an octave.
_BIN_SHIFT = 49


@routine
def _find_or_add(candidates: Candidates, count: int, word_count: int, slot_count: int) -> int:
    """The candidate with the key that was just written after the last one; `count` if it is new."""
    keys, mixed = candidates.keys, np.uint64(0)
    for word in range(word_count):
        mixed = (mixed ^ keys[count * word_count + word]) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(32)
    slot = np.int64(mixed * np.uint64(0xD6E8FEB86659FD93) >> np.uint64(33)) & (slot_count - 1)
    while candidates.slots[slot] >= 0:
        other, is_same = candidates.slots[slot], True
        for word in range(word_count):
            is_same &= keys[other * word_count + word] == keys[count * word_count + word]
        if is_same:
            return int(other)
        slot = (slot + 1) & (slot_count - 1)
    candidates.slots[slot] = count
    return count


@routine
def _key_word(
    trail: Trail, route: Route, child: int, word: int, entry: int, state: int
) -> np.uint64:
    parent = route.parents[child]
    key: np.uint64 = key_words(trail, route, parent, word)[entry]
    if word == route.words[parent]:
        key |= np.uint64(state) << route.shifts[parent]
    return np.uint64(key & route.context_bits[child, word])


@routine
def gather_candidates(
    trail: Trail,
    route: Route,
    child: int,
    log_shares: Floats,
    maximises: bool,
    least_flow: float,
    candidates: Candidates,
) -> int:
    """Link each of the parent's arcs to a candidate, with the flow of all that meet there."""
    parent, word_count = route.parents[child], route.context_bits.shape[1]
    entries, states = (
        arcs_of(trail, parent, trail.arc_entries),
        arcs_of(trail, parent, trail.arc_states),
    )
    flows, links = trail.flows[trail.levels[parent, ENTRY_START] :], links_to(trail, route, child)
    shares, count, slot_count = arcs_of(trail, parent, log_shares), 0, 4
    for arc in range(len(links)):
        candidates.flows[arc] = quick_exp(min(shares[arc], 600.0))
    while route.merges[child] and slot_count < 2 * len(links):
        slot_count *= 2
    candidates.slots[:slot_count] = -1
    for arc in range(len(links)):
        flow = max(candidates.flows[arc] * flows[np.uint32(entries[arc])], _FAINTEST_FLOW)
        links[arc] = DROPPED
        if flow < least_flow or shares[arc] == -np.inf:
            continue
        found = count
        if route.merges[child]:
            for word in range(word_count):
                key = _key_word(trail, route, child, word, entries[arc], states[arc])
                candidates.keys[count * word_count + word] = key
            found = _find_or_add(candidates, count, word_count, slot_count)
        if found == count:
            candidates.first_arcs[count] = arc
            count += 1
        else:
            flow = (
                max(flow, candidates.flows[found]) if maximises else flow + candidates.flows[found]
            )
        candidates.flows[found], links[arc] = flow, found
    return count


@routine
def _bin_of(flow: float, heaviest: float) -> int:
    distance = bits_of(heaviest) - bits_of(flow)
    return int(min(max(distance, 0) >> _BIN_SHIFT, HISTOGRAM_BINS - 1))


@routine
def _top_of_bin(index: int, heaviest: float) -> float:
    return double_of(max(bits_of(heaviest) - (index << _BIN_SHIFT), 1))


@routine
def _fill_histogram(flows: Floats, heaviest: float, histogram: Floats) -> None:
    histogram[:] = 0.0
    for flow in flows:
        histogram[np.uint32(_bin_of(flow, heaviest))] += 1.0


@routine
def keep_heaviest(
    flows: Floats, heaviest: float, beam: int, least: int, floor: float, candidates: Candidates
) -> float:
    """Keep at most `beam`, and beyond the first `least` only those above `floor`.

    Returns about the flow of the heaviest that the beam had no room for.
    """
    last_bin, room, cut = HISTOGRAM_BINS, 0, 0.0
    if len(flows) > least:
        _fill_histogram(flows, heaviest, candidates.histogram)
        floor_bin, kept = _bin_of(floor, heaviest), 0
        for last_bin in range(HISTOGRAM_BINS):
            room = (beam if last_bin <= floor_bin else least) - kept
            kept += int(candidates.histogram[last_bin])
            if candidates.histogram[last_bin] > room:
                cut = _top_of_bin(last_bin, heaviest) if last_bin <= floor_bin else 0.0
                break
    for index in range(len(flows)):
        place = _bin_of(flows[index], heaviest)
        room -= place == last_bin
        candidates.numbers[index] = (place < last_bin) | ((place == last_bin) & (room >= 0))
    return cut


@routine
def keep_sample(flows: Floats, heaviest: float, beam: int, candidates: Candidates) -> float:
    """Keep about `beam`, each with chance min(1, flow / threshold). Returns the threshold."""
    threshold, histogram = 0.0, candidates.histogram
    if len(flows) > beam:
        _fill_histogram(flows, heaviest, histogram)
        above, mass_below, threshold = len(flows), 0.0, np.inf
        for index in range(HISTOGRAM_BINS - 1, -1, -1):
            above -= int(histogram[index])
            mass_below += histogram[index] * _top_of_bin(index, heaviest)
            if above < beam:  # Each of these is enough to keep the expected number in the beam.
                threshold = min(threshold, mass_below / (beam - above))
    # One random start and even steps, so that the number kept is within one of its mean.
    position = np.random.random()
    for index in range(len(flows)):
        position += 1.0 if flows[index] >= threshold else flows[index] / threshold
        candidates.numbers[index] = position >= 1.0
        position -= candidates.numbers[index]
    return threshold


@routine
def write_entries(
    trail: Trail,
    route: Route,
    child: int,
    count: int,
    heaviest: float,
    threshold: float,
    candidates: Candidates,
) -> None:
    """Make entries of the candidates whose `numbers` are 1. Below `threshold` they are samples."""
    parent, flows, kept = route.parents[child], trail.flows[trail.levels[child, ENTRY_START] :], 0
    for index in range(count):
        is_kept, flow = candidates.numbers[index], candidates.flows[index]
        candidates.numbers[index] = kept if is_kept else DROPPED
        candidates.first_arcs[kept] = candidates.first_arcs[index]
        flows[kept] = flow * (1 / heaviest)
        kept += is_kept
    for entry in range(kept):
        # A sampled entry stands for those that were passed over. Its arcs carry that weight.
        is_sampled = flows[entry] * heaviest < threshold
        candidates.log_boosts[entry] = (
            math.log(threshold / heaviest / flows[entry]) if is_sampled else 0.0
        )
    trail.levels[child, ENTRY_COUNT] = kept
    trail.log_scales[child] = trail.log_scales[parent] + math.log(heaviest)
    entries, states = (
        arcs_of(trail, parent, trail.arc_entries),
        arcs_of(trail, parent, trail.arc_states),
    )
    for word in range(route.context_bits.shape[1]):
        words = key_words(trail, route, child, word)
        for entry in range(kept):
            first = np.uint32(candidates.first_arcs[entry])
            words[entry] = _key_word(trail, route, child, word, entries[first], states[first])
    links = links_to(trail, route, child)
    for arc in range(len(links)):
        links[arc] = candidates.numbers[links[arc]] if links[arc] >= 0 else DROPPED
