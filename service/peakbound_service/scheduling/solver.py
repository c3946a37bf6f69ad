"""Everything that works on one reduced problem, and how its time is shared between the methods."""

import math
from functools import cached_property

import numpy as np

from peakbound_engine.inference.contract.contraction import NEVER_STOP
from peakbound_engine.inference.ledger import Ledger, widened
from peakbound_engine.inference.plan.planner import Planner
from peakbound_engine.inference.problem import Problem, impossible_evidence
from peakbound_engine.inference.propagation import Estimate, propagate_beliefs
from peakbound_engine.inference.reduce.peeling import log_ceiling
from peakbound_engine.inference.steps import ContractStep
from peakbound_engine.work import Shared, Workspace
from peakbound_service.scheduling.bounding import Bounding
from peakbound_service.scheduling.evolving import Evolving
from peakbound_service.scheduling.exact import Contracting, Planning
from peakbound_service.scheduling.jobs import Account, Budget, Job, Source, share_out
from peakbound_service.scheduling.sampling import Sampling
from peakbound_service.scheduling.sweeping import Sweeping

# A problem this cheap is solved on the spot: handing it to a worker would take longer.
SOLVED_AT_ONCE_SECONDS = 0.004
_PROPAGATION_OPERATIONS = 3e6
# Contraction starts once it costs no more than this many times all that was spent before it. So
# neither planning for too long nor contracting too soon can lose more than a small factor.
PATIENCE = 3.0
# Belief propagation's estimate counts for as much as a sample with this beam.
_PROPAGATION_BEAM = 500
# Within this, in logs, the states found are a better estimate than any sample.
_SMALL_GAP = 0.05


class Solver:
    def __init__(self, problem: Problem, budget: Budget) -> None:
        self.account = Account()
        self.problem, self.ledger = problem, Ledger(problem)
        self._shared, self._budget = Shared(problem), budget
        planner = Planner(problem, 0, NEVER_STOP)
        self.planning = Planning(self._shared, planner.greedy(1), budget)
        self._bounding = Bounding(self._shared, self.planning, self.ledger, budget)
        self._sweeping = Sweeping(self._shared, self._bounding, self.ledger, budget)
        self._sampling = Sampling(self._shared, self._bounding, self._sweeping, budget)
        self._contracting: Contracting | None = None
        if self.planning.seconds_needed <= SOLVED_AT_ONCE_SECONDS:
            plan = planner.sliced(self.planning.best, budget.bytes_per_worker, 0)
            if plan.cost < math.inf:
                self.ledger.record(ContractStep(self._shared, Shared(plan), ()).run(Workspace()))
        if not self.is_exact:
            self.ledger.record(widened(problem, -math.inf, log_ceiling(problem.graph), 0.0))

    @property
    def is_exact(self) -> bool:
        """Raises ImpossibleEvidenceError once that is known."""
        whole = self.ledger.whole
        if whole.upper == -math.inf:
            raise impossible_evidence()
        return whole.upper - whole.lower <= self.ledger.allowance()

    def _has_better_plan(self) -> bool:
        started = self._contracting
        return started is None or self.planning.best.cost < started.cost_left / 2

    @property
    def seconds_needed(self) -> float:
        """Roughly the worker time from here to an exact answer."""
        if self._contracting is None or self._has_better_plan():
            return self.planning.seconds_needed
        return self._contracting.seconds_needed

    @cached_property
    def _propagated(self) -> Estimate:
        return propagate_beliefs(self.problem.graph, _PROPAGATION_OPERATIONS)

    @cached_property
    def _evolving(self) -> Evolving:
        assert self._propagated.posteriors is not None
        return Evolving(self._shared, self.ledger, self._propagated.posteriors, self._budget)

    @property
    def has_own_estimate(self) -> bool:
        """Whether there is anything better than belief propagation's."""
        whole = self.ledger.whole
        return whole.upper - whole.lower < _SMALL_GAP or self._sampling.total_beam > 0

    def estimate(self) -> Estimate:
        """What was found, once that is most of the mass. Before that, samples or propagation."""
        whole, sampled, beam = self.ledger.whole, self._sampling.estimate, self._sampling.total_beam
        if whole.upper - whole.lower < _SMALL_GAP:
            masses = whole.log_masses
            log_total = (whole.lower + whole.upper) / 2 if self.is_exact else whole.lower
            return Estimate(log_total, None if masses is None else np.exp(masses - whole.lower))
        guess, trust = self._propagated, beam / (beam + _PROPAGATION_BEAM)
        if sampled.posteriors is None or guess.posteriors is None:
            return (
                guess._replace(log_total=sampled.log_total)
                if sampled.log_total > -math.inf
                else guess
            )
        return Estimate(
            sampled.log_total, trust * sampled.posteriors + (1 - trust) * guess.posteriors
        )

    def commits_to_contraction(self, seconds_spent: float) -> bool:
        """Whether all workers should now contract, given the time spent on the same answer."""
        planning, is_better = self.planning, self._has_better_plan()
        if is_better and planning.best.cost == math.inf:
            return False
        needed, left = self.seconds_needed, self._budget.worker_seconds_left
        is_last_chance = needed > left / 2 and seconds_spent > left / 8
        if needed > 1.2 * left or not (needed <= PATIENCE * seconds_spent or is_last_chance):
            return False
        if is_better:
            guess = self._propagated.posteriors if planning.best.backbone else None
            self._contracting = Contracting(
                self._shared, planning.best, self.ledger, guess, self._budget
            )
        return True

    def contraction_job(self) -> Job | None:
        assert self._contracting is not None
        return self._contracting.next_job()

    def next_job(self) -> Job | None:
        return share_out(self._weights())

    def _weights(self) -> list[tuple[Source, float]]:
        """Planning pays while an exact answer may come in reach, and search where the gap is small."""
        whole, sums = self.ledger.whole, self.problem.is_sum
        gap = whole.upper - whole.lower
        # Annealing can still gain many bits early on, and few later.
        bits_beyond = math.log2(max(self.seconds_needed / self._budget.worker_seconds_left, 1.0))
        bits_to_gain = 12 if self.planning.account.seconds < 0.05 else 5
        planning = 1.0 if bits_beyond < bits_to_gain else 0.03
        search = 0.1 if bits_beyond == 0 and gap > 2 and sums else 0.5
        weights: list[tuple[Source, float]] = [
            (self.planning, planning),
            (self._bounding, search / 2),
            (self._sweeping, search),
        ]
        if sums and gap > _SMALL_GAP and bits_beyond > 0:
            weights.append((self._sampling, search / 8))
        if not self.problem.is_mixed and self.account.seconds > 0:
            weights.append(
                (self._evolving, search if not sums else search / 4 if gap == math.inf else 0.005)
            )
        return weights
