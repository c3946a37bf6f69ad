"""Every kind of client: embedded and served, blocking and async."""

import asyncio

import pytest

import peakbound


class BlockingView:
    """Drives an async client from blocking code, so that the same tests serve for both."""

    def __init__(self, client, runner):
        self._client = client
        self._runner = runner

    def query(self, network, **options):
        return self._runner.run(self._client.query(network, **options))

    def stream(self, network, **options):
        return BlockingStream(self._client.stream(network, **options), self._runner)

    def batch(self, network, rows, **options):
        return self._runner.run(self._client.batch(network, rows, **options))

    def stream_batch(self, network, rows, **options):
        return BlockingStream(self._client.stream_batch(network, rows, **options), self._runner)

    def close(self):
        self._runner.run(self._client.close())


class BlockingStream:
    def __init__(self, stream, runner):
        self._stream = stream
        self._runner = runner
        self.cancel = stream.cancel

    def __iter__(self):
        return self

    def __next__(self):
        try:
            return self._runner.run(self._stream.__anext__())
        except StopAsyncIteration:
            raise StopIteration from None


@pytest.fixture(params=["embedded", "served"])
def address(request):
    return request.getfixturevalue("server").address if request.param == "served" else None


@pytest.fixture(params=["blocking", "async"])
def client(request, address):
    with asyncio.Runner() as runner:
        if request.param == "blocking":
            connection = peakbound.connect(address)
        else:
            connection = BlockingView(peakbound.connect_async(address), runner)
        yield connection
        connection.close()


@pytest.fixture
def place(address):
    """The options that choose where a command runs."""
    return ["--server", address] if address else []
