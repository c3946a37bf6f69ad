"""Getting this process ready to run queries, embedded or behind the server."""

import os
import sys
import threading

from peakbound_engine.compilation import prepare_kernels
from peakbound_engine.errors import InvalidInputError
from peakbound_service.interrupts import DeferredInterrupt

MOST_WORKERS = 1024
_COMPILING = "Compiling the kernels. This happens once, and takes up to a minute..."
_loading, _loaded = threading.Lock(), threading.Event()


def load_kernels() -> None:
    """Get the kernels ready before any query's clock starts."""
    if _loaded.is_set():
        return
    with _loading, DeferredInterrupt() as interrupt:

        def announce() -> None:
            interrupt.release()  # Ctrl-C can wait for kernels to load, but not for them to compile.
            print(_COMPILING, file=sys.stderr, flush=True)

        prepare_kernels(announce)
        _loaded.set()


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
