"""The queue that both pools share: who runs which step, and when."""

import atexit
import itertools
import threading
import time
import traceback
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any, Generic, Protocol, TypeVar

from peakbound_engine.work import Step
from peakbound_workers.pool import Outcome

IDLE_SECONDS = 1.0
CLOSING_SECONDS = 2.0

Payload = TypeVar("Payload", contravariant=True)


class Worker(Protocol[Payload]):
    """One place to run steps. `run` and `rest` never overlap; the others come from any thread."""

    def run(self, ticket: int, payload: Payload, /) -> Outcome:
        """Run a step to its end."""

    def stop(self, ticket: int) -> None:
        """Raise the stop flag of this step only, without waiting."""

    def affinity(self, payload: Payload) -> int:
        """How well suited this worker is to a step. The highest among the idle ones gets it."""

    def rest(self) -> bool:
        """Free memory after an idle spell. Return whether there may be more to free later."""

    def close(self) -> None:
        """End the worker."""


@dataclass
class _Job:
    ticket: int
    payload: Any
    future: Future[Outcome]


class _Seat:
    """A worker, its job, and the thread that attends to it while it is in use."""

    def __init__(self, worker: Worker[Any]) -> None:
        self.worker = worker
        self.job: _Job | None = None
        self.thread: threading.Thread | None = None
        self.bell: SimpleQueue[None] = SimpleQueue()


class DispatchingPool(Generic[Payload]):
    """A `Pool` over any kind of worker. `wrap` turns a step into what those workers take."""

    def __init__(self, workers: Sequence[Worker[Payload]], wrap: Callable[[Step], Payload]) -> None:
        self._seats = [_Seat(worker) for worker in workers]
        self._wrap = wrap
        self._lock = threading.Lock()
        self._waiting: dict[Future[Outcome], _Job] = {}  # Empty whenever a seat has no job.
        self._tickets = itertools.count()
        self._closed = False
        _pools.add(self)

    @property
    def worker_count(self) -> int:
        return len(self._seats)

    def submit(self, step: Step) -> Future[Outcome]:
        payload = self._wrap(step)
        future: Future[Outcome] = Future()
        with self._lock:
            if self._closed:
                raise RuntimeError("The pool is closed.")
            job = _Job(next(self._tickets), payload, future)
            idle = [seat for seat in self._seats if seat.job is None]
            if idle:
                self._assign(max(idle, key=lambda seat: seat.worker.affinity(payload)), job)
            else:
                self._waiting[future] = job
        return future

    def cancel(self, future: Future[Outcome]) -> None:
        with self._lock:
            was_waiting = self._waiting.pop(future, None) is not None
            for seat in self._seats:
                if seat.job is not None and seat.job.future is future:
                    seat.worker.stop(seat.job.ticket)
        if was_waiting:
            future.cancel()
            future.set_running_or_notify_cancel()  # Only this wakes `concurrent.futures.wait`.

    def close(self) -> None:
        with self._lock:
            was_open, self._closed = not self._closed, True
            futures = [*self._waiting, *(seat.job.future for seat in self._seats if seat.job)]
            threads = [seat.thread for seat in self._seats if seat.thread]
        if was_open:
            for future in futures:
                self.cancel(future)
            for seat in self._seats:
                seat.worker.close()
                seat.bell.put(None)
        deadline = time.monotonic() + CLOSING_SECONDS
        for thread in threads:
            if thread is not threading.current_thread():
                thread.join(max(0.0, deadline - time.monotonic()))

    def _assign(self, seat: _Seat, job: _Job) -> None:
        seat.job = job
        seat.bell.put(None)
        if seat.thread is None:
            seat.thread = threading.Thread(
                target=self._attend, args=(seat,), name="peakbound-worker", daemon=True
            )
            seat.thread.start()

    def _attend(self, seat: _Seat) -> None:
        """Serve a seat until it has nothing to do or to free, so an unused pool has no threads."""
        while True:
            try:
                seat.bell.get(timeout=IDLE_SECONDS)
            except Empty:
                needed = seat.worker.rest()
            else:
                self._run_job(seat)
                needed = True
            with self._lock:
                if seat.job is None and (self._closed or not needed):
                    seat.thread = None
                    return

    def _run_job(self, seat: _Seat) -> None:
        job = seat.job
        if job is None:
            return
        if not job.future.set_running_or_notify_cancel():
            self._vacate(seat)
            return
        # The seat is vacated first, so that a step submitted in reply can have the same worker.
        try:
            outcome = seat.worker.run(job.ticket, job.payload)
        except BaseException as error:
            _drop_locals(error)
            self._vacate(seat)
            job.future.set_exception(error)
            del job  # The traceback holds this frame too.
        else:
            self._vacate(seat)
            job.future.set_result(outcome)

    def _vacate(self, seat: _Seat) -> None:
        with self._lock:
            seat.job = None
            if self._waiting:
                self._assign(seat, self._waiting.pop(next(iter(self._waiting))))


def _drop_locals(error: BaseException | None) -> None:
    """The frames of a traceback would keep a failed step's tables alive."""
    while error is not None:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__


_pools: weakref.WeakSet[DispatchingPool[Any]] = weakref.WeakSet()


@atexit.register
def _close_pools() -> None:
    # A kernel that is still running would crash when the interpreter unloads its code.
    for pool in list(_pools):
        pool.close()
