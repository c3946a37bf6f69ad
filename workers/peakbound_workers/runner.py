"""Running steps on one workspace, wherever the worker lives."""

import threading
import time

from peakbound_engine.work import Step, Workspace
from peakbound_workers.blas import single_threaded_blas
from peakbound_workers.pool import Outcome


class StepRunner:
    """Runs one step at a time, while another thread may stop it.

    Each step has a ticket, larger than any before. A stop names its ticket, so it takes effect
    when it overtakes its step, and misses the next step when it comes late.
    """

    def __init__(self) -> None:
        self._workspace = Workspace()
        self._lock = threading.Lock()
        self._current_ticket = -1
        self._stopped_ticket = -1

    def run(self, ticket: int, step: Step) -> Outcome:
        with self._lock:
            self._current_ticket = ticket
            self._workspace.stop[0] = ticket == self._stopped_ticket
        self._workspace.raise_if_stopped()
        with single_threaded_blas:
            start = time.perf_counter()
            report = step.run(self._workspace)
            return Outcome(report, time.perf_counter() - start)

    def stop(self, ticket: int) -> None:
        with self._lock:
            self._stopped_ticket = max(self._stopped_ticket, ticket)
            if ticket == self._current_ticket:
                self._workspace.stop[0] = True

    def release_workspace(self) -> None:
        self._workspace.release()
