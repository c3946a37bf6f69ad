"""Small exact solves over part of the states: the worth of a peak, or the best state near one."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from peakbound_engine.arrays import Flags, Floats, Integers
from peakbound_engine.inference.contract.contraction import Contraction, lay_out
from peakbound_engine.inference.graph import Graph, find_holders, log_weight_of
from peakbound_engine.inference.ledger import Peak, Report, widened
from peakbound_engine.inference.logarithms import EPSILON
from peakbound_engine.inference.plan.anneal import price
from peakbound_engine.inference.plan.order import min_fill_order
from peakbound_engine.inference.plan.tree import pair_by_order, try_to_grow
from peakbound_engine.inference.problem import Problem
from peakbound_engine.inference.reduce.rewrite import restrict

# In the planner's unit: about what setting a solve up costs.
AFFORDABLE = 3e5


class Solved(NamedTuple):
    log_total: float
    rounding: float
    # By state: for a sum the log of its mass, and for a maximum 0 if the peak takes it, else -inf.
    scores: Floats


def solve_within(
    graph: Graph, allowed: Flags, maximises: bool, cost_limit: float = AFFORDABLE
) -> Solved | None:
    """The exact sum or maximum over the allowed states, unless that costs too much."""
    small, renaming, rounding = restrict(graph, allowed)
    count, holders = len(small.sizes), find_holders(small)
    order = min_fill_order(small, np.zeros(count, np.int64), np.ones(count), is_patient=False)
    tree = try_to_grow(small, holders, pair_by_order(small, holders, order))
    if tree is None or price(tree, small.sizes.astype(np.float64), 0.25).costs.sum() > cost_limit:
        return None
    layout = lay_out(
        small, tree, np.zeros(count, np.bool_), np.full(count, not maximises), maximises
    )
    result = Contraction(layout).solve(np.full(count, -1))
    # The two entries at the end are for CERTAIN and IMPOSSIBLE.
    scores = np.full(small.state_starts[-1] + 2, -np.inf)
    if result.peak is not None:
        scores[small.state_starts[:-1] + result.peak] = scores[-2] = 0.0
    elif result.log_masses is not None:
        scores[:-2], scores[-2] = result.log_masses, result.log_total
    return Solved(result.log_total, rounding + result.rounding, scores[renaming.states])


def span_of(graph: Graph, members: Sequence[Integers]) -> Flags:
    """The states that any of these complete states takes."""
    allowed = np.zeros(graph.state_starts[-1], np.bool_)
    for member in members:
        allowed[graph.state_starts[:-1] + member] = True
    return allowed


def sum_given(problem: Problem, allowed: Flags) -> Solved | None:
    """Sum over all states of the summed variables, and the allowed ones of the others."""
    is_summed = np.repeat(~problem.maximised, problem.graph.sizes)
    return solve_within(problem.graph, allowed | is_summed, False, 10 * AFFORDABLE)


def weigh(problem: Problem, states: Integers) -> Peak:
    """Work a peak's value out afresh from the tables.

    Where only some variables are maximised, the value is a sum over the rest. If that is too
    costly, this one term of it is the lower bound.
    """
    solved = sum_given(problem, span_of(problem.graph, [states])) if problem.is_mixed else None
    if solved is not None:
        return Peak(
            states, *widened(problem, solved.log_total, solved.log_total, solved.rounding)[:2]
        )
    log_weight, partial_sums = log_weight_of(problem.graph, states)
    rounding = EPSILON * partial_sums if log_weight > -math.inf else 0.0
    upper = math.inf if problem.is_mixed else log_weight
    return Peak(states, *widened(problem, log_weight, upper, rounding)[:2])


def mass_of_span(problem: Problem, members: Sequence[Integers]) -> Report:
    """The first members and all their crosses are states too, so their mass is a lower bound."""
    count, solved = len(members), None
    while solved is None:
        cost_limit = 10 * AFFORDABLE if count > 1 else math.inf
        solved = solve_within(
            problem.graph, span_of(problem.graph, members[:count]), False, cost_limit
        )
        count //= 2
    peaks = (weigh(problem, members[0]),)
    return widened(problem, solved.log_total, math.inf, solved.rounding, solved.scores, peaks)
