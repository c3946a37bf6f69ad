"""The gRPC server, on an event loop of its own."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from peakbound_api.conventions import LARGEST_MESSAGE_BYTES
from peakbound_api.errors import ServerError
from peakbound_api.v1 import service_pb2, service_pb2_grpc
from peakbound_service.servicer import InferenceServicer
from peakbound_service.store import NetworkStore
from peakbound_workers.pool import Pool

SERVICE_NAME = service_pb2.DESCRIPTOR.services_by_name["InferenceService"].full_name
GRACE_SECONDS = 2.0
_OPTIONS = (
    ("grpc.max_receive_message_length", LARGEST_MESSAGE_BYTES),
    ("grpc.so_reuseport", 0),  # Otherwise a second server would share the port in silence.
)


class _FrontEnd:
    """Both methods run on the same event loop."""

    def __init__(self, pool: Pool) -> None:
        self._servicer = InferenceServicer(NetworkStore(), pool)

    async def start(self, listen: str) -> str:
        self._server = grpc.aio.server(options=_OPTIONS)
        self._health = health.aio.HealthServicer()
        service_pb2_grpc.add_InferenceServiceServicer_to_server(self._servicer, self._server)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        names = (SERVICE_NAME, health.SERVICE_NAME, reflection.SERVICE_NAME)
        reflection.enable_server_reflection(names, self._server)
        await self._health.set(SERVICE_NAME, health_pb2.HealthCheckResponse.SERVING)
        try:
            port = self._server.add_insecure_port(listen)
        except RuntimeError:
            raise ServerError(
                f"Cannot listen on {listen}. If the port is in use, choose another."
            ) from None
        await self._server.start()
        return f"{listen.rpartition(':')[0]}:{port}"

    async def stop(self) -> None:
        await self._health.enter_graceful_shutdown()
        await self._servicer.drain()
        await self._server.stop(GRACE_SECONDS)


@contextmanager
def front_end(listen: str, pool: Pool) -> Iterator[str]:
    """Answer calls for the length of the block, which is given the address with its real port."""
    server = _FrontEnd(pool)
    with _background_loop() as loop:
        address = asyncio.run_coroutine_threadsafe(server.start(listen), loop).result()
        try:
            yield address
        finally:
            asyncio.run_coroutine_threadsafe(server.stop(), loop).result()


@contextmanager
def _background_loop() -> Iterator[asyncio.AbstractEventLoop]:
    """The main thread stays free to take signals, or to be a client."""
    loop, finished = asyncio.new_event_loop(), asyncio.Event()

    def run() -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(finished.wait())

    thread = threading.Thread(target=run, name="peakbound-server", daemon=True)
    thread.start()
    try:
        yield loop
    finally:
        loop.call_soon_threadsafe(finished.set)
        thread.join()
