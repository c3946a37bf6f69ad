"""Workers that are Ray actors. Ray must be running already: see `local_ray`."""

import threading
from collections.abc import Callable
from typing import Any, cast

import ray
from ray.exceptions import RayError, RayTaskError

from peakbound_workers.actor import Export, Order, Reply, StepActor
from peakbound_workers.dispatch import DispatchingPool
from peakbound_workers.parcels import Packed, SharedByKey, pack, unpack
from peakbound_workers.pool import Outcome, WorkerLostError
from peakbound_workers.shared_store import SharedStore

_CHECK_SECONDS = 0.1


class _RayWorker:
    """The front end's side of one actor.

    Every call but `stop` waits for its reply, so `_held` always mirrors the actor's cache.
    """

    def __init__(self, start_actor: Callable[[], Any], store: SharedStore) -> None:
        self._start_actor = start_actor
        self._store = store
        self._actor = start_actor()
        self._held: dict[str, int] = {}  # Bytes by key.
        self._is_warm = False
        self._has_rested = True
        self._lock = threading.Lock()
        self._closed = False

    def wait_until_warm(self, check: Callable[[], None]) -> None:
        call = self._actor.rest.remote([])
        while not ray.wait([call], timeout=_CHECK_SECONDS)[0]:
            check()
        ray.get(call)
        self._is_warm = True

    def run(self, ticket: int, step: Packed) -> Outcome:
        self._has_rested = False
        try:
            return self._exchange(ticket, step)
        except RayError as error:
            if isinstance(error, RayTaskError) and not isinstance(error.cause, RayError):
                raise error.cause from None
            self._replace_actor()
            raise WorkerLostError("A worker died while it ran a step.") from error

    def stop(self, ticket: int) -> None:
        self._actor.stop.remote(ticket)

    def affinity(self, step: Packed) -> int:
        if not self._is_warm:
            return -1
        return sum(self._held.get(key, 0) for key in step.references)

    def rest(self) -> bool:
        dropped_keys = self._take_dropped_keys()
        if dropped_keys or not self._has_rested:
            self._has_rested = True
            try:
                ray.get(self._actor.rest.remote(dropped_keys))
                self._is_warm = True
            except RayError:
                self._replace_actor()
        return bool(self._held)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            ray.kill(self._actor)

    def _exchange(self, ticket: int, step: Packed) -> Outcome:
        given = self._store.locate(step.references)
        missing = {key: stored for key, stored in given.items() if key not in self._held}
        order = Order(ticket, step.parcel, list(given), self._take_dropped_keys(), list(missing))
        call = self._actor.run.remote(order, *(stored.location for stored in missing.values()))
        self._held.update({key: stored.byte_count for key, stored in missing.items()})
        reply: Reply = ray.get(call)
        self._is_warm = True
        references = self._store.handles(given) | self._collect(reply.exports)
        return cast(Outcome, unpack(reply.outcome, references))

    def _collect(self, exports: list[Export]) -> SharedByKey:
        if not exports:
            return {}
        *locations, receipt = self._actor.hand_over.options(num_returns=len(exports) + 1).remote()
        ray.get(receipt)
        collected = {}
        for export, location in zip(exports, locations, strict=True):
            collected[export.key] = self._store.adopt(export, location)
            self._held[export.key] = export.byte_count
        return collected

    def _take_dropped_keys(self) -> list[str]:
        keys = [key for key in self._held if not self._store.is_alive(key)]
        for key in keys:
            del self._held[key]
        return keys

    def _replace_actor(self) -> None:
        self._held = {}
        self._is_warm = self._has_rested = False
        with self._lock:
            if not self._closed:
                ray.kill(self._actor)
                self._actor = self._start_actor()


class RayPool(DispatchingPool[Packed]):
    """A `Pool` of actors that have each called `warm_up` before their first step.

    The constructor waits for them. Meanwhile it calls `check`, which may raise to give up.
    """

    def __init__(
        self,
        worker_count: int,
        warm_up: Callable[[], None],
        check: Callable[[], None] = lambda: None,
    ) -> None:
        # The second thread takes `stop` while the first is inside a kernel.
        actors: Any = ray.remote(StepActor).options(num_cpus=1, max_concurrency=2)
        store = SharedStore()
        workers = [_RayWorker(lambda: actors.remote(warm_up), store) for _ in range(worker_count)]
        for worker in workers:
            worker.wait_until_warm(check)
        super().__init__(workers, pack)
