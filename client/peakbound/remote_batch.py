"""Batches that run on a server."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from queue import SimpleQueue

import grpc

from peakbound.loading import NetworkSource, is_name_on_server, load
from peakbound.remote_calls import RemoteCalls
from peakbound_api.batch_messages import AnswerDecoder, pack_rows
from peakbound_api.conventions import STORED_PREFIX
from peakbound_api.errors import NetworkNotFoundError
from peakbound_api.network_messages import network_from_message
from peakbound_api.query_messages import query_to_message
from peakbound_api.statuses import error_from_call
from peakbound_api.v1 import network_pb2, service_pb2
from peakbound_api.v1.batch_pb2 import StreamBatchRequest
from peakbound_api.v1.service_pb2_grpc import InferenceServiceStub
from peakbound_engine.batch.blocks import AnswerBlock, RowBlock
from peakbound_engine.network import Network
from peakbound_engine.query import Query

_BLOCKS_IN_FLIGHT = 3


class RemoteBatch(RemoteCalls):
    """Rows are read on the caller's thread, since a cursor, for one, may belong to that thread."""

    def __init__(
        self, stub: InferenceServiceStub, address: str, source: NetworkSource, query: Query
    ) -> None:
        super().__init__(stub, address, query)
        self._source = source
        self._name = ""

    def open(self) -> Network | None:
        with self._translated_errors():
            if isinstance(self._source, str) and is_name_on_server(self._source):
                described = self._describe(self._source, service_pb2.NETWORK_VIEW_FULL)
                self._name = self._source
                return network_from_message(
                    network_pb2.NetworkDefinition(variables=described.variables, unnormalised=True)
                )
            network = load(self._source)
            # Rows cannot be read twice, so the network must be there before any is sent.
            try:
                stored_name = STORED_PREFIX + network.content_hash
                self._name = self._describe(stored_name, service_pb2.NETWORK_VIEW_BASIC).name
            except grpc.RpcError as call:
                if not isinstance(error_from_call(call, self._address), NetworkNotFoundError):
                    raise
                self._name = self._upload(network)
            return network
        return None

    def answer(
        self, network: Network, blocks: Iterable[RowBlock]
    ) -> Generator[AnswerBlock, None, None]:
        outbox: SimpleQueue[StreamBatchRequest | None] = SimpleQueue()
        try:
            with self._translated_errors():
                call = self._watch(self._stub.StreamBatch(iter(outbox.get, None)))
                answers = map(AnswerDecoder().decode, call)
                unanswered: deque[int] = deque()
                for request in self._requests(network, blocks):
                    unanswered.append(request.packed_rows.row_count)
                    outbox.put(request)
                    if len(unanswered) > _BLOCKS_IN_FLIGHT:
                        yield from _take(answers, unanswered.popleft())
                outbox.put(None)
                yield from answers
        finally:
            self.cancel()
            outbox.put(None)

    def _requests(
        self, network: Network, blocks: Iterable[RowBlock]
    ) -> Iterator[StreamBatchRequest]:
        request = StreamBatchRequest(
            network=self._name, query=query_to_message(self._query), pack_results=True
        )
        for block in blocks:
            pack_rows(network, block, request.packed_rows)
            yield request
            request = StreamBatchRequest()

    def _describe(self, name: str, view: service_pb2.NetworkView.ValueType) -> network_pb2.Network:
        request = service_pb2.GetNetworkRequest(name=name, view=view)
        network: network_pb2.Network = self._watch(self._stub.GetNetwork.future(request)).result()
        return network

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        try:
            yield
        except grpc.FutureCancelledError:
            return
        except grpc.RpcError as call:
            if not self._cancelled.is_set():
                raise error_from_call(call, self._address) from None


def _take(answers: Iterator[AnswerBlock], row_count: int) -> Iterator[AnswerBlock]:
    """The answers to one request."""
    for part in answers:
        yield part
        row_count -= len(part)
        if row_count <= 0:
            return
