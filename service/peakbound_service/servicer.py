"""The methods of `peakbound.v1.InferenceService`."""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import Any, TypeAlias

import grpc

from peakbound_api.errors import ServerError, ServerUnavailableError
from peakbound_api.network_messages import variables_to_messages
from peakbound_api.query_messages import query_from_message
from peakbound_api.statuses import status_from_error
from peakbound_api.update_messages import UpdateEncoder
from peakbound_api.v1 import batch_pb2, network_pb2, service_pb2, service_pb2_grpc
from peakbound_engine.errors import InvalidQueryError, PeakboundError
from peakbound_engine.network import Network
from peakbound_service.batching.calls import BatchCall
from peakbound_service.scheduling.run import run_query
from peakbound_service.store import NetworkStore, StoredNetwork
from peakbound_service.streams import Run, StreamGroup
from peakbound_service.uploads import network_from_request
from peakbound_workers.pool import Pool

Context: TypeAlias = "grpc.aio.ServicerContext[Any, Any]"
_logger = logging.getLogger(__name__)


class InferenceServicer(service_pb2_grpc.InferenceServiceServicer):
    """Whatever may be slow runs on a thread, so that one call never holds up the others."""

    def __init__(self, store: NetworkStore, pool: Pool) -> None:
        self._store = store
        self._pool = pool
        self._streams = StreamGroup()
        self._batches: set[BatchCall] = set()
        self._is_draining = False

    async def StreamQuery(
        self, request: service_pb2.StreamQueryRequest, context: Context
    ) -> AsyncIterator[service_pb2.StreamQueryResponse]:
        async with _errors_as_statuses(context):
            query = query_from_message(request.query)
            network = await self._admit(request.network)
            cancelled = threading.Event()
            run = Run(run_query(network, query, self._pool, cancelled), cancelled.set)
            encoder = UpdateEncoder(request.pack_marginals)
            # A cancelled call, or a passed deadline, leaves this block and so frees the workers.
            with self._streams.start(run) as stream:
                async for update in stream:
                    yield service_pb2.StreamQueryResponse(update=encoder.encode(update))

    async def StreamBatch(
        self, requests: AsyncIterator[batch_pb2.StreamBatchRequest], context: Context
    ) -> AsyncIterator[batch_pb2.StreamBatchResponse]:
        async with _errors_as_statuses(context):
            requests = aiter(requests)
            first = await anext(requests, batch_pb2.StreamBatchRequest())
            network = await self._admit(first.network)
            self._batches.add(call := BatchCall(first, requests))
            try:
                async with aclosing(call.responses(network, self._pool)) as responses:
                    async for response in responses:
                        yield response
            finally:
                call.stop()
                self._batches.discard(call)

    async def StoreNetwork(
        self, request: service_pb2.StoreNetworkRequest, context: Context
    ) -> network_pb2.Network:
        async with _errors_as_statuses(context):
            return await asyncio.to_thread(
                lambda: _describe(self._store.add(network_from_request(request)))
            )

    async def GetNetwork(
        self, request: service_pb2.GetNetworkRequest, context: Context
    ) -> network_pb2.Network:
        async with _errors_as_statuses(context):
            entry = await self._look_up(request.name)
            is_full = request.view == service_pb2.NETWORK_VIEW_FULL
            return await asyncio.to_thread(_describe, entry, is_full)

    async def drain(self) -> None:
        """Refuse new queries, and end the running ones with the bounds that they have."""
        self._is_draining = True
        for batch in self._batches:
            batch.stop()
        await asyncio.to_thread(self._streams.stop)

    async def _admit(self, name: str) -> Network:
        network = (await self._look_up(name)).network
        if self._is_draining:
            raise ServerUnavailableError("The server is stopping.")
        return network

    async def _look_up(self, name: str) -> StoredNetwork:
        if not name:
            raise InvalidQueryError("The request names no network. Try 'example:asia'.")
        return self._store.find(name) or await asyncio.to_thread(self._store.get, name)


def _describe(entry: StoredNetwork, with_variables: bool = False) -> network_pb2.Network:
    network = entry.network
    return network_pb2.Network(
        name=entry.name,
        display_name=network.name,
        content_hash=network.content_hash,
        variable_count=len(network.variables),
        largest_adjustment=network.largest_adjustment,
        variables=variables_to_messages(network.variables) if with_variables else (),
        suggested_evidence=entry.suggested_evidence,
    )


@asynccontextmanager
async def _errors_as_statuses(context: Context) -> AsyncIterator[None]:
    try:
        yield
    except PeakboundError as error:
        await context.abort_with_status(status_from_error(error))
    except Exception:
        _logger.exception("A call failed.")
        failure = ServerError("The server failed. Its log has the details.")
        await context.abort_with_status(status_from_error(failure))
