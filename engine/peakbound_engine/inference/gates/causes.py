"""Bounds the causes of positive findings at once, however many findings there are.

Given all other causes, a positive noisy-OR has probability 1 - a * Q, where a is the chance that
this cause fails and Q the chance that all else does. Q is between 0 and the leak's own chance of
failing, and the odds between two states of the cause are monotone in Q. So for bounding those
odds, the gate can be swapped for one small table per cause, with a column for either extreme.
"""

import numpy as np

from peakbound_engine.arrays import Flags, Floats
from peakbound_engine.inference.neighbourhood import bound_by_neighbours
from peakbound_engine.inference.problem import Problem
from peakbound_engine.inference.question import Question


def bound_causes(question: Question, wanted: Flags) -> tuple[Problem, Floats, Floats, Flags]:
    """A stand-in problem, bounds on its states, and the variables for which they hold."""
    model = question.model
    is_root = (model.own_tables >= 0) & (np.diff(model.graph.scope_starts)[model.own_tables] == 1)
    causes: Flags = wanted & (is_root | model.relevant_to(question.observed))
    for found in question.found_gates:
        causes[found.inner] = False
    problem = question.spell_out(causes, np.zeros_like(causes), with_extremes=True)
    count = problem.graph.state_starts[-1]
    lower, upper = bound_by_neighbours(
        problem.graph, np.zeros(count), np.ones(count), problem.rounding, False
    )
    return problem, lower, upper, causes
