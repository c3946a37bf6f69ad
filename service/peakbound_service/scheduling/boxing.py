"""Bounds posteriors by their neighbourhoods, again whenever that might tighten them."""

import math

from peakbound_engine.arrays import Floats
from peakbound_engine.inference.ledger import Ledger
from peakbound_engine.inference.problem import Problem
from peakbound_engine.inference.steps import NeighbourhoodStep
from peakbound_engine.work import Shared
from peakbound_service.scheduling.jobs import Account, Job

_LEAST_GAIN = 0.02


class Boxing:
    def __init__(self, problem: Shared[Problem], ledger: Ledger) -> None:
        self.account = Account()
        self._problem, self._ledger = problem, ledger
        self._width_before, self._seconds = math.inf, 0.01

    def next_job(self) -> Job | None:
        lower, upper = self._ledger.posteriors()
        width = float((upper - lower).sum())
        if width > (1 - _LEAST_GAIN) * self._width_before:
            return None
        self._width_before = width
        return Job(NeighbourhoodStep(self._problem, lower, upper), self._seconds, self._take)

    def _take(self, bounds: tuple[Floats, Floats], seconds: float) -> None:
        self._ledger.record_posteriors(*bounds)
        self._seconds = seconds
