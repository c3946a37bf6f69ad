"""Improves the estimate with sampled sweeps, for as long as the bounds are too wide to give one."""

import math
from functools import partial

import numpy as np

from peakbound_engine.inference.problem import Problem
from peakbound_engine.inference.propagation import Estimate
from peakbound_engine.inference.steps import SampleStep, SweepStep
from peakbound_engine.work import Shared
from peakbound_service.scheduling.bounding import Guides
from peakbound_service.scheduling.jobs import Account, Budget, Job
from peakbound_service.scheduling.sweeping import Sweeping

FIRST_BEAM = 128


class Sampling:
    def __init__(
        self, problem: Shared[Problem], guides: Guides, sweeping: Sweeping, budget: Budget
    ) -> None:
        self.account = Account()
        # The mean of all samples, each weighted by its beam.
        self.estimate = Estimate(-math.inf, None)
        self.total_beam = 0
        self._problem, self._guides, self._sweeping, self._budget = (
            problem,
            guides,
            sweeping,
            budget,
        )

    def next_job(self) -> Job | None:
        tuned = self._guides.best
        if tuned is None:
            return None
        seconds = min(self.account.seconds / 2, self._budget.seconds_left / 2, 0.5)
        seconds_per_beam = tuned.level_count * self._sweeping.seconds_per_entry
        beam = max(FIRST_BEAM, int(seconds / seconds_per_beam))
        sweep = SweepStep(self._problem, tuned.guide, (), beam, self._sweeping.block_bytes)
        step = SampleStep(sweep, self._budget.next_seed())
        return Job(step, beam * seconds_per_beam, partial(self._take, beam))

    def _take(self, beam: int, sample: Estimate, _seconds: float) -> None:
        old, share = self.estimate, beam / (self.total_beam + beam)
        self.total_beam += beam
        log_new = sample.log_total + math.log(share)
        log_old = old.log_total + math.log1p(-share) if share < 1 else -math.inf
        log_total, posteriors = float(np.logaddexp(log_old, log_new)), old.posteriors
        if sample.posteriors is not None:
            before = sample.posteriors if posteriors is None else posteriors
            posteriors = before + math.exp(log_new - log_total) * (sample.posteriors - before)
        self.estimate = Estimate(log_total, posteriors)
