"""Tables large enough for every way of multiplying, against NumPy on the whole joint."""

import itertools
import math

import numpy as np
import pytest

from peakbound_engine.inference.contract.contraction import NEVER_STOP, Contraction, lay_out
from peakbound_engine.inference.graph import find_holders
from peakbound_engine.inference.plan.planner import Planner
from peakbound_engine.inference.plan.tree import grow_tree
from random_networks import seeds
from whole_joint import log_joint, log_sums_by_state, random_problem


@pytest.mark.parametrize("log_spread", [2.0, 300.0], ids=["plain", "would underflow"])
@pytest.mark.parametrize("maximises", [False, True])
def test_slices_agree_with_the_whole_joint(maximises, log_spread):
    for seed in seeds(12):
        random = np.random.default_rng(seed)
        problem = random_problem(random, log_spread, maximises)
        graph, joint, planner = (
            problem.graph,
            log_joint(problem.graph),
            Planner(problem, seed, NEVER_STOP),
        )
        plan = planner.annealed(planner.greedy(1), seed % 3, 1.0)
        tree = grow_tree(graph, find_holders(graph), plan.children)
        fixed = np.arange(joint.ndim) < seed % 2
        contraction = Contraction(lay_out(graph, tree, fixed, problem.wanted, maximises))
        for choice in itertools.product(*map(range, graph.sizes[fixed])):
            result = contraction.solve(np.array([*choice, *[-1] * (joint.ndim - len(choice))]))
            check_slice(result, joint, choice, maximises)


def check_slice(result, joint, choice, maximises):
    part = joint[choice]
    if part.max() == -math.inf:
        assert result.log_total == -math.inf
    elif maximises:
        assert result.log_total == pytest.approx(part.max(), abs=result.rounding + 1e-11)
        assert joint[tuple(result.peak)] == pytest.approx(part.max(), abs=1e-9)
    else:
        masses = log_sums_by_state(part)
        assert result.log_masses[-len(masses) :] == pytest.approx(
            masses, abs=result.rounding + 1e-9
        )
        assert result.rounding < 1e-6
