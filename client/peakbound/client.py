"""The Python client, which is the same with or without a server."""

import weakref
from typing import Any, Protocol, Self, Unpack

from peakbound.batches.result import BatchResult
from peakbound.batches.sources import Rows, check_rows, is_frame
from peakbound.batches.stream import BatchRun, BatchStream, collect, results_of
from peakbound.loading import NetworkSource
from peakbound.options import BatchOptions, QueryOptions, make_query, split_batch_options
from peakbound_engine.errors import InvalidInputError, PeakboundError
from peakbound_engine.query import Query
from peakbound_engine.update import Update
from peakbound_service.streams import Run, StreamGroup, UpdateStream


class Backend(Protocol):
    """Where queries run."""

    def prepare(self) -> None:
        """Do now what would otherwise delay the first query."""

    def start(self, source: NetworkSource, query: Query) -> Run:
        """Return at once. The work begins when the run's first update is asked for."""

    def answer(self, source: NetworkSource, query: Query) -> Update | None:
        """Run a query on this thread, and return its last update."""

    def start_batch(self, source: NetworkSource, query: Query) -> BatchRun:
        """Return at once. The work begins when the run is opened."""

    def close(self) -> None: ...


class _BaseClient:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._streams = StreamGroup()
        self._batches: weakref.WeakSet[BatchStream] = weakref.WeakSet()
        self._is_closed = False

    def stream(self, network: NetworkSource, **options: Unpack[QueryOptions]) -> UpdateStream:
        """Start a query, and return its ever tighter updates.

        `network` is a loaded network, a path, a built-in such as "example:asia", or the name of
        a network stored on the server. The options are `task`, `evidence`, `targets`,
        `top`, `separate`, `time_limit`, `tolerance`, `memory_limit` and `seed`.
        """
        return self._streams.start(self._open_backend().start(network, make_query(options)))

    def stream_batch(
        self, network: NetworkSource, rows: Rows, **options: Unpack[BatchOptions]
    ) -> BatchStream:
        """Answer any number of rows in constant memory, and return the results part by part.

        `rows` is a DataFrame, or an iterable of dictionaries or of DataFrames. The options are
        those of `stream` without `evidence`, and with `keep` (columns that are not evidence) and
        `missing` (texts that mean unobserved). The time limit is for each row.
        """
        check_rows(rows)
        query, keep, missing = split_batch_options(options)
        run = self._open_backend().start_batch(network, query)
        stream = BatchStream(run, results_of(run, rows, keep, missing))
        self._batches.add(stream)
        return stream

    def _open_backend(self) -> Backend:
        if self._is_closed:
            raise PeakboundError("This client is closed. Connect again.")
        return self._backend

    def _close(self) -> None:
        self._is_closed = True
        for batch in list(self._batches):
            batch.cancel()
        self._streams.stop()
        self._backend.close()


class Client(_BaseClient):
    """Runs queries. Several threads may share one."""

    def query(self, network: NetworkSource, **options: Unpack[QueryOptions]) -> Update:
        """Like `stream`, but return only the last update."""
        return _answered(self._open_backend().answer(network, make_query(options)))

    def batch(
        self, network: NetworkSource, rows: Rows, **options: Unpack[BatchOptions]
    ) -> BatchResult:
        """Like `stream_batch`, but return the results of all rows together."""
        rows, row_count = _counted(rows)
        return collect(self.stream_batch(network, rows, **options), row_count)

    def close(self) -> None:
        """Cancel the streams that are still running, and free the workers or the connection."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class AsyncClient(_BaseClient):
    """Runs queries without blocking the event loop. Cancelling a task cancels its query."""

    async def query(self, network: NetworkSource, **options: Unpack[QueryOptions]) -> Update:
        """Like `stream`, but return only the last update."""
        last = None
        async for update in self.stream(network, **options):
            last = update
        return _answered(last)

    async def batch(
        self, network: NetworkSource, rows: Rows, **options: Unpack[BatchOptions]
    ) -> BatchResult:
        """Like `stream_batch`, but return the results of all rows together."""
        import asyncio

        rows, row_count = await asyncio.to_thread(_counted, rows)
        with self.stream_batch(network, rows, **options) as stream:
            return await asyncio.to_thread(collect, stream, row_count)

    async def close(self) -> None:
        """Cancel the streams that are still running, and free the workers or the connection."""
        import asyncio  # The command line would pay for this import at start-up.

        await asyncio.to_thread(self._close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()


def connect(address: str | None = None, *, workers: int | None = None) -> Client:
    """A client of the server at HOST:PORT, or without an address one that works in this process.

    `workers` is the number of threads for the latter; by default, one for each available core.
    """
    backend = _choose_backend(address, workers)
    backend.prepare()
    return Client(backend)


def connect_async(address: str | None = None, *, workers: int | None = None) -> AsyncClient:
    """Like `connect`, for `async with`."""
    return AsyncClient(_choose_backend(address, workers))


def _choose_backend(address: str | None, workers: int | None) -> Backend:
    # Imported here, so that each kind of client pays only for its own libraries.
    if address is None:
        from peakbound.embedded import EmbeddedBackend

        return EmbeddedBackend(workers)
    if workers is not None:
        raise InvalidInputError(
            "A server has its own workers. Set their number with `peakbound serve --workers`."
        )
    from peakbound.remote import RemoteBackend

    return RemoteBackend(address)


def _counted(rows: Any) -> tuple[Rows, int]:
    check_rows(rows)
    if is_frame(rows):
        return rows, len(rows)
    items = [item.copy() if isinstance(item, dict) else item for item in rows]
    return items, sum(map(len, items)) if items and is_frame(items[0]) else len(items)


def _answered(last: Update | None) -> Update:
    if last is None:
        raise PeakboundError("The query was cancelled before its first answer.")
    return last
