"""Queries that run in this process, on threads."""

import threading
from collections.abc import Iterator

from peakbound.loading import NetworkSource, load
from peakbound_engine.query import Query
from peakbound_engine.update import Update
from peakbound_service.preparation import choose_worker_count, load_kernels
from peakbound_service.scheduling.run import run_query
from peakbound_service.streams import Run
from peakbound_workers.thread_pool import ThreadPool


class EmbeddedBackend:
    """The server's scheduler, without Ray or gRPC."""

    def __init__(self, worker_count: int | None) -> None:
        self._pool = ThreadPool(choose_worker_count(worker_count))

    def prepare(self) -> None:
        load_kernels()

    def start(self, source: NetworkSource, query: Query) -> Run:
        cancelled = threading.Event()
        return Run(self._updates(source, query, cancelled), cancelled.set)

    def close(self) -> None:
        self._pool.close()

    def _updates(
        self, source: NetworkSource, query: Query, cancelled: threading.Event
    ) -> Iterator[Update]:
        network = load(source)
        self.prepare()
        yield from run_query(network, query, self._pool, cancelled)
