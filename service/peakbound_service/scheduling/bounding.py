"""Tunes ever better mini-bucket bounds, and keeps the best as the guide for sweeps."""

import math
from functools import partial

from peakbound_engine.inference.ledger import Ledger
from peakbound_engine.inference.problem import Problem
from peakbound_engine.inference.steps import BoundStep, Tuned
from peakbound_engine.work import Shared
from peakbound_service.scheduling.exact import Planning
from peakbound_service.scheduling.jobs import Account, Budget, Job

FIRST_BITS = 7.0
_MORE_BITS = 2.0
_PASSES = 12
# A table grows more slowly than its limit, since fewer are needed.
_GROWTH_PER_BIT = 1.85


class Bounding:
    def __init__(
        self, problem: Shared[Problem], planning: Planning, ledger: Ledger, budget: Budget
    ) -> None:
        self.account = Account()
        self.best: Tuned | None = None
        self._problem, self._planning, self._ledger, self._budget = (
            problem,
            planning,
            ledger,
            budget,
        )
        self._bits, self._seconds = FIRST_BITS - _MORE_BITS, 0.002
        self._is_busy = self._is_memory_full = False

    @property
    def next_seconds(self) -> float:
        return float(self._seconds * _GROWTH_PER_BIT**_MORE_BITS)

    def next_job(self) -> Job | None:
        # A guide is of use only if there is time left to sweep with it.
        is_late = self.best is not None and self.next_seconds > self._budget.seconds_left / 2
        if self._is_busy or self._is_memory_full or is_late:
            return None
        self._is_busy = True
        order, byte_limit = self._planning.best.order, self._budget.bytes_per_worker
        step = BoundStep(self._problem, order, self._bits + _MORE_BITS, _PASSES, byte_limit)
        return Job(
            step,
            self.next_seconds,
            partial(self._take, step),
            partial(setattr, self, "_is_busy", False),
        )

    def _take(self, step: BoundStep, tuned: Tuned, seconds: float) -> None:
        self._ledger.record(tuned.report)
        self._bits, self._seconds = step.bits, seconds
        self._is_memory_full = tuned.bits < self._bits or tuned.level_count == 1
        if (
            tuned.report.upper < (self.best.report.upper if self.best else math.inf)
            or tuned.level_count == 1
        ):
            self.best = tuned
