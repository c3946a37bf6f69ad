"""What the scheduler needs from a set of workers."""

from concurrent.futures import Future
from typing import Any, NamedTuple, Protocol

from peakbound_engine.work import Step


class WorkerLostError(Exception):
    """The worker died under a step. The step may be submitted again."""


class Outcome(NamedTuple):
    """What a step returned, and how long it ran on its worker."""

    report: Any
    seconds: float


class Pool(Protocol):
    """Runs steps, one at a time on each worker, in the order of their arrival.

    Any thread may call any method.
    """

    @property
    def worker_count(self) -> int: ...

    def submit(self, step: Step) -> Future[Outcome]:
        """Queue a step. The future fails with `WorkerLostError`, or with what the step raised."""

    def cancel(self, future: Future[Outcome]) -> None:
        """Drop a queued step, or raise the stop flag of a running one. Returns at once."""

    def close(self) -> None:
        """Cancel everything and end the workers."""
