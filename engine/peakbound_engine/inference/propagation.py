"""Loopy belief propagation: a quick estimate, which proves nothing and never moves a bound."""

import math
from typing import NamedTuple

import numpy as np

from peakbound_engine.arrays import Floats, Integers
from peakbound_engine.compilation import kernel, routine
from peakbound_engine.inference.graph import Graph, scope_of, table_count, values_of
from peakbound_engine.inference.logarithms import largest, quick_exp, quick_log

_DAMPING = 0.3
_SETTLED = 1e-5
# Keeps every message positive, so that it can be divided out of a belief again.
_FAINTEST = 1e-30
_MOST_ROUNDS = 200


class Estimate(NamedTuple):
    """A guess at the log of the total and, if there is one, at each state's posterior."""

    log_total: float
    posteriors: Floats | None


class _Messages(NamedTuple):
    weights: Floats  # The tables, not in logs, each scaled to a largest entry of 1.
    starts: Integers  # By slot.
    sent: Floats  # From each table to each of its variables.
    log_beliefs: Floats  # By state: the product of what was sent to it.
    # Scratch, by state and by axis.
    received: Floats
    sums: Floats
    states: Integers


@routine
def _normalised_exp(log_values: Floats, target: Floats) -> float:
    """Write the distribution with these log weights. Returns the log of their sum."""
    peak, total = largest(log_values), 0.0
    for index in range(len(log_values)):
        target[index] = quick_exp(log_values[index] - peak) + _FAINTEST
        total += target[index]
    for index in range(len(log_values)):
        target[index] /= total
    return peak + quick_log(total)


@routine
def _sum_table(graph: Graph, table: int, messages: _Messages) -> float:
    """Sum the table times what it received, onto each state in its scope. Returns the total."""
    scope, states, total = scope_of(graph, table), messages.states, 1e-300
    for axis, variable in enumerate(scope):
        states[axis] = graph.state_starts[variable]
    for weight in messages.weights[graph.value_starts[table] : graph.value_starts[table + 1]]:
        if weight > 0:
            for axis in range(len(scope)):
                weight *= messages.received[states[axis]]
            for axis in range(len(scope)):
                messages.sums[states[axis]] += weight
            total += weight
        for axis in range(len(scope) - 1, -1, -1):
            states[axis] += 1
            if states[axis] < graph.state_starts[scope[axis] + 1]:
                break
            states[axis] = graph.state_starts[scope[axis]]
    return total


@routine
def _update(graph: Graph, table: int, messages: _Messages) -> tuple[float, float]:
    """Send a table's messages. Returns their largest change, and its term of the Bethe estimate."""
    slots, change = range(graph.scope_starts[table], graph.scope_starts[table + 1]), 0.0
    for slot in slots:
        sent = messages.sent[messages.starts[slot] : messages.starts[slot + 1]]
        start = graph.state_starts[graph.scopes[slot]]
        received = messages.received[start : start + len(sent)]
        for state in range(len(sent)):
            messages.log_beliefs[start + state] -= quick_log(sent[state])
            messages.sums[start + state] = 0.0
        _normalised_exp(messages.log_beliefs[start : start + len(sent)], received)
    log_term = math.log(_sum_table(graph, table, messages))
    for slot in slots:
        sent = messages.sent[messages.starts[slot] : messages.starts[slot + 1]]
        start, total, overlap = graph.state_starts[graph.scopes[slot]], 1e-300, 0.0
        for state in range(start, start + len(sent)):
            messages.sums[state] /= messages.received[state]
            total += messages.sums[state]
        for state in range(len(sent)):
            move = (1 - _DAMPING) * (messages.sums[start + state] / total + _FAINTEST - sent[state])
            sent[state] += move
            change = max(change, abs(move))
            overlap += sent[state] * messages.received[start + state]
            messages.log_beliefs[start + state] += quick_log(sent[state])
        log_term -= quick_log(overlap)
    return change, log_term


@kernel
def _propagate(graph: Graph, messages: _Messages, rounds: int, posteriors: Floats) -> float:
    log_scale = log_total = 0.0
    for table in range(table_count(graph)):
        peak = largest(values_of(graph, table))
        log_scale += peak
        for index in range(graph.value_starts[table], graph.value_starts[table + 1]):
            log_weight = graph.log_values[index] - peak
            messages.weights[index] = quick_exp(log_weight) if log_weight > -300 else 0.0
    for number in range(rounds):
        log_total, largest_change = log_scale, 0.0
        for place in range(1, table_count(graph)):
            table = place if number % 2 else table_count(graph) - place
            change, log_term = _update(graph, table, messages)
            log_total, largest_change = log_total + log_term, max(largest_change, change)
        if largest_change < _SETTLED:
            break
    for variable in range(len(graph.sizes)):
        start, stop = graph.state_starts[variable], graph.state_starts[variable + 1]
        log_total += _normalised_exp(messages.log_beliefs[start:stop], posteriors[start:stop])
    return log_total


def propagate_beliefs(graph: Graph, operations: float) -> Estimate:
    """Propagate until the messages settle, or for about this many operations."""
    state_count = graph.state_starts[-1]
    starts = np.concatenate(([0], graph.sizes[graph.scopes].cumsum()))
    per_round = np.diff(graph.value_starts) @ np.diff(graph.scope_starts) + 12 * starts[-1] + 1
    log_beliefs, received, sums, posteriors = np.zeros((4, state_count))
    messages = _Messages(
        np.empty(len(graph.log_values)),
        starts,
        np.ones(starts[-1]),
        log_beliefs,
        received,
        sums,
        np.zeros(len(graph.sizes), np.int64),
    )
    rounds = int(min(max(operations / per_round, 2), _MOST_ROUNDS))
    return Estimate(_propagate(graph, messages, rounds, posteriors), posteriors)
