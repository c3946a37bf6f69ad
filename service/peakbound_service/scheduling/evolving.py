"""Runs the islands of the genetic algorithm, and carries peaks between them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from peakbound_engine.arrays import Floats
from peakbound_engine.inference.evolution import Island
from peakbound_engine.inference.ledger import Ledger, Peak
from peakbound_engine.inference.problem import Problem
from peakbound_engine.inference.steps import Evolved, EvolveStep
from peakbound_engine.work import Shared
from peakbound_service.scheduling.jobs import Account, Budget, Job

_FEWEST_GENERATIONS, _MOST_GENERATIONS, _LONGEST_SECONDS = 4, 100, 0.1
# An island that took in every new peak at once would soon be a copy of the others.
_STEPS_BETWEEN_MIGRATIONS = 3


@dataclass(eq=False)
class _Colony:
    island: Island = field(default_factory=Island)
    step_count: int = 0
    last_migrant: Peak | None = None
    is_busy: bool = False


class Evolving:
    def __init__(
        self, problem: Shared[Problem], ledger: Ledger, guess: Callable[[], Floats], budget: Budget
    ) -> None:
        self.account = Account()
        self._problem, self._ledger, self._guess, self._budget = problem, ledger, guess, budget
        self._colonies: list[_Colony] = []
        self._seconds_per_generation, self._seconds_at_last_gain = 2e-3, 0.0

    @property
    def promise(self) -> float:
        """From 1, falling as time passes without a better peak."""
        return min(1.0, (2 * self._seconds_at_last_gain + 0.1) / (self.account.seconds + 1e-9))

    def next_job(self) -> Job:
        colony = next((colony for colony in self._colonies if not colony.is_busy), None)
        if colony is None:
            self._colonies.append(colony := _Colony())
        migrant = self._ledger.best_peak
        if migrant is colony.last_migrant or colony.step_count % _STEPS_BETWEEN_MIGRATIONS:
            migrant = None
        seconds = min(self.account.seconds / 2, _LONGEST_SECONDS, self._budget.seconds_left / 2)
        generations = int(seconds / self._seconds_per_generation)
        generations = min(max(generations, _FEWEST_GENERATIONS), _MOST_GENERATIONS)
        colony.is_busy, colony.last_migrant = True, migrant or colony.last_migrant
        migrants = (migrant.states,) if migrant else ()
        seed = self._budget.next_seed()
        step = EvolveStep(self._problem, colony.island, migrants, self._guess(), generations, seed)
        expected = generations * self._seconds_per_generation
        return Job(
            step,
            expected,
            partial(self._take, colony, generations),
            partial(setattr, colony, "is_busy", False),
        )

    def _take(self, colony: _Colony, generations: int, evolved: Evolved, seconds: float) -> None:
        if evolved.report.lower > self._ledger.whole.lower + 1e-6:
            self._seconds_at_last_gain = self.account.seconds
        self._ledger.record(evolved.report)
        colony.island = evolved.island
        colony.step_count += 1
        self._seconds_per_generation = seconds / (generations + 1)
