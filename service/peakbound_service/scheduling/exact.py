"""The road to an exact answer: plan with growing effort, then contract slice by slice."""

import math
from functools import partial

from peakbound_engine.arrays import Floats
from peakbound_engine.inference.ledger import Cluster, Ledger, Report
from peakbound_engine.inference.plan.planner import Plan
from peakbound_engine.inference.problem import Problem
from peakbound_engine.inference.steps import ContractStep, PlanStep
from peakbound_engine.work import Shared
from peakbound_service.scheduling.jobs import Account, Budget, Job

# First guesses only. Contraction measures its own rate as it goes.
SECONDS_PER_COST = 3e-9
SECONDS_PER_ROTATION = 1.5e-7

_FIRST_ROUNDS, _ROUNDS_GROWTH, _LONGEST_PLAN_SECONDS = 30, 1.4, 1.0
_SHORTEST_SLICE_SECONDS, _LONGEST_SLICE_SECONDS = 0.01, 0.2


class Planning:
    """Keeps the best plan so far. Runs differ widely, so fresh starts alternate with refining."""

    def __init__(self, problem: Shared[Problem], first: Plan, budget: Budget) -> None:
        self.account = Account()
        self.best = first
        self._problem, self._budget = problem, budget
        self._seconds_per_round = SECONDS_PER_ROTATION * len(first.children) / 2
        self._started, self._first_cost = 0, first.tree_cost

    @property
    def bits_gained(self) -> float:
        is_finite = self._first_cost < math.inf
        return math.log2((self._first_cost + 1) / (self.best.tree_cost + 1)) if is_finite else 0.0

    @property
    def seconds_needed(self) -> float:
        """Roughly what an exact answer would take with the best plan so far."""
        if self._problem.value.has_stages:
            return math.inf
        passes = 3 if self._problem.value.wanted.any() else 1
        cost = self.best.cost if self.best.cost < math.inf else passes * self.best.tree_cost
        return cost * SECONDS_PER_COST

    def next_job(self) -> Job:
        longest = min(_LONGEST_PLAN_SECONDS, self._budget.seconds_left / 4)
        growth = _ROUNDS_GROWTH ** min(self._started * 2 / max(2, self._budget.worker_count), 60)
        rounds = max(
            _FIRST_ROUNDS * growth, self._budget.shortest_job_seconds / self._seconds_per_round
        )
        rounds = math.ceil(min(rounds, longest / self._seconds_per_round))
        refines = self._started % 2 == 0 and not self._problem.value.has_stages
        self._started += 1
        step = PlanStep(
            self._problem,
            self.best if refines else None,
            max(rounds, 1),
            self._budget.bytes_per_worker,
            min(self.best.cost, 2 * self.best.tree_cost) if self.best.cost < math.inf else math.inf,
            self._budget.next_seed(),
            self._budget.worker_count,
        )
        return Job(step, rounds * self._seconds_per_round, partial(self._take, rounds))

    def _take(self, rounds: int, plan: Plan, seconds: float) -> None:
        self._seconds_per_round = (self._seconds_per_round + seconds / max(rounds, 1)) / 2
        self.best = min(self.best, plan, key=lambda plan: (plan.cost, plan.tree_cost))


class Contracting:
    """Closes the clusters of one plan's backbone, likeliest first."""

    def __init__(
        self,
        problem: Shared[Problem],
        plan: Plan,
        ledger: Ledger,
        guess: Floats | None,
        budget: Budget,
    ) -> None:
        self.account = Account()
        self._problem, self._plan, self._ledger = problem, Shared(plan), ledger
        self._guess, self._budget = guess, budget
        self._waiting = [(ledger.new_tree(), 1.0)]  # Each with its share of the plan's cost.
        self._share_done = self._seconds_done = 0.0

    @property
    def _total_seconds(self) -> float:
        # The forecast counts for as much as a twentieth of the work, measured.
        forecast = self._plan.value.cost * SECONDS_PER_COST
        return (self._seconds_done + forecast / 20) / (self._share_done + 1 / 20)

    @property
    def is_finished(self) -> bool:
        return self._share_done > 1 - 1e-12

    @property
    def cost_left(self) -> float:
        return self._plan.value.cost * (1 - self._share_done)

    @property
    def seconds_needed(self) -> float:
        return self._total_seconds * max(0.0, 1 - self._share_done)

    def next_job(self) -> Job | None:
        fair_share = self._total_seconds / (8 * self._budget.worker_count)
        shortest = max(_SHORTEST_SLICE_SECONDS, self._budget.shortest_job_seconds)
        longest = max(min(fair_share, _LONGEST_SLICE_SECONDS), shortest)
        while self._waiting:
            cluster, share = self._waiting.pop()
            seconds = share * self._total_seconds
            if seconds <= longest or len(cluster.assignment) == len(self._plan.value.backbone):
                step = ContractStep(self._problem, self._plan, cluster.assignment)
                put_back = partial(self._waiting.append, (cluster, share))
                return Job(step, seconds, partial(self._take, cluster, share), put_back)
            children = self._ledger.split(
                cluster, self._plan.value.backbone[len(cluster.assignment)]
            )
            self._waiting += [
                (child, share / len(children)) for child in sorted(children, key=self._chance)
            ]
        return None

    def _chance(self, cluster: Cluster) -> float:
        variable, state = cluster.assignment[-1]
        starts = self._problem.value.graph.state_starts
        return 0.0 if self._guess is None else float(self._guess[starts[variable] + state])

    def _take(self, cluster: Cluster, share: float, report: Report, seconds: float) -> None:
        self._waiting.pop()  # A job is released, which puts its cluster back, just before this.
        self._ledger.record(report, cluster)
        self._share_done += share
        self._seconds_done += seconds
