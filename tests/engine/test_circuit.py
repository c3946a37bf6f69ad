from fractions import Fraction

import numpy as np
import pytest

from brute_force import Truth, holds_log10
from peakbound_engine.errors import ImpossibleEvidenceError
from peakbound_engine.inference.circuit.circuit import Blueprint
from peakbound_engine.inference.model import Model
from peakbound_engine.update import Interval
from random_networks import FAMILIES, seeds


def check_row(network, inputs, outputs, findings, answers):
    observed = [(network.variables[v], s) for v, s in zip(inputs, findings, strict=True) if s >= 0]
    truth = Truth(network, {variable.name: variable.states[state] for variable, state in observed})
    if not truth.total:
        assert (answers == -np.inf).all()
        return
    assert holds_log10(Interval(*answers[:, 0]), truth.total)
    names = [network.variables[output].name for output in outputs]
    values = [value for name in names for value in truth.posterior(name).values()]
    for (lower, upper, estimate), value in zip(answers[:, 1:].T, values, strict=True):
        assert Fraction(lower) <= value <= Fraction(upper)
        assert lower <= estimate <= upper < lower + 1e-8


@pytest.mark.parametrize("for_many_rows", [False, True])
@pytest.mark.parametrize("family", FAMILIES)
def test_every_row_holds_the_truth(family, for_many_rows):
    for seed in seeds(8):
        random = np.random.default_rng(seed)
        network = family(random)
        inputs, outputs = random.permutation(len(network.sizes))[:5], random.permutation(4)[:3]
        try:
            blueprint = Blueprint(Model(network), inputs, outputs)
        except ImpossibleEvidenceError:
            assert Truth(network, {}).total == 0
            continue
        blueprint.improve(5, seed)
        findings = random.integers(-1, network.sizes[inputs], (70, len(inputs)), np.int32)
        answers = blueprint.build(2**28, for_many_rows).answer(findings)
        for row in (0, 1, 63, 64, 69):
            check_row(network, inputs, outputs, findings[row], answers[:, row])
