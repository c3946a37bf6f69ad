"""Queries that run on a server."""

import dataclasses
from collections import deque
from collections.abc import Iterator

import grpc

from peakbound.loading import NetworkSource, is_name_on_server, load
from peakbound.remote_batch import RemoteBatch
from peakbound.remote_calls import RemoteCalls
from peakbound_api.conventions import LARGEST_MESSAGE_BYTES, STORED_PREFIX, is_loopback
from peakbound_api.errors import NetworkNotFoundError
from peakbound_api.query_messages import query_to_message
from peakbound_api.statuses import error_from_call
from peakbound_api.update_messages import UpdateDecoder
from peakbound_api.v1 import service_pb2
from peakbound_api.v1.service_pb2_grpc import InferenceServiceStub
from peakbound_engine.errors import InvalidInputError
from peakbound_engine.query import Query
from peakbound_engine.update import Status, Update
from peakbound_service.streams import Run

# A server that has not finished this long after the time limit is taken to be stuck.
PATIENCE_SECONDS = 60.0
_LONGEST_DEADLINE_SECONDS = 1e8


class RemoteBackend:
    """One connection, which is opened by the first query."""

    def __init__(self, address: str) -> None:
        if not address.strip():
            raise InvalidInputError("The server's address is empty. Give it as HOST:PORT.")
        self._address = address
        options = (
            ("grpc.max_receive_message_length", LARGEST_MESSAGE_BYTES),
            # A proxy from the environment would look for loopback on its own machine.
            ("grpc.enable_http_proxy", int(not is_loopback(address))),
        )
        self._channel = grpc.insecure_channel(address, options)
        self._stub = InferenceServiceStub(self._channel)

    def prepare(self) -> None:
        """The server has its kernels ready."""

    def start(self, source: NetworkSource, query: Query) -> Run:
        remote = _RemoteQuery(self._stub, self._address, query)
        return Run(remote.updates(source), remote.cancel)

    def answer(self, source: NetworkSource, query: Query) -> Update | None:
        newest = deque(self.start(source, query).updates, maxlen=1)
        return newest.pop() if newest else None

    def start_batch(self, source: NetworkSource, query: Query) -> RemoteBatch:
        return RemoteBatch(self._stub, self._address, source, query)

    def close(self) -> None:
        self._channel.close()


class _RemoteQuery(RemoteCalls):
    def updates(self, source: NetworkSource) -> Iterator[Update]:
        last = None
        try:
            for last in self._find_and_stream(source):
                yield last
        except grpc.FutureCancelledError:
            return
        except grpc.RpcError as call:
            if not self._cancelled.is_set():
                raise error_from_call(call, self._address) from None
            # A cancelled call carries nothing more, but the bounds that it gave still hold.
            if last is not None and last.status is Status.RUNNING:
                yield dataclasses.replace(last, sequence=last.sequence + 1, status=Status.CANCELLED)
        finally:
            self.cancel()

    def _find_and_stream(self, source: NetworkSource) -> Iterator[Update]:
        if isinstance(source, str) and is_name_on_server(source):
            yield from self._stream(source)
            return
        network = load(source)
        # Asking by content hash straight away saves a round trip whenever the server has it.
        try:
            yield from self._stream(STORED_PREFIX + network.content_hash)
        except grpc.RpcError as call:
            if not isinstance(error_from_call(call, self._address), NetworkNotFoundError):
                raise
            yield from self._stream(self._upload(network))

    def _stream(self, name: str) -> Iterator[Update]:
        request = service_pb2.StreamQueryRequest(
            network=name, query=query_to_message(self._query), pack_marginals=True
        )
        timeout = min(self._query.time_limit + PATIENCE_SECONDS, _LONGEST_DEADLINE_SECONDS)
        decoder = UpdateDecoder()
        for response in self._watch(self._stub.StreamQuery(request, timeout=timeout)):
            yield decoder.decode(response.update)
