"""Getting this process ready to run queries, embedded or behind the server."""

import os
import sys
import threading

from peakbound_engine.compilation import prepare_kernels
from peakbound_engine.errors import InvalidInputError

MOST_WORKERS = 1024
_loading = threading.Lock()


def load_kernels() -> None:
    """Get the kernels ready before any query's clock starts."""
    message = "Compiling the kernels. This happens once, and takes up to a minute..."
    with _loading:
        prepare_kernels(lambda: print(message, file=sys.stderr, flush=True))


def choose_worker_count(requested: int | None) -> int:
    """By default, one worker for each core that this process may use."""
    if requested is None:
        if sys.platform == "linux":
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
    if not 1 <= requested <= MOST_WORKERS:
        raise InvalidInputError(
            f"The number of workers must be from 1 to {MOST_WORKERS}; got {requested}."
        )
    return requested
