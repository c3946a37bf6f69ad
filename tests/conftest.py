"""The one real server, with real Ray, that the whole test run shares."""

import os
import signal
from collections.abc import Iterator

import pytest

from commands import ServerProcess

# The pool tests start Ray here, and its forks are only safe if gRPC is imported after this.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
# A shell starts background jobs with Ctrl-C ignored, and the tests of interrupts need it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def server() -> Iterator[ServerProcess]:
    with ServerProcess(worker_count=2) as process:
        yield process
