"""Starting and stopping the whole service: kernels, Ray, workers and the gRPC front end."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from peakbound_api.conventions import is_loopback
from peakbound_engine.compilation import cache_root
from peakbound_engine.errors import InvalidInputError
from peakbound_service.preparation import choose_worker_count, load_kernels
from peakbound_workers.local_ray import local_ray


class Service:
    """A service that is ready to start: its settings are checked and its kernels compiled."""

    def __init__(self, listen: str, worker_count: int | None) -> None:
        _check_address(listen)
        self._listen = listen
        self.worker_count = choose_worker_count(worker_count)
        load_kernels()

    @contextmanager
    def running(self, check: Callable[[], None]) -> Iterator[str]:
        """Serve for the length of the block, which is given the address. Main thread only.

        `check` is called while the workers start, and may raise to give up.
        """
        # Ray's processes have a temporary home, where they would not find the kernels.
        environment = {"PEAKBOUND_CACHE_DIR": os.path.abspath(cache_root())}
        with local_ray(self.worker_count, environment):
            # These import Ray and gRPC, which must come after the settings of `local_ray`.
            from peakbound_service.front_end import front_end
            from peakbound_workers.ray_pool import RayPool

            with (
                closing(RayPool(self.worker_count, load_kernels, check)) as pool,
                front_end(self._listen, pool) as address,
            ):
                yield address


def _check_address(listen: str) -> None:
    host, _, port = listen.rpartition(":")
    if not (host and port.isascii() and port.isdigit() and len(port) <= 5 and int(port) < 2**16):
        raise InvalidInputError(
            f"The address to listen on must be HOST:PORT, such as 127.0.0.1:50051; got {listen!r}."
        )
    if not is_loopback(listen):
        raise InvalidInputError(
            f"Refusing to listen on {listen!r}: the server has no authentication, so it accepts "
            f"only a loopback address, such as 127.0.0.1:{port}."
        )
