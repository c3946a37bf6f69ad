"""Runs every kernel once on a tiny problem, which compiles it or loads it from the cache.

The work is in two halves that share no kernel, so that two processes can compile it at once.
"""

import gc
import itertools

import numpy as np

from peakbound_engine.inference.circuit.circuit import Blueprint, Circuit
from peakbound_engine.inference.evolution import Island
from peakbound_engine.inference.model import Model
from peakbound_engine.inference.plan.planner import Planner
from peakbound_engine.inference.problem import Problem
from peakbound_engine.inference.propagation import propagate_beliefs
from peakbound_engine.inference.question import UNOBSERVED, Question
from peakbound_engine.inference.reduce.components import label_components
from peakbound_engine.inference.steps import (
    BoundStep,
    ContractStep,
    EvolveStep,
    PlanStep,
    SweepStep,
)
from peakbound_engine.network import network_from_factors
from peakbound_engine.work import Shared, Workspace

_BYTES = 2**24
# A triangle of tables this large has a product that goes to BLAS.
_SIZE = 64
_EVERY_VARIABLE = np.ones(3, np.bool_)


def _triangle() -> Model:
    table = 1.0 + np.eye(_SIZE)
    factors = [(pair, table) for pair in itertools.combinations(range(3), 2)]
    return Model(network_from_factors([_SIZE] * 3, factors, "rehearsal"))


def rehearse_exact_methods() -> None:
    question = Question(_triangle(), np.full(3, UNOBSERVED))
    problem, workspace = Shared(question.pose(_EVERY_VARIABLE, ~_EVERY_VARIABLE)), Workspace()
    start = Planner(problem.value, 0, workspace.stop).greedy(1)
    plan = PlanStep(problem, start, 1, _BYTES, np.inf, 0).run(workspace)
    ContractStep(problem, Shared(plan), ()).run(workspace)
    EvolveStep(problem, Island(), (), np.ones(3 * _SIZE), 1, 0).run(workspace)
    inputs = np.arange(1)
    Circuit(Blueprint(question.model, inputs, inputs), False).answer(np.zeros((1, 1), np.int32))


def rehearse_search() -> None:
    graph, workspace = _triangle().graph, Workspace()
    ranks, states = np.zeros(3, np.int64), np.arange(3 * _SIZE)
    problem = Shared(
        Problem(graph, 0.0, ~_EVERY_VARIABLE, _EVERY_VARIABLE, ranks, states, np.arange(3))
    )
    tuned = BoundStep(problem, np.arange(3), 1, 2, 1, _BYTES).run(workspace)
    SweepStep(problem, tuned.guide, (), 1, _BYTES).run(workspace)
    propagate_beliefs(graph, 1.0)
    label_components(graph)


if __name__ == "__main__":
    gc.disable()
    rehearse_search()
