"""What a query and a batch on a server have in common."""

import threading
from typing import Any

from peakbound_api.conventions import LARGEST_MESSAGE_BYTES
from peakbound_api.errors import NetworkTooLargeError
from peakbound_api.network_messages import network_to_message
from peakbound_api.v1 import service_pb2
from peakbound_api.v1.service_pb2_grpc import InferenceServiceStub
from peakbound_engine.network import Network
from peakbound_engine.query import Query


class RemoteCalls:
    """The calls that one question makes, of which another thread may cancel the current one."""

    def __init__(self, stub: InferenceServiceStub, address: str, query: Query) -> None:
        self._stub = stub
        self._address = address
        self._query = query
        self._cancelled = threading.Event()
        self._call: Any = None

    def cancel(self) -> None:
        self._cancelled.set()
        if self._call is not None:
            self._call.cancel()

    def _upload(self, network: Network) -> str:
        request = service_pb2.StoreNetworkRequest(definition=network_to_message(network))
        if (size := request.ByteSize()) > LARGEST_MESSAGE_BYTES:
            raise NetworkTooLargeError(
                f"The network takes {size:,} bytes, but a server accepts "
                f"{LARGEST_MESSAGE_BYTES:,}. Query it without a server."
            )
        return str(self._watch(self._stub.StoreNetwork.future(request)).result().name)

    def _watch(self, call: Any) -> Any:
        # `cancel` takes these two steps in the other order, so one of the two sees the other.
        self._call = call
        if self._cancelled.is_set():
            call.cancel()
        return call
