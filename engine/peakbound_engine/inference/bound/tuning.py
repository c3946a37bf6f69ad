"""Tightens a mini-bucket bound, by shifting cost between mini-buckets and by moving their weights.

The bound holds for any shifts that cancel within a bucket, and any weights that add up to one (to
anything, for a maximised variable). So nothing here has to converge for the bound to be true.
"""

import math
from typing import NamedTuple

import numpy as np

from peakbound_engine.arrays import Flags, Floats, Integers
from peakbound_engine.compilation import kernel, reordering_routine, routine, view
from peakbound_engine.inference.bound.buckets import Buckets, Matchings
from peakbound_engine.inference.bound.messages import (
    Desk,
    add_along,
    add_members,
    members_of,
    message_part,
    multiply_along,
    pass_belief_down,
    send_message,
    sum_along,
    total_of,
    walk_onto,
)
from peakbound_engine.inference.graph import Graph, values_of
from peakbound_engine.inference.logarithms import EPSILON, largest, magnitude, quick_exp, quick_log

# Beliefs below this count as equal, which bounds each shift.
_FAINTEST = 1e-5
_LIGHTEST_WEIGHT = 0.02
_SMALLEST_GAIN = 0.02


class Tuning(NamedTuple):
    shifts: Graph
    matchings: Matchings
    # By mini-bucket.
    weights: Floats
    entropies: Floats
    drifts: Floats  # The most that shifting can have moved an entry.
    shift_errors: Floats
    # Laid out like the messages. Going down, the belief over each message. Going up, what turns
    # the mini-bucket's new table into its belief.
    pulls: Floats
    marginals: Floats  # Scratch, for one matching.
    last_moves: Floats  # Laid out like the matchings' tables.
    gains: Floats  # By matching.


@view
def _on_desk(tuning: Tuning, first: int, mini: int, scratch: Floats) -> Floats:
    """The tables of a split bucket lie side by side on the desk."""
    starts = tuning.shifts.value_starts
    return scratch[starts[mini] - starts[first] : starts[mini + 1] - starts[first]]


@routine
def _build_table(
    buckets: Buckets, tuning: Tuning, variable: int, mini: int, table: Floats, desk: Desk
) -> None:
    shift = values_of(tuning.shifts, mini)
    table[len(shift) :] = 0.0
    for index in range(len(shift)):
        table[index] = shift[index]
    add_members(buckets, variable, mini, table, desk)


@routine
def _form_belief(table: Floats, pull: Floats, weight: float, belief: Floats) -> None:
    for start in range(0, len(table), len(pull)):
        row, target = table[start:], belief[start:]
        for index in range(len(pull)):
            target[index] = row[index] * (1 / weight) + pull[index]
    peak = max(largest(belief), -1e300)
    for index in range(len(belief)):
        # The floor keeps later products away from subnormal numbers, which are slow.
        belief[index] = quick_exp(max(belief[index] - peak, -200.0))


@reordering_routine
def _adapt_gain(tuning: Tuning, matching: int, mean: Floats, first_marginal: Floats) -> float:
    """How much of a matching's shift to apply: less while it swings back and forth.

    A full shift overshoots where mini-buckets further up, with small weights, magnify it.
    """
    last_move = tuning.last_moves[tuning.matchings.scopes.value_starts[matching] :]
    agreement, old_size, new_size = 0.0, 1e-30, 1e-30
    for index in range(len(mean)):
        move = (mean[index] - first_marginal[index]) * quick_exp(0.5 * mean[index])
        agreement += move * last_move[index]
        old_size += last_move[index] * last_move[index]
        new_size += move * move
        last_move[index] = move
    cosine = agreement / math.sqrt(old_size * new_size)
    gain = tuning.gains[matching] * quick_exp(cosine * (0.7 if cosine < 0 else 0.2))
    tuning.gains[matching] = min(max(gain, _SMALLEST_GAIN), 1.0)
    return float(tuning.gains[matching])


@view
def _minis_of(matchings: Matchings, matching: int) -> Integers:
    return matchings.minis[matchings.mini_starts[matching] : matchings.mini_starts[matching + 1]]


@routine
def _find_marginals(
    buckets: Buckets, tuning: Tuning, variable: int, matching: int, desk: Desk
) -> None:
    """Each mini-bucket's log belief over the shared variables, and their weighted mean."""
    matchings, first = tuning.matchings, buckets.mini_starts[variable]
    mean, total_weight = values_of(matchings.scopes, matching), 0.0
    mean[:] = 0.0
    for mini in _minis_of(matchings, matching):
        total_weight += tuning.weights[mini]
    for place, mini in enumerate(_minis_of(matchings, matching)):
        marginal = tuning.marginals[place * len(mean) :][: len(mean)]
        walk = walk_onto(buckets, variable, mini, matchings.scopes, matching, desk)
        sum_along(walk, marginal, _on_desk(tuning, first, mini, desk.beliefs))
        scale, share = 1 / max(total_of(marginal), 1e-300), tuning.weights[mini] / total_weight
        for index in range(len(mean)):
            marginal[index] = quick_log(marginal[index] * scale + _FAINTEST)
            mean[index] += share * marginal[index]


@routine
def _match(buckets: Buckets, tuning: Tuning, variable: int, matching: int, desk: Desk) -> None:
    """Shift cost so that the mini-buckets' beliefs over shared variables meet at their mean."""
    matchings, first = tuning.matchings, buckets.mini_starts[variable]
    minis, mean = _minis_of(matchings, matching), values_of(matchings.scopes, matching)
    _find_marginals(buckets, tuning, variable, matching, desk)
    gain = _adapt_gain(tuning, matching, mean, tuning.marginals)
    for place, mini in enumerate(minis):
        shift, weight = tuning.marginals[place * len(mean) :][: len(mean)], tuning.weights[mini]
        for index in range(len(mean)):
            shift[index] = gain * weight * (mean[index] - shift[index])
        tuning.drifts[mini] += magnitude(shift)
        # The shifts cancel up to the rounding in their mean, whose terms are at most 12.
        cancelling_error = 24 * (len(minis) + 2) * weight
        tuning.shift_errors[mini] += EPSILON * (tuning.drifts[mini] + cancelling_error)
        walk = walk_onto(buckets, variable, mini, matchings.scopes, matching, desk)
        add_along(walk, shift, values_of(tuning.shifts, mini))
        add_along(walk, shift, _on_desk(tuning, first, mini, desk.tables))
        if matching + 1 < matchings.starts[variable + 1]:
            for index in range(len(mean)):
                shift[index] = quick_exp(shift[index] * (1 / weight))
            multiply_along(walk, shift, _on_desk(tuning, first, mini, desk.beliefs))


@routine
def _move_weights(weights: Floats, entropies: Floats, step: float, total: float) -> None:
    """Weight flows to the mini-buckets that are surest of the variable, where it costs least."""
    old_total, mean = total_of(weights), 0.0
    for mini in range(len(weights)):
        weights[mini] /= old_total
        mean += weights[mini] * entropies[mini]
    for mini in range(len(weights)):
        moved = weights[mini] * quick_exp(-step * weights[mini] * (entropies[mini] - mean))
        weights[mini] = max(moved, _LIGHTEST_WEIGHT)
    # A hair over the total: more weight only loosens the bound, but less would break it.
    scale = total / total_of(weights) * (1 + (len(weights) + 2) * EPSILON)
    for mini in range(len(weights)):
        weights[mini] *= scale


@routine
def _pass_up_split(
    buckets: Buckets, tuning: Tuning, variable: int, total: float, step: float, desk: Desk
) -> None:
    first, last = buckets.mini_starts[variable], buckets.mini_starts[variable + 1]
    for mini in range(first, last):
        table = _on_desk(tuning, first, mini, desk.tables)
        _build_table(buckets, tuning, variable, mini, table, desk)
        pull, belief = (
            message_part(buckets, mini, tuning.pulls),
            _on_desk(tuning, first, mini, desk.beliefs),
        )
        _form_belief(table, pull, tuning.weights[mini], belief)
    for matching in range(tuning.matchings.starts[variable], tuning.matchings.starts[variable + 1]):
        _match(buckets, tuning, variable, matching, desk)
    _move_weights(tuning.weights[first:last], tuning.entropies[first:last], step, total)
    for mini in range(first, last):
        message = message_part(buckets, mini, buckets.functions.log_values)
        table = _on_desk(tuning, first, mini, desk.tables)
        send_message(table, tuning.weights[mini], message, desk.beliefs)


@kernel
def pass_up(
    buckets: Buckets,
    tuning: Tuning,
    temperature: float,
    step: float,
    is_first: bool,
    desk: Desk,
    stop: Flags,
) -> float:
    """Tune each bucket and send its messages. Returns the log of the bound.

    A maximum is softened by giving its weights the total `temperature`, so that it is tuned just
    as a sum is. At temperature 0 the maximum is taken as it stands, with no more tuning.
    """
    functions = buckets.functions
    for variable in range(len(buckets.exact)):
        if stop[0] or (buckets.exact[variable] and not is_first):
            continue
        first, last = buckets.mini_starts[variable], buckets.mini_starts[variable + 1]
        total = temperature * (not buckets.exact[variable]) if buckets.maximised[variable] else 1.0
        if last - first > 1 and total > 0:
            _pass_up_split(buckets, tuning, variable, total, step, desk)
            continue
        for mini in range(first, last):
            message = message_part(buckets, mini, functions.log_values)
            table = desk.tables[: len(message) * functions.sizes[variable]]
            _build_table(buckets, tuning, variable, mini, table, desk)
            tuning.weights[mini] = total
            send_message(table, total, message, desk.beliefs)
    return float(functions.log_values[-1])


@kernel
def pass_down(buckets: Buckets, tuning: Tuning, desk: Desk, stop: Flags) -> None:
    """Tell each mini-bucket what the rest of the bound believes about its message's variables."""
    functions = buckets.functions
    tuning.pulls[-1] = 1.0
    for variable in range(len(buckets.exact) - 1, -1, -1):
        first, last = buckets.mini_starts[variable], buckets.mini_starts[variable + 1]
        for mini in range(first, first if stop[0] or buckets.exact[variable] else last):
            message, weight = (
                message_part(buckets, mini, functions.log_values),
                tuning.weights[mini],
            )
            table = desk.tables[: len(message) * functions.sizes[variable]]
            _build_table(buckets, tuning, variable, mini, table, desk)
            tuning.entropies[mini] = pass_belief_down(
                buckets, variable, mini, weight, tuning.pulls, desk
            )
            pull = message_part(buckets, mini, tuning.pulls)
            for index in range(len(pull) if last - first > 1 else 0):
                is_possible = message[index] > -np.inf
                log_belief = quick_log(max(pull[index], 1e-300))
                pull[index] = log_belief - message[index] * (1 / weight) if is_possible else 0.0


@kernel
def rounding_of(buckets: Buckets, tuning: Tuning) -> float:
    """Bounds the rounding in the messages, and again in reading a state's ratios from them."""
    functions, rounding = buckets.functions, 0.0
    for variable in range(len(buckets.exact)):
        scale, operations = 8.0, functions.sizes[variable] + 8
        for mini in range(buckets.mini_starts[variable], buckets.mini_starts[variable + 1]):
            scale += tuning.drifts[mini] + magnitude(
                message_part(buckets, mini, functions.log_values)
            )
            for member in members_of(buckets, mini):
                scale += magnitude(values_of(functions, member))
            operations += len(members_of(buckets, mini)) + 3
            rounding += tuning.shift_errors[mini]
        rounding += EPSILON * operations * scale
    return rounding
