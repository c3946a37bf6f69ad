"""The Python client, which is the same with or without a server."""

from collections import deque
from typing import Protocol, Self, Unpack

from peakbound.loading import NetworkSource
from peakbound.options import QueryOptions, make_query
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

    def close(self) -> None: ...


class _BaseClient:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._streams = StreamGroup()
        self._is_closed = False

    def stream(self, network: NetworkSource, **options: Unpack[QueryOptions]) -> UpdateStream:
        """Start a query, and return its ever tighter updates.

        `network` is a loaded network, a path, a built-in such as "example:asia", or the name of
        a network stored on the server. The options are `task`, `evidence`, `targets`,
        `time_limit`, `tolerance`, `memory_limit` and `seed`.
        """
        return self._streams.start(self._start(network, options))

    def _start(self, network: NetworkSource, options: QueryOptions) -> Run:
        if self._is_closed:
            raise PeakboundError("This client is closed. Connect again.")
        return self._backend.start(network, make_query(options))

    def _close(self) -> None:
        self._is_closed = True
        self._streams.stop()
        self._backend.close()


class Client(_BaseClient):
    """Runs queries. Several threads may share one."""

    def query(self, network: NetworkSource, **options: Unpack[QueryOptions]) -> Update:
        """Like `stream`, but return only the last update."""
        run = self._start(network, options)
        # On this thread: starting another would cost as much as an everyday query.
        return _last_of(deque(run.updates, maxlen=1))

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
        newest: deque[Update] = deque(maxlen=1)
        async for update in self.stream(network, **options):
            newest.append(update)
        return _last_of(newest)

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


def _last_of(updates: deque[Update]) -> Update:
    if not updates:
        raise PeakboundError("The query was cancelled before its first answer.")
    return updates[-1]
