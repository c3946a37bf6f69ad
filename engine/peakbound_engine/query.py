"""A question about a network, as users state it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from peakbound_engine.errors import InvalidQueryError

SMALLEST_MEMORY_LIMIT = 16_000_000
MOST_EXPLANATIONS = 1000


class Task(StrEnum):
    """What is asked."""

    MARGINALS = "marginals"
    EVIDENCE = "evidence"
    MPE = "mpe"
    MAP = "map"


@dataclass(frozen=True)
class Query:
    """A task, its findings and targets by name, and its budget.

    `time_limit` is in seconds. `memory_limit` is in bytes, for all workers together; None leaves
    it to the machine that runs the query. `top` is how many explanations are wanted; with
    `separate`, each is the best of a different cluster.
    """

    task: Task = Task.MARGINALS
    evidence: Mapping[str, str] = field(default_factory=dict)
    targets: Sequence[str] = ()
    time_limit: float = 30.0
    tolerance: float = 1e-4
    memory_limit: int | None = None
    seed: int = 0
    top: int = 1
    separate: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.time_limit < math.inf:
            raise InvalidQueryError(
                f"The time limit must be a positive number of seconds; got {self.time_limit}."
            )
        if not 0 <= self.tolerance < 1:
            raise InvalidQueryError(
                f"The tolerance must be at least 0 and below 1; got {self.tolerance}."
            )
        if self.memory_limit is not None and self.memory_limit < SMALLEST_MEMORY_LIMIT:
            raise InvalidQueryError(
                f"The memory limit must be at least 16MB; got {self.memory_limit} bytes."
            )
        if not 0 <= self.seed < 2**63:
            raise InvalidQueryError(f"The seed must be from 0 to 2^63 - 1; got {self.seed}.")
        if not 1 <= self.top <= MOST_EXPLANATIONS:
            raise InvalidQueryError(
                f"The number of explanations must be from 1 to {MOST_EXPLANATIONS}; got {self.top}."
            )
        self._check_task()

    def _check_task(self) -> None:
        if self.targets and self.task in (Task.EVIDENCE, Task.MPE):
            raise InvalidQueryError(
                f"The task '{self.task}' takes no targets. "
                "Drop them, or ask for 'marginals' or 'map'."
            )
        if not self.targets and self.task is Task.MAP:
            raise InvalidQueryError(
                "The task 'map' needs targets. For all variables, ask for 'mpe'."
            )
        if (self.top > 1 or self.separate) and self.task not in (Task.MPE, Task.MAP):
            raise InvalidQueryError(
                f"The task '{self.task}' gives no explanations to rank. Ask for 'mpe' or 'map'."
            )
