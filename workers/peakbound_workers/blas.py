"""One BLAS thread per worker, since the workers already fill the cores."""

import threading
from functools import cache
from typing import Any

from threadpoolctl import OpenBLASController, ThreadpoolController


@cache
def _libraries() -> Any:
    # Finding the loaded libraries takes milliseconds, while setting their limits is almost free.
    return ThreadpoolController().select(user_api="blas")


class _SingleThreadedBlas:
    """Holds the limit from the first entry until the last overlapping one leaves.

    Threadpoolctl lets only the thread that set OpenBLAS's limit change it again. The last worker
    to leave is seldom the first that came, so each gives up that right at once.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holder_count = 0
        self._first_limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            limit = _libraries().limit(limits=1)  # Each time: under OpenMP it is per thread.
            OpenBLASController.clear_controlling_thread()
            if self._holder_count == 0:
                self._first_limit = limit
            self._holder_count += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._holder_count -= 1
            if self._holder_count == 0:
                self._first_limit.restore_original_limits()
                OpenBLASController.clear_controlling_thread()


single_threaded_blas = _SingleThreadedBlas()
